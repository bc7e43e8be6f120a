//! Small pieces of text that every view writes the same way.

use chrono::{DateTime, FixedOffset};

use crate::clients::DEFAULT_CLIENT;
use crate::core::record::Millis;
pub use crate::core::words::plain;

pub fn no_sessions_yet() -> String {
    format!(
        "No sessions yet. Start {} to see one here. If it does not appear, run `donewatch doctor`.",
        DEFAULT_CLIENT.facts().title
    )
}

/// Escapes a user's text for Markdown. A word joiner (U+2060) keeps `@name` and `#12` from becoming links.
pub fn markdown_text(text: &str) -> String {
    let text = plain(text);
    let is_in_a_word =
        |at: usize| text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric);
    let escaped = |(at, letter): (usize, char)| match letter {
        '_' if is_in_a_word(at) => letter.to_string(),
        '@' | '#' => format!("\\{letter}\u{2060}"),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '$' => format!("\\{letter}"),
        _ => letter.to_string(),
    };
    text.char_indices().map(escaped).collect()
}

/// Formats a duration, rounded down to one unit, as in `45s`, `90m`, `5h` or `3d`.
pub fn age(span: Millis) -> String {
    match span / 1_000 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..7_200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// Formats a duration, rounded down to at most two units, as in `45s`, `12m`, `1h 30m` or `3d 4h`.
pub fn span(span: Millis) -> String {
    let both =
        |large: String, small: Millis, unit: &str| if small == 0 { large } else { format!("{large} {small}{unit}") };
    match span / 60_000 {
        ..60 => age(span),
        minutes @ ..1_440 => both(format!("{}h", minutes / 60), minutes % 60, "m"),
        minutes => both(format!("{}d", minutes / 1_440), minutes / 60 % 24, "h"),
    }
}

/// Formats Unix times as local time, with the date unless it is today.
#[derive(Clone, Copy)]
pub struct Clock {
    pub zone: FixedOffset,
    pub now: Millis,
}

impl Clock {
    fn local(self, wall: Millis) -> DateTime<FixedOffset> {
        DateTime::from_timestamp_millis(wall).unwrap_or_default().with_timezone(&self.zone)
    }

    pub fn date(self, wall: Millis) -> String {
        self.local(wall).format("%Y-%m-%d %H:%M").to_string()
    }

    pub fn minute(self, wall: Millis) -> String {
        let is_today = self.local(wall).date_naive() == self.local(self.now).date_naive();
        self.local(wall).format(if is_today { "%H:%M" } else { "%b %-d %H:%M" }).to_string()
    }

    pub fn second(self, wall: Millis) -> String {
        format!("{}:{}", self.minute(wall), self.local(wall).format("%S"))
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
    fn a_span_has_at_most_two_units() {
        let spans = [59_999, 3_599_000, 3_600_000, 5_400_000, 86_459_000, 100_000_000].map(span);
        assert_eq!(spans, ["59s", "59m", "1h", "1h 30m", "1d", "1d 3h"]);
    }

    #[test]
    fn an_age_has_one_unit() {
        let ages = [999, 59_999, 60_000, 7_199_000, 7_200_000, 172_799_000, 172_800_000].map(age);
        assert_eq!(ages, ["0s", "59s", "1m", "119m", "2h", "47h", "2d"]);
    }
}
