//! Finds the work tree around a folder. It starts no git, because the hook asks at every prompt.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, PartialEq)]
pub struct WorkTree {
    pub root: PathBuf,
    /// The same for all worktrees of one repository: its main checkout, or its folder if it is bare.
    pub repository: PathBuf,
}

impl WorkTree {
    /// Outside a repository, the root is the nearest folder that has contracts, else `folder` itself.
    pub fn around(folder: &Path) -> Option<Self> {
        Some(Self::around_real(&folder.canonicalize().ok()?))
    }

    /// For a path with no link in it.
    pub fn around_real(folder: &Path) -> Self {
        let has_contracts = |root: &Path| root.join(".donewatch").is_dir();
        let in_git = folder.ancestors().find_map(|root| {
            let link = root.join(".git");
            let repository = if fs::metadata(&link).ok()?.is_dir() {
                root.to_owned()
            } else {
                let git_dir = follow(root, &link, b"gitdir:")?;
                let is_submodule = git_dir.iter().any(|part| part == "modules");
                match follow(&git_dir, &git_dir.join("commondir"), b"") {
                    Some(common) if common.ends_with(".git") => common.parent()?.to_owned(),
                    Some(bare) => bare,
                    None if is_submodule && !has_contracts(root) => return None,
                    None => root.to_owned(),
                }
            };
            Some(Self { root: root.to_owned(), repository })
        });
        in_git.unwrap_or_else(|| {
            let root = folder.ancestors().find(|root| has_contracts(root)).unwrap_or(folder);
            Self { root: root.to_owned(), repository: root.to_owned() }
        })
    }

    /// The one that this process runs in.
    pub fn current() -> std::io::Result<Self> {
        Self::around(Path::new("."))
            .ok_or_else(|| std::io::Error::other("the current folder is gone: change to another"))
    }
}

/// The path that one of git's pointer files holds, which may be relative to `base`.
fn follow(base: &Path, pointer: &Path, prefix: &[u8]) -> Option<PathBuf> {
    let text = fs::read(pointer).ok()?;
    base.join(OsStr::from_bytes(text.strip_prefix(prefix)?.trim_ascii())).canonicalize().ok()
}
