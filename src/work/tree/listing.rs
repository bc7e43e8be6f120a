//! Reads git's lists: what differs from HEAD, and what differs between two commits.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::manifest::{Blob, Content};
use crate::platform::Git;
use crate::storage::config::StoredPath;

pub(super) const MAX_DIRTY: usize = 100_000;
const SUBMODULE_MODE: &[u8] = b"160000";

#[derive(Debug, Clone, Default)]
pub struct Entry {
    pub old: Content,
    /// The new content, which is known only in a comparison between commits.
    pub new: Content,
    pub is_submodule: bool,
    pub is_untracked: bool,
}

impl Entry {
    pub const UNTRACKED: Self = Self { old: None, new: None, is_submodule: false, is_untracked: true };
}

pub type Entries = BTreeMap<StoredPath, Entry>;

pub struct GitStatus {
    /// The commit of HEAD, or `None` before the first commit.
    pub head: Option<String>,
    pub dirty: Entries,
    /// The files and folders that an ignore rule matches, if they were asked for.
    pub ignored: Vec<StoredPath>,
}

fn object(id: &[u8]) -> Option<String> {
    id.iter().any(|digit| *digit != b'0').then(|| String::from_utf8_lossy(id).into_owned())
}

pub(super) fn blob(mode: &[u8], id: &[u8]) -> Content {
    object(id).map(|id| Blob { id, is_executable: mode == b"100755", is_link: mode == b"120000" })
}

pub fn status(git: &Git) -> Result<GitStatus> {
    status_with(git, "--ignored=no")
}

pub fn status_with(git: &Git, ignored: &str) -> Result<GitStatus> {
    let flags = "status --porcelain=v2 -z -uall --branch --no-ahead-behind --no-renames --ignore-submodules=none";
    let output = git.walk(&flags.split(' ').chain([ignored]).collect::<Vec<_>>())?;
    let (mut head, mut tracked, mut untracked, mut ignored) = (None, Vec::new(), Vec::new(), Vec::new());
    for line in output.split(|byte| *byte == 0) {
        // The indices of the mode and the id in HEAD, and the number of fields. In a conflict, "ours" stands for HEAD.
        let (mode, id, count) = match line {
            [b'1', ..] => (3, 6, 9),
            [b'u', ..] => (4, 8, 11),
            [b'!', b' ', path @ ..] => {
                ignored.push(StoredPath::from_bytes(path.strip_suffix(b"/").unwrap_or(path)));
                continue;
            }
            [b'?', b' ', path @ ..] => {
                let path = StoredPath::from_bytes(path.strip_suffix(b"/").unwrap_or(path));
                // A worktree inside this one is some other session's.
                if !(line.ends_with(b"/") && git.root.join(&path).join(".git").is_file()) {
                    untracked.push((path, Entry::UNTRACKED));
                }
                continue;
            }
            _ => {
                if let Some(id) = line.strip_prefix(b"# branch.oid ").filter(|id| *id != b"(initial)") {
                    head = object(id);
                }
                continue;
            }
        };
        let fields: Vec<_> = line.splitn(count, |byte| *byte == b' ').collect();
        let path = fields.get(count - 1).context("git status printed a line that is cut short")?;
        let is_submodule = fields[mode] == SUBMODULE_MODE || fields[2].starts_with(b"S");
        tracked.push((
            StoredPath::from_bytes(path),
            Entry { old: blob(fields[mode], fields[id]), is_submodule, ..Entry::default() },
        ));
    }
    // A file that was only taken out of the index is in both lists.
    let mut status = GitStatus { head, ignored, dirty: untracked.into_iter().collect() };
    status.dirty.extend(tracked);
    ensure!(
        status.dirty.len() <= MAX_DIRTY,
        "{} has over {MAX_DIRTY} changed or untracked files: add build products to .gitignore",
        git.root.display()
    );
    Ok(status)
}

/// Lists the files in the latest stash, including untracked ones.
pub fn stashed(git: &Git) -> Result<Entries> {
    let Some(stash) = git.commit("refs/stash")? else { return Ok(Entries::new()) };
    let mut entries = between(git, Some(&format!("{stash}^")), Some(&stash))?;
    entries.extend(between(git, None, git.commit(&format!("{stash}^3"))?.as_deref())?);
    Ok(entries)
}

/// Returns the id of the empty tree, which git knows without having stored it.
pub fn empty_tree(git: &Git) -> Result<String> {
    git.text(&["hash-object", "-t", "tree", "--stdin"])
}

pub fn between(git: &Git, old: Option<&str>, new: Option<&str>) -> Result<Entries> {
    if old == new {
        return Ok(Entries::new());
    }
    let tree = |commit: Option<&str>| commit.map_or_else(|| empty_tree(git), |commit| Ok(commit.to_owned()));
    let output =
        git.bytes(&["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", &tree(old)?, &tree(new)?])?;
    let fields: Vec<_> = output.split(|byte| *byte == 0).collect();
    let entry = |[head, path]: &[&[u8]; 2]| {
        let head: Vec<_> = head.strip_prefix(b":")?.split(|byte| *byte == b' ').collect();
        let [old_mode, new_mode, old, new, _] = head[..] else { return None };
        let is_submodule = [old_mode, new_mode].contains(&SUBMODULE_MODE);
        Some((
            StoredPath::from_bytes(path),
            Entry { old: blob(old_mode, old), new: blob(new_mode, new), is_submodule, is_untracked: false },
        ))
    };
    fields.as_chunks().0.iter().map(entry).collect::<Option<_>>().context("git diff-tree printed an unknown line")
}

/// Whether this path of the work tree, or a folder above it, is a symbolic link. Git does not follow links.
pub fn leads_through_a_link(git: &Git, path: &Path) -> bool {
    git.root.join(path).ancestors().take_while(|place| *place != git.root).any(Path::is_symlink)
}
