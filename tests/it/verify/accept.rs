//! `donewatch accept`: a person has the last word, on the files as they stand.

use serde_json::{Value, json};

use crate::support::sandbox::{Client, Ran, Sandbox, eventually};
use crate::support::work::{MISSING, STALE, command, holding, project};

const ACCEPTED: &str = "complete/accepted";

fn failing() -> Sandbox {
    project("job", &command("never", "false"))
}

fn at_work(sandbox: &Sandbox) -> Client<'_> {
    let client = sandbox.session("s");
    client.prompt("done:job");
    client.edit("src/lib.txt", "new");
    client
}

fn accept(sandbox: &Sandbox) -> Ran {
    sandbox.donewatch(&["accept", "s", "--why", "The check is OUTDATED"])
}

#[test]
fn it_stands_for_the_same_files_and_is_never_counted_as_verified() {
    let sandbox = failing();
    let client = at_work(&sandbox);
    assert_eq!(client.finish(), MISSING);
    accept(&sandbox).exits(0);
    assert_eq!((client.state().as_str(), &client.status()["seen"]), (ACCEPTED, &json!(true)));
    sandbox.donewatch(&["wait", "s"]).exits(0);
    sandbox.donewatch(&["verify", "--session", "s"]).exits(0).says(ACCEPTED);
    client.prompt("<task-notification>");
    assert_eq!(client.finish(), ACCEPTED);
    sandbox.donewatch(&["show", "s"]).says("accepted: The check is OUTDATED");
    let report = sandbox.donewatch(&["report", "--json"]).json();
    assert_eq!(json!([report["verified"], report["accepted"]]), json!([0, 1]));
    assert_eq!(holding(&sandbox.state.join("journal"), "OUTDATED").len(), 0);

    sandbox.write("src/lib.txt", "edited since");
    assert_eq!(client.state(), STALE);
    sandbox.donewatch(&["wait", "s"]).exits(1);
}

#[test]
fn the_next_request_is_new_work() {
    let sandbox = failing();
    let client = at_work(&sandbox);
    client.finish();
    accept(&sandbox).exits(0);
    client.prompt("More, done:job");
    assert_eq!(client.finish(), MISSING);
}

#[test]
fn work_that_was_cut_short_can_be_accepted_once_nothing_is_under_way() {
    let sandbox = failing();
    let mut client = at_work(&sandbox);
    accept(&sandbox).exits(2).says("is working");
    client.fire("Stop", json!({"background_tasks": [{"type": "subagent"}]}));
    accept(&sandbox).exits(2).says("waiting_background");
    client.kill();
    assert_eq!(client.state(), "failed/crashed");
    accept(&sandbox).exits(0);
    assert_eq!(client.state(), ACCEPTED);
}

#[test]
fn it_is_refused_to_an_agent_and_without_a_task_or_an_approved_contract() {
    let mut sandbox = failing();
    sandbox.session("unbound").stop();
    sandbox.donewatch(&["accept", "unbound", "--why", "x"]).exits(2).says("has no contract");
    at_work(&sandbox).finish();
    sandbox.write(".donewatch/job.toml", command("never", "true"));
    accept(&sandbox).exits(2).says("not approved");
    sandbox.variables.push(("CLAUDE_CODE_CHILD_SESSION".into(), "1".into()));
    accept(&sandbox).exits(2).says("only a person");
}

#[test]
fn it_closes_the_boards_task_with_the_reason() {
    let sandbox = failing();
    sandbox.configure("[[route]]\nsink = 'board'\nboard = 'team'\nowner = 'dana'");
    let (_watcher, client) = (sandbox.watch(), at_work(&sandbox));
    client.finish();
    client.leave();
    let task = || sandbox.donewatch(&["board", "show", "--board", "team", "--json"]).json()["tasks"][0].clone();
    let with_note =
        |text: &str| eventually(text, || Some(task()).filter(|it: &Value| it["notes"].to_string().contains(text)));
    assert_ne!(with_note(MISSING)["status"], "completed");
    accept(&sandbox).exits(0);
    assert_eq!(with_note("complete/accepted: The check is OUTDATED")["status"], "completed");
}
