//! The JSON of a record, which JavaScript reads and writes too.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::{Captures, Regex};
use serde_json::Value;

/// A record's fields, in the order of its file.
pub type Fields = IndexMap<String, Value>;

/// An escaped backslash, a whole surrogate pair, or half of one. Only the last is captured.
static SURROGATE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\\\|\\u(?i:d[89ab]..)\\u(?i:d[c-f]..)|(\\u(?i:d[89a-f][0-9a-f]{2}))").expect("a fixed pattern")
});

/// Half a surrogate pair, which JavaScript allows and Rust does not, reads as U+FFFD. So does a byte that is not UTF-8.
pub fn parse(bytes: &[u8]) -> serde_json::Result<Fields> {
    let text = String::from_utf8_lossy(bytes);
    // Most runs never pay for compiling the pattern.
    if !text.contains(r"\u") {
        return serde_json::from_str(&text);
    }
    let mended = |escape: &Captures| if escape.get(1).is_some() { "\u{fffd}".into() } else { escape[0].to_owned() };
    serde_json::from_str(&SURROGATE.replace_all(&text, mended))
}

/// The fields with these set. One that is there already keeps its place.
pub fn with<'a>(mut fields: Fields, changes: impl IntoIterator<Item = (&'a str, Value)>) -> Fields {
    fields.extend(changes.into_iter().map(|(key, value)| (key.into(), value)));
    fields
}

/// A whole number of milliseconds is written with no fraction.
pub fn time(milliseconds: f64) -> Value {
    let whole = milliseconds as i64;
    if whole as f64 == milliseconds { whole.into() } else { milliseconds.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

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
