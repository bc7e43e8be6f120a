//! Reads a journal into a session, and later only what has been appended since.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::snapshot::{EVERY, SnapshotKind};
use super::store::{Flag, Store};
use crate::core::record::{FORMAT_VERSION, Line, Record, SessionId};
use crate::core::state::{Session, fold};
use crate::platform::files::if_present;
use crate::platform::inode;

/// The longest line to read. It is far above the size of any record, so a longer line is garbage.
const MAX_LINE: u64 = 4 << 20;

#[derive(Debug, Clone)]
pub struct JournalReader {
    pub id: SessionId,
    pub session: Session,
    /// The end of the last whole line.
    offset: u64,
    length: u64,
    inode: u64,
    /// The offset at which the last snapshot was taken.
    saved: u64,
}

impl JournalReader {
    /// Returns a reader that has read nothing yet.
    pub fn new(id: SessionId) -> Self {
        Self { id, session: Session::default(), offset: 0, length: 0, inode: 0, saved: 0 }
    }

    pub fn read(store: &Store, id: SessionId) -> io::Result<Self> {
        let mut journal_reader = Self::new(id);
        journal_reader.refresh(store)?;
        Ok(journal_reader)
    }

    /// The size of the journal when it was last read.
    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn ends_torn(&self) -> bool {
        self.offset < self.length
    }

    /// Restores a reader from a snapshot, together with the extra value that was saved beside the session.
    pub fn from_snapshot<T: DeserializeOwned>(store: &Store, id: SessionId, kind: SnapshotKind) -> Option<(Self, T)> {
        let (offset, (session, inode, beside)) = store.snapshots().load(id, kind, &store.journal(id))?;
        Some((Self { id, session, offset, length: offset, inode, saved: offset }, beside))
    }

    pub fn save_snapshot_if_due(&mut self, store: &Store, kind: SnapshotKind, beside: impl Serialize) {
        if self.offset - self.saved >= EVERY {
            self.saved = self.offset;
            store.snapshots().save(
                self.id,
                kind,
                &store.journal(self.id),
                self.offset,
                (&self.session, self.inode, beside),
            );
        }
    }

    /// Reads what is new, and returns whether anything was. The first read begins at a snapshot, if there is one.
    pub fn refresh(&mut self, store: &Store) -> io::Result<bool> {
        let resumed = (self.length == 0).then(|| Self::from_snapshot(store, self.id, SnapshotKind::State)).flatten();
        let is_resumed = resumed.map(|(reader, ())| *self = reader).is_some();
        let has_changed = self.refresh_with(store, |_, _| {})?;
        self.save_snapshot_if_due(store, SnapshotKind::State, ());
        Ok(has_changed || is_resumed)
    }

    /// Shows each new line to `observer` once it is folded. Returns whether the journal had changed.
    pub fn refresh_with(&mut self, store: &Store, mut observer: impl FnMut(&Line, &Session)) -> io::Result<bool> {
        let path = store.journal(self.id);
        let (length, number) = if_present(fs_err::metadata(&path))?.map_or((0, 0), |file| (file.len(), inode(&file)));
        if (length, number) == (self.length, self.inode) {
            return Ok(false);
        }
        if length < self.length || number != self.inode {
            *self = Self::new(self.id);
        }
        if let Some(mut file) = if_present(fs_err::File::open(&path))? {
            file.seek(SeekFrom::Start(self.offset))?;
            self.fold(BufReader::new(file.take(length - self.offset)), &mut observer)?;
        }
        (self.length, self.inode) = (length, number);
        Ok(true)
    }

    fn fold(&mut self, mut reader: impl BufRead, observer: &mut impl FnMut(&Line, &Session)) -> io::Result<()> {
        let (mut text, mut skipped) = (Vec::new(), 0);
        loop {
            text.clear();
            let length = reader.by_ref().take(MAX_LINE).read_until(b'\n', &mut text)? as u64;
            if length == 0 {
                return Ok(());
            }
            if !text.ends_with(b"\n") {
                skipped += length;
                continue;
            }
            self.offset += skipped + length;
            if skipped > 0 || !text.trim_ascii().is_empty() {
                let line = if skipped > 0 { Line::Torn } else { parse(&text) };
                fold::apply(&mut self.session, &line);
                observer(&line, &self.session);
            }
            skipped = 0;
        }
    }

    /// Returns the session as it must be shown, including any lost event that its journal does not record yet.
    pub fn session_with_losses(&self, store: &Store) -> Session {
        let mut session = self.session.clone();
        if self.ends_torn() || (session.binding().is_some() && store.has_flag(self.id, Flag::Gap)) {
            fold::apply(&mut session, &Line::Torn);
        }
        session
    }
}

fn parse(text: &[u8]) -> Line {
    #[derive(Deserialize)]
    struct Versioned {
        v: u64,
    }
    match serde_json::from_slice::<Record>(text) {
        Ok(record) if record.version == FORMAT_VERSION => Line::Record(record),
        _ => match serde_json::from_slice::<Versioned>(text) {
            Ok(Versioned { v }) if v != u64::from(FORMAT_VERSION) => Line::UnknownVersion,
            _ => Line::Torn,
        },
    }
}
