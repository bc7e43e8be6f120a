//! Which session a person means.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use super::SessionReader;
use crate::record::SessionId;

const MAX_LISTED: usize = 5;

impl SessionReader {
    /// `name` is the hash or the client's own id, or the start of either.
    pub fn find(&self, name: &str) -> Result<SessionId> {
        let name = name.trim();
        ensure!(!name.is_empty(), "the session's name is empty: `donewatch status` lists the sessions");
        // A whole name needs no search.
        let whole = [self.store.key()?.map(|key| key.session(name)), name.parse().ok()];
        if let Some(id) = whole.into_iter().flatten().find(|&id| self.store.journal(id).exists()) {
            return Ok(id);
        }
        let (start, labels) = (name.to_lowercase(), self.search_labels()?);
        let fits = |id: &SessionId| {
            id.to_string().starts_with(&start)
                || labels.get(id).is_some_and(|label| label.client_id.to_lowercase().starts_with(&start))
        };
        let found: BTreeSet<_> = self.store.all_sessions()?.into_iter().filter(fits).collect();
        match (found.first(), found.len()) {
            (None, _) => bail!("no session is called {name:?}: `donewatch status --all` lists them"),
            (Some(&id), 1) => Ok(id),
            (_, count) => {
                let some: Vec<_> = found.iter().take(MAX_LISTED).map(SessionId::to_string).collect();
                bail!("{name:?} fits {count} sessions: give more of it, or one of {}", some.join(", "))
            }
        }
    }
}
