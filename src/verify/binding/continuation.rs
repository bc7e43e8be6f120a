//! Hands unfinished work to the session in which its conversation continues.

use anyhow::Result;
use tracing::debug;

use crate::clients::Predecessor;
use crate::core::record::{Binding, Body, Continuation, SessionId, StartSource};
use crate::core::state::Session;
use crate::platform::now;
use crate::storage::journal::{Flag, JournalReader, Store, VERIFIER_EXIT, session_lock};
use crate::verify::task::{TaskFolder, predecessors};

const FORK_WITH_NO_TASK: &str = "donewatch: this session is a fork, and the client does not say of which session, so it has no contract. To give it one, put done:NAME in a prompt.";

/// Hands a new session the unfinished work of its predecessor, and may return a notice for the user.
/// `ask` is given the pid of the new session's client, and says which session came before.
pub fn continue_session(
    store: &Store,
    id: SessionId,
    source: StartSource,
    ask: impl Fn(u32) -> Option<Predecessor>,
) -> Result<Option<String>> {
    let session = JournalReader::read(store, id)?.session;
    let is_new = session.continued_from().is_none() && session.counts.prompts() == 0;
    let predecessor = session.process().filter(|_| is_new).and_then(|(process, _)| ask(process.pid));
    let Some(from) = predecessor.map(|it| find(store, id, &session, it)).transpose()?.flatten() else {
        debug!(session = %id.short(), "binder: it goes on from no known session");
        let mut others = [store.index().open_sessions()?, store.index().recently_ended()?].into_iter().flatten();
        let may_have_had_a_task =
            is_new && source == StartSource::Fork && others.any(|other| has_an_unfinished_task(store, other));
        return Ok(may_have_had_a_task.then(|| FORK_WITH_NO_TASK.into()));
    };
    hand_over(store, from, id).map(|()| None)
}

fn has_an_unfinished_task(store: &Store, id: SessionId) -> bool {
    let is_unfinished = |session: Session| {
        session.binding().is_some_and(|binding| !binding.is_default()) && !session.is_work_finished()
    };
    store.has_flag(id, Flag::Bound) && JournalReader::read(store, id).is_ok_and(|reader| is_unfinished(reader.session))
}

/// Makes the session `id` continue the unfinished task of `from`, with its contract and its baseline.
pub fn hand_over(store: &Store, from: SessionId, id: SessionId) -> Result<()> {
    // This record stops the checks of an interrupted turn, which would write to the folder that is copied below.
    store.append(from, Body::ContinuedIn(id))?;
    let patience = JournalReader::read(store, from)?.session.moved_to().map(|_| VERIFIER_EXIT);
    let _lock = store.locks().lock_within(&session_lock(from), patience.unwrap_or_default())?;
    let old = JournalReader::read(store, from)?.session;
    let (blocks, hears_prompts, owes_a_task) = (old.blocks(), old.hears_prompts(), old.owes_a_named_task());
    store.append(id, Body::ContinuedFrom(Continuation { from, blocks, hears_prompts, owes_a_task }))?;
    let binding = old.binding().filter(|_| !old.is_work_finished() && !old.binding_is_used_up());
    store.set_flag(id, Flag::Bound, binding.is_some() || owes_a_task)?;
    store.set_flag(id, Flag::NoTask, store.has_flag(from, Flag::NoTask))?;
    let Some(binding) = binding else { return Ok(()) };
    store.set_flag(id, Flag::Gate, store.has_flag(from, Flag::Gate))?;
    // The binding is journaled first, so that a copy that is cut short is reported as a lost task folder.
    store.append(id, Body::Binding(Binding { began_in: binding.began_in.or(Some(from)), ..binding.clone() }))?;
    let (source, folder) = (TaskFolder::of(store, from), TaskFolder::of(store, id));
    if let Some(mut task) = source.task(binding) {
        source.copy_baselines_to(&folder)?;
        task.earlier_sessions.push((from, now().wall));
        folder.save_task(&task)?;
    }
    Ok(())
}

/// Reads the session at a prompt. At its first prompt, also marks the ended sessions that it continues as moved.
pub(super) fn take_up(store: &Store, id: SessionId) -> Result<Session> {
    let session = JournalReader::read(store, id)?.session;
    let earlier = predecessors(store, id, &session)?;
    for (old, next, _) in earlier.iter().filter(|(_, _, it)| !it.is_open() && it.moved_to().is_none()) {
        store.append(*old, Body::ContinuedIn(*next))?;
    }
    // If checks that were still running when the conversation moved have passed since, this prompt begins new work.
    let is_delivered = |it: &Session| {
        it.is_work_finished() && it.binding().map(|it| it.id) == session.unfinished_binding().map(|it| it.id)
    };
    if session.verdict_at_prompt().is_none() && earlier.iter().any(|(_, _, it)| !it.is_open() && is_delivered(it)) {
        store.append(id, Body::TaskDropped)?;
        return Ok(JournalReader::read(store, id)?.session);
    }
    Ok(session)
}

fn find(store: &Store, id: SessionId, session: &Session, predecessor: Predecessor) -> Result<Option<SessionId>> {
    // The session that a process was started from says nothing about the process's later sessions, so its own latest
    // session takes priority.
    let mut ended = store.index().recently_ended()?.into_iter().filter(|other| *other != id);
    let before = ended.find_map(|other| {
        let old = JournalReader::read(store, other).ok()?.session;
        (old.process() == session.process()).then_some((other, old))
    });
    Ok(match (predecessor, before) {
        (Predecessor::InProcessAtAPlan, before) => before.filter(|(_, old)| old.ended_at_a_plan()).map(|it| it.0),
        (_, Some((other, _))) => Some(other),
        (Predecessor::Named(name), None) => {
            store.key()?.map(|key| key.session(&name)).filter(|it| *it != id && store.journal(*it).exists())
        }
        (Predecessor::InProcess, None) => None,
    })
}
