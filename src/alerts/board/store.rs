//! The files of one board: `<board>/tasks/<id>.json` and `<board>/asks/<id>.json`.
//! Readers take no lock, so a file must appear whole or not at all. A malformed file is never changed or removed.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::error::{Error, Result};
use super::lock::RecordLock;
use super::record;
use super::record::BoardRecord;
use crate::platform::files::create_folder;
use crate::platform::{copy_owner, set_mode};

const PRIVATE_FOLDER: u32 = 0o700;

#[derive(Debug, Clone)]
pub struct BoardFiles {
    folder: PathBuf,
}

impl BoardFiles {
    pub fn new(home: &Path, board_name: &str) -> Self {
        Self { folder: home.join("boards").join(board_name.to_ascii_lowercase()) }
    }

    pub fn read<R: BoardRecord>(&self, id: &R::Id) -> Result<Option<R>> {
        unless_missing(fs_err::read(self.path::<R>(id)))?.map(|bytes| decode_as(id, &bytes)).transpose()
    }

    /// Reads every valid record, in order of id.
    pub fn read_all<R: BoardRecord>(&self) -> Result<Vec<R>> {
        let mut records = Vec::new();
        for id in self.ids::<R>()? {
            match self.read(&id) {
                Ok(record) => records.extend(record),
                Err(Error::Malformed(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(records)
    }

    /// Writes a new record, or gives `false` if its name is taken.
    pub fn create<R: BoardRecord>(&self, record: &R) -> Result<bool> {
        let path = self.path::<R>(record.id());
        self.make_private_folders::<R>()?;
        if path.exists() {
            return Ok(false);
        }
        match draft_beside(&path, &file_text(record))?.persist_noclobber(&path) {
            Ok(_) => Ok(true),
            Err(refused) if refused.error.kind() == ErrorKind::AlreadyExists => Ok(false),
            Err(refused) => Err(refused.error.into()),
        }
    }

    /// Reads, changes and writes a record under its lock.
    pub fn update<R: BoardRecord>(&self, id: &R::Id, change: impl FnOnce(R) -> Result<R>) -> Result<R> {
        let mut file = LockedFile::open(&self.path::<R>(id))?.ok_or_else(|| not_found::<R>(id))?;
        let record = change(decode_as(id, &file.bytes)?)?;
        file.replace(&file_text(&record))?;
        Ok(record)
    }

    /// Removes the valid records that `is_due` picks. Each record is tested while its lock is held.
    pub fn remove_where<R: BoardRecord>(&self, is_due: impl Fn(R) -> bool) -> Result<Vec<R::Id>> {
        let mut removed = Vec::new();
        for id in self.ids::<R>()? {
            let path = self.path::<R>(&id);
            let Some(file) = LockedFile::open(&path)? else { continue };
            if decode(&file.bytes).is_ok_and(&is_due) && unless_missing(fs_err::remove_file(&path))?.is_some() {
                removed.push(id);
            }
        }
        Ok(removed)
    }

    fn path<R: BoardRecord>(&self, id: &R::Id) -> PathBuf {
        self.folder.join(R::FOLDER).join(format!("{id}.json"))
    }

    pub fn ids<R: BoardRecord>(&self) -> Result<Vec<R::Id>> {
        let mut ids = Vec::new();
        for entry in unless_missing(fs_err::read_dir(self.folder.join(R::FOLDER)))?.into_iter().flatten() {
            let name = entry?.file_name();
            ids.extend(name.to_str().and_then(|name| name.strip_suffix(".json")?.parse::<R::Id>().ok()));
        }
        ids.sort();
        Ok(ids)
    }

    fn make_private_folders<R: BoardRecord>(&self) -> io::Result<()> {
        let collection = self.folder.join(R::FOLDER);
        create_folder(&collection).map_err(|error| {
            io::Error::new(error.kind(), format!("failed to create directory `{}`: {error}", collection.display()))
        })?;
        // Make the collection, the board and `boards` private. The home folder above them is not ours to change.
        let mut ours = collection.ancestors().take(3);
        ours.try_for_each(|folder| set_mode(folder, PRIVATE_FOLDER))
    }
}

/// A file's content, read after its lock was won.
struct LockedFile {
    path: PathBuf,
    lock: RecordLock,
    bytes: Vec<u8>,
}

impl LockedFile {
    fn open(path: &Path) -> Result<Option<Self>> {
        let Some(path) = unless_missing(fs_err::canonicalize(path))? else { return Ok(None) };
        let lock = RecordLock::acquire(&path)?;
        Ok(unless_missing(fs_err::read(&path))?.map(|bytes| Self { path, lock, bytes }))
    }

    fn replace(&mut self, content: &str) -> Result<()> {
        let draft = draft_beside(&self.path, content)?;
        // Records are private, so the owner could not read a record whose replacement belonged to another user.
        let keeps_owner = copy_owner(&fs_err::metadata(&self.path)?, draft.as_file())?;
        self.lock.renew()?;
        if keeps_owner {
            draft.persist(&self.path).map_err(io::Error::from)?;
        } else {
            fs_err::write(&self.path, content)?;
        }
        Ok(())
    }
}

/// Writes `content` to a synced temporary file beside `path`, with mode 0600 and a name that readers ignore.
fn draft_beside(path: &Path, content: &str) -> io::Result<NamedTempFile> {
    let prefix = format!("{}.", path.file_name().unwrap_or_default().display());
    let folder = path.parent().unwrap_or(path);
    let mut draft = tempfile::Builder::new().prefix(&prefix).rand_bytes(12).suffix(".tmp").tempfile_in(folder)?;
    draft.write_all(content.as_bytes())?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

fn file_text(record: &impl BoardRecord) -> String {
    serde_json::to_string_pretty(record.json()).expect("a record has only text keys")
}

fn decode<R: BoardRecord>(bytes: &[u8]) -> Result<R> {
    let json = record::parse(bytes)
        .map_err(|error| Error::Malformed(format!("{} record is not a valid JSON object: {error}.", R::KIND)))?;
    R::from_json(json).map_err(|broken_rule| Error::Malformed(broken_rule.to_string()))
}

fn decode_as<R: BoardRecord>(id: &R::Id, bytes: &[u8]) -> Result<R> {
    let record: R = decode(bytes)?;
    if record.id() != id {
        return Err(Error::Malformed(format!("{} id does not match its filename.", R::KIND)));
    }
    Ok(record)
}

pub fn not_found<R: BoardRecord>(id: &R::Id) -> Error {
    Error::NotFound { kind: R::KIND, id: id.to_string() }
}

fn unless_missing<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}
