//! Keeps a scratch copy of the work tree. Before each run it is reset to one version, whatever the last run left there.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, bail};

use super::layout::{Entry, Layout};
use super::version::{FileContent, Version};
use crate::core::record::{Millis, sha256_hex};
use crate::platform::files::{create_folder, names_in, remove_all};
use crate::platform::{Git, TemporaryFolder, mode, os_text, set_mode, symlink};
use crate::storage::journal::Store;
use crate::verify::check::CheckContext;
use crate::work::tree::{Content, FileStamp};

const FOLDER: &str = "copies";

/// Returns the folder name for a work tree's copy and for its build caches.
pub fn name_of(top: &Path) -> String {
    sha256_hex(top.as_os_str().as_encoded_bytes())[..16].to_owned()
}

pub fn lock_of(name: &str) -> String {
    format!("copy-{name}")
}

/// Removes the copies that were left behind by a power loss, or by a kill of every process at once.
pub fn remove_abandoned_copies(store: &Store) -> io::Result<()> {
    for name in names_in(&store.root().join(FOLDER))? {
        if let Some(_lock) = store.locks().try_lock(&lock_of(&name))? {
            remove_all(&store.root().join(FOLDER).join(name))?;
        }
    }
    Ok(())
}

pub struct ScratchCopy {
    pub layout: Layout,
    /// The folder that holds the copy and the links to the tree's siblings. A command may change anything in it.
    pub around: PathBuf,
    /// The folder that holds `around`, and the files that commands must not change.
    pub holder: TemporaryFolder,
    /// The stamp of each file at the time that it was placed in the copy.
    placed: HashMap<PathBuf, FileStamp>,
    /// The paths at which the copy differs from the work tree, with their content.
    swapped: BTreeMap<PathBuf, Content>,
}

impl ScratchCopy {
    /// Plans the copy, which stays empty until `switch_to`.
    /// A work tree's copy always has the same path, since build caches depend on it.
    pub fn plan(context: &CheckContext, generated_since: Option<Millis>) -> Result<Self> {
        let (git, state_folder) = (context.place.git()?, context.runner.store().root());
        let name = name_of(&git.root);
        let lock = context.runner.queue(vec![lock_of(&name)])?;
        let holder = TemporaryFolder::at(&state_folder.join(FOLDER).join(name), lock.0)?;
        let (around, history) = (holder.path.join("in"), holder.path.join("git"));
        let mut layout = Layout::of(&git, &around, state_folder, generated_since)?;
        // Most tests do not need git, so a failure here is ignored. The tests that need it will fail by themselves.
        if git.root.join(".git").exists() && clone_history(&git, &history).is_ok() {
            layout.add_folder(&history, &layout.top.join(".git"))?;
        }
        create_folder(&around)?;
        Ok(Self { layout, around, holder, placed: HashMap::new(), swapped: BTreeMap::new() })
    }

    /// Brings the copy to `version`. Returns the paths whose content differs from the previous version's.
    pub fn switch_to(&mut self, version: &Version, kept: &Path) -> Result<Vec<PathBuf>> {
        let mut others = BTreeMap::new();
        for (file, content) in version {
            // A symlink that git never stored cannot be restored, since its old target is unknown.
            if content.content().is_none_or(|blob| !blob.id.starts_with("link ")) {
                others.insert(self.layout.place_of(file), (file, content));
            }
        }
        let swapped: BTreeMap<_, _> = others.iter().map(|(place, (_, new))| (place.clone(), new.content())).collect();
        let differing: BTreeSet<_> =
            self.swapped.keys().chain(swapped.keys()).filter(|it| self.swapped.get(*it) != swapped.get(*it)).collect();
        self.placed.retain(|place, _| !differing.contains(place));
        let differing = differing.into_iter().cloned().collect();
        self.swapped = swapped;

        let usual: Vec<_> = self.layout.entries.iter().filter(|(place, _)| !others.contains_key(*place)).collect();
        others.retain(|_, (_, content)| content.content().is_some());
        let mut folders = HashSet::from([self.around.as_path()]);
        let empty_folders =
            usual.iter().filter(|(_, entry)| **entry == Entry::Folder).map(|(place, _)| place.as_path());
        let parents = usual.iter().map(|(place, _)| *place).chain(others.keys()).filter_map(|place| place.parent());
        for folder in empty_folders.chain(parents) {
            folder.ancestors().all(|ancestor| folders.insert(ancestor));
        }
        if let Some((link, _)) = usual.iter().find(|(place, it)| **it != Entry::Folder && folders.contains(&***place)) {
            let name = link.strip_prefix(&self.layout.top).unwrap_or(link).display();
            bail!("a changed file lies behind the link {name}, so no copy can change it");
        }

        let mut intact = HashMap::new();
        remove_changes(&self.around, &mut folders, &self.placed, &mut intact)?;
        folders.iter().try_for_each(fs_err::create_dir_all)?;
        let mut note = |place: &PathBuf, write: &dyn Fn() -> Result<()>| -> Result<()> {
            if !intact.contains_key(place) {
                write()?;
                intact.extend(FileStamp::at(place).map(|stamp| (place.clone(), stamp)));
            }
            Ok(())
        };
        for (place, entry) in usual.iter().filter(|(_, entry)| **entry != Entry::Folder) {
            note(place, &|| Ok(write_entry(place, entry)?))?;
        }
        for (place, (file, content)) in &others {
            note(place, &|| write_other_content(place, file, content, kept))?;
        }
        self.placed = intact;
        Ok(differing)
    }
}

/// Makes a repository with the user's refs and settings, which shares the user's objects.
fn clone_history(git: &Git, history: &Path) -> Result<()> {
    let clone = ["clone", "--quiet", "--mirror", "--shared", "--template=", "."].map(Path::new);
    git.bytes(&[&clone[..], &[history]].concat())?;
    let users_config = git.root.join(git.text(&["rev-parse", "--git-path", "config"])?);
    let users_config = users_config.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
    Git::at(history).bytes(&["--git-dir=.", "read-tree", "HEAD"])?;
    // The clone's remote is cut from the end of its config, since it would push to the user's repository.
    let config = fs_err::read_to_string(history.join("config"))?;
    let own = config.split("[remote ").next().unwrap_or_default();
    let config = format!("{own}[include]\npath = \"{users_config}\"\n[core]\nbare = false\nfsmonitor = false\n");
    Ok(fs_err::write(history.join("config"), config)?)
}

/// Removes everything below `folder` that has changed since it was placed, and records the rest in `intact`.
/// Each folder that exists is removed from `missing`.
fn remove_changes(
    folder: &Path,
    missing: &mut HashSet<&Path>,
    placed: &HashMap<PathBuf, FileStamp>,
    intact: &mut HashMap<PathBuf, FileStamp>,
) -> io::Result<()> {
    missing.remove(folder);
    if mode(&fs_err::metadata(folder)?) & 0o700 != 0o700 {
        set_mode(folder, 0o755)?;
    }
    for entry in fs_err::read_dir(folder)? {
        let entry = entry?;
        let (place, file) = (entry.path(), entry.metadata()?);
        if file.is_dir() && missing.contains(&*place) {
            remove_changes(&place, missing, placed, intact)?;
        } else if placed.get(&place) == Some(&FileStamp::of(&file)) {
            intact.insert(place, FileStamp::of(&file));
        } else {
            remove_all(&place)?;
        }
    }
    Ok(())
}

/// Copies a file and sets its time, since a plain copy keeps the original's time on macOS but not on Linux.
pub fn copy_with_time(file: &Path, place: &Path, time: SystemTime) -> io::Result<()> {
    fs_err::copy(file, place)?;
    File::open(place)?.set_modified(time)
}

fn write_entry(place: &Path, entry: &Entry) -> io::Result<()> {
    match entry {
        Entry::Folder => Ok(()),
        Entry::Link(target) => symlink(target, place),
        Entry::Source(file) => copy_with_time(file, place, SystemTime::now()),
        Entry::Ignored(file) => match file.metadata().and_then(|it| copy_with_time(file, place, it.modified()?)) {
            // An unreadable or just removed file is skipped, since the tests cannot use it either.
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied) => Ok(()),
            copied => copied,
        },
    }
}

fn write_other_content(place: &Path, file: &Path, content: &FileContent, kept: &Path) -> Result<()> {
    let bytes = content.bytes(kept)?.unwrap_or_default();
    if content.content().is_some_and(|blob| blob.is_link) {
        return Ok(symlink(os_text(&bytes), place)?);
    }
    fs_err::write(place, bytes)?;
    let todays_mode = file.metadata().map_or(0o644, |original| mode(&original));
    let mode = match content {
        FileContent::Stored(stored) if stored.blob.is_executable => todays_mode | 0o100,
        FileContent::Stored(_) => todays_mode & !0o111,
        _ => todays_mode,
    };
    Ok(set_mode(place, mode)?)
}
