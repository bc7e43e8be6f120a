//! The rate-limit pause that the runs of one account share. When it is over, one run goes first,
//! so that a limit that still holds costs one run a retry and not all of them.

use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::cutoff::Cutoff;
use crate::clients::Client;
use crate::core::record::Millis;
use crate::platform::files::{if_present, read_json, write_json};
use crate::platform::now;
use crate::storage::config::variable;
use crate::storage::journal::{Lock, Store, key_or_create};

/// The other runs launch anyway once the run that went first has had no answer for this long.
const FIRST_RUN_LIMIT: Duration = Duration::from_secs(5 * 60);

pub(super) struct RateLimitPause<'a> {
    store: &'a Store,
    name: String,
    first_run: Option<Lock>,
}

impl<'a> RateLimitPause<'a> {
    pub fn of_this_account(store: &'a Store, client: &dyn Client) -> io::Result<Self> {
        let values = client.facts().account_variables.iter().map(|name| variable(name).unwrap_or_default());
        let account = Vec::from_iter(values.map(|value| value.to_string_lossy().into_owned())).join("\n");
        Ok(Self { store, name: format!("pause-{}", key_or_create(store,)?.session(&account)), first_run: None })
    }

    fn file(&self) -> PathBuf {
        self.store.root().join(&self.name)
    }

    /// Returns the Unix time at which the pause ends. A time in the past means that no run has had an answer since.
    fn end(&self) -> Option<Millis> {
        read_json(&self.file()).ok()
    }

    /// Waits out the pause, and returns whether the run may launch. It may not if its cutoff comes first.
    pub fn await_turn(&mut self, cutoff: &Cutoff, mut announce: impl FnMut(Millis) -> Result<()>) -> Result<bool> {
        while let Some(end) = self.end() {
            let wait = end - now().wall;
            if wait > 0 {
                announce(wait)?;
                if cutoff.comes_before(end) || !cutoff.sleep_until(end) {
                    return Ok(false);
                }
            }
            let queued = Instant::now();
            let has_changed = || self.end() != Some(end);
            let gives_up = || has_changed() || cutoff.reached().is_some() || queued.elapsed() >= FIRST_RUN_LIMIT;
            let first_run = self.store.locks().lock_any(&[format!("{}-scout", self.name)], &gives_up)?;
            if !has_changed() {
                self.first_run = first_run;
                break;
            }
        }
        Ok(cutoff.reached().is_none())
    }

    pub fn extend_to(&self, end: Millis) -> io::Result<()> {
        let _lock = self.store.locks().lock_within(&self.name, Duration::from_secs(5))?;
        write_json(&self.file(), &self.end().map_or(end, |known| known.max(end)))
    }

    /// Call this when the API has answered. If this run went first, it ends the pause so that the others may launch.
    pub fn lift(&mut self) -> io::Result<()> {
        let Some(_first_run) = self.first_run.take() else { return Ok(()) };
        let _lock = self.store.locks().lock_within(&self.name, Duration::from_secs(5))?;
        if self.end().is_some_and(|end| end <= now().wall) {
            if_present(fs_err::remove_file(self.file()))?;
        }
        Ok(())
    }

    pub fn stand_down(&mut self) {
        self.first_run = None;
    }
}
