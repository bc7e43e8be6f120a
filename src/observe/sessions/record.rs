//! Writes down what was observed, so that history replays and an episode keeps its name.

use std::io;

use super::SessionReader;
use super::view::SessionView;
use crate::storage::journal::{JournalReader, log_fault};

impl SessionReader {
    /// On a disk that takes nothing, the view is still true: it is only not kept.
    pub fn read_and_record(&self, journal_reader: &mut JournalReader) -> io::Result<SessionView> {
        let view = self.read(journal_reader)?;
        if view.observed.is_empty() {
            return Ok(view);
        }
        if let Err(error) = view.observed.iter().try_for_each(|body| self.store.append(view.id, body.clone())) {
            log_fault(&self.store, "cannot write to the journal", Some(error.kind()));
        }
        self.read(journal_reader)
    }
}
