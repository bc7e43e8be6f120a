//! What `gc` and the watcher remove, and what they never do.

use serde_json::json;

use crate::support::sandbox::{Client, Sandbox, eventually};

/// Sessions that are live, verified, unfinished and plain, with all but the first ended, 31 days ago.
fn history(sandbox: &Sandbox) -> [Client<'_>; 4] {
    sandbox.contract("good", "[[check]]\nname = 'a'\nkind = 'command'\nrun = 'true'");
    sandbox.contract("bad", "[[check]]\nname = 'a'\nkind = 'command'\nrun = 'false'");
    let clients =
        [("live", "go"), ("verified", "done:good"), ("unfinished", "done:bad"), ("plain", "go")].map(|(id, text)| {
            let client = sandbox.session(id);
            client.prompt(text);
            client.stop();
            client.verdict();
            client
        });
    clients[1..].iter().for_each(|client| drop(client.fire("SessionEnd", json!({}))));
    age(sandbox);
    clients
}

fn age(sandbox: &Sandbox) {
    let then = std::time::SystemTime::now() - std::time::Duration::from_secs(31 * 86_400);
    for journal in std::fs::read_dir(sandbox.state.join("journal")).unwrap() {
        std::fs::File::open(journal.unwrap().path()).unwrap().set_modified(then).unwrap();
    }
}

fn stored(sandbox: &Sandbox) -> usize {
    sandbox.donewatch(&["status", "--all", "--json"]).exits(0).json().as_array().unwrap().len()
}

#[test]
fn gc_keeps_live_sessions_and_names_the_tasks_that_await_inspection() {
    let sandbox = Sandbox::with_repository(&[]);
    let [live, verified, unfinished, _plain] = history(&sandbox);
    let hash = verified.status()["session"].as_str().unwrap().to_owned();
    sandbox.donewatch(&["gc", "--older-than", "40d"]).exits(0).says("Removed 0 sessions");
    sandbox.donewatch(&["gc", "--dry-run"]).exits(0).says("Would remove 2 sessions");
    assert_eq!(stored(&sandbox), 4);

    sandbox.donewatch(&["gc"]).exits(0).says("Removed 2 sessions").says("were kept").says("outcome_missing");
    assert_eq!((stored(&sandbox), unfinished.state().as_str()), (2, "outcome_missing/check_failed"));
    assert_eq!(sandbox.sh(&format!("find ../state -name '*{hash}*' ! -path '*/locks/*'")).stdout, "");

    sandbox.donewatch(&["gc", "--force"]).exits(0).says("Removed 1 session ").says("They included");
    assert_eq!((stored(&sandbox), live.state().as_str()), (1, "uncertain/outcome_unknown"));
}

#[test]
fn the_watcher_applies_retention_to_what_was_acknowledged_too() {
    let sandbox = Sandbox::with_repository(&[]);
    let _clients = history(&sandbox);
    sandbox.donewatch(&["ack", "unfinished"]).exits(0);
    age(&sandbox);
    let _watcher = sandbox.watch();
    eventually("only the live session is left", || (stored(&sandbox) == 1).then_some(()));
}
