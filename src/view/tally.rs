//! Sessions counted by what they ask of a person, as in "2 need you, 5 working, 3 done".

use std::collections::BTreeMap;

use super::tone::Tone;
use crate::observe::sessions::Group;

/// Groups with nobody in them are left out.
pub fn tally(groups: impl IntoIterator<Item = Group>) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    groups.into_iter().for_each(|group| *counts.entry(group).or_default() += 1);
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
