//! Helps commands find sessions: a reader for the commands that only look, and the argument that names a session.

use std::collections::BTreeSet;
use std::io;

use clap_complete::{ArgValueCandidates, CompletionCandidate};

use crate::alerts::route::Routes;
use crate::observe::sessions::{SessionReader, as_one_word};
use crate::storage::config::Settings;
use crate::storage::journal::Store;

/// Returns a reader even if the settings have an error, and warns of it. The error must not hide a waiting session.
pub fn lenient_reader(warn: impl FnOnce(String)) -> io::Result<SessionReader> {
    let settings = Settings::load().and_then(Routes::of).map(|config| config.settings).unwrap_or_else(|error| {
        warn(format!("warning: the settings are ignored: {error:#}"));
        Settings::load().unwrap_or_default()
    });
    Ok(SessionReader { store: Store::locate()?, leases: settings.leases() })
}

pub const HELP: &str = "Choose a session by its name, branch, worktree or project, or by the start of its id. A dot means the latest session in this folder";

pub fn candidates() -> ArgValueCandidates {
    ArgValueCandidates::new(|| {
        let views = lenient_reader(drop).and_then(|reader| reader.current()).unwrap_or_default();
        let names = views.iter().flat_map(|view| view.name().into_iter().chain(view.names.branch.as_deref()));
        let names: BTreeSet<_> = names.map(as_one_word).filter(|name| !name.is_empty()).collect();
        names.into_iter().chain(views.iter().map(|view| view.id.short())).map(CompletionCandidate::new).collect()
    })
}
