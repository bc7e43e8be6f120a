use std::io::Write;
use std::thread;

use proptest::prelude::*;

use super::reader::JournalReader;
use super::store::Store;
use crate::core::record::{Body, Line, Record, SessionId, Token};
use crate::fuzz::{mangled, seeded};
use crate::platform::files::open_for_append;

const RECORD: &str =
    "\n{\"v\":1,\"at\":{\"wall\":1,\"boot\":2,\"awake\":3},\"body\":{\"event\":{\"event\":\"Stop\"}}}\n";

/// Reads the new lines, and returns the number in each whole `Ack`, or `None` for any other line.
fn read_on(journal_reader: &mut JournalReader, store: &Store) -> Vec<Option<u64>> {
    let mut lines = Vec::new();
    let note = |line: &Line, _: &_| match line {
        Line::Record(Record { body: Body::Ack(Token(number)), .. }) => lines.push(Some(*number)),
        _ => lines.push(None),
    };
    journal_reader.refresh_with(store, note).unwrap();
    lines
}

#[test]
fn sixty_four_writers_of_a_hundred_thousand_records_lose_and_tear_none() {
    let folder = tempfile::tempdir().unwrap();
    let store = &Store::at(folder.path().into());
    thread::scope(|scope| {
        for writer in 0..64 {
            let numbers = (writer..100_000).step_by(64);
            // Neighbouring numbers go to one session, so that many writers meet in one file.
            scope.spawn(|| numbers.for_each(|it| store.append(SessionId(it / 500), Body::Ack(Token(it))).unwrap()));
        }
    });
    for session in 0..200 {
        let mut lines = read_on(&mut JournalReader::new(SessionId(session)), store);
        lines.sort_unstable();
        assert_eq!(lines, Vec::from_iter((session * 500..(session + 1) * 500).map(Some)));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn fuzz_no_damage_costs_a_whole_record_and_reading_in_steps_is_reading_at_once(
        damage in prop::collection::vec((mangled(RECORD), 0..RECORD.len()), 1..6),
    ) {
        let (folder, id) = (tempfile::tempdir()?, SessionId(1));
        let (store, mut journal_reader, mut in_steps) = (Store::at(folder.path().into()), JournalReader::new(id), Vec::new());
        for (number, (bytes, cut)) in (0..).zip(&damage) {
            open_for_append(&store.journal(id))?.write_all(&bytes[..bytes.len().saturating_sub(*cut)])?;
            in_steps.extend(read_on(&mut journal_reader, &store));
            store.append(id, Body::Ack(Token(number)))?;
        }
        in_steps.extend(read_on(&mut journal_reader, &store));
        prop_assert_eq!(&in_steps, &read_on(&mut JournalReader::new(id), &store));
        prop_assert!(in_steps.into_iter().flatten().eq(0..damage.len() as u64));
    }
}
