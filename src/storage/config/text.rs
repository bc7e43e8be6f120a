//! Turns the bytes of a user's file into text: UTF-8, or the UTF-16 that a byte-order mark announces.

use std::borrow::Cow;

use encoding_rs::UTF_8;

/// A byte that is no text becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// None if any byte is no text.
pub fn decode_exactly(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (text, _, is_malformed) = UTF_8.decode(bytes);
    (!is_malformed).then_some(text)
}
