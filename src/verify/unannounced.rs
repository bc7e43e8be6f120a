//! Binding with no prompt hook, as under `install --minimal`: at the Stop, looking back to when the work can have begun.

use std::path::Path;

use anyhow::{Context, Result};

use super::baseline::Baseline;
use super::bind::{Beginning, Binder, Notice};
use super::task::TaskFolder;
use crate::config::StoredPath;
use crate::journal::{Follower, Store};
use crate::process::{WorkTree, started_at};
use crate::record::{Binding, BindingProblem, Body, Line, Millis, Record, SessionId};
use crate::state::Session;

/// Stands for the binding that is still to come. No real one has this id.
pub(super) const NEXT: u64 = 0;

pub(super) fn bind_at_stop(store: &Store, id: SessionId, session: &Session, cwd: &Path) -> Result<Notice> {
    let standing = session.binding().filter(|_| !session.binding_is_spent());
    // Under a new key, nothing tells what earlier work has been judged already.
    let stays = |binding: &Binding| matches!(binding.problem, None | Some(BindingProblem::KeyLost));
    if session.hears_prompts() || standing.is_some_and(stays) {
        return Ok(None);
    }
    let tree = WorkTree::around(cwd).context("the session's folder is gone")?;
    let beginning = Beginning::Earlier(earliest_start(store, id, session)?);
    Binder { beginning, ..Binder::new(store, id, session, tree) }.bind(None, standing)
}

/// The baseline that was taken when the last work was delivered, unless the client has been restarted since.
pub(super) fn taken_at_delivery(folder: &TaskFolder, session: &Session, root: &StoredPath) -> Option<Baseline> {
    let (taken_in, baseline) = folder.baselines(NEXT).ok()?.pop()?;
    (session.binding_is_spent() && taken_in == *root && baseline.began_after(client_start(session)?))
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
    for other in store.recently_ended()?.into_iter().filter(|other| *other != id) {
        let other = Follower::read(store, other)?.session;
        if other.process() == session.process() {
            start = start.max(other.last_record_at().wall);
        }
    }
    Follower::new(id).refresh_with(store, |line, _| {
        if let Line::Record(Record { at, body: Body::Verdict(verdict), .. }) = line
            && verdict.has_passed()
        {
            start = start.max(at.wall);
        }
    })?;
    Ok(Some(start))
}
