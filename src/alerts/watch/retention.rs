//! Removes what is stored of sessions that ended long ago.

use std::path::Path;
use std::time::Duration;
use std::{fs, io, thread};

use crate::core::state::State;
use crate::observe::sessions::{SessionReader, SessionView};
use crate::platform::files::{if_present, names_in, replace};
use crate::storage::journal::{JournalReader, log_fault};
use crate::verify::judge::forget_untracked_files_if_finished;
use crate::verify::versions::{remove_abandoned_copies, remove_unused_builds};

const DAY: Duration = Duration::from_secs(86_400);

#[derive(Default)]
pub struct Sweep {
    pub removed: usize,
    /// The sessions that are old enough to remove, but have a task folder that nobody has looked at.
    pub awaiting_inspection: Vec<SessionView>,
}

fn age_of(path: &Path) -> Option<Duration> {
    fs::metadata(path).and_then(|file| file.modified()).ok()?.elapsed().ok()
}

/// Removes old sessions. With `takes_all`, those that await inspection go too. With `is_trial`, nothing is removed.
pub fn sweep(reader: &SessionReader, retention: Duration, takes_all: bool, is_trial: bool) -> io::Result<Sweep> {
    let (store, mut sweep) = (&reader.store, Sweep::default());
    let is_old = |id: &_| age_of(&store.journal(*id)).is_some_and(|age| age >= retention);
    for id in store.all_sessions()?.into_iter().filter(is_old) {
        let view = reader.read(&mut JournalReader::new(id))?;
        let SessionView { session, status, .. } = &view;
        // A journal with no record that can be read has no process that could be alive.
        let is_live = (session.is_live() && session.last_record_at().wall != 0) || session.verifier().is_some();
        let awaits_inspection = store.task_folder(id).exists()
            && !(status.state == State::Complete || status.is_unchecked_turn() || session.moved_to().is_some())
            && !view.is_acknowledged();
        if is_live || !is_old(&id) {
            continue;
        }
        if !is_trial && (takes_all || !awaits_inspection) {
            store.forget(id)?;
        }
        sweep.removed += usize::from(takes_all || !awaits_inspection);
        sweep.awaiting_inspection.extend(awaits_inspection.then_some(view));
    }
    let starts = names_in(&store.starts().0)?.into_iter().map(|name| store.starts().0.join(name));
    for start in starts.filter(|start| !is_trial && age_of(start).is_some_and(|age| age >= retention)) {
        if_present(fs::remove_file(start))?;
    }
    if !is_trial {
        store.index().unlist_ended(0, |id| store.journal(id).exists())?;
        store.writers().forget_all_but(|id| store.journal(id).exists())?;
        for id in names_in(&store.root().join("tasks"))?.into_iter().filter_map(|name| name.parse().ok()) {
            // Reading the session is the only way to find out that its client was killed.
            store
                .index()
                .is_listed_open(id)
                .then(|| reader.read_and_record(&mut JournalReader::new(id)))
                .transpose()?;
            forget_untracked_files_if_finished(store, id)?;
        }
        remove_abandoned_copies(store)?;
        remove_unused_builds(store, retention)?;
    }
    Ok(sweep)
}

/// Starts a sweep if the last was at least a day ago. It runs on its own thread, so that no alert waits for it.
pub(super) fn sweep_daily(reader: &SessionReader, retention: Duration) -> Option<thread::JoinHandle<()>> {
    let (marker, reader) = (reader.store.root().join("swept"), reader.clone());
    age_of(&marker).is_none_or(|age| age >= DAY).then(|| {
        let marked = replace(&marker, b"");
        thread::spawn(move || {
            if let Err(error) = marked.and_then(|()| sweep(&reader, retention, false, false)) {
                log_fault(&reader.store, "cannot remove old sessions", Some(error.kind()));
            }
        })
    })
}
