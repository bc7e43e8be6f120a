//! The tool calls of one session that could write files, and when each ran.

use std::io;

use serde::{Deserialize, Serialize};

use crate::core::record::{
    Activity, Body, Envelope, Event, Line, Millis, Notice, Presence, Record, SessionId, Tag, Target, Tool,
};
use crate::core::state::Session;
use crate::platform::is_alive;
use crate::storage::journal::{JournalReader, SnapshotKind, Store};
use crate::work::author::Writer;

/// The `end` of a call that is still running.
const OPEN: Millis = Millis::MAX;
/// The client's status file may report an approval this long after the command has begun.
const STATUS_LAG: Millis = 1_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ToolCall {
    pub target: Target,
    pub start: Millis,
    pub end: Millis,

    caller: (Option<Tag>, Option<Tool>),
    /// Whether the call is waiting for a permission, and so has not begun to run.
    #[serde(default)]
    is_asking: bool,
}

impl ToolCall {
    pub fn as_writer(&self, is_ours: bool) -> Writer {
        Writer { is_ours, file: self.target.file, start: self.start, end: self.end }
    }
}

/// What a snapshot holds: `since`, the open, background and ended calls, and `turns`.
type Saved = (Millis, [Vec<ToolCall>; 3], Vec<(Event, Millis)>);

pub struct ToolCalls {
    journal_reader: JournalReader,
    since: Millis,
    open: Vec<ToolCall>,
    /// The shell commands that kept running after their calls returned.
    background: Vec<ToolCall>,
    ended: Vec<ToolCall>,
    /// The session's prompts and Stops, each with its time.
    pub turns: Vec<(Event, Millis)>,
}

impl ToolCalls {
    /// Prepares to read the session's calls. Calls that ended before `since` are left out.
    pub fn new(store: &Store, id: SessionId, since: Millis) -> Self {
        let resumed = JournalReader::from_snapshot::<Saved>(store, id, SnapshotKind::ToolCalls);
        let (journal_reader, (_, [open, background, mut ended], mut turns)) =
            resumed.filter(|(_, saved)| saved.0 <= since).unwrap_or_else(|| (JournalReader::new(id), Saved::default()));
        ended.retain(|call| call.end >= since);
        turns.retain(|(_, at)| *at >= since);
        Self { journal_reader, since, open, background, ended, turns }
    }

    pub fn session(&self) -> &Session {
        &self.journal_reader.session
    }

    pub fn all(&self) -> impl Iterator<Item = &ToolCall> + Clone {
        self.ended.iter().chain(&self.open).chain(&self.background)
    }

    pub fn refresh(&mut self, store: &Store) -> io::Result<()> {
        let mut journal_reader = self.journal_reader.clone();
        journal_reader.refresh_with(store, |line, session| {
            let Line::Record(Record { at, body, .. }) = line else { return };
            if let Body::Event(envelope) = body {
                self.on_event(envelope, at.wall);
            } else if let Body::Presence(Presence { activity: Some(Activity::Busy), since, .. }) = body
                && session.asks_since().is_none_or(|asked| asked.wall + STATUS_LAG < since.wall)
            {
                self.open
                    .iter_mut()
                    .filter(|call| call.is_asking)
                    .for_each(|call| (call.start, call.is_asking) = (call.start.max(since.wall - STATUS_LAG), false));
            }
            if !session.is_open() {
                self.close_all(at.wall);
            } else if matches!(body, Body::Event(Envelope { notice: Some(Notice::Jobs), .. })) && !session.has_jobs() {
                self.close_background(at.wall);
            }
        })?;
        let calls = [&self.open, &self.background, &self.ended];
        journal_reader.save_snapshot_if_due(store, SnapshotKind::ToolCalls, (self.since, calls, &self.turns));
        self.journal_reader = journal_reader;
        if self.session().process().is_some_and(|(process, boot)| is_alive(process, boot) == Some(false)) {
            self.close_all(self.session().last_record_at().wall);
        }
        Ok(())
    }

    fn on_event(&mut self, envelope: &Envelope, at: Millis) {
        let caller = (envelope.agent, envelope.tool.clone());
        match (envelope.event, envelope.target) {
            (Event::PreToolUse, Some(target)) => {
                self.open.push(ToolCall { target, start: at, end: OPEN, caller, is_asking: false });
            }
            (event, Some(target)) => {
                let place = self.open.iter().position(|call| call.caller == caller && call.target.file == target.file);
                let begun = place.map(|place| self.open.remove(place));
                let start = begun.as_ref().map_or(at, |call| call.start);
                // A failed edit writes nothing, so it is dropped. A shell may have changed to another work tree, so it
                // is kept with the targets of both its start and its end.
                if event == Event::PostToolUse || target.file.is_none() {
                    let call = ToolCall { target, start, end: at, caller, is_asking: false };
                    let left = begun.map(|it| it.target).filter(|it| *it != target);
                    left.into_iter().for_each(|target| self.keep(ToolCall { target, ..call.clone() }));
                    if event == Event::PostToolUse && target.in_background {
                        self.background.push(ToolCall { end: OPEN, ..call });
                    } else {
                        self.keep(call);
                    }
                }
            }
            (Event::PermissionRequest, _) => {
                // If the caller has several open calls, there is no way to tell which one asks.
                if let [only] = &mut Vec::from_iter(self.open.iter_mut().filter(|call| call.caller == caller))[..] {
                    only.is_asking = true;
                }
            }
            (Event::SubagentStop, _) if envelope.agent.is_none() => {}
            (Event::PostToolBatch | Event::Stop | Event::StopFailure | Event::Interrupt | Event::SubagentStop, _)
            | (Event::UserPromptSubmit, _) => self.close(at, |call| call.caller.0 == envelope.agent),
            _ => {}
        }
        let has_jobs = envelope.tasks.map(|tasks| tasks.shell + tasks.monitor + tasks.other > 0);
        match (envelope.event, envelope.notice) {
            (Event::Stop, _) if has_jobs == Some(true) => self.keep_last_shell_open(),
            (Event::Stop, _) if has_jobs.is_some() => self.close_background(at),
            (_, Some(Notice::Jobs)) if !envelope.shells.is_empty() => self.keep_last_shell_open(),
            _ => {}
        }
        if matches!(envelope.event, Event::UserPromptSubmit | Event::Stop) && at >= self.since {
            self.turns.push((envelope.event, at));
        }
    }

    /// Ends the open calls for which `is_over` is true, though they never reported.
    /// A shell command is kept, since it may have been interrupted halfway. An edit is dropped, since it was denied.
    fn close(&mut self, end: Millis, is_over: impl Fn(&ToolCall) -> bool) {
        let over: Vec<_> = self.open.extract_if(.., |call| is_over(call)).collect();
        over.into_iter().filter(|call| call.target.file.is_none()).for_each(|call| self.keep(ToolCall { end, ..call }));
    }

    /// Treats the latest shell command as still running, unless one is known to be in the background.
    /// A command can go there without asking for that, as at its time limit or with `&`.
    fn keep_last_shell_open(&mut self) {
        let last = self.ended.iter().rfind(|call| call.target.file.is_none()).filter(|_| self.background.is_empty());
        self.background.extend(last.map(|call| ToolCall { end: OPEN, ..call.clone() }));
    }

    fn close_background(&mut self, end: Millis) {
        std::mem::take(&mut self.background).into_iter().for_each(|call| self.keep(ToolCall { end, ..call }));
    }

    fn close_all(&mut self, end: Millis) {
        self.close(end, |_| true);
        self.close_background(end);
    }

    fn keep(&mut self, call: ToolCall) {
        self.ended.extend((call.end >= self.since).then_some(call));
    }
}
