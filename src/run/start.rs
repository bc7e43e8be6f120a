//! Begins a task, or takes up the session of its last start.

use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;

use super::supervisor::Supervisor;
use super::{Bounds, Outcome, Promise, Surroundings};
use crate::claude::launch::{Client, Launch, began_in, client_id};
use crate::config::StoredPath;
use crate::journal::{Follower, Key, Store};
use crate::process::WorkTree;
use crate::record::{Intervention, Run};
use crate::state::State;
use crate::verify::{Occasion, bind_to, contract_changed, timeout_mismatch};

pub struct Order {
    pub prompt: String,
    pub tree: WorkTree,
    pub promise: Option<Promise>,
    pub name: Option<String>,
    pub batch: Option<String>,
    pub bounds: Bounds,
    pub skips_complete: bool,
}

impl Order {
    /// What makes two starts the same task. A folder that was made anew has lost the work, whatever its name.
    fn identity(&self, key: &Key, folder: &Path) -> Result<String> {
        let made = fs_err::metadata(folder).map(|it| (it.ino(), it.created().ok()))?;
        // An edit of a shelved contract makes no new task, or an agent could weaken it for the next start.
        let promise = self.promise.as_ref().map(|Promise { contract, arguments, is_shelved }| {
            (&contract.frozen.task, arguments, (!is_shelved).then(|| contract.frozen.hash()))
        });
        let all = json!([self.batch, self.name, StoredPath(folder.into()), made, promise, self.prompt]);
        Ok(const_hex::encode(key.digest(&all.to_string())))
    }
}

/// None where an earlier start of the task is still going.
pub fn start(order: Order, client: Client, around: Surroundings) -> Result<Option<Outcome>> {
    let (store, folder) = (&around.survey.store, env::current_dir()?);
    let key = store.key_or_create()?;
    let task = order.identity(&key, &folder)?;
    let earlier = if order.skips_complete { earlier_seed(store, &key, &task)? } else { None };
    let seed = earlier.clone().map_or_else(|| getrandom::u64().map(|it| it.to_string()), Ok)?;
    let client_id = client_id(key.digest(&seed));
    let (id, resumes) = (key.session(&client_id), began_in(&around.survey.client_folder, &client_id, &folder));
    let launch = Launch { client, client_id, folder, resumes };
    let labels = Run { name: order.name, batch: order.batch, ..Run::default() };
    let Some(mut run) = Supervisor::take_charge(around, id, launch, labels)? else { return Ok(None) };

    if let (Some(Promise { contract, arguments, is_shelved }), None) = (order.promise, &earlier) {
        timeout_mismatch(&contract, &order.tree.root).inspect(|warning| around.progress.tell(warning));
        bind_to(store, id, order.tree, &contract, arguments, is_shelved)?;
    }
    store.note_start(&task, &seed)?;
    if earlier.is_some() {
        // The checks always run again: a command may look at files that no digest covers.
        if run.settle()?.status.state == State::Complete {
            run.check(Occasion::Outdated)?;
            if run.settle()?.status.state == State::Complete {
                return Ok(Some(Outcome { was_skipped: true, ..run.conclude()? }));
            }
        }
        run.intervene(Intervention::Restart)?;
    }
    run.drive(order.prompt, order.bounds).map(Some)
}

/// Of the task's last start, if its contract and its baseline are still kept.
fn earlier_seed(store: &Store, key: &Key, task: &str) -> Result<Option<String>> {
    let Some(seed) = store.last_start(task)? else { return Ok(None) };
    let id = key.session(&client_id(key.digest(&seed)));
    let session = Follower::read(store, id)?.session;
    let is_edited = session.binding().and_then(|binding| contract_changed(store, id, binding));
    ensure!(
        is_edited != Some(true),
        "the contract was edited since this task began: revert the edit, or read it and run `donewatch allow`"
    );
    Ok(is_edited.map(|_| seed))
}
