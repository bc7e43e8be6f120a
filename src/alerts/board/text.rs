//! Limits on subjects, notes, questions, answers and reasons, measured as JavaScript measures them.

use super::error::{Result, invalid};

const MAX_UTF16_UNITS: usize = 65536;

pub fn check_text(field: &str, text: &str) -> Result<()> {
    if text.chars().all(is_blank) {
        return Err(invalid(format!("{field} must not be empty.")));
    }
    if text.encode_utf16().count() > MAX_UTF16_UNITS {
        return Err(invalid(format!("{field} exceeds {MAX_UTF16_UNITS} characters.")));
    }
    Ok(())
}

/// JavaScript's `trim` parts from Rust's on two characters.
fn is_blank(c: char) -> bool {
    c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blank_means_what_javascript_trims() {
        assert!(check_text("note", " \t\u{a0}\u{feff}").is_err());
        assert!(check_text("note", "\u{85}").is_ok());
    }

    #[test]
    fn length_counts_utf16_units() {
        assert!(check_text("note", &"é".repeat(65536)).is_ok());
        assert!(check_text("note", &"😀".repeat(32768)).is_ok());
        let too_long = check_text("note", &("😀".repeat(32768) + "x"));
        assert_eq!(too_long.unwrap_err().to_string(), "note exceeds 65536 characters.");
    }
}
