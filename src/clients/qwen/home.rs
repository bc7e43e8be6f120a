//! Finds the folder that holds `boards`, where Qwen Code looks for it.

use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};
use std::{env, fs};

use crate::platform::Variables;

const VARIABLE: &str = "QWEN_HOME";

/// `QWEN_HOME` from the environment, else from `~/.qwen/.env`, else from `~/.env`; by default `~/.qwen`.
pub fn find_home(variables: &Variables) -> io::Result<PathBuf> {
    let user_home = env::home_dir();
    // A variable that is set but empty still overrules the files.
    let setting = variables.get(VARIABLE).map(PathBuf::from).or_else(|| setting_in_files(user_home.as_deref()?));
    let home = setting.filter(|path| !path.as_os_str().is_empty()).unwrap_or_else(|| "~/.qwen".into());
    match (home.strip_prefix("~"), user_home) {
        (Ok(rest), Some(user_home)) => Ok(user_home.join(rest)),
        (Ok(_), None) => Err(io::Error::new(ErrorKind::NotFound, "No home folder. Set HOME or QWEN_HOME.")),
        (Err(_), _) => path::absolute(&home),
    }
}

fn setting_in_files(user_home: &Path) -> Option<PathBuf> {
    [".qwen/.env", ".env"].into_iter().find_map(|file| {
        let bytes = fs::read(user_home.join(file)).ok()?;
        setting_in(&String::from_utf8_lossy(&bytes)).map(PathBuf::from)
    })
}

/// Reads the variable as Node's dotenv does, which takes `$HOME` and bare spaces literally.
/// Rust's dotenv crates do not, and would find another board.
fn setting_in(dotenv: &str) -> Option<&str> {
    let last = dotenv.trim_start_matches('\u{feff}').lines().rev().find_map(assigned_value)?;
    let quoted = ['"', '\'', '`'].into_iter().find_map(|quote| last.strip_prefix(quote)?.split_once(quote));
    let value = match quoted {
        Some((value, _)) => value,
        None => last.split_once('#').map_or(last, |(value, _comment)| value).trim_end(),
    };
    (!value.is_empty()).then_some(value)
}

fn assigned_value(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let rest = line.strip_prefix("export ").unwrap_or(line).trim_start().strip_prefix(VARIABLE)?;
    rest.trim_start().strip_prefix('=').or_else(|| rest.strip_prefix(": ")).map(str::trim)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_assignment_is_taken_literally() {
        let cases = [
            ("\u{feff}QWEN_HOME=/a\r\nOTHER=1\r\n", Some("/a")),
            ("QWEN_HOME=/a\n export QWEN_HOME = $HOME/b c # why", Some("$HOME/b c")),
            ("not a setting\nQWEN_HOME='/a#b' # why", Some("/a#b")),
            ("QWEN_HOME=/a\nQWEN_HOME=", None),
            ("# QWEN_HOME=/a\nQWEN_HOME_2=/b", None),
        ];
        for (dotenv, want) in cases {
            assert_eq!(setting_in(dotenv), want, "{dotenv:?}");
        }
    }
}
