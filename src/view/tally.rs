//! Sessions counted by what they ask of a person, as in "2 need you, 5 working, 3 done".

use std::collections::BTreeMap;

use super::tone::Tone;
use crate::sessions::SessionView;
use crate::state::State;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    NeedsYou,
    Uncertain,
    Working,
    Idle,
    Done,
    /// Over, and unchecked or acknowledged. It is not counted.
    Past,
}

impl Group {
    pub fn of(view: &SessionView) -> Self {
        let SessionView { session, status, .. } = view;
        let is_known = session.alerts.is_acknowledged(status.episode_token());
        match status.state {
            _ if status.is_still_going() || session.is_supervised() => Self::Working,
            State::Complete => Self::Done,
            _ if view.needs_a_person() && !is_known => Self::NeedsYou,
            State::Uncertain if Tone::from(status) != Tone::Idle && !is_known => Self::Uncertain,
            _ if session.is_open() => Self::Idle,
            _ => Self::Past,
        }
    }
}

/// Groups with nobody in them are left out.
pub fn tally<'a>(views: impl IntoIterator<Item = &'a SessionView>) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for view in views {
        *counts.entry(Group::of(view)).or_default() += 1;
    }
    let phrase = |(group, count)| {
        let (tone, words) = match group {
            Group::NeedsYou => (Tone::Asking, if count == 1 { "needs you" } else { "need you" }),
            Group::Uncertain => (Tone::Doubtful, "uncertain"),
            Group::Working => (Tone::Busy, "working"),
            Group::Idle => (Tone::Idle, "idle"),
            Group::Done => (Tone::Done, "done"),
            Group::Past => return None,
        };
        Some(tone.paint(format_args!("{count} {words}")))
    };
    let phrases: Vec<_> = counts.into_iter().filter_map(phrase).collect();
    if phrases.is_empty() { "no open sessions".into() } else { phrases.join(", ") }
}
