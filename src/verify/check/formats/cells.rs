//! Works out what a cell of a table means, however it is spelt.

use std::borrow::Cow;
use std::io::Write;

use encoding_rs::WINDOWS_1252;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

/// Decodes a cell as UTF-8, or else as Windows-1252, which is what a spreadsheet saves when it does not save UTF-8.
pub fn text_of(cell: &[u8]) -> Cow<'_, str> {
    str::from_utf8(cell).map_or_else(|_| WINDOWS_1252.decode_without_bom_handling(cell).0, Into::into)
}

/// Returns whether the cell's comma could mark either decimals or thousands, as `1,500` may be 1.5 or 1500.
pub fn has_an_ambiguous_comma(cell: &[u8]) -> bool {
    let digits = cell.strip_prefix(b"-").unwrap_or(cell);
    let is_whole = |part: &[u8]| part.iter().all(u8::is_ascii_digit);
    let Some(comma) = digits.len().checked_sub(4).filter(|place| (1..=3).contains(place) && digits[*place] == b',')
    else {
        return false;
    };
    digits[0] != b'0' && is_whole(&digits[..comma]) && is_whole(&digits[comma + 1..])
}

/// Appends a number's canonical spelling to `out`, and returns false for any other cell.
/// Digits with a leading zero, such as `007`, are a code and not a number.
fn write_number(cell: &[u8], out: &mut Vec<u8>) -> bool {
    let (sign, digits) = cell.split_at(usize::from(cell.first() == Some(&b'-')));
    if !matches!(digits, [b'1'..=b'9', ..] | [b'0'] | [b'0', b'.' | b',', ..]) || has_an_ambiguous_comma(cell) {
        return false;
    } else if !digits.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b',')) {
        // The exponent must have a sign, since `12e3` is more often part of a hash.
        let has_an_exponent = cell.windows(2).any(|pair| matches!(pair, [b'e' | b'E', b'+' | b'-']));
        let number = str::from_utf8(cell)
            .ok()
            .filter(|_| has_an_exponent)
            .and_then(|text| text.replace(',', ".").parse::<f64>().ok());
        return number.is_some_and(|number| write!(out, "{number}").is_ok());
    }
    let last = digits.iter().rposition(|byte| !byte.is_ascii_digit());
    // A separator that appears twice groups the thousands, and is not the decimal point.
    let point = last.filter(|place| !digits[..*place].contains(&digits[*place])).unwrap_or(digits.len());
    let (whole, fraction) = (&digits[..point], digits.get(point + 1..).unwrap_or_default());
    if !whole.split(|byte| !byte.is_ascii_digit()).skip(1).all(|group| group.len() == 3)
        || (point < digits.len() && fraction.is_empty())
        || (whole.iter().filter(|byte| **byte == b'.').count() > 2)
    {
        return false;
    }
    let fraction = &fraction[..fraction.iter().rposition(|digit| *digit != b'0').map_or(0, |place| place + 1)];
    out.extend(sign.iter().filter(|_| whole != b"0" || !fraction.is_empty()));
    out.extend(whole.iter().filter(|byte| byte.is_ascii_digit()));
    out.extend(fraction.first().map(|_| b'.'));
    out.extend(fraction);
    true
}

/// Appends the cell's canonical spelling to `out`. Two cells share that spelling exactly when they mean the same.
pub fn write_meaning(cell: &[u8], out: &mut Vec<u8>) {
    if write_number(cell, out) || cell == b"null" {
        return;
    }
    if cell.eq_ignore_ascii_case(b"true") || cell.eq_ignore_ascii_case(b"false") {
        out.extend(cell.to_ascii_lowercase());
    } else if cell.is_ascii() {
        out.extend(cell);
    } else {
        // macOS stores an accent as a character of its own.
        out.extend(text_of(cell).nfc().collect::<String>().as_bytes());
    }
}

/// Converts the cell to one of the `types` that a schema asks for, or else to text.
/// Returns None for an empty cell whose types allow neither null nor text.
pub fn typed(cell: &[u8], types: &[String]) -> Option<Value> {
    let (asks, mut meaning) = (|name: &str| types.iter().any(|asked| asked == name), Vec::new());
    if cell.is_empty() && !types.is_empty() {
        return if asks("null") { Some(Value::Null) } else { asks("string").then(|| "".into()) };
    }
    write_meaning(cell, &mut meaning);
    let is_asked = |value: &Value| match value {
        Value::Number(_) => asks("number") || asks("integer"),
        Value::Bool(_) => asks("boolean"),
        Value::Array(_) => asks("array"),
        Value::Object(_) => asks("object"),
        _ => false,
    };
    Some(serde_json::from_slice(&meaning).ok().filter(is_asked).unwrap_or_else(|| text_of(cell).into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_agree_exactly_when_they_mean_the_same() {
        let groups = [
            "10 10.0 10,00 1E+1",
            "1234.5 1234,500 1.234,50 1,234.50",
            "1.5 1,5 1.500",
            "1,500",
            "1500",
            "1234567 1,234,567",
            "7",
            "007",
            "Bö Bo\u{308}",
            "0 -0.0",
            "-2.5 -2,50",
            "true TRUE",
            "1.2.3",
            "123",
            "12e3",
            "12000",
            "10.100.100.100",
            "10100100100",
        ];
        let meaning = |cell: &str| {
            let mut out = Vec::new();
            write_meaning(cell.as_bytes(), &mut out);
            out
        };
        let cells =
            || groups.iter().enumerate().flat_map(|(group, cells)| cells.split(' ').map(move |cell| (group, cell)));
        for ((one_group, one), (other_group, other)) in cells().flat_map(|one| cells().map(move |other| (one, other))) {
            assert_eq!(meaning(one) == meaning(other), one_group == other_group, "{one} and {other}");
        }
    }
}
