//! The baseline of new work. With no prompt hook, as under `install --minimal`, the work is over before it is bound,
//! so its baseline is the one from the end of the last work, or is inferred from when it can have begun.

use anyhow::Result;

use crate::core::record::{Body, Line, Millis, Record, SessionId};
use crate::core::state::Session;
use crate::platform::{now, started_at};
use crate::storage::config::StoredPath;
use crate::storage::journal::{JournalReader, Store};
use crate::verify::kinds::Contract;
use crate::verify::task::TaskFolder;
use crate::work::baseline::Baseline;

/// Stands for the binding that is still to come. No real one has this id.
const NEXT: u64 = 0;

/// With the time at which the work began, if that is known.
pub(super) fn baseline_of_new_work(
    store: &Store,
    id: SessionId,
    session: &Session,
    root: &StoredPath,
    contract: &Contract,
) -> Result<(Option<Millis>, Baseline)> {
    let folder = TaskFolder::of(store, id);
    let (place, files) = (folder.place(root), contract.watched_files());
    if session.hears_prompts() || session.is_supervised() {
        return Ok((Some(now().wall), Baseline::take(&place, &files)));
    }
    let began = earliest_start(store, id, session)?;
    Ok((
        began,
        saved_for_next_work(&folder, session, root).unwrap_or_else(|| Baseline::inferred(&place, &files, began)),
    ))
}

/// Where no hook will say when the next request begins, it begins now.
pub fn save_next_baseline(
    folder: &TaskFolder,
    session: &Session,
    root: &StoredPath,
    contract: &Contract,
) -> Result<()> {
    if !session.hears_prompts() {
        let baseline = Baseline::take(&folder.place(root), &contract.watched_files());
        folder.save_baselines(NEXT, &vec![(root.clone(), baseline)])?;
    }
    Ok(())
}

/// The baseline that was taken when the last work was delivered, unless the client has been restarted since.
fn saved_for_next_work(folder: &TaskFolder, session: &Session, root: &StoredPath) -> Option<Baseline> {
    let (taken_in, baseline) = folder.baselines(NEXT).ok()?.pop()?;
    (session.binding_is_used_up() && taken_in == *root && baseline.began_after(client_start(session)?))
        .then_some(baseline)
}

fn client_start(session: &Session) -> Option<Millis> {
    session.process().and_then(|(process, boot)| started_at(process, boot))
}

/// The client's start, or the end of earlier work in the same process: a delivery, or a session before `/clear`.
fn earliest_start(store: &Store, id: SessionId, session: &Session) -> Result<Option<Millis>> {
    let Some(mut start) = client_start(session) else {
        return Ok(None);
    };
    for other in store.index().recently_ended()?.into_iter().filter(|other| *other != id) {
        let other = JournalReader::read(store, other)?.session;
        if other.process() == session.process() {
            start = start.max(other.last_record_at().wall);
        }
    }
    JournalReader::new(id).refresh_with(store, |line, _| {
        if let Line::Record(Record { at, body: Body::Verdict(verdict), .. }) = line
            && verdict.has_passed()
        {
            start = start.max(at.wall);
        }
    })?;
    Ok(Some(start))
}
