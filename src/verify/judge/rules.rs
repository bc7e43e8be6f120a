//! The rules that hold under every contract: what counts as work, and what no work may leave behind.

use std::path::Path;

use anyhow::Result;
use indexmap::IndexSet;
use walkdir::DirEntry;

use super::authors::Authors;
use crate::core::record::{CheckOutcome, CheckResult, DEFAULT_TASK, Millis};
use crate::core::words::listed_if_any;
use crate::platform::{git_folder, now, relative, top_of};
use crate::verify::check::{Finding, Severity};
use crate::verify::kinds::Contract;
use crate::verify::suite::is_a_test_file;
use crate::verify::task::CheckReport;
use crate::work::author::Author;
use crate::work::baseline::{CheckedFolder, Observation};
use crate::work::tree::{added_lines, ignored_sources, made_at, read_if_text};

/// A piece of work, and its files at one moment.
pub struct Evidence<'a> {
    pub contract: &'a Contract,
    pub place: &'a CheckedFolder,
    pub authors: Option<&'a Authors<'a>>,
    pub seen: &'a Observation,
}

type Holds = fn(&Evidence) -> bool;
/// Returns the files that break a rule.
type Find = fn(&Evidence) -> Result<Vec<String>>;

/// The signs of work that show before any check has run. Any one of them is enough.
const WORK: [Holds; 3] = [has_a_changed_file, has_a_fresh_output, has_written_an_ignored_file];

/// The rules that fail the work whatever its contract says, each with its name and its message.
const FAILURES: [(&str, &str, Find); 2] = [
    ("unfinished_merge", "a merge, rebase or cherry-pick is not finished", unfinished_merge),
    ("conflict_marker", "a conflict marker was added", added_conflict_markers),
];

/// The files that git keeps while a merge, cherry-pick, revert or rebase is under way.
const UNDER_WAY: [&str; 5] = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"];
/// The files that git leaves after a squash or a stash, whether or not it met a conflict.
const LEFT_BEHIND: [&str; 2] = ["SQUASH_MSG", "AUTO_MERGE"];
const CHECK_NAME: &str = "no conflict is left";

impl Evidence<'_> {
    pub fn shows_work(&self) -> bool {
        WORK.iter().any(|holds| holds(self))
    }

    /// Reports the broken rules as a check of its own, which is in the report only if it fails.
    pub fn failure(&self) -> Result<Option<CheckReport>> {
        let (mut findings, mut sentences) = (Vec::new(), Vec::new());
        for (rule, words, find) in FAILURES {
            let files = find(self)?;
            sentences.extend(listed_if_any(&files).map(|files| format!("{words}: {files}")));
            findings.extend(files.into_iter().map(|file| Finding::new(rule, Severity::Failure, file, "")));
        }
        let expected = "every merge is finished, and no conflict marker is added".into();
        let result = CheckResult { at: Some(now().wall), ..CheckResult::new(CHECK_NAME, CheckOutcome::Failed) };
        let report = CheckReport {
            kind: "git".into(),
            expected,
            found: sentences.join("; "),
            findings,
            ..CheckReport::from(result)
        };
        Ok((!sentences.is_empty()).then_some(report))
    }
}

fn has_a_changed_file(evidence: &Evidence) -> bool {
    evidence.seen.files().any(|(path, change)| evidence.place.is_work(path, change))
}

/// Whether the session wrote an output that is not among the changes. Those that are get judged as changed files.
/// An output that was written again with the same content is not among them, so it counts here.
fn has_a_fresh_output(Evidence { place, seen, .. }: &Evidence) -> bool {
    let is_listed = |file: &Path| {
        seen.change(&relative(&place.root, file)).is_some_and(|change| !change.clues.is_rewritten_by_checks)
    };
    seen.written_outputs.iter().any(|(file, author)| *author == Author::Session && !is_listed(file))
}

/// Whether the session wrote an ignored file. If no hook reports tool calls, any write counts, except under the default
/// contract, which would then run whenever a log grew.
fn has_written_an_ignored_file(evidence: &Evidence) -> bool {
    let Evidence { authors, place, contract, .. } = evidence;
    let may_have_written = |authors: &&Authors| {
        authors.has_called_a_writing_tool() || (!authors.hears_calls() && contract.frozen.task != DEFAULT_TASK)
    };
    let Some((authors, git)) = authors.filter(may_have_written).zip(place.git().ok()) else { return false };
    let is_own = authors.is_own_write();
    let files = ignored_sources(&git).into_iter().flatten().filter(|found| !found.file_type().is_dir());
    files.map(DirEntry::into_path).any(|file| is_own(&file))
}

fn unfinished_merge(Evidence { authors, place, .. }: &Evidence) -> Result<Vec<String>> {
    let (Some(authors), Some(folder)) = (authors, git_folder(top_of(&place.root))) else {
        return Ok(Vec::new());
    };
    let is_own = |made: Millis| {
        if authors.hears_calls() { authors.was_ever_in_a_call_at(made) } else { made >= authors.began() }
    };
    let has_begun = |marks: &[&str]| marks.iter().any(|name| made_at(&folder.join(name)).is_some_and(is_own));
    if !has_begun(&UNDER_WAY) && !has_begun(&LEFT_BEHIND) {
        return Ok(Vec::new());
    }
    let unmerged = place.git()?.text(&["diff-files", "--name-only", "--diff-filter=U"])?;
    let files = IndexSet::<_>::from_iter(unmerged.lines().map(String::from));
    Ok(if files.is_empty() && has_begun(&UNDER_WAY) {
        vec!["no file is in conflict, so continue it or abort it".into()]
    } else {
        Vec::from_iter(files)
    })
}

fn added_conflict_markers(Evidence { place, seen, .. }: &Evidence) -> Result<Vec<String>> {
    let (root, mut found) = (&place.root, Vec::new());
    for (path, change) in
        seen.files().filter(|(path, change)| change.author() == Author::Session && !is_a_test_file(path))
    {
        let markers =
            read_if_text(&root.join(path)).ok().flatten().map(|text| conflict_markers(&text)).unwrap_or_default();
        let mut first = None;
        if !markers.is_empty() {
            added_lines(root, &[(path, change)], |_, _, number, _| {
                first = first.or(markers.contains(&number).then_some(number))
            })?;
        }
        found.extend(first.map(|number| format!("{}:{number}", path.display())));
    }
    Ok(found)
}

/// Returns the numbers of the lines that open or close a conflict, outside code fences and Rust's own tests.
/// `=======` is not counted, since it also underlines a heading.
fn conflict_markers(text: &[u8]) -> Vec<usize> {
    let mut is_fenced = false;
    let lines = text.split(|byte| *byte == b'\n').take_while(|line| line.trim_ascii() != b"#[cfg(test)]");
    let is_a_marker = |(line, _): &(&[u8], usize)| {
        is_fenced ^=
            line.trim_ascii_start().starts_with(b"```") || line.starts_with(b"~~~") && line.get(3) != Some(&b'~');
        !is_fenced && (line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> "))
    };
    lines.zip(1..).filter(is_a_marker).map(|(_, number)| number).collect()
}
