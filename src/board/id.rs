//! Ids of tasks and asks: a letter, a dash and a lower-case UUID of version 4.
//! An id becomes a file name, so none exists without that shape.

use std::str::FromStr;
use std::{fmt, io};

use super::error::{Error, Result, invalid};

pub type TaskId = Id<'t'>;
pub type AskId = Id<'a'>;

/// `x` is any hex digit and `y` one that carries the variant bits.
const UUID_SHAPE: &[u8] = b"-xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id<const LETTER: char>(String);

impl<const LETTER: char> Id<LETTER> {
    pub(super) fn random() -> Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self::from_bytes(bytes))
    }

    pub(super) fn from_bytes(mut bytes: [u8; 16]) -> Self {
        bytes[6] = bytes[6] & 0x0f | 0x40;
        bytes[8] = bytes[8] & 0x3f | 0x80;
        let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| const_hex::encode(&bytes[group]));
        Self(format!("{LETTER}-{}", groups.join("-")))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl<const LETTER: char> FromStr for Id<LETTER> {
    type Err = Error;

    fn from_str(id: &str) -> Result<Self> {
        if id.strip_prefix(LETTER).is_some_and(has_uuid_shape) {
            return Ok(Self(id.to_owned()));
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

fn has_uuid_shape(text: &str) -> bool {
    text.len() == UUID_SHAPE.len()
        && text.bytes().zip(UUID_SHAPE).all(|(byte, &wanted)| match wanted {
            b'x' => matches!(byte, b'0'..=b'9' | b'a'..=b'f'),
            b'y' => matches!(byte, b'8' | b'9' | b'a' | b'b'),
            _ => byte == wanted,
        })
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
