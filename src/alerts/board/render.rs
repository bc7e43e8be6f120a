//! Formats what the `board` commands print. Anyone can write to a board, so its text must never control a terminal.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Serialize;
use serde_json::json;

use super::ask::Ask;
use super::record::BoardRecord;
use super::task::Task;
use super::verbs::{Pruned, Snapshot};
use crate::core::words::pattern;

static ANSI_SEQUENCE: LazyLock<Regex> = LazyLock::new(|| {
    let operating_system_command = r"\x1b\](?s:.)*?(?:\x07|\x1b\\|\x9c)";
    let introducer = r"[\x1b\x9b][\[\]()#;?]*";
    let parameters = r"(?:[0-9]{1,4}(?:[;:][0-9]{0,4})*)?";
    let last_byte = r"[0-9A-PR-TZcf-nq-uy=><~]";
    pattern(&format!("{operating_system_command}|{introducer}{parameters}{last_byte}"))
});

fn compact(value: impl Serialize) -> String {
    serde_json::to_string(&value).expect("a record has only text keys")
}

/// Returns `text` escaped as a JSON string, without the surrounding quotes.
fn escape(text: &str) -> String {
    let quoted = compact(text);
    quoted[1..quoted.len() - 1].to_owned()
}

/// Makes text safe to print.
/// It escapes ANSI sequences, and drops direction marks and all control characters except line feed and tab.
pub fn printable(text: &str) -> String {
    // Most texts have no escape character, so most runs need not compile the pattern.
    let spelled_out = if text.contains(['\x1b', '\u{9b}']) {
        ANSI_SEQUENCE.replace_all(text, |sequence: &Captures<'_>| escape(&sequence[0]))
    } else {
        Cow::Borrowed(text)
    };
    spelled_out.chars().filter(|&c| is_break(c) || !(c.is_control() || is_direction_mark(c))).collect()
}

/// Works like [`printable`], and also replaces each run of line feeds and tabs with one space.
pub fn one_line(text: &str) -> String {
    let mut chars: Vec<char> = printable(text).chars().collect();
    chars.dedup_by(|a, b| is_break(*a) && is_break(*b));
    chars.into_iter().map(|c| if is_break(c) { ' ' } else { c }).collect()
}

fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\t')
}

fn is_direction_mark(c: char) -> bool {
    matches!(c, '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

impl Snapshot {
    pub fn to_text(&self) -> String {
        let mut lines = vec![format!("board: {}", self.board)];
        for Ask { id, state, from, to, question, .. } in &self.asks {
            lines.push(format!("? {id} [{state}] {from} -> {to}: {}", one_line(question)));
        }
        for Task { id, status, owner, subject, .. } in &self.tasks {
            lines.push(format!("- {id} [{status}] {}: {}", owner.as_deref().unwrap_or("unowned"), one_line(subject)));
        }
        if self.asks.is_empty() && self.tasks.is_empty() {
            lines.push("(empty)".to_owned());
        }
        lines.join("\n")
    }

    pub fn to_json(&self) -> String {
        let tasks = compact(Vec::from_iter(self.tasks.iter().map(Task::json)));
        let asks = compact(Vec::from_iter(self.asks.iter().map(Ask::json)));
        format!(r#"{{"board":{},"tasks":{tasks},"asks":{asks}}}"#, compact(&self.board))
    }
}

impl Pruned {
    pub fn to_text(&self) -> String {
        format!("Removed {} settled items.", self.asks.len() + self.tasks.len())
    }

    pub fn to_json(&self) -> String {
        let asks = Vec::from_iter(self.asks.iter().map(|id| id.as_str()));
        compact(json!({ "asks": asks, "tasks": Vec::from_iter(self.tasks.iter().map(|id| id.as_str())) }))
    }
}

impl Task {
    pub fn to_json(&self) -> String {
        compact(self.json())
    }
}

impl Ask {
    pub fn to_json(&self) -> String {
        compact(self.json())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_control_or_direction_mark_reaches_the_terminal() {
        let cases = [
            ("\x1b[31mred\x1b[0m", r"\u001b[31mred\u001b[0m"),
            ("\x1b]0;title\x07", r"\u001b]0;title\u0007"),
            ("a\x1b b\r\x7f\u{85}\u{202e}c", "a bc"),
            ("\u{9b}2J", "2J"),
            ("a\n\tb", "a\n\tb"),
        ];
        for (text, want) in cases {
            assert_eq!(printable(text), want);
        }
    }

    #[test]
    fn a_run_of_breaks_becomes_one_space() {
        assert_eq!(one_line("\na\r\n\r\n\tb  c\n"), " a b  c ");
    }
}
