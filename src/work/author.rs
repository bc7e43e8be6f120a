//! Decides whose a change is, from who was writing when. It reads no file and no clock.

use super::tree::Origin;
use crate::core::record::{Millis, Tag};

/// From when until when a write can have happened.
pub type Window = (Millis, Millis);

/// A tool call or a background job of some session in the work tree.
#[derive(Debug, Clone, Copy)]
pub struct Writer {
    /// Whether it works for the session that is being judged.
    pub is_ours: bool,
    /// The one file that an editing tool was given. A shell has none, and may write any.
    pub file: Option<Tag>,
    pub start: Millis,
    pub end: Millis,
}

impl Writer {
    pub fn overlaps(&self, (from, to): Window) -> bool {
        self.start < to && from <= self.end
    }
}

/// The file was as the baseline has it at `since`, and changed once in each of the `windows`.
/// The writers that named it count, and so do the shells that ran while it changed otherwise. None if there is neither.
pub fn author_of(file: Tag, since: Millis, windows: &[Window], writers: &[Writer]) -> Option<Origin> {
    let editors = Vec::from_iter(writers.iter().filter(|writer| writer.file == Some(file) && writer.end >= since));
    let unexplained =
        Vec::from_iter(windows.iter().filter(|window| !editors.iter().any(|editor| editor.overlaps(**window))));
    let could_have_written =
        |shell: &&Writer| shell.file.is_none() && unexplained.iter().any(|window| shell.overlaps(**window));
    let suspects = editors.iter().copied().chain(writers.iter().filter(could_have_written));
    let origins = suspects.map(|writer| if writer.is_ours { Origin::Work } else { Origin::Neighbour });
    origins.reduce(|one, other| if one == other { one } else { Origin::Either })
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
            (vec![writer(true, Some(1)), writer(false, None)], (12, 13), Some(Origin::Work)),
            (vec![writer(true, Some(2)), writer(false, None)], (12, 13), Some(Origin::Neighbour)),
            (vec![writer(true, None), writer(false, None)], (12, 13), Some(Origin::Either)),
            (vec![writer(true, Some(1)), writer(false, Some(1))], (12, 13), Some(Origin::Either)),
            (vec![writer(true, None), writer(false, None)], (21, 22), None),
        ] {
            assert_eq!(author_of(Tag(1), 0, &[window], &writers), author, "{writers:?}");
        }
    }

    proptest! {
        #![proptest_config(crate::fuzz::seeded())]

        /// Each call writes one of three files as it starts, by name or from a shell.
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
                let author = author_of(Tag(file), 0, &windows, &writers);
                if writes.iter().all(|call| call.0 == is_ours) {
                    let own = if is_ours { Origin::Work } else { Origin::Neighbour };
                    prop_assert!(author == Some(own) || author == Some(Origin::Either));
                }
            }
        }
    }
}
