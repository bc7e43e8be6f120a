//! What tasks and asks have in common: ids, names, texts, and JSON that JavaScript reads and writes too.
//! A record keeps the JSON it was read from and changes are made to that, so unknown fields survive.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::LazyLock;
use std::{fmt, io};

use indexmap::IndexMap;
use regex::{Captures, Regex};
use serde::de::DeserializeOwned;
use serde_json::Value;
use uuid::{Builder, Uuid};

use super::error::{Error, Result, invalid, require};
use crate::core::words::pattern;

pub const SCHEMA_VERSION: u8 = 1;

pub trait BoardRecord: Sized {
    type Id: FromStr + Display + Ord;
    /// How messages name the record.
    const KIND: &str;
    const FOLDER: &str;

    /// Checks every rule of the format. This is the only way to make a record.
    fn from_json(json: Fields) -> Result<Self>;
    fn json(&self) -> &Fields;
    fn id(&self) -> &Self::Id;
}

pub fn check_schema<R: BoardRecord>(json: &Fields) -> Result<()> {
    let message = format!("Unsupported {} schema.", R::KIND.to_lowercase());
    require(field::<f64>(json, "schemaVersion", &message)? == f64::from(SCHEMA_VERSION), &message)
}

/// Reads a field that must be present, or fails with `message`. An `Option` stands for null.
pub fn field<T: DeserializeOwned>(json: &Fields, key: &str, message: &str) -> Result<T> {
    json.get(key).and_then(|value| T::deserialize(value).ok()).ok_or_else(|| invalid(message))
}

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
        // An id is valid only if parsing and formatting it gives back the same text.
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

/// Whether JavaScript's `trim` removes this character. It differs from Rust's on U+FEFF and U+0085.
fn is_blank(c: char) -> bool {
    c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}')
}

/// A record's fields, in the order of its file.
pub type Fields = IndexMap<String, Value>;

/// Matches an escaped backslash, a whole surrogate pair, or half of a pair. Only the half is captured.
static SURROGATE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\\\\|\\u(?i:d[89ab]..)\\u(?i:d[c-f]..)|(\\u(?i:d[89a-f][0-9a-f]{2}))"));

/// Parses a record's JSON. Half a surrogate pair, which JavaScript allows and Rust does not, is read as U+FFFD.
/// So is a byte that is not UTF-8.
pub fn parse(bytes: &[u8]) -> serde_json::Result<Fields> {
    let text = String::from_utf8_lossy(bytes);
    // Most records have no such escape, so most runs need not compile the pattern.
    if !text.contains(r"\u") {
        return serde_json::from_str(&text);
    }
    let mended = |escape: &Captures| if escape.get(1).is_some() { "\u{fffd}".into() } else { escape[0].to_owned() };
    serde_json::from_str(&SURROGATE.replace_all(&text, mended))
}

/// Returns `fields` with `changes` applied. A field that already exists keeps its position.
pub fn with<'a>(mut fields: Fields, changes: impl IntoIterator<Item = (&'a str, Value)>) -> Fields {
    fields.extend(changes.into_iter().map(|(key, value)| (key.into(), value)));
    fields
}

/// Converts a time to JSON. A whole number of milliseconds is written with no fraction.
pub fn time(milliseconds: f64) -> Value {
    let whole = milliseconds as i64;
    if whole as f64 == milliseconds { whole.into() } else { milliseconds.into() }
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

    #[test]
    fn a_name_is_a_portable_file_name() {
        for name in ["a", "9", "Web.api_2-x", "com0", "com10", "console", "x.con", &"n".repeat(64)] {
            assert!(is_valid(name), "{name}");
        }
        for name in ["", "..", "-a", "a.", "a/b", "a b", "a\n", "é", "nul", "CON.x", "Lpt9", &"n".repeat(65)] {
            assert!(!is_valid(name), "{name}");
        }
    }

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

    #[test]
    fn halves_of_surrogate_pairs_and_bad_bytes_are_replaced() {
        let halves = parse(br#"{"\uDC00":"\ud83d\ud83d\ude00\ud83d\n\\ud83d"}"#).unwrap();
        assert_eq!(halves["\u{fffd}"], "\u{fffd}😀\u{fffd}\n\\ud83d");
        assert_eq!(parse(b"{\"a\":\"a\xffb\"}").unwrap()["a"], "a\u{fffd}b");
    }

    #[test]
    fn only_a_strict_json_object_of_bounded_depth_is_read() {
        let deep = format!(r#"{{"a":{}{}}}"#, "[".repeat(10_000), "]".repeat(10_000));
        for source in ["", "[]", "\u{feff}{}", "{} x", r#"{"a":NaN}"#, "{\"a\tb\":1}", r#"{"a":"\u12"}"#, &deep] {
            assert!(parse(source.as_bytes()).is_err(), "{source:.20}");
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::fuzz::seeded())]

        #[test]
        fn fuzz_what_is_read_is_written_so_that_it_reads_the_same(
            bytes in crate::fuzz::mangled(r#"{"a":[1.5,-2e3,null,true],"2":{"b":"\ud83d\ude00\n"},"c":""}"#),
        ) {
            if let Ok(fields) = parse(&bytes) {
                proptest::prop_assert_eq!(parse(&serde_json::to_vec_pretty(&fields).unwrap()).unwrap(), fields);
            }
        }
    }
}
