//! Divides a session's turns into pieces of work.
//! A turn under the default contract belongs to the previous piece on its branch.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::batch_folder::DiffSize;
use super::bound::BoundTask;
use super::folder::TaskFolder;
use super::report::VerdictReport;
use crate::core::record::{CheckOutcome, DEFAULT_TASK};
use crate::platform::files::{read_json, write_json};
use crate::platform::{Git, branch_at, os_text, relative};
use crate::storage::config::StoredPath;
use crate::work::author::Author;
use crate::work::baseline::Observation;
use crate::work::tree::read_if_text;

/// The most paths that are passed to git. For a piece with more files, git is asked about the whole tree.
const MAX_PATHS: usize = 200;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Piece {
    /// The first and the latest binding that the piece was done under.
    pub bindings: [u64; 2],
    pub task: String,
    pub branch: Option<String>,
    /// The commit that the piece began at. `head` is HEAD at its latest verdict.
    pub base: String,
    pub head: String,
    /// The files that the piece changed, as paths from the top of the work tree.
    pub files: BTreeSet<StoredPath>,
    pub size: DiffSize,
    /// What each check found when it last failed, by the check's name.
    pub failures: BTreeMap<String, String>,
}

impl Piece {
    fn ask_about_its_files(&self, git: &Git, question: &[&str]) -> Result<Vec<u8>> {
        let words = ["--literal-pathspecs"].iter().chain(question).chain(&["--"]).map(OsStr::new);
        let files = self.files.iter().filter(|_| self.files.len() <= MAX_PATHS).map(|file| file.as_os_str());
        git.bytes(&Vec::from_iter(words.chain(files)))
    }

    fn measure(&self, git: &Git) -> Result<DiffSize> {
        let (mut size, mut unlisted) = (DiffSize::default(), self.files.clone());
        for line in
            self.ask_about_its_files(git, &["diff-index", "--numstat", "-z", &self.base])?.split(|byte| *byte == 0)
        {
            let [added, removed, path] = Vec::from_iter(line.splitn(3, |byte| *byte == b'\t'))[..] else { continue };
            let number = |digits| String::from_utf8_lossy(digits).parse().unwrap_or(0);
            if unlisted.remove(Path::new(&os_text(path))) {
                size = DiffSize {
                    files: size.files + 1,
                    added: size.added + number(added),
                    removed: size.removed + number(removed),
                };
            }
        }
        if !unlisted.is_empty() {
            for path in self
                .ask_about_its_files(git, &["ls-files", "-z", "--others", "--exclude-standard"])?
                .split(|byte| *byte == 0)
            {
                if let Some(file) = unlisted.get(Path::new(&os_text(path))) {
                    let text = read_if_text(&git.root.join(file)).ok().flatten().unwrap_or_default();
                    (size.files, size.added) =
                        (size.files + 1, size.added + text.split_inclusive(|byte| *byte == b'\n').count() as u64);
                }
            }
        }
        Ok(size)
    }

    /// Lists the commits up to `tip` that touch the piece's files, the oldest first.
    pub fn commits(&self, git: &Git, tip: &str) -> Result<Vec<String>> {
        let listed = self.ask_about_its_files(
            git,
            &["rev-list", "--reverse", "--no-merges", "--abbrev-commit", &format!("{}..{tip}", self.base)],
        )?;
        Ok(String::from_utf8_lossy(&listed).lines().filter(|_| !self.files.is_empty()).map(String::from).collect())
    }
}

impl TaskFolder {
    /// Lists the session's pieces of work, the oldest first.
    pub fn pieces(&self) -> Vec<Piece> {
        read_json(&self.file("pieces.json")).unwrap_or_default()
    }

    pub fn note_piece(&self, task: &BoundTask, seen: &Observation, report: &VerdictReport) -> Result<()> {
        let (Ok(changes), mut pieces, git) = (&seen.changes, self.pieces(), self.place(&task.root).git()?) else {
            return Ok(());
        };
        let (branch, is_default) = (branch_at(&task.root), task.frozen.task == DEFAULT_TASK);
        // Uncommitted work moves along to a new branch, so the same base also continues the piece.
        let goes_on = |last: &mut Piece| {
            last.bindings.contains(&task.binding)
                || (is_default && (last.branch == branch || last.base == changes.base))
        };
        let is_nothing = is_default && report.no_changes;
        let new = || {
            (!is_nothing).then(|| Piece {
                bindings: [task.binding; 2],
                task: task.frozen.task.clone(),
                ..Piece::default()
            })
        };
        let Some(mut piece) = pieces.pop_if(goes_on).or_else(new) else { return Ok(()) };
        if piece.bindings[0] == task.binding {
            piece.base.clone_from(&changes.base);
        }
        let own = seen.written_by(&task.root, &[Author::Session, Author::Either]);
        piece.files.extend(own.iter().map(|file| StoredPath(relative(&git.root, file))));
        piece
            .failures
            .extend(report.with(CheckOutcome::Failed).map(|check| (check.result.name.clone(), check.found.clone())));
        if !is_nothing && !piece.files.is_empty() {
            piece.size = piece.measure(&git).unwrap_or_default();
        }
        (piece.bindings[1], piece.branch, piece.head) = (task.binding, branch, git.commit("HEAD")?.unwrap_or_default());
        pieces.push(piece);
        Ok(write_json(&self.file("pieces.json"), &pieces)?)
    }
}
