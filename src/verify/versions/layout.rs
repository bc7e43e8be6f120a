//! Plans what a copy of the work tree holds. The project's files are copied, and packages and large files are linked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use crate::core::record::Millis;
use crate::platform::{Git, modified_at};
use crate::work::tree::{CLOCK_TICK, ignored_entries, is_cache, unignored_files};

/// The total bytes of ignored files that are copied. The rest are linked.
const IGNORED_ROOM: u64 = 256 << 20;
/// The least that a file counts towards `IGNORED_ROOM`, so that a folder of very many small files is linked too.
const LEAST_SIZE: u64 = 32 << 10;
/// The most links made for the tree's sibling folders, or for the entries of an ignored folder too large to copy whole.
const MAX_LINKS: usize = 500;
/// The depth to which a large ignored folder is split up, so that a test can still write beside its large files.
const MAX_DIVISIONS: usize = 2;

#[derive(Debug, Clone, PartialEq)]
pub enum Entry {
    Folder,
    /// A file that is copied with the current time, so that no build mistakes it for one that it has already seen.
    Source(PathBuf),
    /// An ignored file. Its copy keeps its time, so that build output stays older than its sources and is rebuilt.
    Ignored(PathBuf),
    Link(PathBuf),
}

pub struct Layout {
    pub original: PathBuf,
    /// The copy of `original`. Its parent folder stands in for the work tree's parent.
    pub top: PathBuf,
    /// The entries, keyed by their paths in the copy.
    pub entries: BTreeMap<PathBuf, Entry>,
    /// When the test script began. A package written since then is one that it generates, so it is copied, not linked.
    generated_since: Option<Millis>,
    /// The state folder, which is never copied, even if it is inside the tree.
    state_folder: PathBuf,
    room: u64,
}

impl Layout {
    pub fn of(git: &Git, around: &Path, state_folder: &Path, generated_since: Option<Millis>) -> Result<Self> {
        let mut layout = Self {
            original: git.root.clone(),
            top: around.join(git.root.file_name().unwrap_or("tree".as_ref())),
            entries: BTreeMap::new(),
            generated_since,
            state_folder: state_folder.canonicalize()?,
            room: IGNORED_ROOM,
        };
        layout.link_siblings(around);
        layout.entries.insert(layout.top.clone(), Entry::Folder);
        layout.add_files(git)?;
        Ok(layout)
    }

    pub fn place_of(&self, file: &Path) -> PathBuf {
        file.strip_prefix(&self.original)
            .map_or_else(|_| file.to_owned(), |inner| self.top.iter().chain(inner).collect())
    }

    /// Whether the layout has an entry at or below `place`.
    fn has(&self, place: &Path) -> bool {
        self.entries.range(place.to_owned()..).next().is_some_and(|(first, _)| first.starts_with(place))
    }

    /// Replaces a folder of build output with a link. Returns false, and does nothing, if it holds an unignored file.
    pub fn replace_with_link(&mut self, place: &Path, target: &Path) -> bool {
        let is_tracked =
            |(file, entry): (&PathBuf, &Entry)| file.starts_with(place) && matches!(entry, Entry::Source(_));
        if self.entries.iter().any(is_tracked) {
            return false;
        }
        self.entries.retain(|file, _| !file.starts_with(place));
        self.entries.insert(place.into(), Entry::Link(target.into()));
        true
    }

    /// Adds a folder from outside the tree, to be copied to `place`.
    pub fn add_folder(&mut self, folder: &Path, place: &Path) -> Result<()> {
        for found in WalkDir::new(folder) {
            let found = found?;
            let entry = if found.file_type().is_dir() { Entry::Folder } else { Entry::Source(found.path().into()) };
            self.entries.insert(place.iter().chain(found.path().strip_prefix(folder)?).collect(), entry);
        }
        Ok(())
    }

    fn add_files(&mut self, git: &Git) -> Result<()> {
        let mut others = ignored_entries(git)?;
        for path in unignored_files(git)? {
            let file = git.root.join(&path);
            let is_a_link = |folder: &Path| matches!(self.entries.get(folder), Some(Entry::Link(_)));
            match file.symlink_metadata() {
                // Git still lists the files of a folder that has become a link.
                _ if self.place_of(&file).ancestors().any(is_a_link) => {}
                Ok(kind) if kind.is_dir() && file.join(".git").exists() => self.add_files(&Git::at(&file))?,
                Ok(kind) if kind.is_dir() => drop(others.insert(path)),
                Ok(kind) => self.add(&file, kind.file_type(), Entry::Source),
                Err(_) => {}
            }
        }
        others.iter().try_for_each(|path| self.add_ignored(&git.root.join(path), 0))
    }

    /// Adds one entry. A symlink into the tree is redirected into the copy. Sockets and pipes are left out.
    fn add(&mut self, file: &Path, kind: std::fs::FileType, as_copy: fn(PathBuf) -> Entry) {
        let entry = match kind.is_symlink().then(|| file.read_link()) {
            Some(target) => target.ok().map(|target| Entry::Link(self.place_of(&target))),
            None if kind.is_dir() => Some(Entry::Folder),
            None => kind.is_file().then(|| as_copy(file.into())),
        };
        self.entries.extend(entry.map(|entry| (self.place_of(file), entry)));
    }

    fn link(&mut self, file: &Path) {
        self.entries.insert(self.place_of(file), Entry::Link(file.into()));
    }

    fn add_ignored(&mut self, entry: &Path, divisions: usize) -> Result<()> {
        if self.has(&self.place_of(entry)) {
            // Part of it is already in the layout, as when git tracks a fixture's packages.
            return Ok(());
        } else if entry.ends_with("node_modules") && entry.is_dir() {
            return self.link_packages(entry);
        } else if entry.join("pyvenv.cfg").exists() {
            self.link(entry);
            return Ok(());
        } else if is_cache(entry) || entry.join(".git").is_file() || self.state_folder.starts_with(entry) {
            return Ok(());
        }
        let walk = || WalkDir::new(entry).follow_root_links(false).into_iter().filter_entry(|it| !is_cache(it.path()));
        let mut sizes = walk().flatten().map(|found| found.metadata().map_or(0, |file| file.len()).max(LEAST_SIZE));
        if let Some(left) = sizes.try_fold(self.room, u64::checked_sub) {
            self.room = left;
            walk().flatten().for_each(|found| self.add(found.path(), found.file_type(), Entry::Ignored));
            return Ok(());
        }
        let listed = entry.read_dir().ok().filter(|_| divisions < MAX_DIVISIONS && !entry.is_symlink());
        let parts: Vec<_> = listed.into_iter().flatten().flatten().take(MAX_LINKS + 1).collect();
        if !(1..=MAX_LINKS).contains(&parts.len()) {
            self.link(entry);
            return Ok(());
        }
        parts.iter().try_for_each(|part| self.add_ignored(&part.path(), divisions + 1))
    }

    /// Links each package in a `node_modules` folder.
    /// A workspace's own packages are links into the tree, so they are redirected into the copy.
    fn link_packages(&mut self, folder: &Path) -> Result<()> {
        for entry in fs_err::read_dir(folder)? {
            let package = entry?.path();
            let name = package.file_name().unwrap_or_default().to_string_lossy();
            let real = package.canonicalize().unwrap_or_default();
            // Prisma generates into `.prisma` and finds it from the real path of `@prisma`, so that must be copied.
            if name.strip_prefix('@').is_some_and(|scope| self.is_generated(&folder.join(format!(".{scope}")))) {
                self.copy_package(&package);
            } else if name.starts_with('@') && package.is_dir() {
                self.link_packages(&package)?;
            } else if real.starts_with(&self.original) && !real.iter().any(|part| part == "node_modules") {
                self.entries.insert(self.place_of(&package), Entry::Link(self.place_of(&real)));
            } else if !name.starts_with('.') && self.is_generated(&package) {
                self.copy_package(&package);
            } else if !name.starts_with('.') || name == ".bin" {
                self.link(&package);
            }
        }
        Ok(())
    }

    fn is_generated(&self, package: &Path) -> bool {
        let files = WalkDir::new(package).into_iter().flatten().filter(|found| !found.file_type().is_dir());
        let mut times = files.filter_map(|found| Some(modified_at(&found.metadata().ok()?)));
        self.generated_since.is_some_and(|since| times.any(|time| time + CLOCK_TICK >= since))
    }

    fn copy_package(&mut self, package: &Path) {
        for found in WalkDir::new(package).min_depth(1).into_iter().flatten() {
            self.add(found.path(), found.file_type(), Entry::Source);
        }
    }

    /// Links the tree's sibling folders, for a dependency such as `../library`, and any `node_modules` above the tree.
    fn link_siblings(&mut self, around: &Path) {
        let siblings = self.original.parent().and_then(|parent| parent.read_dir().ok()).into_iter().flatten().flatten();
        let folders = siblings.take(MAX_LINKS).map(|sibling| sibling.path()).filter(|path| path.is_dir());
        let mut above = self.original.ancestors().skip(1).map(|folder| folder.join("node_modules"));
        for folder in folders.chain(above.find(|packages| packages.is_dir())) {
            self.entries.insert(around.join(folder.file_name().unwrap_or_default()), Entry::Link(folder));
        }
    }
}
