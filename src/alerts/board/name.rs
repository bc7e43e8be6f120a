//! Names of boards and actors. A board's name becomes a folder, so it must be safe on every system.

use super::error::{Result, invalid};

const MAX_LENGTH: usize = 64;

pub fn check_board_name(name: &str) -> Result<()> {
    check("board", name)
}

pub fn check_actor_name(name: &str) -> Result<()> {
    check("actor", name)
}

fn check(role: &str, name: &str) -> Result<()> {
    if is_valid(name) {
        return Ok(());
    }
    Err(invalid(format!(
        "Invalid {role} name \"{name}\". Use 1-{MAX_LENGTH} characters: letters, digits, dot, dash or underscore, \
         starting with a letter or digit."
    )))
}

fn is_valid(name: &str) -> bool {
    name.len() <= MAX_LENGTH
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-'))
        && !name.ends_with('.')
        && !is_windows_device(name)
}

fn is_windows_device(name: &str) -> bool {
    let stem = name.split_once('.').map_or(name, |(stem, _)| stem).to_ascii_lowercase();
    matches!(
        stem.as_bytes(),
        b"con" | b"prn" | b"aux" | b"nul" | [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9']
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_a_portable_file_name() {
        for name in ["a", "9", "Web.api_2-x", "com0", "com10", "console", "x.con", &"n".repeat(64)] {
            assert!(is_valid(name), "{name}");
        }
        for name in ["", "..", "-a", "a.", "a/b", "a b", "a\n", "é", "nul", "CON.x", "Lpt9", &"n".repeat(65)] {
            assert!(!is_valid(name), "{name}");
        }
    }
}
