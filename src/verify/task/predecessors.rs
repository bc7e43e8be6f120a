//! The sessions whose part in a conversation ends with a prompt.

use std::io;

use crate::core::record::SessionId;
use crate::core::state::Session;
use crate::storage::journal::{JournalReader, Store};

const MAX_CHAIN: usize = 16;

/// At a session's first prompt, those that it goes on from, back to one that had a prompt. Each is given with its successor.
pub fn predecessors(
    store: &Store,
    id: SessionId,
    session: &Session,
) -> io::Result<Vec<(SessionId, SessionId, Session)>> {
    let (mut all, mut next) = (Vec::new(), id);
    let mut from = session.continued_from().filter(|_| session.counts.prompts() == 1);
    while let Some(old) = from.filter(|_| all.len() < MAX_CHAIN) {
        let earlier = JournalReader::read(store, old)?.session;
        from = earlier.continued_from().filter(|_| earlier.counts.prompts() == 0);
        all.push((old, std::mem::replace(&mut next, old), earlier));
    }
    Ok(all)
}
