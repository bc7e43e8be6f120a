//! Removes what is stored of sessions that ended long ago.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use crate::config::files::{if_present, names_in, replace};
use crate::journal::{Follower, log_fault};
use crate::state::State;
use crate::survey::{Sighting, Survey};
use crate::verify::remove_abandoned_copies;

const DAY: Duration = Duration::from_secs(86_400);

#[derive(Default)]
pub struct Sweep {
    pub removed: usize,
    /// Old enough, but with a task folder that nobody has looked at.
    pub awaiting_inspection: Vec<Sighting>,
}

fn age_of(path: &Path) -> Option<Duration> {
    fs::metadata(path).and_then(|file| file.modified()).ok()?.elapsed().ok()
}

/// With `takes_all`, those that await inspection go too. A trial removes nothing.
pub fn sweep(survey: &Survey, retention: Duration, takes_all: bool, is_trial: bool) -> io::Result<Sweep> {
    let (store, mut sweep) = (&survey.store, Sweep::default());
    let is_old = |id: &_| age_of(&store.journal(*id)).is_some_and(|age| age >= retention);
    for id in store.all_sessions()?.into_iter().filter(is_old) {
        let sighting = survey.look(&mut Follower::new(id))?;
        let Sighting { session, status, .. } = &sighting;
        // A journal with no record that can be read has no process that could be alive.
        let is_live = (session.is_live() && session.last_record_at().wall != 0) || session.verifier().is_some();
        let awaits_inspection = store.task_folder(id).exists()
            && !(status.state == State::Complete || status.is_unchecked_turn())
            && !session.is_acknowledged(status.episode_token());
        if is_live || !is_old(&id) {
            continue;
        }
        if !is_trial && (takes_all || !awaits_inspection) {
            store.forget(id)?;
        }
        sweep.removed += usize::from(takes_all || !awaits_inspection);
        sweep.awaiting_inspection.extend(awaits_inspection.then_some(sighting));
    }
    let starts = names_in(&store.starts_folder())?.into_iter().map(|name| store.starts_folder().join(name));
    for start in starts.filter(|start| !is_trial && age_of(start).is_some_and(|age| age >= retention)) {
        if_present(fs::remove_file(start))?;
    }
    if !is_trial {
        store.forget_old_writers()?;
        remove_abandoned_copies(store)?;
    }
    Ok(sweep)
}

pub(super) fn sweep_daily(survey: &Survey, retention: Duration) {
    let marker = survey.store.root().join("swept");
    if age_of(&marker).is_none_or(|age| age >= DAY)
        && let Err(error) = replace(&marker, b"").and_then(|()| sweep(survey, retention, false, false))
    {
        log_fault(&survey.store, "cannot remove old sessions", Some(error.kind()));
    }
}
