//! JSON as JavaScript reads and writes it, so that a record leaves either program as the same bytes.
//! `serde_json::Value` would sort keys, keep big integers exact and refuse lone surrogates.

use indexmap::IndexMap;
use serde::de::Error as _;
use serde_json::value::RawValue;

use super::json_string::JsonString;

/// Reading and writing recurse, and a file must not be able to overflow the stack.
const MAX_DEPTH: usize = 128;

#[derive(Debug, Clone, PartialEq)]
pub enum Json {
    Null,
    Bool(bool),
    Number(f64),
    String(JsonString),
    Array(Vec<Json>),
    Object(IndexMap<JsonString, Json>),
}

impl Json {
    /// Bytes that are not UTF-8 read as U+FFFD.
    pub fn parse(bytes: &[u8]) -> serde_json::Result<Self> {
        Self::from_raw(serde_json::from_str(&String::from_utf8_lossy(bytes))?, 0)
    }

    fn from_raw(raw: &RawValue, depth: usize) -> serde_json::Result<Self> {
        if depth > MAX_DEPTH {
            return Err(serde_json::Error::custom(format!("nested more than {MAX_DEPTH} levels deep")));
        }
        let child = |raw| Self::from_raw(raw, depth + 1);
        let source = raw.get();
        Ok(match source.as_bytes().first() {
            Some(b'n') => Self::Null,
            Some(b't') => Self::Bool(true),
            Some(b'f') => Self::Bool(false),
            Some(b'"') => Self::String(serde_json::from_str(source)?),
            Some(b'[') => {
                let items: Vec<&RawValue> = serde_json::from_str(source)?;
                Self::Array(items.into_iter().map(child).collect::<Result<_, _>>()?)
            }
            Some(b'{') => {
                let mut fields: IndexMap<JsonString, &RawValue> = serde_json::from_str(source)?;
                // JavaScript lists keys that could index an array first, in rising order.
                fields.sort_by_cached_key(|key, _| array_index(key).unwrap_or(u32::MAX));
                let fields = fields.into_iter().map(|(key, raw)| Ok((key, child(raw)?)));
                Self::Object(fields.collect::<serde_json::Result<_>>()?)
            }
            _ => Self::Number(source.parse().map_err(serde_json::Error::custom)?),
        })
    }

    pub fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Json)>) -> Self {
        Self::Object(fields.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    pub fn get(&self, key: &str) -> Option<&Json> {
        match self {
            Self::Object(fields) => fields.get(key.as_bytes()),
            _ => None,
        }
    }

    /// The object with these fields set. One that it already has keeps its place.
    pub fn with<'a>(mut self, changes: impl IntoIterator<Item = (&'a str, Json)>) -> Self {
        if let Self::Object(fields) = &mut self {
            fields.extend(changes.into_iter().map(|(key, value)| (key.into(), value)));
        }
        self
    }

    pub fn as_text(&self) -> Option<String> {
        match self {
            Self::String(text) => Some(text.to_lossy()),
            _ => None,
        }
    }

    pub fn as_finite(&self) -> Option<f64> {
        match self {
            Self::Number(number) if number.is_finite() => Some(*number),
            _ => None,
        }
    }

    pub fn as_array(&self) -> Option<&[Json]> {
        match self {
            Self::Array(items) => Some(items),
            _ => None,
        }
    }

    /// Lets `read` accept null too.
    pub fn nullable<T>(&self, read: impl FnOnce(&Self) -> Option<T>) -> Option<Option<T>> {
        if *self == Self::Null { Some(None) } else { read(self).map(Some) }
    }

    pub fn to_compact(&self) -> String {
        let mut out = String::new();
        self.write(&mut out, None);
        out
    }

    pub fn to_indented(&self) -> String {
        let mut out = String::new();
        self.write(&mut out, Some(0));
        out
    }

    /// `level` is the indentation, or `None` for a single line.
    fn write(&self, out: &mut String, level: Option<usize>) {
        match self {
            Self::Number(number) if number.is_finite() => out.push_str(ryu_js::Buffer::new().format_finite(*number)),
            Self::Null | Self::Number(_) => out.push_str("null"),
            Self::Bool(truth) => out.push_str(if *truth { "true" } else { "false" }),
            Self::String(text) => text.write_quoted(out),
            Self::Array(items) => write_members(out, level, ['[', ']'], items.iter().map(|item| (None, item))),
            Self::Object(fields) => {
                write_members(out, level, ['{', '}'], fields.iter().map(|(key, value)| (Some(key), value)));
            }
        }
    }
}

fn write_members<'a>(
    out: &mut String,
    level: Option<usize>,
    [open, close]: [char; 2],
    members: impl ExactSizeIterator<Item = (Option<&'a JsonString>, &'a Json)>,
) {
    let level = level.filter(|_| members.len() > 0);
    let inner = level.map(|level| level + 1);
    out.push(open);
    for (position, (key, value)) in members.enumerate() {
        if position > 0 {
            out.push(',');
        }
        start_line(out, inner);
        if let Some(key) = key {
            key.write_quoted(out);
            out.push_str(if level.is_some() { ": " } else { ":" });
        }
        value.write(out, inner);
    }
    start_line(out, level);
    out.push(close);
}

fn start_line(out: &mut String, level: Option<usize>) {
    if let Some(level) = level {
        out.push('\n');
        out.extend(std::iter::repeat_n("  ", level));
    }
}

fn array_index(key: &JsonString) -> Option<u32> {
    let key = key.to_lossy();
    key.parse().ok().filter(|index: &u32| index.to_string() == key)
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<f64> for Json {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(source: &[u8]) -> String {
        Json::parse(source).unwrap().to_compact()
    }

    #[test]
    fn numbers_pass_through_a_double() {
        let numbers = b"[1.0, -0, 9007199254740993, 1e20, 1e21, 0.0000001, 1798237630200.5, 1e999]";
        assert_eq!(rewritten(numbers), "[1,0,9007199254740992,100000000000000000000,1e+21,1e-7,1798237630200.5,null]");
    }

    #[test]
    fn keys_keep_their_first_place_after_array_indexes() {
        let object = br#"{"b":1, "10":2, "a":3, "2":4, "02":5, "4294967295":6, "b":7}"#;
        assert_eq!(rewritten(object), r#"{"2":4,"10":2,"b":7,"a":3,"02":5,"4294967295":6}"#);
    }

    #[test]
    fn lone_surrogates_survive_and_bad_bytes_are_replaced() {
        let halves = br#"{"\uDC00":"\ud83d\ud83d\ude00\ud83d\n\ud83d"}"#;
        assert_eq!(rewritten(halves), r#"{"\udc00":"\ud83d😀\ud83d\n\ud83d"}"#);
        assert_eq!(rewritten(b"\"a\xffb\xed\xa0\xbd\""), "\"a\u{fffd}b\u{fffd}\u{fffd}\u{fffd}\"");
    }

    #[test]
    fn only_strict_json_of_bounded_depth_is_read() {
        let deep = "[".repeat(10_000) + &"]".repeat(10_000);
        for source in
            ["", "\u{feff}{}", "{} x", "[1,]", "[01]", "[NaN]", "\"a\nb\"", "{\"a\tb\":1}", r#""\u12""#, &deep]
        {
            assert!(Json::parse(source.as_bytes()).is_err(), "{source:.20}");
        }
    }

    #[test]
    fn empty_containers_stay_on_one_line() {
        let json = Json::parse(br#"{"a":[],"b":[{},true]}"#).unwrap();
        assert_eq!(json.to_indented(), "{\n  \"a\": [],\n  \"b\": [\n    {},\n    true\n  ]\n}");
    }

    proptest::proptest! {
        #![proptest_config(crate::fuzz::seeded())]

        #[test]
        fn fuzz_what_is_read_is_written_so_that_it_reads_the_same(
            bytes in crate::fuzz::mangled(r#"{"a":[1.5,-2e3,null,true],"2":{"b":"\ud83d\ude00\n"},"c":""}"#),
        ) {
            if let Ok(json) = Json::parse(&bytes) {
                proptest::prop_assert_eq!(rewritten(json.to_indented().as_bytes()), json.to_compact());
            }
        }
    }
}
