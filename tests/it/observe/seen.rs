//! Nothing unseen is lost: `seen`, `ack`, `next` and `last_verdict`.

use serde_json::{Value, json};

use crate::support::sandbox::{Client, DONEWATCH, Sandbox, eventually, feed, state_of};
use crate::support::tmux::Tmux;
use crate::support::work::{MISSING, VERIFIED, await_note, project, src_changed};

fn listed(sandbox: &Sandbox) -> Vec<String> {
    sandbox.donewatch(&["status", "--json"]).json().as_array().unwrap().iter().map(state_of).collect()
}

fn delivered(sandbox: &Sandbox) -> Client<'_> {
    let client = sandbox.session("s");
    client.prompt("done:job");
    client.edit("src/lib.txt", "new");
    assert_eq!(client.finish(), VERIFIED);
    client
}

#[test]
fn to_look_at_a_result_or_to_leave_does_not_make_it_seen() {
    let sandbox = project("job", &src_changed());
    let client = delivered(&sandbox);
    sandbox.donewatch(&["show", "s"]).exits(0);
    client.leave();
    assert_eq!(client.status()["seen"], false);
    sandbox.donewatch(&["ack", "--all"]).exits(0).says(VERIFIED);
    assert_eq!(client.status()["seen"], true);
    sandbox.donewatch(&["ack", "--all"]).exits(0).says("No session has a result");
}

#[test]
fn the_same_failure_after_another_prompt_is_unseen_again() {
    let sandbox = project("job", &src_changed());
    let client = sandbox.session("s");
    client.prompt("done:job");
    client.finish();
    sandbox.donewatch(&["ack", "s"]).exits(0);
    client.prompt("Try again");
    assert_eq!(client.status()["seen"], true);
    client.finish();
    assert_eq!(json!([client.status()["seen"], client.status()["group"]]), json!([false, "needs_you"]));
}

#[test]
fn a_failure_stays_listed_until_it_is_acknowledged() {
    let sandbox = project("job", &src_changed());
    let [missing, failed, mut crashed] = ["missing", "failed", "crashed"].map(|id| sandbox.session(id));
    missing.prompt("done:job");
    missing.finish();
    failed.fail("billing_error");
    crashed.prompt("Go");
    crashed.kill();
    [missing, failed].iter().for_each(Client::leave);
    listed(&sandbox);
    for number in 0..25 {
        sandbox.session(&number.to_string()).leave();
    }
    let mut failures = listed(&sandbox);
    failures.retain(|state| !state.starts_with("uncertain"));
    failures.sort();
    assert_eq!(failures, ["failed/billing_error", "failed/crashed", MISSING]);
    sandbox.donewatch(&["ack", "--all"]).exits(0);
    assert_eq!(listed(&sandbox).len(), 10);
    assert_eq!(std::fs::read_dir(sandbox.state.join("kept")).unwrap().count(), 0);
}

#[test]
fn the_earlier_result_is_shown_until_a_file_changes() {
    let changes: [fn(&Client); 3] =
        [|it| it.edit("new.txt", "x"), |it| it.bash("touch new.txt"), |it| it.bash("git checkout src")];
    for (has_default, change) in [false, true].into_iter().flat_map(|it| changes.map(|change| (it, change))) {
        let sandbox = project("job", &src_changed());
        if has_default {
            sandbox.contract("default", "[[check]]\nname = 'never'\nkind = 'command'\nrun = 'false'");
        }
        let client = delivered(&sandbox);
        client.prompt("What did you do?");
        client.bash("git status");
        assert_eq!(client.finish(), if has_default { "uncertain/no_changes" } else { "uncertain/outcome_unknown" });
        let earlier = &client.status()["last_verdict"];
        assert_eq!((state_of(earlier).as_str(), &earlier["task"]), (VERIFIED, &json!("job")));
        sandbox.donewatch(&["status"]).says("earlier work under the contract job was complete/verified");
        client.prompt("One more thing");
        change(&client);
        client.finish();
        assert_eq!(client.status()["last_verdict"], Value::Null);
        eventually("the list knows too", || (!sandbox.donewatch(&["status"]).stdout.contains("earlier")).then_some(()));
    }
}

#[test]
fn the_earlier_result_goes_when_its_work_is_undone() {
    let sandbox = project("job", &src_changed());
    sandbox.contract("default", &src_changed());
    let client = delivered(&sandbox);
    client.prompt("Thanks");
    client.finish();
    sandbox.sh("git checkout src");
    assert_eq!(client.status()["last_verdict"], Value::Null);
}

#[test]
#[ignore = "needs tmux"]
fn next_goes_to_the_pane_that_has_waited_longest_and_then_to_the_other() {
    let sandbox = Sandbox::new();
    sandbox.donewatch(&["next"]).exits(0).says("No session needs you");
    let tmux = Tmux::top(&sandbox, "", "");
    let clients = ["first", "second"].map(|id| {
        tmux.run(&["new-window", "-d", "-n", id, &format!("echo $$ > ~/{id}; exec cat")]);
        let client = sandbox.session(id);
        let request = client.payload("PermissionRequest", json!({"tool_name": "Bash"}));
        feed(client.hook().env("CLAUDE_PID", await_note(&sandbox, id)), &request);
        client
    });
    for client in &clients {
        assert_eq!(client.status()["seen"], false);
        tmux.run(&["run-shell", &format!("'{DONEWATCH}' next > /dev/null")]);
        let window = || tmux.run(&["display-message", "-p", "#W"]);
        eventually("it is in that window", || (window().trim() == client.id).then_some(()));
        assert_eq!(json!([client.status()["seen"], client.status()["group"]]), json!([true, "needs_you"]));
    }
}

#[test]
fn outside_tmux_next_prints_the_way() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.session("one");
    client.prompt("Go");
    client.report("waiting", Some("permission prompt"));
    sandbox.donewatch(&["next"]).exits(0).says(&format!("process {}", client.process.id()));
    client.kill();
    sandbox.donewatch(&["next"]).exits(0).says("--resume one");
    assert_eq!(client.status()["seen"], false);
}
