//! What a client sends or shows that donewatch does not know. Clients change weekly.

use std::collections::BTreeSet;

use super::history::History;
use crate::clients::{Component, Diagnosis, homes};
use crate::core::words::listed_if_any;
use crate::observe::sessions::SessionView;
use crate::storage::journal::Store;
use crate::view::plain;

const DRIFT: Component = Component("drift");
const FIX: &str = "upgrade donewatch; until then, a state may be less exact";

pub fn examine(store: &Store, history: &History) -> Vec<Diagnosis> {
    let open = homes(store).flat_map(|home| home.open_sessions());
    let statuses: BTreeSet<_> = open.filter_map(|it| Some(format!("\"{:.40}\"", plain(&it.unknown_status?)))).collect();
    let has_no_file = |it: &&SessionView| it.session.is_open() && it.session.process().is_some() && it.label.is_none();
    let without_file = history.open().filter(has_no_file).map(|it| it.id.short());
    let found = [
        listed_if_any(&history.unknown).map(|it| format!("the client has sent what donewatch does not know: {it}")),
        listed_if_any(statuses).map(|it| format!("the client shows a status that donewatch does not know: {it}")),
        listed_if_any(without_file).map(|it| format!("no status file can be read, so approvals show late, for: {it}")),
    ];
    found.into_iter().flatten().map(|found| DRIFT.warning(found, FIX)).collect()
}
