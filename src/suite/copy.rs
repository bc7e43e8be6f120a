//! A scratch copy of the work tree, in which other versions of the files run. Dependencies are linked, not copied.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use walkdir::WalkDir;

use super::version::Version;
use crate::check::CheckContext;
use crate::journal::{Lock, Store};
use crate::platform::files::{create_folder, if_present, names_in};
use crate::platform::{Git, mode, modified_at, set_mode, symlink};
use crate::record::{Millis, sha256_hex};
use crate::tree::{CLOCK_TICK, ignored_entries, is_cache, unignored_files};

/// Ignored files are copied up to this many bytes, and linked from then on.
const IGNORED_ROOM: u64 = 256 << 20;
/// A file takes at least this much of that room, so that a folder of countless small ones is linked too.
const LEAST_SIZE: u64 = 32 << 10;
const MAX_SIBLINGS: usize = 500;
const FOLDER: &str = "copies";

fn lock_of(name: &str) -> String {
    format!("copy-{name}")
}

/// Those of checks that were killed.
pub fn remove_abandoned_copies(store: &Store) -> std::io::Result<()> {
    for name in names_in(&store.root().join(FOLDER))? {
        if let Some(_lock) = store.locks().try_lock(&lock_of(&name))? {
            if_present(fs_err::remove_dir_all(store.root().join(FOLDER).join(name)))?;
        }
    }
    Ok(())
}

pub struct ScratchCopy {
    original: PathBuf,
    pub top: PathBuf,
    holder: PathBuf,
    /// The files that are not as in the original.
    swapped: BTreeSet<PathBuf>,
    /// A package that was written since then is one that the test script generates, so a link to it would not do.
    script_began: Option<Millis>,
    _lock: Lock,
}

impl ScratchCopy {
    /// A work tree's copy always has the same path, since build caches go by it.
    pub fn make(context: &CheckContext, script_began: Option<Millis>) -> Result<Self> {
        let git = context.place.git()?;
        let name = sha256_hex(git.root.as_os_str().as_encoded_bytes())[..16].to_owned();
        let lock = context.runner.queue(vec![lock_of(&name)])?;
        let holder = context.runner.store().root().join(FOLDER).join(name);
        if_present(fs_err::remove_dir_all(&holder))?;
        create_folder(&holder)?;
        let holder = holder.canonicalize()?;
        let top = holder.join(git.root.file_name().unwrap_or("tree".as_ref()));
        let copy =
            Self { original: git.root.clone(), top, holder, swapped: BTreeSet::new(), script_began, _lock: lock };
        copy.add_history(&git);
        copy.add_files(&git)?;
        copy.link_siblings();
        Ok(copy)
    }

    pub fn place_of(&self, file: &Path) -> PathBuf {
        file.strip_prefix(&self.original)
            .map_or_else(|_| file.to_owned(), |inner| self.top.iter().chain(inner).collect())
    }

    /// Some tests and builds ask git. Most do without, so a failure is left for them to show.
    fn add_history(&self, git: &Git) {
        let clone = ["clone", "--quiet", "--shared", "--no-checkout", "--template=", "."].map(Path::new);
        if git.root.join(".git").exists() && git.bytes(&[&clone[..], &[&self.top]].concat()).is_ok() {
            let copy = Git::at(&self.top);
            let _ = copy.bytes(&["remote", "remove", "origin"]).and(copy.bytes(&["read-tree", "HEAD"]));
        }
    }

    fn add_files(&self, git: &Git) -> Result<()> {
        fs_err::create_dir_all(&self.top)?;
        let mut others = ignored_entries(git)?;
        for path in unignored_files(git)? {
            let file = git.root.join(&path);
            match file.symlink_metadata() {
                Ok(it) if it.is_dir() && file.join(".git").exists() => self.add_files(&Git::at(&file))?,
                Ok(it) if it.is_dir() => drop(others.insert(path)),
                Ok(_) => self.add(&file)?,
                Err(_) => {}
            }
        }
        let mut room = IGNORED_ROOM;
        others.iter().try_for_each(|path| self.add_ignored(&git.root.join(path), &mut room))
    }

    /// The file gets a new time, so that no build takes it for one that it has seen.
    fn add(&self, file: &Path) -> Result<()> {
        let (place, kind) = (self.clear(file)?, fs_err::symlink_metadata(file)?);
        if kind.is_symlink() {
            symlink(self.place_of(&fs_err::read_link(file)?), place)?;
        } else if kind.is_file() {
            fs_err::copy(file, place)?;
        }
        Ok(())
    }

    fn link(&self, file: &Path) -> Result<()> {
        Ok(symlink(file, self.clear(file)?)?)
    }

    /// Makes room for a file, and gives its place in the copy.
    fn clear(&self, file: &Path) -> Result<PathBuf> {
        let place = self.place_of(file);
        let folder = place.parent().unwrap_or(&self.top);
        let real = folder.ancestors().find_map(|folder| folder.canonicalize().ok()).unwrap_or_default();
        ensure!(real.starts_with(&self.top), "{} lies behind a link, so no copy can change it", file.display());
        fs_err::create_dir_all(folder)?;
        match place.symlink_metadata() {
            Ok(it) if it.is_dir() => fs_err::remove_dir_all(&place)?,
            Ok(_) => fs_err::remove_file(&place)?,
            Err(_) => {}
        }
        Ok(place)
    }

    fn add_ignored(&self, entry: &Path, room: &mut u64) -> Result<()> {
        if self.place_of(entry).exists() {
            // Git tracks some of it, as it may a fixture's packages.
            return Ok(());
        } else if entry.ends_with("node_modules") && entry.is_dir() {
            return self.link_packages(entry);
        } else if entry.join("pyvenv.cfg").exists() {
            return self.link(entry);
        } else if is_cache(entry) || entry.join(".git").is_file() || self.holder.starts_with(entry) {
            return Ok(());
        }
        let walk = || WalkDir::new(entry).follow_root_links(false).into_iter().filter_entry(|it| !is_cache(it.path()));
        let mut sizes = walk().flatten().map(|it| it.metadata().map_or(0, |it| it.len()).max(LEAST_SIZE));
        let Some(left) = sizes.try_fold(*room, u64::checked_sub) else { return self.link(entry) };
        *room = left;
        for found in walk().flatten() {
            // One that cannot be read, or has just gone, is of no use to the tests either.
            let _ = match found.file_type() {
                kind if kind.is_dir() => fs_err::create_dir_all(self.place_of(found.path())).map_err(Into::into),
                kind if kind.is_file() => self.add_with_its_time(found.path()),
                _ => self.add(found.path()),
            };
        }
        Ok(())
    }

    /// What was built stays older than its sources, so it is built again.
    fn add_with_its_time(&self, file: &Path) -> Result<()> {
        self.add(file)?;
        Ok(File::open(self.place_of(file))?.set_modified(file.metadata()?.modified()?)?)
    }

    /// A workspace's own packages are links into the tree, which must lead into the copy.
    fn link_packages(&self, folder: &Path) -> Result<()> {
        for entry in fs_err::read_dir(folder)? {
            let package = entry?.path();
            let name = package.file_name().unwrap_or_default().to_string_lossy();
            let real = package.canonicalize().unwrap_or_default();
            // Prisma generates into `.prisma`, which it finds from where `@prisma` really is.
            if name.strip_prefix('@').is_some_and(|scope| self.is_generated(&folder.join(format!(".{scope}")))) {
                self.add_package(&package)?;
            } else if name.starts_with('@') && package.is_dir() {
                self.link_packages(&package)?;
            } else if real.starts_with(&self.original) && !real.iter().any(|part| part == "node_modules") {
                symlink(self.place_of(&real), self.clear(&package)?)?;
            } else if !name.starts_with('.') && self.is_generated(&package) {
                self.add_package(&package)?;
            } else if !name.starts_with('.') || name == ".bin" {
                self.link(&package)?;
            }
        }
        Ok(())
    }

    fn is_generated(&self, package: &Path) -> bool {
        let files = WalkDir::new(package).into_iter().flatten().filter(|it| !it.file_type().is_dir());
        let mut times = files.filter_map(|it| Some(modified_at(&it.metadata().ok()?)));
        self.script_began.is_some_and(|began| times.any(|time| time + CLOCK_TICK >= began))
    }

    fn add_package(&self, package: &Path) -> Result<()> {
        let mut files = WalkDir::new(package).min_depth(1).into_iter().flatten().filter(|it| !it.file_type().is_dir());
        files.try_for_each(|file| self.add(file.path()))
    }

    /// For a dependency such as `../library`, and for packages that are installed above the tree.
    fn link_siblings(&self) {
        let siblings = self.original.parent().and_then(|parent| parent.read_dir().ok()).into_iter().flatten().flatten();
        let packages = self.original.ancestors().skip(1).map(|it| it.join("node_modules")).find(|it| it.is_dir());
        for folder in siblings.take(MAX_SIBLINGS).map(|it| it.path()).filter(|it| it.is_dir()).chain(packages) {
            let _ = symlink(&folder, self.holder.join(folder.file_name().unwrap_or_default()));
        }
    }

    pub fn switch_to(&mut self, version: &Version, kept: &Path) -> Result<()> {
        let earlier = std::mem::replace(&mut self.swapped, version.keys().cloned().collect());
        for file in earlier.difference(&self.swapped) {
            if file.symlink_metadata().is_ok() { self.add(file) } else { self.remove(file) }?;
        }
        for (file, body) in version {
            match body.bytes(kept)? {
                None => self.remove(file)?,
                // Git has only the text of a link.
                Some(_) if file.is_symlink() => {}
                Some(bytes) => {
                    let place = self.clear(file)?;
                    let usual = if bytes.starts_with(b"#!") { 0o755 } else { 0o644 };
                    fs_err::write(&place, bytes)?;
                    set_mode(&place, file.metadata().map_or(usual, |it| mode(&it)))?;
                }
            }
        }
        Ok(())
    }

    /// With the folders that it leaves empty, which Python would take for packages.
    fn remove(&self, file: &Path) -> Result<()> {
        // A file in a linked folder is the user's own.
        if let Ok(place) = self.clear(file) {
            let _ = place.ancestors().skip(1).take_while(|it| *it != self.top).try_for_each(std::fs::remove_dir);
        }
        Ok(())
    }
}

impl Drop for ScratchCopy {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.holder);
    }
}
