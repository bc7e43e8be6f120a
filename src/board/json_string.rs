//! A JSON string that may hold half of a surrogate pair, as JavaScript's may and Rust's may not.

use std::borrow::Borrow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, Visitor};

/// UTF-8, but for lone surrogates, which take three bytes like their neighbours (WTF-8).
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct JsonString(Vec<u8>);

impl JsonString {
    /// The text, with U+FFFD for each lone surrogate: the same length in UTF-16.
    pub fn to_lossy(&self) -> String {
        let mut text = String::with_capacity(self.0.len());
        for (run, surrogate) in self.runs() {
            text.push_str(run);
            text.extend(surrogate.map(|_| char::REPLACEMENT_CHARACTER));
        }
        text
    }

    pub fn write_quoted(&self, out: &mut String) {
        out.push('"');
        for (run, surrogate) in self.runs() {
            out.push_str(&escape(run));
            out.extend(surrogate.map(|unit| format!("\\u{unit:04x}")));
        }
        out.push('"');
    }

    /// Each run of sound text, with the lone surrogate that ends it.
    fn runs(&self) -> impl Iterator<Item = (&str, Option<u16>)> {
        let mut rest = self.0.as_slice();
        std::iter::from_fn(move || {
            let run = rest.utf8_chunks().next()?.valid();
            let (surrogate, tail) = match &rest[run.len()..] {
                [_, high, low, tail @ ..] => (Some(0xd000 | u16::from(high & 0x3f) << 6 | u16::from(low & 0x3f)), tail),
                _ => (None, &[][..]),
            };
            rest = tail;
            Some((run, surrogate))
        })
    }
}

/// What stands between the quotes when `text` is written as JSON.
pub fn escape(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

impl From<&str> for JsonString {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl Borrow<[u8]> for JsonString {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl<'de> Deserialize<'de> for JsonString {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // serde_json refuses a lone surrogate in a string, but hands it over as bytes.
        deserializer.deserialize_bytes(BytesVisitor)
    }
}

struct BytesVisitor;

impl Visitor<'_> for BytesVisitor {
    type Value = JsonString;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<JsonString, E> {
        Ok(JsonString(bytes.to_vec()))
    }
}
