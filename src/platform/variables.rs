//! The variables of a process, as a value that can be handed to another.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use super::metadata::os_text;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Variables(pub BTreeMap<OsString, OsString>);

impl Variables {
    pub fn of_this_process() -> Self {
        Self(std::env::vars_os().collect())
    }

    /// Reads entries `NAME=value` that each end in NUL, as `env -0` prints them.
    pub fn parse(bytes: &[u8]) -> Self {
        let pair = |entry: &[u8]| {
            let (name, value) = entry.split_at(entry.iter().position(|byte| *byte == b'=')?);
            Some((os_text(name).to_owned(), os_text(&value[1..]).to_owned()))
        };
        Self(bytes.split(|byte| *byte == 0).filter_map(pair).collect())
    }

    /// Replaces this process's environment with these variables.
    /// Only the hook may call it, before it has a second thread.
    pub fn adopt(&self) {
        for (name, _) in std::env::vars_os().filter(|(name, _)| !self.0.contains_key(name)) {
            // SAFETY: no other thread can be reading the variables.
            unsafe { std::env::remove_var(name) };
        }
        for (name, value) in self.0.iter().filter(|(name, _)| !name.is_empty()) {
            // SAFETY: as above.
            unsafe { std::env::set_var(name, value) };
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let parts =
            self.0.iter().flat_map(|(name, value)| [name.as_encoded_bytes(), b"=", value.as_encoded_bytes(), b"\0"]);
        parts.flatten().copied().collect()
    }

    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(name)).map(OsString::as_os_str)
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name)?.to_str().map(str::to_owned)
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.0.insert(name.into(), value.into());
    }

    pub fn without(mut self, is_unwanted: impl Fn(&OsStr) -> bool) -> Self {
        self.0.retain(|name, _| !is_unwanted(name));
        self
    }
}
