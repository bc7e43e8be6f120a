//! Writes down what was observed, so that history replays and an episode keeps its name.

use std::io;

use super::{Sighting, Survey};
use crate::journal::{Follower, log_fault};
use crate::record::Body;

impl Survey {
    /// On a disk that takes nothing, the sighting is still true: it is only not kept.
    pub fn look_and_record(&self, follower: &mut Follower) -> io::Result<Sighting> {
        let sighting = self.look(follower)?;
        if sighting.observed.is_empty() {
            return Ok(sighting);
        }
        if let Err(error) = sighting.observed.iter().try_for_each(|body| self.store.append(sighting.id, body.clone())) {
            log_fault(&self.store, "cannot write to the journal", Some(error.kind()));
        }
        self.look(follower)
    }

    pub fn acknowledge(&self, follower: &mut Follower) -> io::Result<Sighting> {
        let sighting = self.look_and_record(follower)?;
        self.store.append(sighting.id, Body::Ack(sighting.status.episode_token()))?;
        Ok(sighting)
    }
}
