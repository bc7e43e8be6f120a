//! The argument that names a session, and what a shell offers for it.

use std::collections::BTreeSet;

use clap_complete::{ArgValueCandidates, CompletionCandidate};

use super::reader::lenient_reader;
use crate::observe::sessions::as_one_word;

pub const HELP: &str = "Name the session by its name, its branch, the start of its id, or . for the latest one here";

pub fn candidates() -> ArgValueCandidates {
    ArgValueCandidates::new(|| {
        let views = lenient_reader(drop).and_then(|reader| reader.current()).unwrap_or_default();
        let names = views.iter().flat_map(|view| view.name().into_iter().chain(view.names.branch.as_deref()));
        let names: BTreeSet<_> = names.map(as_one_word).filter(|name| !name.is_empty()).collect();
        names.into_iter().chain(views.iter().map(|view| view.id.short())).map(CompletionCandidate::new).collect()
    })
}
