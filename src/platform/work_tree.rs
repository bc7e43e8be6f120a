//! Finds the work tree around a folder without starting git, because the hook asks at every prompt.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::git::Git;
use crate::core::record::sha256_hex;

#[derive(Debug, Clone, PartialEq)]
pub struct WorkTree {
    /// Where a contract's paths start: the top of the work tree, or a package in it that has contracts of its own.
    pub root: PathBuf,
    /// The repository's main checkout, or its folder if it is bare. All worktrees of one repository share this path.
    pub repository: PathBuf,
}

impl WorkTree {
    /// Outside a repository, the root is the nearest folder that has contracts, else `folder` itself.
    pub fn around(folder: &Path) -> Option<Self> {
        Some(Self::around_real(&folder.canonicalize().ok()?))
    }

    /// Like `around`, for a path whose links are already resolved.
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
            let is_package = |it: &&Path| {
                let in_main = || it.strip_prefix(root).is_ok_and(|inner| has_contracts(&repository.join(inner)));
                has_contracts(it) || (repository != root && in_main())
            };
            let package = folder.ancestors().take_while(|it| *it != root).find(is_package);
            Some(Self { root: package.unwrap_or(root).to_owned(), repository })
        });
        in_git.unwrap_or_else(|| {
            let root = folder.ancestors().find(|root| has_contracts(root)).unwrap_or(folder);
            Self { root: root.to_owned(), repository: root.to_owned() }
        })
    }

    /// Returns the path from the top of the work tree to `root`.
    pub fn package(&self) -> &Path {
        self.root.strip_prefix(top_of(&self.root)).unwrap_or(&self.root)
    }

    /// Returns hashes of the repository's folder and of its remotes' addresses, or an empty list outside git.
    /// Different spellings of one address give the same hash.
    pub fn repository_names(&self) -> Vec<String> {
        let Ok(remotes) = Git::at(&self.repository).text(&["remote", "--verbose"]) else { return Vec::new() };
        let urls = remotes.lines().filter_map(|line| Some(line.split_once('\t')?.1.rsplit_once(" (")?.0));
        let name = |url: &str| {
            let place = url.rsplit("://").next().unwrap_or(url);
            let place = place.split_once('@').filter(|(user, _)| !user.contains('/')).map_or(place, |(_, rest)| rest);
            let place = place.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/');
            sha256_hex(place.replace(':', "/").to_lowercase())[..16].to_owned()
        };
        BTreeSet::from_iter(urls.chain([&*self.repository.to_string_lossy()]).map(name)).into_iter().collect()
    }

    /// Returns the work tree that this process runs in.
    pub fn current() -> std::io::Result<Self> {
        Self::around(Path::new("."))
            .ok_or_else(|| std::io::Error::other("the current folder is gone: change to another"))
    }
}

/// The top of the work tree that a root is in. Outside git it is the root itself.
pub fn top_of(root: &Path) -> &Path {
    // A root that has been deleted does not belong to the repository that was around it.
    root.ancestors().take_while(|it| it.exists()).find(|it| it.join(".git").exists()).unwrap_or(root)
}

/// Where git keeps the HEAD and the index of the work tree at `top`.
pub fn git_folder(top: &Path) -> Option<PathBuf> {
    let link = top.join(".git");
    if link.is_dir() { Some(link) } else { follow(top, &link, b"gitdir:") }
}

/// Returns the branch that is checked out, or `None` outside git or on a detached HEAD.
pub fn branch_at(root: &Path) -> Option<String> {
    let top = top_of(root);
    let head = fs::read_to_string(git_folder(top)?.join("HEAD")).ok()?;
    match head.trim_end().strip_prefix("ref: refs/heads/")? {
        // This placeholder means that the repository keeps its refs in a reftable, so git must be asked.
        ".invalid" => Git::at(top).answer(&["symbolic-ref", "--quiet", "--short", "HEAD"]).ok()?,
        name => Some(name.into()),
    }
}

/// Returns the path from `root` to a file. It begins with `..` if the file is outside `root`.
pub fn relative(root: &Path, file: &Path) -> PathBuf {
    let shared = root.iter().zip(file).take_while(|(one, other)| one == other).count();
    root.iter().skip(shared).map(|_| OsStr::new("..")).chain(file.iter().skip(shared)).collect()
}

/// The reverse of `relative`.
pub fn resolve(root: &Path, path: &Path) -> PathBuf {
    let ups = path.iter().take_while(|part| *part == "..").count();
    root.ancestors().nth(ups).unwrap_or(root).iter().chain(path.iter().skip(ups)).collect()
}

/// The path that one of git's pointer files holds, which may be relative to `base`.
fn follow(base: &Path, pointer: &Path, prefix: &[u8]) -> Option<PathBuf> {
    let text = fs::read(pointer).ok()?;
    base.join(OsStr::from_bytes(text.strip_prefix(prefix)?.trim_ascii())).canonicalize().ok()
}
