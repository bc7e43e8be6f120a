//! Ids of tasks and asks: a letter, a dash and a lower-case UUID of version 4.
//! An id becomes a file name, so none exists without that shape.

use std::str::FromStr;
use std::{fmt, io};

use uuid::{Builder, Uuid};

use super::error::{Error, Result, invalid};

pub type TaskId = Id<'t'>;
pub type AskId = Id<'a'>;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id<const LETTER: char>(String);

impl<const LETTER: char> Id<LETTER> {
    pub(super) fn random() -> Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self::from_bytes(bytes))
    }

    pub(super) fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(format!("{LETTER}-{}", Builder::from_random_bytes(bytes).into_uuid()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl<const LETTER: char> FromStr for Id<LETTER> {
    type Err = Error;

    fn from_str(id: &str) -> Result<Self> {
        // Only an id of the right form comes back the same.
        let again =
            id.get(2..).and_then(|text| Uuid::try_parse(text).ok()).map(|uuid| Self::from_bytes(uuid.into_bytes()));
        if let Some(same) = again.filter(|again| again.0 == id) {
            return Ok(same);
        }
        let kind = if LETTER == 't' { "task" } else { "ask" };
        Err(invalid(format!("Invalid {kind} id \"{id}\".")))
    }
}

impl<const LETTER: char> fmt::Display for Id<LETTER> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_make_a_valid_id() {
        assert_eq!(TaskId::from_bytes([0; 16]).as_str(), "t-00000000-0000-4000-8000-000000000000");
        assert_eq!(AskId::from_bytes([0xff; 16]), "a-ffffffff-ffff-4fff-bfff-ffffffffffff".parse().unwrap());
    }

    #[test]
    fn only_a_whole_lower_case_version_4_uuid_is_an_id() {
        for id in [
            "a-00000000-0000-4000-8000-000000000000",
            "t-0000000A-0000-4000-8000-000000000000",
            "t-00000000-0000-5000-8000-000000000000",
            "t-00000000-0000-4000-c000-000000000000",
            "t-00000000-0000-4000-8000-000000000000/..",
            "t-00000000",
            "",
        ] {
            assert!(id.parse::<TaskId>().is_err(), "{id}");
        }
    }
}
