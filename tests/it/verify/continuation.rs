//! A conversation that goes on under a new id keeps its task.

use serde_json::json;

use crate::support::sandbox::{Client, Sandbox, write};
use crate::support::work::{HOLD, MISSING, SHARED, VERIFIED, await_note, check, command, project, text};

const UNCHECKED: &str = "uncertain/outcome_unknown";

fn two_halves(settings: &str) -> Sandbox {
    let argument = command("argument", "test \"$DONEWATCH_ARG_MONTH\" = may");
    project("export", &format!("{settings}\n{}{argument}", check("changed", "paths = ['one', 'two']")))
}

fn first_half(sandbox: &Sandbox) -> Client<'_> {
    let client = sandbox.session("first");
    client.prompt("Export, done:export month=may");
    client.edit("one", "work");
    client
}

/// In the same process.
fn go_on_as(client: &mut Client, id: &str, source: &str) {
    client.fire("SessionEnd", json!({}));
    client.id = id.into();
    client.fire("SessionStart", json!({"source": source}));
}

/// In a process of its own.
fn fork<'a>(sandbox: &'a Sandbox, job_field: &str) -> Client<'a> {
    write(&sandbox.claude.join("jobs/second-0/state.json"), json!({job_field: "first"}).to_string());
    let fork = sandbox.session("second-01");
    fork.fire("SessionStart", json!({"source": "fork"}));
    fork
}

#[test]
fn a_branch_keeps_the_contract_its_arguments_its_baseline_and_the_credit() {
    let sandbox = two_halves("");
    let mut client = first_half(&sandbox);
    assert_eq!(client.finish(), MISSING);
    let first = client.status()["session"].take();
    go_on_as(&mut client, "second", "fork");
    go_on_as(&mut client, "third", "fork");
    sandbox.donewatch(&["status", "--line"]).says("1 needs you");
    client.prompt("Go on").says("no change in two");
    client.edit("two", "work");
    assert_eq!(client.finish(), VERIFIED);
    sandbox
        .donewatch(&["show", "second"])
        .says(&format!("Before   this session continues session {:.8}", text(&first)));
    sandbox.donewatch(&["show", "first"]).says("continues as session").says("After    session");
    assert_eq!(sandbox.donewatch(&["status", "--line"]).stdout, "1 done\n");
}

#[test]
fn work_that_was_delivered_passes_no_request_of_a_branch() {
    let sandbox = two_halves("");
    let mut client = first_half(&sandbox);
    client.edit("two", "work");
    assert_eq!(client.finish(), VERIFIED);
    go_on_as(&mut client, "second", "fork");
    client.prompt("Again, done:export month=may");
    assert_eq!(client.finish(), MISSING);
}

#[test]
fn a_typed_clear_starts_afresh_and_an_approved_plan_does_not() {
    for (presents_a_plan, want) in [(false, UNCHECKED), (true, VERIFIED)] {
        let sandbox = two_halves("");
        let mut client = first_half(&sandbox);
        if presents_a_plan {
            client.fire("PreToolUse", json!({"tool_name": "ExitPlanMode"}));
        }
        go_on_as(&mut client, "second", "clear");
        client.edit("two", "work");
        assert_eq!(client.finish(), want);
    }
}

#[test]
fn the_gate_goes_on_counting_in_the_background() {
    let sandbox = two_halves("on_missing = 'block'\nmax_blocks = 2");
    let client = first_half(&sandbox);
    client.stop().says("block");
    client.fire("SessionEnd", json!({}));
    let moved = fork(&sandbox, "movedFromSessionId");
    moved.stop().says("block");
    assert_eq!(moved.stop_again().stdout, "");
    assert_eq!(moved.verdict(), MISSING);
}

#[test]
fn what_the_first_session_writes_after_a_fork_is_not_the_forks_work() {
    let sandbox = two_halves("");
    let client = first_half(&sandbox);
    let fork = fork(&sandbox, "forkParentSessionId");
    fork.prompt("Go on");
    client.edit("two", "work");
    assert!([MISSING, SHARED].contains(&&*fork.finish()));
    assert_eq!(client.finish(), VERIFIED);
}

#[test]
fn a_fork_of_a_session_whose_task_folder_is_lost_is_not_complete() {
    let sandbox = two_halves("");
    let mut client = first_half(&sandbox);
    std::fs::remove_dir_all(sandbox.state.join("tasks")).unwrap();
    go_on_as(&mut client, "second", "fork");
    client.edit("two", "work");
    assert_eq!(client.finish(), "uncertain/check_error");
}

#[test]
fn work_that_passes_after_its_conversation_has_moved_passes_no_new_request() {
    let sandbox =
        project("job", &(check("changed", "paths = 'one'") + &command("slow", &format!("echo > ~/runs; {HOLD}"))));
    let mut client = sandbox.session("first");
    client.prompt("done:job");
    client.edit("one", "work");
    client.stop();
    await_note(&sandbox, "runs");
    go_on_as(&mut client, "second", "fork");
    sandbox.sh("touch ~/go");
    sandbox.donewatch(&["wait", "first"]).exits(0);
    client.prompt("Again, done:job");
    assert_eq!(client.finish(), MISSING);
}
