//! One changed source file, parsed as it was and as it is.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::verify::source::rust::test_items;
use crate::verify::source::syntax::{Source, Span, contains};

pub struct Edit {
    /// The file's path, as a finding shows it.
    pub path: PathBuf,
    /// The file before the work. It is empty for a new file, just as `new` is empty for a deleted file.
    pub old: Source,
    pub new: Source,
    pub is_a_test_file: bool,
    old_lines: HashSet<String>,
    test_items: Vec<Span>,
}

/// Something in the source that a person must review.
pub struct Remark {
    pub rule: &'static str,
    /// The location, as `FILE:LINE`.
    pub place: String,
    pub words: String,
    /// The source lines that show the problem, each prefixed with its location.
    pub lines: Vec<String>,
}

impl Edit {
    /// Parses both texts. Returns None if the language has no parser or a text is too large.
    pub fn new(path: PathBuf, old: String, new: String, is_a_test_file: bool) -> Option<Self> {
        let old_lines = old.lines().map(|line| line.trim().to_owned()).collect();
        let (old, new) = (Source::parse(&path, old)?, Source::parse(&path, new)?);
        Some(Self { test_items: test_items(&new), path, old, new, is_a_test_file, old_lines })
    }

    /// Whether the span of the new text touches a line that the old text does not have.
    pub fn adds(&self, span: &Span) -> bool {
        let start = self.new.text[..span.start].rfind('\n').map_or(0, |end| end + 1);
        let mut lines = self.new.text[start..].lines().take(self.new.at(span).lines().count().max(1));
        lines.any(|line| !self.old_lines.contains(line.trim()))
    }

    pub fn is_product(&self, span: &Span) -> bool {
        !self.is_a_test_file && self.test_items.iter().all(|item| !contains(item, span))
    }

    /// Makes a remark that points at the span of the new text.
    pub fn remark(&self, rule: &'static str, span: &Span, words: String) -> Remark {
        let (number, line) = self.new.line_at(span.start);
        let place = format!("{}:{number}", self.path.display());
        Remark { rule, lines: vec![format!("{place}: {line}")], place, words }
    }
}
