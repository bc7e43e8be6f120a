//! What is true of sessions now: their journals, with what no hook says laid over them.
//! To look appends nothing: only `record` does.

mod filter;
mod find;
mod observe;
mod record;
mod sighting;
mod wait;

use std::io;
use std::path::PathBuf;

pub use filter::Filter;
pub use sighting::{Sighting, sort_by_need};

use crate::claude::Labels;
use crate::claude::environment::config_dir;
use crate::config::Settings;
use crate::journal::{Follower, Store};
use crate::record::SessionId;
use crate::state::Leases;

#[derive(Clone)]
pub struct Survey {
    pub store: Store,
    pub leases: Leases,
    pub client_folder: PathBuf,
}

impl Survey {
    pub fn new(store: Store, leases: Leases) -> io::Result<Self> {
        Ok(Self { store, leases, client_folder: config_dir()? })
    }

    /// Of this user's state folder, with this user's settings.
    pub fn locate() -> anyhow::Result<Self> {
        Ok(Self::new(Store::locate()?, Settings::load()?.leases())?)
    }

    /// The open sessions and those that ended last. One that is found dead is among them at least once.
    pub fn current(&self) -> io::Result<Vec<Sighting>> {
        let mut sightings = Vec::new();
        let listed_open = self.store.open_sessions()?;
        for &id in &listed_open {
            let mut follower = Follower::new(id);
            let sighting = self.look(&mut follower)?;
            self.retire_if_over(&sighting, &follower);
            sightings.push(sighting);
        }
        for id in self.store.recently_ended()?.into_iter().filter(|id| !listed_open.contains(id)) {
            sightings.push(self.look(&mut Follower::new(id))?);
        }
        sightings.retain(|sighting| sighting.session.is_known());
        Ok(sightings)
    }

    pub fn retire_if_over(&self, sighting: &Sighting, follower: &Follower) {
        if !sighting.session.is_live() || follower.length() == 0 {
            // The index only saves time, so one that cannot be written is no reason to fail.
            let _ = self.store.retire(sighting.id, sighting.at.wall, follower.length());
        }
    }

    pub fn all(&self) -> io::Result<Vec<Sighting>> {
        let mut sightings = self.labelled(&self.store.all_sessions()?)?;
        sightings.retain(|sighting| sighting.session.is_known() || sighting.session.usage().is_none());
        Ok(sightings)
    }

    pub fn labelled(&self, ids: &[SessionId]) -> io::Result<Vec<Sighting>> {
        let mut sightings = ids.iter().map(|&id| self.look(&mut Follower::new(id))).collect::<io::Result<Vec<_>>>()?;
        self.add_labels(&mut sightings)?;
        Ok(sightings)
    }

    /// Searches the client's history for the labels that no live status file gives.
    pub fn add_labels<'a>(&self, sightings: impl IntoIterator<Item = &'a mut Sighting>) -> io::Result<()> {
        let mut unlabelled = sightings.into_iter().filter(|sighting| sighting.label.is_none()).peekable();
        if unlabelled.peek().is_some() {
            let mut labels = self.search_labels()?;
            unlabelled.for_each(|sighting| sighting.label = labels.0.remove(&sighting.id));
        }
        Ok(())
    }

    fn search_labels(&self) -> io::Result<Labels> {
        Ok(self.store.key()?.map(|key| Labels::search(&self.client_folder, &key)).unwrap_or_default())
    }
}
