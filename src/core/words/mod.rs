//! Counts and lists in plain words, and other small pieces of text.

use std::fmt::Display;

use regex::Regex;

/// The sentence that is part of every text that sends failed checks back to an agent.
pub const SEND_BACK: &str = "Fix the work so that these checks pass; do not weaken them.";

pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    first_few(items, 5)
}

/// Joins the first `most` items with commas, and says how many more there are.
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

/// Quotes a path for a shell command that the user will paste.
pub fn quoted(path: &std::path::Path) -> String {
    shlex::try_quote(&path.to_string_lossy()).map(String::from).unwrap_or_default()
}

/// Lists the first few items, or returns `None` if there are none.
pub fn listed_if_any(items: impl IntoIterator<Item = impl ToString>) -> Option<String> {
    let mut items = items.into_iter().peekable();
    items.peek().is_some().then(|| first_few(items, 6))
}

/// Formats a count with its noun, as in "1 row" and "2 rows".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Puts a user's text on one line, and removes the characters that a terminal would act on.
pub fn plain(text: &str) -> String {
    let turns_text_around = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let spaced = text.chars().map(|c| if c.is_whitespace() { ' ' } else { c });
    spaced.filter(|&c| !c.is_control() && !turns_text_around(c)).collect()
}

/// Formats a state as in `failed/rate_limit`, or as in `working` if it has no reason.
pub fn state_name(state: impl Display, reason: Option<impl Display>) -> String {
    reason.map_or_else(|| state.to_string(), |reason| format!("{state}/{reason}"))
}

/// Compiles a regular expression that is written in the source, and so is known to be valid.
pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Joins phrases as a sentence does: "a, b and c".
pub fn all_of(phrases: impl IntoIterator<Item = impl ToString>) -> String {
    let mut phrases = Vec::from_iter(phrases.into_iter().map(|phrase| phrase.to_string()));
    let last = phrases.pop().unwrap_or_default();
    if phrases.is_empty() { last } else { format!("{} and {last}", phrases.join(", ")) }
}
