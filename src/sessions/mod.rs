//! What is true of sessions now: their journals, with what no hook says laid over them.
//! Only `read_and_record` and `acknowledge` append to a journal.

mod filter;
mod find;
mod observe;
mod record;
mod view;
mod wait;

use std::collections::HashMap;
use std::io;

use crate::client::{Label, homes};
use crate::config::Settings;
use crate::journal::{JournalReader, Store};
use crate::record::SessionId;
use crate::state::Leases;

pub use filter::Filter;
pub use view::{SessionView, sort_by_need};

#[derive(Clone)]
pub struct SessionReader {
    pub store: Store,
    pub leases: Leases,
}

impl SessionReader {
    /// Of this user's state folder, with this user's settings.
    pub fn locate() -> anyhow::Result<Self> {
        Ok(Self { store: Store::locate()?, leases: Settings::load()?.leases() })
    }

    /// The open sessions and those that ended last. One that is found dead is among them at least once.
    pub fn current(&self) -> io::Result<Vec<SessionView>> {
        let mut views = Vec::new();
        let listed_open = self.store.index().open_sessions()?;
        for &id in &listed_open {
            let mut journal_reader = JournalReader::new(id);
            let view = self.read(&mut journal_reader)?;
            self.retire_if_over(&view, &journal_reader);
            views.push(view);
        }
        for id in self.store.index().recently_ended()?.into_iter().filter(|id| !listed_open.contains(id)) {
            views.push(self.read(&mut JournalReader::new(id))?);
        }
        views.retain(|view| view.session.is_known());
        Ok(views)
    }

    pub fn retire_if_over(&self, view: &SessionView, journal_reader: &JournalReader) {
        if !view.session.is_live() || journal_reader.length() == 0 {
            // The index only saves time, so one that cannot be written is no reason to fail.
            let _ = self.store.retire(view.id, view.at.wall, journal_reader.length());
        }
    }

    pub fn all(&self) -> io::Result<Vec<SessionView>> {
        let mut views = self.labelled(&self.store.all_sessions()?)?;
        views.retain(|view| view.session.is_known() || view.session.meter.usage().is_none());
        Ok(views)
    }

    pub fn labelled(&self, ids: &[SessionId]) -> io::Result<Vec<SessionView>> {
        let mut views = ids.iter().map(|&id| self.read(&mut JournalReader::new(id))).collect::<io::Result<Vec<_>>>()?;
        self.add_labels(&mut views)?;
        Ok(views)
    }

    /// Searches the client's history for the labels that no live status file gives.
    pub fn add_labels<'a>(&self, views: impl IntoIterator<Item = &'a mut SessionView>) -> io::Result<()> {
        let mut unlabelled = views.into_iter().filter(|view| view.label.is_none()).peekable();
        if unlabelled.peek().is_some() {
            let mut labels = self.search_labels()?;
            unlabelled.for_each(|view| view.label = labels.remove(&view.id));
        }
        Ok(())
    }

    fn search_labels(&self) -> io::Result<HashMap<SessionId, Label>> {
        let Some(key) = self.store.key()? else { return Ok(HashMap::new()) };
        Ok(homes(&self.store)
            .flat_map(|home| home.labels())
            .map(|label| (key.session(&label.client_id), label))
            .collect())
    }
}
