//! Finds `done:<task> key=value` and `done:"<command>"` in a prompt.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::core::record::TYPED_TASK;

pub(super) const TASK_PREFIX: &str = "done:";
const MAX_NAME: usize = 64;
const MAX_TASK_REFS: usize = 8;
const MAX_ARGUMENTS: usize = 32;
const MAX_VALUE: usize = 4096;

/// A task's arguments. Each key is the end of its variable's name: in upper case, with `_` for `-`.
pub type Arguments = BTreeMap<String, String>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskRef {
    pub task: String,
    pub arguments: Arguments,
    #[serde(default)]
    pub markup: Markup,
    /// The words of a typed command. The list is empty if the command could not be split into words.
    #[serde(default)]
    pub command: Option<Vec<String>>,
}

/// The markup around a task's name in its prompt. The earlier the variant, the likelier that the user meant the task.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Markup {
    #[default]
    Plain,
    Backticks,
    /// The name is in a code fence, or on a line that starts with `>`.
    Quotation,
    /// A space follows the colon, as in `done: job`, which is more often prose.
    Spaced,
}

impl Markup {
    pub fn can_bind(self) -> bool {
        self <= Self::Backticks
    }
}

/// Lists each line, and whether it is in a code fence or a `>` quotation.
/// People indent and nest those more freely than Markdown allows.
fn lines_of(prompt: &str) -> impl Iterator<Item = (&str, bool)> {
    let mut open: Option<&str> = None;
    prompt.lines().map(move |line| {
        let text = line.trim();
        let run = |mark: char| &text[..text.len() - text.trim_start_matches(mark).len()];
        let fence = [run('`'), run('~')].into_iter().find(|run| run.len() >= 3 && !text[run.len()..].contains('`'));
        let is_quoted = open.is_some() || fence.is_some() || is_quotation(text);
        open = match open {
            // People also begin a fence at the end of a sentence.
            None if text.ends_with("```") && text.matches('`').count() == 3 => Some("```"),
            None => fence,
            Some(mark) if text.ends_with(mark) => None,
            still => still,
        };
        (line, is_quoted)
    })
}

/// Returns whether the line starts with `>`, possibly after the marker of a list item.
fn is_quotation(line: &str) -> bool {
    line.trim_start_matches(|it: char| it.is_ascii_digit() || "-*+.) ".contains(it)).starts_with('>')
}

/// Returns whether `name` is a valid task name. A valid name, used as a path, cannot lead out of a folder.
pub(super) fn is_task_name(name: &str) -> bool {
    name.len() <= MAX_NAME * 4 && name.starts_with(char::is_alphanumeric) && name.chars().all(is_name_char)
}

fn is_name_char(it: char) -> bool {
    it.is_alphanumeric() || matches!(it, '-' | '_' | '.')
}

impl TaskRef {
    pub fn of(task: &str) -> Self {
        Self { task: task.to_owned(), ..Self::default() }
    }

    /// Finds the task references in a prompt. Those that the user most likely meant come first.
    pub fn all_in(prompt: &str) -> Vec<Self> {
        let mut all = Vec::new();
        for (line, is_quoted) in lines_of(prompt) {
            let line = line.replace("``", "`").replace(" done:`", " `done:").replace("done :", "done: ");
            let mut parts = line.split('`').enumerate().peekable();
            while let Some((index, part)) = parts.next() {
                let markup = match (is_quoted, index % 2 == 1 && parts.peek().is_some()) {
                    (true, _) => Markup::Quotation,
                    (false, true) => Markup::Backticks,
                    (false, false) => Markup::Plain,
                };
                all.extend(
                    Self::in_text(part)
                        .take(MAX_TASK_REFS)
                        .map(|task_ref| Self { markup: markup.max(task_ref.markup), ..task_ref }),
                );
                all.sort_by_key(|task_ref| task_ref.markup);
                all.truncate(MAX_TASK_REFS);
            }
        }
        all
    }

    fn in_text(text: &str) -> impl Iterator<Item = Self> {
        let after_mark = |(colon, _): (usize, &str)| {
            let (before, mark) = text[..=colon].split_at_checked((colon + 1).checked_sub(TASK_PREFIX.len())?)?;
            let before = before.trim_end_matches(['(', '[', '<', '"', '\'', '“', '‘', '*']);
            let starts_a_word =
                before.chars().next_back().is_none_or(|last| last.is_whitespace() || ",;—".contains(last));
            (starts_a_word && mark.eq_ignore_ascii_case(TASK_PREFIX)).then(|| &text[colon + 1..])
        };
        let spaced = |rest: &str| {
            Self::at_start_of(rest.strip_prefix(' ')?)
                .filter(|found| found.command.is_none())
                .map(|found| Self { markup: Markup::Spaced, ..found })
        };
        text.match_indices(':')
            .filter_map(after_mark)
            .filter_map(move |rest| Self::at_start_of(rest).or_else(|| spaced(rest)))
    }

    /// Builds a reference whose arguments are the `key=value` words of a command line.
    pub fn with_arguments(task: &str, words: &[String]) -> anyhow::Result<Self> {
        let argument = |word: &String| match word.split_once('=') {
            Some((key, value)) if next_argument(&format!(" {key}=")).is_some() => {
                Ok((variable_of(key), value.to_owned()))
            }
            _ => Err(anyhow::anyhow!("`{word}` is not a valid argument: write it as key=value")),
        };
        Ok(Self { arguments: words.iter().map(argument).collect::<anyhow::Result<_>>()?, ..Self::of(task) })
    }

    pub fn at_start_of(text: &str) -> Option<Self> {
        if let Some(words) = quoted_command(text) {
            return Some(Self { command: Some(words), ..Self::of(TYPED_TASK) });
        }
        let word = text.split(|it| !is_name_char(it)).next()?;
        let task = word.trim_end_matches('.');
        let mut task_ref = Some(Self::of(task)).filter(|_| is_task_name(task))?;
        let mut rest = &text[task.len()..];
        while task_ref.arguments.len() < MAX_ARGUMENTS
            && let Some((key, value, after)) = next_argument(rest)
        {
            task_ref.arguments.insert(variable_of(key), value.to_owned());
            rest = after;
        }
        Some(task_ref)
    }
}

/// Splits the quoted command at the start of `text` into words.
/// The quotes may be curly, as some editors make them. A closing quote, as in `prints "done:"`, opens no command.
fn quoted_command(text: &str) -> Option<Vec<String>> {
    let pairs = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];
    let (rest, close) = pairs.into_iter().find_map(|(open, close)| Some((text.strip_prefix(open)?, close)))?;
    let is_end = |&(at, _): &(usize, &str)| !rest[..at].ends_with('\\');
    let line = rest.match_indices(close).find(is_end).map(|(end, _)| rest[..end].replace("\\\"", "\""));
    let words = line.filter(|it| it.len() <= MAX_VALUE && !it.contains('\0')).and_then(|it| shlex::split(&it));
    let starts_a_word =
        rest.trim_start_matches('.').starts_with(|it: char| it.is_alphanumeric() || "/~$_".contains(it));
    let is_code = rest.split_once(close).is_some_and(|(_, after)| after.trim_start().starts_with('}'));
    (starts_a_word && !is_code).then(|| words.unwrap_or_default())
}

fn variable_of(key: &str) -> String {
    key.to_ascii_uppercase().replace('-', "_")
}

fn next_argument(text: &str) -> Option<(&str, &str, &str)> {
    let text = text.strip_prefix([' ', '\t'])?.trim_start_matches([' ', '\t']);
    let key = text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_' && it != '-').next()?;
    let text = text[key.len()..].strip_prefix('=').filter(|_| key.starts_with(|it: char| it.is_ascii_alphabetic()))?;
    let quoted = ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.split_once(quote));
    let (value, rest) = quoted.unwrap_or_else(|| {
        let word = text.split(char::is_whitespace).next().unwrap_or_default();
        (without_closing_marks(word), &text[word.len()..])
    });
    (key.len() <= MAX_NAME && value.len() <= MAX_VALUE && !value.contains('\0')).then_some((key, value, rest))
}

/// Trims what is not part of a value: a final period or comma, and a bracket or quote that was opened before the value.
fn without_closing_marks(word: &str) -> &str {
    let closes_nothing = |rest: &&str, open: char, close: char| {
        if open == close { !rest.contains(open) } else { rest.matches(open).count() <= rest.matches(close).count() }
    };
    let pairs = [('(', ')'), ('[', ']'), ('<', '>'), ('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];
    let unclosed = pairs
        .into_iter()
        .find_map(|(open, close)| word.strip_suffix(close).filter(|rest| closes_nothing(rest, open, close)));
    let unended = || {
        word.strip_suffix(['.', ','])
            .filter(|rest| rest.ends_with(|last: char| last.is_alphanumeric() || ")]>\"”’".contains(last)))
    };
    unclosed.or_else(unended).map_or(word, without_closing_marks)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(prompt: &str) -> String {
        let shown = |task_ref: TaskRef| {
            let task = match task_ref.markup {
                Markup::Spaced => format!("spaced {}", task_ref.task),
                Markup::Plain => task_ref.task,
                Markup::Backticks => format!("`{}`", task_ref.task),
                Markup::Quotation => format!(">{}", task_ref.task),
            };
            let task = task_ref.command.iter().flatten().fold(task, |text, word| format!("{text} <{word}>"));
            task_ref.arguments.iter().fold(task, |text, (key, value)| format!("{text} {key}=<{value}>"))
        };
        TaskRef::all_in(prompt).into_iter().map(shown).collect::<Vec<_>>().join("; ")
    }

    #[test]
    fn a_task_is_named_as_people_type_it() {
        for (prompt, want) in [
            ("done:export", "export"),
            ("Export the orders, done:export.", "export"),
            ("Go (`Done:export-v2`), é:", "`export-v2`"),
            ("Run `claude done:a test=x` done:b", "b; `a` TEST=<x>"),
            ("Log:\r\n  ```sh\r\n  x done:a\r\n  ```\r\ndone:b\r\n> done:c", "b; >a; >c"),
            ("~~~~\n~~~\ndone:a\n~~~~\ndone:b", "b; >a"),
            ("done:a, see ```\ndone:b\nend```\n```x``` done:c", "a; c; >b"),
            ("Say ``done:a``\n- > done:b", "`a`; >b"),
            ("A stray ` and done:a", "a"),
            ("Go done:`a` or done :b", "`a`; spaced b"),
            ("done:bugfix test=r9001 dry-run=no please x=1", "bugfix DRY_RUN=<no> TEST=<r9001>"),
            ("done:bugfix test=r9001. Thanks", "bugfix TEST=<r9001>"),
            ("done:docs page=\"a b.md\" x=$(id);", "docs PAGE=<a b.md> X=<$(id);>"),
            ("done:a\nkey=value done:b", "a; b"),
            ("Go done:\"pytest -k 'a b'\".", "typed command <pytest> <-k> <a b>"),
            ("done:“./ci  $(id);” done:'a \"b c\"'", "typed command <./ci> <$(id);>; typed command <a> <b c>"),
            ("done:\"a \\\"b c\\\"\" done:\"open", "typed command <a> <b c>; typed command"),
            ("It prints \"done:\" and \"done:\". { done:'yes' }", ""),
            ("undone:x done: y {done:true} done:../x", "spaced y"),
            ("(done:a test=x), “done:b k=f(y)”. Go,done:c [done:d k=v].", "a TEST=<x>; b K=<f(y)>; c; d K=<v>"),
        ] {
            assert_eq!(found(prompt), want, "{prompt}");
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::fuzz::seeded())]

        #[test]
        fn fuzz_a_prompt_gives_only_names_that_are_safe_as_files_and_variables(
            bytes in crate::fuzz::mangled("Fix (done:bug.v2 test='a b' dry-run=no, and Done:../x k=1"),
        ) {
            for TaskRef { task, arguments, .. } in TaskRef::all_in(&String::from_utf8_lossy(&bytes)) {
                proptest::prop_assert!(!task.contains(['/', '\0']) && !task.starts_with('.'));
                proptest::prop_assert!(arguments.iter().all(|(key, value)| !key.contains(['=', '\0']) && !value.contains('\0')));
            }
        }
    }
}
