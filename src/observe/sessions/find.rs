//! Finds the session that a person means by a name or an id.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};

use super::SessionReader;
use super::view::SessionView;
use crate::clients::client_named;
use crate::core::record::SessionId;
use crate::platform::{WorkTree, top_of};

const MAX_LISTED: usize = 5;

/// Turns a name into a word that needs no quoting in a shell. `find` accepts this form of the name too.
pub fn as_one_word(name: &str) -> String {
    let parts = name.split(|it: char| !it.is_alphanumeric() && !"/._-".contains(it)).filter(|part| !part.is_empty());
    Vec::from_iter(parts).join("-").trim_start_matches('-').to_owned()
}

impl SessionReader {
    /// `text` is a name, a branch, a worktree, a project or `.`. It may also be the session's hash or the client's own
    /// id, or the start of either.
    pub fn find(&self, text: &str) -> Result<SessionId> {
        let text = text.trim();
        ensure!(!text.is_empty(), "the session's name is empty: `donewatch status` lists the sessions");
        // A whole id needs no search.
        let own = self.store.key()?.map(|key| key.session(text));
        let whole = [own, own.and_then(|id| self.store.starts().alias_of(id)), text.parse().ok()];
        if let Some(id) = whole.into_iter().flatten().find(|&id| self.store.journal(id).exists()) {
            return Ok(id);
        }
        let mut listed = self.current()?;
        if text == "." {
            self.add_labels(&mut listed)?;
            let found = latest_here(listed).map_or_else(|| self.all().map(latest_here), |id| Ok(Some(id)))?;
            return found.context("no session has run in this work tree: `donewatch status --all` lists them all");
        }
        let mut found = called(text, listed);
        if found.is_empty() {
            found = self.starting_with(text)?;
        }
        if found.is_empty() {
            found = called(text, self.all()?);
        }
        match (found.first(), found.len()) {
            (None, _) => bail!("no session is called {text:?}: `donewatch status --all` lists them"),
            (Some(&id), 1) => Ok(id),
            (_, count) => {
                let views = self.labelled(&Vec::from_iter(found.into_iter().take(MAX_LISTED)))?;
                let some = Vec::from_iter(views.iter().map(|view| format!("{} ({})", view.id, view.status.name())));
                bail!("{text:?} matches {count} sessions: name one of {}", some.join(", "))
            }
        }
    }

    fn starting_with(&self, text: &str) -> Result<BTreeSet<SessionId>> {
        let (start, labels) = (text.to_lowercase(), self.search_labels()?);
        let fits = |id: &SessionId| {
            id.to_string().starts_with(&start)
                || labels.get(id).is_some_and(|label| label.client_id.to_lowercase().starts_with(&start))
        };
        Ok(self.store.all_sessions()?.into_iter().filter(fits).collect())
    }
}

/// Returns the best matches for `text`. A name ranks above a branch, then a worktree, then a project.
/// Among equals, this repository comes first, then an open session, then the one that was active last.
fn called(text: &str, views: Vec<SessionView>) -> BTreeSet<SessionId> {
    let here = WorkTree::current().ok().map(|tree| tree.repository);
    let likeness = |name: Option<&str>| {
        let is_alike =
            |name: &str| !as_one_word(name).is_empty() && as_one_word(name).to_lowercase() == text.to_lowercase();
        name.map_or(0, |name| {
            if name == text { 2 } else { u8::from(name.to_lowercase() == text.to_lowercase() || is_alike(name)) }
        })
    };
    let fit = |view: &SessionView| {
        let folder = view.names.top.as_ref().and_then(|top| top.file_name()?.to_str());
        let is_its_path =
            text.contains('/') && view.names.top.is_some() && std::fs::canonicalize(text).ok() == view.names.top;
        let mut likenesses =
            [view.name(), view.names.branch.as_deref(), folder, view.project().as_deref()].map(likeness);
        likenesses[2] = likenesses[2].max(is_its_path.into());
        let likeness = likenesses
            .into_iter()
            .zip((0..4).rev())
            .find(|(likeness, _)| *likeness > 0)
            .map(|(likeness, rank)| (rank, likeness))?;
        let ended = if view.session.is_live() { i64::MAX } else { view.session.last_active_at().wall };
        Some((likeness, view.names.repository == here, ended))
    };
    let best = views.iter().filter_map(fit).max();
    views.iter().filter(|view| best.is_some() && fit(view) == best).map(|view| view.id).collect()
}

fn latest_here(mut views: Vec<SessionView>) -> Option<SessionId> {
    let (here, root) = (std::env::current_dir().ok()?, WorkTree::current().ok()?.root);
    // For a session that is over and had no task, only the client knows where it ran.
    let began_here = |view: &SessionView| {
        let (label, folders) = (view.label.as_ref()?, [top_of(&root), &here]);
        let is_likely =
            |folder: &&std::path::Path| folder.file_name().is_some_and(|it| label.is_of_project(&it.to_string_lossy()));
        folders
            .into_iter()
            .filter(is_likely)
            .find(|it| {
                client_named(label.client).is_ok_and(|client| client.sessions().can_resume(&label.client_id, it))
            })
            .map(drop)
    };
    views.sort_by_key(|view| view.session.last_active_at().wall);
    let is_here = |view: &&SessionView| {
        view.names.top.as_ref().map_or_else(|| began_here(view).is_some(), |top| top == top_of(&root))
    };
    views.iter().rfind(is_here).map(|view| view.id)
}
