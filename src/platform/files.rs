//! Reads and writes private files: folders are 0700, files are 0600, and a rewrite is all or nothing.

use std::fs::{DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

pub fn create_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Removes a file, a link or a whole folder, if it exists. It unlocks folders that a test has left without permissions.
pub fn remove_all(path: &Path) -> io::Result<()> {
    match if_present(path.symlink_metadata())? {
        None => Ok(()),
        Some(file) if !file.is_dir() => fs_err::remove_file(path),
        Some(_) => fs_err::remove_dir_all(path).or_else(|_| {
            fs_err::set_permissions(path, Permissions::from_mode(0o700))?;
            fs_err::read_dir(path)?.try_for_each(|entry| remove_all(&entry?.path()))?;
            fs_err::remove_dir(path)
        }),
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Creates the file if need be. Its folder is created only after a first attempt shows that it is missing.
pub fn open_for_append(path: &Path) -> io::Result<File> {
    let open = || OpenOptions::new().append(true).create(true).mode(0o600).open(path);
    match open() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => create_folder(folder_of(path)).and_then(|()| open()),
        opened => opened,
    }
}

/// Writes the bytes to a temporary file beside `path`, ready to be renamed to `path`.
pub fn stage(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    create_folder(folder_of(path))?;
    let mut staged = NamedTempFile::new_in(folder_of(path))?;
    staged.write_all(bytes)?;
    Ok(staged)
}

pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    stage(path, bytes)?.persist(path)?;
    Ok(())
}

/// Puts a copy in place in one step, so that a client never starts half a program.
pub fn copy_program(from: &Path, to: &Path) -> io::Result<()> {
    let staged = stage(to, &fs_err::read(from)?)?;
    staged.as_file().set_permissions(Permissions::from_mode(0o700))?;
    // A program cannot start while it is open for writing.
    Ok(staged.into_temp_path().persist(to)?)
}

/// Replaces one of the user's files, and gives it the mode of `model`.
/// A link stays a link, even if its target does not exist yet.
pub fn rewrite(path: &Path, text: &str, model: &Path) -> io::Result<()> {
    let target = match (if_present(fs_err::canonicalize(path))?, path.read_link()) {
        (Some(target), _) => target,
        (None, Ok(dangling)) => path.with_file_name("").join(dangling),
        (None, Err(_)) => path.to_owned(),
    };
    let staged = stage(&target, text.as_bytes())?;
    if let Some(model) = if_present(model.metadata())? {
        staged.as_file().set_permissions(model.permissions())?;
    }
    staged.as_file().sync_all()?;
    staged.persist(target)?;
    Ok(())
}

pub fn write_json(path: &Path, value: &impl Serialize) -> io::Result<()> {
    replace(path, &serde_json::to_vec(value)?)
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    Ok(serde_json::from_slice(&fs_err::read(path)?)?)
}

/// Reads the start of a small file in one system call. `fs::read` needs five for a file in /proc.
pub fn read_head<const N: usize>(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    let mut head = [0; N];
    let length = File::open(path)?.read(&mut head)?;
    Ok(head[..length].to_vec())
}

/// Turns "no such file" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// Lists the names in a folder. A missing folder counts as empty.
pub fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let entries = if_present(fs_err::read_dir(folder))?.into_iter().flatten();
    entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}

/// Removes all but the `count` most recently modified files of the folder.
pub fn keep_the_newest(folder: &Path, count: usize) -> io::Result<()> {
    let mut all = Vec::from_iter(names_in(folder)?.iter().map(|name| folder.join(name)));
    all.sort_by_cached_key(|file| std::cmp::Reverse(file.metadata().and_then(|file| file.modified()).ok()));
    all.iter().skip(count).try_for_each(|file| remove_all(file))
}
