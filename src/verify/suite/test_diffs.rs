//! Builds the diffs of tests, helpers and settings that a reviewer sees.
//! For a file that also holds code, the diff covers only its tests and settings.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use similar::{DiffTag, TextDiff};

use super::results::TestId;
use super::runs::SuiteRuns;
use crate::platform::{relative, top_of};
use crate::verify::check::Excerpt;

const MAX_BYTES: usize = 32 << 10;

#[derive(Default)]
pub struct TestDiffs(Vec<FileDiff>);

struct FileDiff {
    /// The path, relative to the top of the work tree.
    file: PathBuf,
    text: String,
    new: String,
    /// The line in the new file at which each change starts, counted from 1.
    changed_lines: Vec<usize>,
}

fn capped<'a>(diffs: impl IntoIterator<Item = &'a FileDiff>) -> String {
    let mut text = String::new();
    for diff in diffs {
        text += &diff.text;
        if text.len() > MAX_BYTES {
            text.truncate(text.floor_char_boundary(MAX_BYTES));
            return text + "\n(cut off here)\n";
        }
    }
    text
}

impl FileDiff {
    fn holds(&self, test: &TestId) -> bool {
        !test.suite.is_empty() && self.file.ends_with(&test.suite)
    }
}

impl TestDiffs {
    pub fn of(runs: &SuiteRuns) -> Result<Self> {
        let (root, mut diffs) = (runs.context.root(), Vec::new());
        for (path, body) in &runs.versions.old_tests {
            let (file, name) = (relative(top_of(root), path), relative(root, path).display().to_string());
            let sides = [body.bytes(&runs.context.place.kept())?, std::fs::read(path).ok()];
            let [Ok(old), Ok(new)] = sides.map(|bytes| String::from_utf8(bytes.unwrap_or_default())) else {
                diffs.push(FileDiff {
                    file,
                    text: format!("{name} has changed, and is not a text file\n"),
                    new: String::new(),
                    changed_lines: Vec::new(),
                });
                continue;
            };
            let lines = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&old, &new);
            let changed_lines = lines
                .ops()
                .iter()
                .filter(|step| step.tag() != DiffTag::Equal)
                .map(|step| step.new_range().start + 1)
                .collect();
            let text = lines.unified_diff().header(&name, &name).to_string();
            diffs.push(FileDiff { file, text, changed_lines, new });
        }
        diffs.retain(|diff| !diff.text.is_empty());
        Ok(Self(diffs))
    }

    /// Returns all the diffs as one text, with the files of the tests under review first.
    pub fn whole(&self, under_review: &[&TestId]) -> Option<String> {
        let mut diffs = Vec::from_iter(&self.0);
        diffs.sort_by_key(|diff| !under_review.iter().any(|test| diff.holds(test)));
        Some(capped(diffs)).filter(|text| !text.is_empty())
    }

    /// Returns the diff of the test's own file if that is known to have changed, and otherwise all the diffs.
    pub fn around(&self, test: &TestId) -> Option<Excerpt> {
        let name = test.name.split('[').next()?.rsplit([':', '>']).next()?.trim();
        let named = || self.0.iter().find(|diff| !name.is_empty() && diff.new.contains(name));
        let own = self.0.iter().find(|diff| diff.holds(test)).or_else(named);
        let FileDiff { file, new, changed_lines, .. } = own.or(self.0.first())?;
        let start = new.lines().position(|line| line.contains(name)).unwrap_or(0);
        let line = changed_lines.iter().find(|line| **line > start).or(changed_lines.first()).map_or(1, |line| *line);
        Some(Excerpt {
            file: file.display().to_string(),
            line,
            text: own.map_or_else(|| capped(&self.0), |diff| capped([diff])),
        })
    }
}
