//! `donewatch nudge`.

use serde_json::json;

use crate::support::run_double::{PRETENDS, WORKS, WRITTEN, stage};
use crate::support::sandbox::{DONEWATCH, Sandbox, feed};

fn unfinished(sandbox: &Sandbox) -> String {
    sandbox.run_job(&["--nudges", "0", "--json"]).json()["session"].as_str().unwrap().to_owned()
}

#[test]
fn an_ended_session_is_resumed_once_in_its_own_folder() {
    let sandbox = stage(WRITTEN, &[PRETENDS, PRETENDS, WORKS]);
    let id = unfinished(&sandbox);
    sandbox.donewatch(&["nudge", &id]).exits(1);
    assert!(sandbox.launch(2, "prompt").contains("Check \"written\" failed") && sandbox.launches() == 2);
    feed(sandbox.command(DONEWATCH).current_dir(&sandbox.root).args(["nudge", &id]), b"").exits(0);
    sandbox.donewatch(&["nudge", &id]).exits(0);
    assert_eq!(sandbox.launches(), 3);
}

#[test]
fn a_result_that_has_gone_since_its_verdict_is_noted_and_done_again() {
    let sandbox = stage(WRITTEN, &[WORKS]);
    let id = unfinished(&sandbox);
    sandbox.sh("rm out.txt");
    for command in ["status", "show"] {
        sandbox.donewatch(&[command, &id]).says("the files have changed since they were checked");
    }
    sandbox.donewatch(&["nudge", &id]).exits(0);
    assert_eq!(sandbox.launches(), 2);
}

#[test]
fn work_that_a_person_has_put_right_needs_no_client() {
    let sandbox = stage(WRITTEN, &["begin; echo work > other.txt; finish"]);
    let id = unfinished(&sandbox);
    sandbox.write("out.txt", "by hand");
    sandbox.donewatch(&["nudge", &id]).exits(0);
    assert_eq!(sandbox.launches(), 1);
}

#[test]
fn a_session_is_not_resumed_in_a_folder_that_is_not_its_own() {
    let sandbox = stage(WRITTEN, &["begin; api_error authentication_failed", WORKS]);
    let id = sandbox.donewatch(&["run", "--json", "Go"]).exits(4).json()["session"].take();
    let nudge = ["nudge", id.as_str().unwrap()];
    feed(sandbox.command(DONEWATCH).current_dir(&sandbox.root).args(nudge), b"").exits(2).says("change to the folder");
    sandbox.donewatch(&nudge).exits(3).says("outcome_unknown");
}

#[test]
fn an_open_session_gets_a_line_to_type_and_no_second_client() {
    let sandbox = stage(WRITTEN, &[WORKS]);
    sandbox.contract("odd", &WRITTEN.replace("'written'", "'see done:job'"));
    let session = sandbox.session("one");
    session.prompt("done:odd");
    sandbox.donewatch(&["nudge", "one"]).exits(7);
    session.fire("PermissionRequest", json!({"tool_name": "Bash"}));
    sandbox.donewatch(&["nudge", "one"]).exits(6).says("approve or deny");
    session.stop();
    assert_eq!(session.verdict(), "outcome_missing/check_failed");
    sandbox.donewatch(&["nudge", "one"]).exits(1).says("type: These checks failed: \"see done job\"");
    assert_eq!(sandbox.launches(), 0);
}

#[test]
fn a_session_that_was_resumed_with_no_hooks_gets_no_second_client() {
    let sandbox = stage(WRITTEN, &[PRETENDS]);
    let id = unfinished(&sandbox);
    let resumed = sandbox.session(sandbox.only_session()["client_id"].as_str().unwrap());
    resumed.report("idle", None);
    sandbox.donewatch(&["nudge", &id]).exits(1).says("open in a client again");
    assert_eq!(sandbox.launches(), 1);
}
