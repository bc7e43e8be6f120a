//! The words that a process was started with.

use crate::platform::arguments_of;

pub struct CommandLine(Vec<String>);

impl CommandLine {
    pub fn of(pid: u32) -> Self {
        let bytes = arguments_of(pid).unwrap_or_default();
        Self(String::from_utf8_lossy(&bytes).split('\0').map(str::to_owned).collect())
    }

    pub fn is_a_shell(&self) -> bool {
        self.0.windows(2).any(|pair| pair[0].ends_with("sh") && pair[1] == "-c")
    }

    pub fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|word| word == flag)
    }

    /// Of the flag's last use.
    pub fn value(&self, flag: &str) -> Option<String> {
        self.0.iter().enumerate().rev().find_map(|(place, word)| match word.strip_prefix(flag)? {
            "" => self.0.get(place + 1).cloned(),
            rest => rest.strip_prefix('=').map(str::to_owned),
        })
    }
}
