//! Small pieces of text that every view writes the same way.

use crate::record::Millis;

/// A user's text on one line, without anything that a terminal would obey.
pub fn plain(text: &str) -> String {
    let turns_text_around = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let spaced = text.chars().map(|c| if c.is_whitespace() { ' ' } else { c });
    spaced.filter(|&c| !c.is_control() && !turns_text_around(c)).collect()
}

/// A user's text that stays text in Markdown. The joiner keeps `@name` and `#12` from becoming links.
pub fn markdown_text(text: &str) -> String {
    let escaped = |c: char| match c {
        '@' | '#' => format!("\\{c}\u{2060}"),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '$' => format!("\\{c}"),
        _ => c.to_string(),
    };
    plain(text).chars().map(escaped).collect()
}

/// Rounded down to one unit, as in `45s`, `90m`, `5h` or `3d`.
pub fn age(span: Millis) -> String {
    match span / 1_000 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..7_200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_text_cannot_steer_a_terminal() {
        assert_eq!(plain("a\x1b[2J\u{9b}b\r\n\u{202e}c\x07 é😀"), "a[2Jb  c é😀");
    }

    #[test]
    fn an_age_has_one_unit() {
        let ages = [999, 59_999, 60_000, 7_199_000, 7_200_000, 172_799_000, 172_800_000].map(age);
        assert_eq!(ages, ["0s", "59s", "1m", "119m", "2h", "47h", "2d"]);
    }
}
