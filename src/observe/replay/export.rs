//! Writes a session as a replay file for a bug report. A journal holds no path, id, prompt or output, and the export
//! also replaces the names that the user chose and removes the digests.

use std::io;

use indexmap::IndexSet;
use serde_json::json;

use super::line::Fact;
use crate::core::record::{Body, DEFAULT_TASK, Line, Millis, Record, SessionId, Stamp};
use crate::core::state::Leases;
use crate::observe::sessions::{SessionReader, SessionView};
use crate::storage::journal::JournalReader;

/// The name of the one session in an exported file.
const NAME: &str = "exported";

pub fn export(reader: &SessionReader, id: SessionId) -> io::Result<String> {
    let mut lines = Vec::new();
    let view = reader.read_with(&mut JournalReader::new(id), |line, _| lines.push(line.clone()))?;
    Ok(write(lines, &view, reader.leases))
}

fn write(mut lines: Vec<Line>, view: &SessionView, leases: Leases) -> String {
    let SessionView { at: now, session, status, observed, .. } = view;
    // Adds what the view knows beyond the journal: first a lost event, if there is one, and then its observations.
    lines.extend((session.lines() > (lines.len() + observed.len()) as u64).then_some(Line::Torn));
    lines.extend(observed.iter().map(|body| Line::Record(Record::new(*now, body.clone()))));
    let mut anonymizer = Anonymizer { now: *now, names: IndexSet::new() };
    let first = lines.iter().find_map(|line| if let Line::Record(record) = line { Some(record.at.wall) } else { None });
    let facts = lines.into_iter().map(|line| match line {
        Line::Record(record) => Fact::Record(Box::new(anonymizer.record(record))),
        Line::Torn => Fact::Torn,
        Line::UnknownVersion => Fact::UnknownVersion,
    });
    let settings = (leases != Leases::default()).then_some(Fact::Leases(leases.turn, leases.background));
    let (mut text, mut wall) = (String::new(), first.unwrap_or(now.wall));
    let time = |wall: Millis| Stamp::from_wall(wall.min(now.wall)).rfc3339();
    let seen = [session.observed_contract().map(Fact::ContractChanged), session.observed_doubt().map(Fact::Doubt)];
    for fact in settings.into_iter().chain(facts).chain(seen.into_iter().flatten()) {
        if let Fact::Record(record) = &fact {
            wall = wall.max(record.at.wall);
        }
        text += &format!("{}\n", json!({"at": time(wall), "journal": {"session": NAME, "line": fact}}));
    }
    let expect = json!({"session": NAME, "state": status.state, "reason": status.reason});
    text + &json!({"at": time(now.wall), "expect": expect}).to_string()
}

struct Anonymizer {
    now: Stamp,
    names: IndexSet<String>,
}

impl Anonymizer {
    fn record(&mut self, mut record: Record) -> Record {
        self.stamp(&mut record.at);
        match &mut record.body {
            Body::Presence(presence) => self.stamp(&mut presence.since),
            Body::Binding(binding) => {
                binding.contract = None;
                binding.task.iter_mut().filter(|task| *task != DEFAULT_TASK).for_each(|task| self.name("task", task));
            }
            Body::Verdict(verdict) => {
                verdict.tree = None;
                for check in &mut verdict.checks {
                    check.digest = None;
                    self.name("check", &mut check.name);
                }
            }
            Body::Run(run) => {
                run.name.iter_mut().for_each(|name| self.name("run", name));
                run.batch.iter_mut().for_each(|name| self.name("batch", name));
            }
            Body::Event(_)
            | Body::Verifier(_)
            | Body::Intervention(_)
            | Body::Usage(_)
            | Body::Delivery(_)
            | Body::ContinuedFrom(_)
            | Body::ContinuedIn(_)
            | Body::Seen(_)
            | Body::TaskDropped
            | Body::PassOutdated
            | Body::Ack(_) => {}
        }
        record
    }

    /// Replaces a name with a numbered one. Equal names get the same number.
    fn name(&mut self, kind: &str, name: &mut String) {
        let (index, _) = self.names.insert_full(std::mem::take(name));
        *name = format!("{kind}-{}", index + 1);
    }

    /// Shifts a stamp so that the present is in boot 0 with both clocks equal, as at the end of a replay.
    /// Time asleep then still does not count against a lease.
    fn stamp(&self, stamp: &mut Stamp) {
        if stamp.boot == self.now.boot {
            stamp.awake = stamp.awake.saturating_add(self.now.wall.saturating_sub(self.now.awake));
        }
        stamp.boot ^= self.now.boot;
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::collections::BTreeSet;

    use super::*;
    use crate::core::state::{Session, fold, for_random_journals};
    use crate::observe::replay::{Replay, StepReader};

    #[test]
    fn any_journal_replays_to_the_state_that_it_was_exported_in() {
        let states = RefCell::new(BTreeSet::new());
        for_random_journals(|lines, _, now| {
            if lines.len() % 3 > 0 {
                return;
            }
            let mut session = Session::default();
            lines.iter().for_each(|line| fold::apply(&mut session, line));
            let stamps =
                lines.iter().filter_map(|it| if let Line::Record(record) = it { Some(record.at) } else { None });
            // Skips impossible cases: a session of an earlier boot would be found dead, and no clock is a century out.
            if stamps.chain([now]).any(|at| at.boot != now.boot || at.wall.abs_diff(at.awake) > 3 << 40)
                || !(0..3 << 40).contains(&now.wall)
            {
                return;
            }
            let leases = Leases { turn: [60_000, Leases::default().turn][lines.len() % 2], ..Leases::default() };
            let view = SessionView::new(SessionId(0), session, now, leases);
            let file = write(lines.to_vec(), &view, leases);
            let (mut reader, mut replay) = (StepReader::new(file.as_bytes()), Replay::new(None, None));
            while let Some(step) = reader.next_step().unwrap() {
                assert!(replay.play(step).is_none(), "{file}");
            }
            assert_eq!(replay.finish()[0].status.name(), view.status.name());
            states.borrow_mut().insert(view.status.name());
        });
        assert!(states.borrow().len() >= 20, "{states:?}");
    }
}
