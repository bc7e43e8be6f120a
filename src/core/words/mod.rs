//! Counts and lists in plain words, and other small pieces of text.

use std::fmt::Display;

use regex::Regex;

/// In every text that sends failed checks back to an agent.
pub const SEND_BACK: &str = "Fix the work so that these checks pass; do not weaken them.";

pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    first_few(items, 5)
}

/// At most `most` of them, and how many more there are.
pub fn first_few<T: ToString>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

pub fn times(count: u32) -> String {
    if count == 1 { "once".into() } else { format!("{count} times") }
}

/// For a command that the user will paste.
pub fn quoted(path: &std::path::Path) -> String {
    shlex::try_quote(&path.to_string_lossy()).map(String::from).unwrap_or_default()
}

/// None where there is nothing to tell of.
pub fn listed_if_any(items: impl IntoIterator<Item = impl ToString>) -> Option<String> {
    let mut items = items.into_iter().peekable();
    items.peek().is_some().then(|| first_few(items, 6))
}

/// As in "1 row" and "2 rows".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A user's text on one line, without anything that a terminal would obey.
pub fn plain(text: &str) -> String {
    let turns_text_around = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let spaced = text.chars().map(|c| if c.is_whitespace() { ' ' } else { c });
    spaced.filter(|&c| !c.is_control() && !turns_text_around(c)).collect()
}

/// As in `failed/rate_limit`, or `working` where there is no reason.
pub fn state_name(state: impl Display, reason: Option<impl Display>) -> String {
    reason.map_or_else(|| state.to_string(), |reason| format!("{state}/{reason}"))
}

/// A regular expression that is part of the program.
pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}
