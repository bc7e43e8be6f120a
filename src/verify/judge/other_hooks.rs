//! Makes the verdict wait for the client's other Stop hooks, which may send a turn back, if no status file shows that.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use super::jobs::is_of_donewatch;
use crate::clients::{client_of, is_a_server, open_session};
use crate::core::record::{Millis, ProcessId, SessionId};
use crate::core::state::Session;
use crate::platform::{all_pids, identify, is_alive, lineage, parent_of, started_at, top_of};
use crate::storage::journal::Store;

/// When a hook of the same Stop starts, relative to the Stop's record. The client starts its Stop hooks together, a
/// moment before donewatch's hook has journaled the Stop.
const STARTS: std::ops::Range<Millis> = -500..2_000;
/// The client ends a hook after this long.
const LONGEST_HOOK: Duration = Duration::from_secs(600);
const PAUSE: Duration = Duration::from_millis(100);

pub fn may_be_sent_back(store: &Store, id: SessionId, session: &Session, root: &Path) -> bool {
    let has_status_file = || open_session(store, id, session).is_some_and(|open| open.activity.is_some());
    session.stopped_at().is_some()
        && !session.is_supervised()
        && !has_status_file()
        && client_of(session).installer().has_other_stop_hook(top_of(root))
}

/// Returns once the client's other hooks of this Stop have ended.
pub fn await_other_stop_hooks(session: &Session, is_void: &dyn Fn() -> bool) {
    let (Some((client, boot)), Some(stop)) = (session.process(), session.stopped_at()) else { return };
    let own = Vec::from_iter(lineage(std::process::id()));
    let is_a_hook = |process: &ProcessId| {
        parent_of(process.pid) == Some(client.pid)
            && started_at(*process, boot).is_some_and(|start| STARTS.contains(&(start - stop.at.wall)))
            && !(own.contains(&process.pid) || is_of_donewatch(process.pid) || is_a_server(process.pid))
    };
    let (began, hooks) =
        (Instant::now(), Vec::from_iter(all_pids().into_iter().filter_map(identify).filter(is_a_hook)));
    while hooks.iter().any(|hook| is_alive(*hook, boot) == Some(true)) && began.elapsed() < LONGEST_HOOK && !is_void() {
        thread::sleep(PAUSE);
    }
}
