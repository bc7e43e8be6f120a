//! Decides who made a change. It reads no file and no clock.
//! Changes from upstream never get here, since `tree/history.rs` makes them part of the base.

use crate::core::record::{Millis, Tag};

/// The earliest and the latest time at which a write can have happened.
pub type Window = (Millis, Millis);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Author {
    /// The session that is being judged. Only its changes are work.
    Session,
    /// The change may predate the work, or date from while the checks ran. It can break a rule, but is not work.
    Unproven,
    /// The checks write this file each time, as they do a coverage report.
    Checks,
    /// No tool call of any session explains the change, and this session has no work of its own.
    Person,
    /// Either this session or another may have made the change.
    Either,
    Neighbour,
}

/// Whose tool calls were running while a file changed.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Suspect {
    #[default]
    Session,
    Neighbour,
    Both,
    Nobody,
}

/// All that is known of who made one change.
#[derive(Debug, Clone, Copy, Default)]
pub struct Clues {
    /// The comparison with the baseline could not tell whether the change is new, or whether the file was only stashed.
    pub is_doubtful: bool,
    /// The file first changed while the checks ran, and is still as they left it.
    pub is_from_a_pass: bool,
    /// The checks write the file in every pass, whatever it holds.
    pub is_rewritten_by_checks: bool,
    /// The checks rewrite the file in every pass, and it is still as they left it.
    pub is_checks_own: bool,
    pub suspect: Suspect,
    /// Another session has written in the tree since the work began.
    pub is_in_a_shared_tree: bool,
    /// The session has work of its own, so a person's edit is checked as part of that work.
    pub is_beside_work: bool,
}

impl Clues {
    pub fn author(self) -> Author {
        match self.suspect {
            _ if self.is_checks_own => Author::Checks,
            Suspect::Neighbour => Author::Neighbour,
            Suspect::Both => Author::Either,
            _ if self.is_doubtful || self.is_from_a_pass => Author::Unproven,
            Suspect::Session => Author::Session,
            Suspect::Nobody if self.is_in_a_shared_tree => Author::Either,
            Suspect::Nobody if self.is_beside_work => Author::Session,
            Suspect::Nobody => Author::Person,
        }
    }
}

/// A tool call or a background job of some session in the work tree.
#[derive(Debug, Clone, Copy)]
pub struct Writer {
    /// Whether the call or job belongs to the session that is being judged.
    pub is_ours: bool,
    /// The one file that an editing tool was given, or `None` for a shell, which may write any file.
    pub file: Option<Tag>,
    pub start: Millis,
    pub end: Millis,
}

impl Writer {
    pub fn overlaps(&self, (from, to): Window) -> bool {
        self.start < to && from <= self.end
    }
}

/// Finds who may have changed a file, which matched the baseline at `since` and changed once in each of the `windows`.
/// The suspects are the tools that named the file, and the shells that ran in a window which no such tool explains.
pub fn suspect_of(file: Tag, since: Millis, windows: &[Window], writers: &[Writer]) -> Suspect {
    let editors = Vec::from_iter(writers.iter().filter(|writer| writer.file == Some(file) && writer.end >= since));
    let unexplained =
        Vec::from_iter(windows.iter().filter(|window| !editors.iter().any(|editor| editor.overlaps(**window))));
    let could_have_written =
        |shell: &&Writer| shell.file.is_none() && unexplained.iter().any(|window| shell.overlaps(**window));
    let suspects = editors.iter().copied().chain(writers.iter().filter(could_have_written));
    let sides = suspects.map(|writer| if writer.is_ours { Suspect::Session } else { Suspect::Neighbour });
    sides.reduce(|one, other| if one == other { one } else { Suspect::Both }).unwrap_or(Suspect::Nobody)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_editor_explains_a_change_and_two_shells_leave_it_open() {
        let writer = |is_ours, file: Option<u32>| Writer { is_ours, file: file.map(Tag), start: 10, end: 20 };
        for (writers, window, author) in [
            (vec![writer(true, Some(1)), writer(false, None)], (12, 13), Suspect::Session),
            (vec![writer(true, Some(2)), writer(false, None)], (12, 13), Suspect::Neighbour),
            (vec![writer(true, None), writer(false, None)], (12, 13), Suspect::Both),
            (vec![writer(true, Some(1)), writer(false, Some(1))], (12, 13), Suspect::Both),
            (vec![writer(true, None), writer(false, None)], (21, 22), Suspect::Nobody),
        ] {
            assert_eq!(suspect_of(Tag(1), 0, &[window], &writers), author, "{writers:?}");
        }
    }

    proptest! {
            #![proptest_config(crate::fuzz::seeded())]

            /// Each generated call writes one of three files as it starts, either by name or from a shell.
            #[test]
            fn no_order_of_writes_credits_one_session_with_anothers_file(
                calls in vec((any::<bool>(), any::<bool>(), 0..3_u32, 0..50_i64, 0..20_i64), 1..8),
            ) {
                let writers = Vec::from_iter(calls.iter().map(|&(is_ours, by_name, file, start, length)| {
                    Writer { is_ours, file: by_name.then_some(Tag(file)), start, end: start + length }
                }));
                for &(is_ours, _, file, ..) in &calls {
                    let writes = Vec::from_iter(calls.iter().filter(|call| call.2 == file));
                    let windows = Vec::from_iter(writes.iter().map(|call| (call.3, call.3 + 1)));
                    let clues = Clues { suspect: suspect_of(Tag(file), 0, &windows, &writers), ..Clues::default() };
    let author = clues.author();
    prop_assert_ne!(Clues { is_from_a_pass: true, ..clues }.author(), Author::Session);
                    if writes.iter().all(|call| call.0 == is_ours) {
                        let own = if is_ours { Author::Session } else { Author::Neighbour };
                        prop_assert!(author == own || author == Author::Either);
                    }
                }
            }
        }
}
