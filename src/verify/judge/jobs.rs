//! Finds a session's commands that still run after its turn, and tells the jobs, which will end, from the servers.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::clients::{client_of, is_a_server, session_named};
use crate::core::record::{Binding, Body, Envelope, Event, Millis, Notice, ProcessId, SessionId, Tasks};
use crate::core::state::Session;
use crate::platform::{
    all_pids, arguments_of, folder_of, identify, is_alive, lineage, parent_of, started_at, top_of, variables_of,
};
use crate::storage::config::variable;
use crate::storage::journal::{JournalReader, Store, key_or_create};
use crate::verify::task::{TaskFolder, ToolCalls};
use crate::work::tree::CLOCK_TICK;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

/// Journals the session's jobs and servers if they have changed. Returns whether the verdict must still wait for a job.
pub fn note_jobs(store: &Store, id: SessionId) -> Result<bool> {
    let session = JournalReader::read(store, id)?.session;
    let task = session
        .binding()
        .filter(|binding| !binding.policy.ignores_background)
        .and_then(|binding| TaskFolder::of(store, id).task(binding));
    let (Some(task), Some((client, boot)), Some(_)) = (task, session.process(), session.stopped_at()) else {
        return Ok(false);
    };
    let is_default = session.binding().is_some_and(Binding::is_default);
    let since =
        session.request_began().filter(|_| is_default).map(|began| began.wall).or(task.began).unwrap_or_default();
    let started = started_by_its_shells(store, id, &session, top_of(&task.root), since)?;
    let family = |root: u32| {
        started.iter().map(|process| process.pid).filter(move |&pid| lineage(pid).any(|above| above == root))
    };
    let is_first_of_its_family =
        |process: &ProcessId| started.iter().all(|other| Some(other.pid) != parent_of(process.pid));
    let (mut envelope, mut servers, mut has_listed_jobs) = (session.bare_event(Event::Notification), 0, false);
    let known = session
        .silent_shells()
        .iter()
        .filter(|shell| !started.contains(shell) && is_alive(**shell, boot) != Some(false));
    let earlier = known.filter(|shell| !is_default || started_at(**shell, boot) >= Some(since));
    envelope.shells.extend(earlier.filter(|shell| !is_a_server(shell.pid)));
    for root in started.iter().copied().filter(is_first_of_its_family) {
        let parent = parent_of(root.pid).filter(|&parent| parent > 1);
        let is_listed = parent == Some(client.pid) && !session.silent_shells().contains(&root);
        // A run ends such processes together with its client, so under a run they are not waited for.
        let has_left_its_shell = !session.is_supervised()
            && parent.is_none_or(|parent| lineage(client.pid).skip(1).any(|above| above == parent));
        match family(root.pid).any(is_a_server) {
            true => servers += u32::from(is_listed),
            false if has_left_its_shell || session.silent_shells().contains(&root) => envelope.shells.push(root),
            false => has_listed_jobs |= is_listed && session.has_jobs(),
        }
    }
    envelope.shells.sort_by_key(|shell| shell.pid);
    let (is_waiting, tasks) =
        (has_listed_jobs || !envelope.shells.is_empty(), Some(Tasks { server: servers, ..Tasks::default() }));
    let envelope = Envelope { notice: Some(Notice::Jobs), tasks, ..envelope };
    if session.is_news_of_jobs(&envelope) {
        store.append(id, Body::Event(envelope))?;
    }
    Ok(is_waiting)
}

/// Waits until no job is left or the session has moved on. It keeps looking, since a server may be slow to listen.
pub fn await_jobs(store: &Store, id: SessionId) -> Result<()> {
    let (began, mut journal_reader) = (Instant::now(), JournalReader::read(store, id)?);
    let stop = journal_reader.session.stopped_at();
    while journal_reader.session.has_jobs() && journal_reader.session.stopped_at() == stop && note_jobs(store, id)? {
        thread::sleep((began.elapsed() / 8).clamp(FIRST_PAUSE, LONGEST_PAUSE));
        journal_reader.refresh(store)?;
    }
    Ok(())
}

/// Lists the processes that have the client's variables, began during one of the session's shell calls, and either run
/// in its tree or carry its id.
fn started_by_its_shells(
    store: &Store,
    id: SessionId,
    session: &Session,
    top: &Path,
    since: Millis,
) -> Result<Vec<ProcessId>> {
    let (key, facts, mut calls) = (key_or_create(store)?, client_of(session).facts(), ToolCalls::new(store, id, since));
    calls.refresh(store)?;
    let shells = Vec::from_iter(calls.all().filter(|call| call.target.file.is_none()));
    let Some((_, boot)) = session.process().filter(|_| !shells.is_empty()) else { return Ok(Vec::new()) };
    let began_in_a_call = |process: &ProcessId| {
        let start = started_at(*process, boot).filter(|start| *start >= since);
        start.is_some_and(|start| shells.iter().any(|call| call.start <= start && start - 2 * CLOCK_TICK <= call.end))
    };
    let is_its_own = |process: &ProcessId| {
        let variables = variables_of(process.pid).unwrap_or_default();
        let values = Vec::from_iter(facts.session_variables.iter().filter_map(|name| variables.text(name)));
        let is_in_the_tree =
            || !values.is_empty() && folder_of(process.pid).is_some_and(|folder| folder.starts_with(top));
        // The id in a process's variables names this session only if the process uses the same state folder.
        let is_of_this_store = variables.get("DONEWATCH_HOME") == variable("DONEWATCH_HOME").as_deref();
        ((is_of_this_store && values.iter().any(|value| session_named(store, &key, facts, value) == id))
            || is_in_the_tree())
            && !is_of_donewatch(process.pid)
    };
    Ok(all_pids().into_iter().filter_map(identify).filter(began_in_a_call).filter(is_its_own).collect())
}

pub(super) fn is_of_donewatch(pid: u32) -> bool {
    let program =
        |pid| Some(String::from_utf8_lossy(&arguments_of(pid)?).split('\0').next()?.rsplit('/').next()?.to_owned());
    let own = Vec::from_iter(lineage(std::process::id()));
    lineage(pid)
        .take_while(|above| *above == pid || !own.contains(above))
        .filter_map(program)
        .any(|name| name.starts_with("donewatch"))
}
