//! Begins a task, or continues the session of its last start.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::json;

use super::attempt::LostConversation;
use super::contract::RunContract;
use super::outcome::RunOutcome;
use super::recovery::RecoveryLimits;
use super::supervisor::{RunContext, Supervisor};
use crate::clients::{ClientCommand, Launch};
use crate::core::record::{Intervention, Run, SessionId};
use crate::core::state::{Reason, State};
use crate::platform::{WorkTree, born_at, inode};
use crate::storage::config::StoredPath;
use crate::storage::journal::{JournalReader, Key, Store, key_or_create};
use crate::verify::binding::{bind_to, hand_over};
use crate::verify::judge::Trigger;
use crate::verify::task::{BoundTask, ContractEdit, TaskFolder, timeout_mismatch};

pub struct RunRequest {
    pub prompt: String,
    /// The folder in which the client starts.
    pub folder: PathBuf,
    pub tree: WorkTree,
    /// An id that makes two starts the same task, from a caller that keeps track of that itself.
    pub identity: Option<String>,
    pub contract: Option<RunContract>,
    pub name: Option<String>,
    pub batch: Option<String>,
    pub limits: RecoveryLimits,
    pub skips_complete: bool,
    /// Whether the work can be complete with no file changed.
    pub waives_change: bool,
    /// Where runs that are set up alike keep the results of their tests.
    pub shared_results: Option<PathBuf>,
}

impl RunRequest {
    /// Returns a digest that is equal for two starts of the same task.
    /// A folder that was made anew has lost the work, so it gives another digest even under the same name.
    fn identity(&self, key: &Key, folder: &Path) -> Result<String> {
        if let Some(identity) = &self.identity {
            return Ok(const_hex::encode(key.digest(identity)));
        }
        let made = fs_err::metadata(folder).map(|it| (inode(&it), born_at(folder)))?;
        // Editing a contract in .donewatch/ does not make a new task.
        // Otherwise an agent could weaken the contract for the next start.
        let contract = self.contract.as_ref().map(|RunContract { contract, arguments, has_file }| {
            (&contract.frozen.task, arguments, (!has_file).then(|| contract.frozen.hash()))
        });
        let all = json!([self.batch, self.name, StoredPath(folder.into()), made, contract, self.prompt]);
        Ok(const_hex::encode(key.digest(&all.to_string())))
    }
}

/// Runs the task until its state is final. Returns None if an earlier start of the task is still going.
pub fn start(request: RunRequest, command: ClientCommand, context: RunContext) -> Result<Option<RunOutcome>> {
    let key = key_or_create(&context.reader.store)?;
    let task = request.identity(&key, &request.folder)?;
    start_task(&key, &task, None, request, command, context)
}

/// `task` is the digest by which the task's starts are known. With a `predecessor`, a new session takes its work over.
fn start_task(
    key: &Key,
    task: &str,
    predecessor: Option<SessionId>,
    request: RunRequest,
    command: ClientCommand,
    context: RunContext,
) -> Result<Option<RunOutcome>> {
    let (store, folder) = (&context.reader.store, request.folder.clone());
    let earlier = if request.skips_complete && predecessor.is_none() { earlier_seed(store, key, task)? } else { None };
    let seed = earlier.clone().map_or_else(|| getrandom::u64().map(|it| it.to_string()), Ok)?;
    let client_id = session_uuid(key, &seed);
    let id = key.session(&client_id);
    let has_own_id = earlier.is_some() && !context.client.facts().takes_session_id;
    let own_id = if has_own_id { context.reader.client_id_of(id)? } else { None };
    let resumes = own_id.is_some() || (earlier.is_some() && context.client.sessions().can_resume(&client_id, &folder));
    let launch = Launch { command: command.clone(), client_id, own_id, folder, resumes };
    let labels = Run { name: request.name.clone(), batch: request.batch.clone(), ..Run::default() };
    let Some(mut run) = Supervisor::take_charge(context, id, launch, labels)? else { return Ok(None) };

    predecessor.map(|from| hand_over(store, from, id)).transpose()?;
    let bound = run.read()?.session.binding().and_then(|binding| TaskFolder::of(store, id).task(binding));
    let is_news = |it: &&RunContract| {
        bound.as_ref().is_none_or(|old| {
            !it.has_file
                && (old.frozen.hash(), &old.arguments, old.waives_change)
                    != (it.contract.frozen.hash(), &it.arguments, request.waives_change)
        })
    };
    if let Some(RunContract { contract, arguments, has_file }) = request.contract.as_ref().filter(is_news) {
        timeout_mismatch(contract, &request.tree.root).inspect(|warning| context.progress.tell(warning));
        bind_to(store, id, request.tree.clone(), contract, |task| BoundTask {
            arguments: arguments.clone(),
            has_file: *has_file,
            waives_change: request.waives_change,
            shared_results: request.shared_results.clone().map(StoredPath),
            ..task
        })?;
    }
    store.starts().note_start(task, &seed)?;
    if earlier.is_some() {
        // The checks always run again: a command may look at files that no digest covers.
        let view = run.await_final_state()?;
        if view.status.state == State::Complete {
            if view.status.reason != Some(Reason::Accepted) {
                run.check(Trigger::Outdated)?;
            }
            if run.await_delivery()?.status.state == State::Complete {
                return Ok(Some(RunOutcome { was_skipped: true, ..run.conclude()? }));
            }
        }
    }
    let view = run.read()?;
    if !run.may_launch(&view) {
        return run.conclude().map(Some);
    }
    if earlier.is_some() {
        run.intervene(Intervention::Restart)?;
    }
    let has_ended_no_turn = view.session.counts.prompts() <= 1 && view.session.last_turn_took().is_none();
    match run.drive(request.prompt.clone(), request.limits) {
        // The client was killed before it had saved the first prompt. It also refuses to begin again under the old id,
        // so a new session takes the task over.
        Err(error) if resumes && has_ended_no_turn && error.is::<LostConversation>() => {
            start_task(key, task, Some(id), request, command, context)
        }
        outcome => outcome.map(Some),
    }
}

/// Returns the session of the task's last start, or None if the task was never started.
pub fn session_of(store: &Store, identity: &str) -> Result<Option<SessionId>> {
    let key = key_or_create(store)?;
    let seed = store.starts().last_start(&const_hex::encode(key.digest(identity)))?;
    Ok(seed.map(|seed| key.session(&session_uuid(&key, &seed))))
}

/// Returns the seed of the task's last start, if that start's contract and baseline are still kept.
fn earlier_seed(store: &Store, key: &Key, task: &str) -> Result<Option<String>> {
    let Some(seed) = store.starts().last_start(task)? else { return Ok(None) };
    let id = key.session(&session_uuid(key, &seed));
    let session = JournalReader::read(store, id)?.session;
    let task = session
        .binding()
        .filter(|binding| binding.problem.is_none())
        .and_then(|binding| TaskFolder::of(store, id).task(binding));
    let is_edited = task.map(|task| matches!(task.edit(store), ContractEdit::Unapproved));
    ensure!(
        is_edited != Some(true),
        "the contract was edited since this task began: revert the edit, or read it and run `donewatch allow`"
    );
    Ok(is_edited.map(|_| seed))
}

fn session_uuid(key: &Key, seed: &str) -> String {
    uuid::Builder::from_random_bytes(key.digest(seed)).into_uuid().to_string()
}
