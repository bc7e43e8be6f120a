//! `DONEWATCH_LOG`: why a hook, a check or an alert did nothing.

use std::fs;

use serde_json::json;

use crate::support::sandbox::{Sandbox, eventually};
use crate::support::watching::routed;
use crate::support::work::{MISSING, command};

fn logged(sandbox: &Sandbox) -> String {
    fs::read_to_string(sandbox.state.join("debug.log")).unwrap_or_default()
}

#[test]
fn the_log_says_why_work_was_not_checked_and_holds_no_text_of_the_users() {
    let mut sandbox =
        Sandbox::with_repository(&[(".donewatch/task.toml", &command("tests", "echo secret; pwd; false"))]);
    sandbox.session("quiet").prompt("done:task");
    assert_eq!(logged(&sandbox), "");

    sandbox.variables.push(("DONEWATCH_LOG".into(), "debug".into()));
    let client = sandbox.session("secret");
    client.prompt("secret done:secret");
    client.prompt("secret done:task key=secret");
    client.finish();
    sandbox.donewatch(&["allow"]).exits(0);
    client.prompt("done:task key=secret");
    assert_eq!(client.finish(), MISSING);
    client.fire("secret", json!({}));
    let log =
        eventually("the verdict is logged", || Some(logged(&sandbox)).filter(|it| it.contains("conclusion=Failed")));
    for said in [
        "problem=NotApproved",
        "the session has no contract that can run",
        "result=failed",
        "does not know",
        "DONEWATCH_WATCH is off",
    ] {
        assert!(log.contains(said), "{said}: {log}");
    }
    assert!(!log.contains("secret") && !log.contains(sandbox.root.to_str().unwrap()), "{log}");
}

#[test]
fn the_log_says_why_a_route_sent_nothing() {
    let mut sandbox = routed("[[route]]\nsink = 'command'\nrun = 'true'\nstates = ['failed']");
    sandbox.variables.push(("DONEWATCH_LOG".into(), "1".into()));
    let (_watcher, client) = (sandbox.watch(), sandbox.session("s"));
    client.fire("PermissionRequest", json!({"tool_name": "Bash"}));
    eventually("the cause is logged", || logged(&sandbox).contains("the state is not among the route's").then_some(()));
    client.fire("StopFailure", json!({"error": "billing_error"}));
    eventually("the alert is logged", || logged(&sandbox).contains("outcome=Sent").then_some(()));
}
