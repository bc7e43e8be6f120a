//! Notes where a tool call can write, so that sessions which share a work tree keep their work apart.

use std::io;
use std::path::{Path, PathBuf};

use super::request::{HookRequest, RequestKind};
use crate::clients::{CHECKOUT_VARIABLE, Hooks, Payload, WORKTREE_VARIABLE, WriteScope};
use crate::core::record::{Envelope, Event, SessionId, Target};
use crate::platform::{WorkTree, lineage, top_of};
use crate::storage::config::variable;
use crate::storage::journal::{Key, Store};
use crate::verify::task::{note_unchecked, tasks_under_way};

/// Sets the envelope's target, and notes the session as the tree's last writer. If it already was, that costs one read.
pub fn note(
    client: &dyn Hooks,
    store: &Store,
    key: &Key,
    id: SessionId,
    payload: &Payload,
    envelope: &mut Envelope,
) -> io::Result<()> {
    let is_a_call = matches!(envelope.event, Event::PreToolUse | Event::PostToolUse | Event::PostToolUseFailure);
    let Some((root, file)) = is_a_call.then(|| locate(client, payload)).flatten() else { return Ok(()) };
    let cwd = payload.cwd().and_then(|cwd| Some(PathBuf::from(&*cwd)).filter(|it| !it.starts_with(&root)));
    if let Some(own) = cwd.and_then(|cwd| WorkTree::around(&cwd)).filter(|own| own.root != root) {
        // A subagent's worktree has the contracts of its repository.
        let is_a_worktree =
            top_of(&root) != own.repository && WorkTree::around_real(&root).repository == own.repository;
        if !is_a_worktree {
            note_unchecked(store, id, &root)?;
        }
    }
    let root = top_of(&root).to_owned();
    let tree = key.tag_of_path(&root);
    let in_background = envelope.event == Event::PostToolUse && client.leaves_a_shell_running(payload);
    envelope.target = Some(Target { tree, file: file.map(|file| key.tag_of_path(&file)), in_background });
    let last = store.writers().last_writer(tree);
    if last == Some(id) {
        return Ok(());
    }
    // The service that runs background sessions is a child of the session that first needed it.
    let process = envelope.process.filter(|_| !envelope.detached);
    let ancestors: Vec<_> = process.iter().flat_map(|process| lineage(process.pid).skip(1)).collect();
    store.writers().note_writer(tree, id, &ancestors)?;
    // A file shows only its latest change, so the last writer's changes are noted before this call can overwrite them.
    match last.filter(|&last| !tasks_under_way(store, &root, last).is_empty()) {
        Some(last) => HookRequest::new(RequestKind::NoteWrites, last, root).send(client),
        None => Ok(()),
    }
}

/// Returns the root of the work tree that the call can write in, and the file if the call names one.
fn locate(client: &dyn Hooks, payload: &Payload) -> Option<(PathBuf, Option<PathBuf>)> {
    let (scope, cwd) = (client.write_scope(payload)?, payload.cwd()?);
    let cwd = Path::new(&*cwd);
    let WriteScope::File(file) = scope else { return Some((WorkTree::around(cwd)?.root, None)) };
    let file = cwd.join(&*file);
    let resolve = |known: &Path| {
        let (real, rest) = (known.canonicalize().ok()?, file.strip_prefix(known).ok()?);
        Some((WorkTree::around_real(&real).root, Some(real.iter().chain(rest).collect())))
    };
    // The file and its folders may not exist yet.
    file.ancestors().find_map(resolve)
}

/// Returns why a batch's task may not edit the file that the call names,
/// if that file is in the user's checkout or in another task's worktree.
pub fn refusal(client: &dyn Hooks, payload: &Payload) -> Option<String> {
    let (own, checkout) = (PathBuf::from(variable(WORKTREE_VARIABLE)?), variable(CHECKOUT_VARIABLE)?);
    let (root, _) = locate(client, payload).filter(|(_, file)| file.is_some())?;
    let top = top_of(&root);
    let is_another_tasks = || top != own && top.parent() == own.parent() && top.join(".git").is_file();
    (top == checkout || is_another_tasks())
        .then(|| format!("donewatch: this task has a worktree of its own. Make the change in {}.", own.display()))
}
