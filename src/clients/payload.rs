//! Picks the few fields that matter out of a hook's payload, and skips the rest unparsed.
//! Each field is parsed by itself, so an odd value in one never loses the whole event.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

#[derive(Debug)]
pub struct Payload<'a> {
    fields: &'static [&'static str],
    values: Vec<Option<&'a RawValue>>,
}

impl<'a> Payload<'a> {
    /// Picks `fields` out of the bytes. The fields before an error are kept, so an oversized payload still counts.
    pub fn parse(bytes: &'a [u8], fields: &'static [&'static str]) -> (Self, serde_json::Result<()>) {
        let mut payload = Self { fields, values: vec![None; fields.len()] };
        let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
        let outcome = serde_json::Deserializer::from_slice(bytes).deserialize_map(&mut payload);
        (payload, outcome)
    }

    /// Returns a field of a tool's input.
    /// The start is tried first, since the path comes before the content, which may be megabytes.
    pub fn tool_input(&self, name: &str) -> Option<Cow<'a, str>> {
        let object = self.raw("tool_input")?.get().as_bytes();
        [&object[..object.len().min(8192)], object]
            .into_iter()
            .find_map(|part| Self::parse(part, self.fields).0.text(name))
    }

    pub fn tool_flag(&self, name: &str) -> bool {
        self.raw("tool_input").and_then(|object| Self::parse(object.get().as_bytes(), self.fields).0.field(name))
            == Some(true)
    }

    /// Returns a field's value, or `None` if it is absent or of another type.
    pub fn field<T: Deserialize<'a>>(&self, name: &str) -> Option<T> {
        lenient(self.raw(name))
    }

    pub fn has(&self, name: &str) -> bool {
        self.raw(name).is_some()
    }

    fn raw(&self, name: &str) -> Option<&'a RawValue> {
        let index = self.fields.iter().position(|field| *field == name);
        debug_assert!(index.is_some(), "{name} is not among the fields that are picked out");
        self.values[index?]
    }

    pub fn text(&self, name: &str) -> Option<Cow<'a, str>> {
        self.field::<Text>(name).map(|text| text.0).filter(|text| !text.is_empty())
    }

    pub fn session_id(&self) -> Option<Cow<'a, str>> {
        self.text("session_id")
    }

    pub fn cwd(&self) -> Option<Cow<'a, str>> {
        self.text("cwd")
    }

    pub fn prompt(&self) -> Option<Cow<'a, str>> {
        self.text("prompt")
    }
}

pub fn lenient<'a, T: Deserialize<'a>>(value: Option<&'a RawValue>) -> Option<T> {
    serde_json::from_str(value?.get()).ok()
}

impl<'a> Visitor<'a> for &mut Payload<'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(Text(key)) = map.next_key()? {
            match self.fields.iter().position(|field| *field == key) {
                Some(index) => self.values[index] = Some(map.next_value()?),
                None => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}

/// A JSON string read as bytes, because real payloads hold lone surrogates, which `String` refuses.
pub struct Text<'a>(pub Cow<'a, str>);

impl<'a> Deserialize<'a> for Text<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(Self(Cow::default()))
    }
}

impl<'a> Visitor<'a> for Text<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_bytes<E: Error>(self, bytes: &'a [u8]) -> Result<Self, E> {
        Ok(Self(String::from_utf8_lossy(bytes)))
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Self, E> {
        Ok(Self(String::from_utf8_lossy(bytes).into_owned().into()))
    }
}
