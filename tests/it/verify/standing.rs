//! A verdict stands only while all that it rests on does.

use std::fs;
use std::process::Stdio;

use serde_json::json;

use crate::support::sandbox::{Client, Sandbox, eventually, state_of, write};
use crate::support::work::{
    CHECK_ERROR, HOLD, MISSING, STALE, VERIFIED, await_end_of, await_note, command, idle_project, let_time_pass, note,
    project, src_changed, text,
};

fn counted() -> String {
    src_changed() + &command("count", "echo >> ~/runs")
}

fn complete(sandbox: &Sandbox) -> Client<'_> {
    let client = sandbox.session("s");
    client.prompt("done:task");
    client.edit("src/lib.txt", "new");
    assert_eq!(client.finish(), VERIFIED);
    client
}

/// The state and the next action of the first session in the list.
fn listed(sandbox: &Sandbox) -> (String, String) {
    let entry = &sandbox.donewatch(&["status", "--json"]).json()[0];
    (state_of(entry), text(&entry["next_action"]).into())
}

#[test]
fn the_list_follows_the_files_with_no_check_and_asks_git_only_when_one_was_touched() {
    let sandbox = project("task", &counted());
    let _client = complete(&sandbox);
    for (change, state) in [
        ("touch src/lib.txt", VERIFIED),
        ("echo x > src/other", STALE),
        ("rm src/other; cp src/lib.txt ~/kept; echo old > src/lib.txt", STALE),
        ("rm src/lib.txt", STALE),
        ("cp ~/kept src/lib.txt", VERIFIED),
    ] {
        sandbox.sh(change);
        assert_eq!(listed(&sandbox).0, state, "{change}");
    }
    let_time_pass(&sandbox);
    listed(&sandbox);
    sandbox.add_program("git", "echo >> ~/runs");
    assert_eq!(listed(&sandbox).0, VERIFIED);
    assert_eq!(note(&sandbox, "runs").len(), 1);
}

#[test]
fn a_file_that_no_check_reads_leaves_the_verdict_standing() {
    let sandbox = project("task", &src_changed());
    let _client = complete(&sandbox);
    sandbox.sh("echo x > src/other");
    assert_eq!(listed(&sandbox).0, VERIFIED);
}

#[test]
fn a_newly_approved_contract_is_run_by_itself() {
    let sandbox = project("task", &counted());
    let client = complete(&sandbox);
    sandbox.contract("task", &(counted() + &command("never", "false")));
    assert_ne!(client.state(), VERIFIED);
    eventually("it is checked again", || (client.state() == MISSING).then_some(()));
}

#[test]
fn a_contract_that_is_approved_during_the_checks_is_not_taken_for_passed() {
    let sandbox = idle_project("task", &command("slow", &format!("echo > ~/began; {HOLD}")));
    let client = sandbox.session("s");
    client.prompt("done:task");
    client.stop();
    await_note(&sandbox, "began");
    sandbox.contract("task", &command("never", "false"));
    sandbox.release("go");
    assert_eq!(client.verdict(), STALE);
}

#[test]
fn later_work_leaves_the_history_of_an_ended_session_alone_until_somebody_waits_for_it() {
    for later in ["git checkout -q src", "echo '# edited' >> .donewatch/task.toml"] {
        let sandbox = project("task", &counted());
        complete(&sandbox).fire("SessionEnd", json!({}));
        sandbox.sh(later);
        assert_eq!(listed(&sandbox).0, VERIFIED);
        assert_ne!(sandbox.donewatch(&["wait", "s"]).code, 0, "{later}");
    }
}

#[test]
fn a_verdict_that_was_stale_when_the_session_ended_stays_so() {
    let sandbox = project("task", &counted());
    let client = complete(&sandbox);
    sandbox.sh("git checkout -q src");
    let_time_pass(&sandbox);
    client.fire("SessionEnd", json!({}));
    eventually("the list says stale", || (listed(&sandbox).0 == STALE).then_some(()));
    sandbox.donewatch(&["wait", "s"]).exits(3).says(STALE);
}

#[test]
fn a_loss_takes_an_older_complete_along_and_says_what_was_lost() {
    for (loss, cause) in [("rm -r tasks", "are missing"), ("rm tasks/*/baseline-*", "are missing"), (": > key", "key")]
    {
        let sandbox = project("task", &counted());
        let client = complete(&sandbox);
        let hash = text(&client.status()["session"]).to_owned();
        sandbox.sh(&format!("cd ../state; {loss}"));
        let (state, advice) = listed(&sandbox);
        assert!(state == CHECK_ERROR && advice.contains(cause), "{loss}: {state} {advice}");
        sandbox.donewatch(&["wait", &hash]).exits(3);
    }
}

#[test]
fn under_a_new_key_neither_hash_of_the_session_is_complete_or_silently_unchecked() {
    let sandbox = project("task", &counted());
    let client = complete(&sandbox);
    sandbox.sh(": > ../state/key");
    assert!(client.prompt("More").stdout.contains("not checked"));
    client.stop();
    let states = sandbox.donewatch(&["status", "--json"]).json();
    assert_eq!(Vec::from_iter(states.as_array().unwrap().iter().map(state_of)), [CHECK_ERROR; 2]);
}

#[test]
fn a_tree_that_cannot_be_read_whole_passes_no_contract_and_show_says_why() {
    let sandbox = project("task", &command("any", "true"));
    let client = sandbox.session("s");
    client.prompt("done:task");
    sandbox.add_program(
        "git",
        "echo \"warning: could not open directory 'db/': Permission denied\" >&2; exec /usr/bin/git \"$@\"",
    );
    assert_eq!(client.finish(), CHECK_ERROR);
    sandbox.donewatch(&["show", "s"]).says("'db/'");
}

#[test]
#[ignore = "makes 100,001 files"]
fn a_tree_past_the_file_limit_passes_no_contract() {
    let sandbox = project("task", &command("any", "true"));
    let client = sandbox.session("s");
    client.prompt("done:task");
    sandbox.sh("mkdir many; cd many; seq 100001 | xargs touch");
    assert_eq!(client.finish(), CHECK_ERROR);
    sandbox.donewatch(&["show", "s"]).says("100000");
}

#[test]
fn a_verifiers_own_error_reaches_show() {
    let sandbox = project("task", &counted());
    let client = sandbox.session("s");
    client.prompt("done:task");
    sandbox.sh("cd ../state/tasks/*; mkdir judged.json");
    assert_eq!(client.finish(), CHECK_ERROR);
    sandbox.donewatch(&["show", "s"]).says("Is a directory");
}

#[test]
fn a_binder_that_the_client_gave_up_on_takes_no_late_baseline_and_the_turn_says_so() {
    for (task, prompt) in [("task", "done:task"), ("default", "Go")] {
        let sandbox = project(task, &src_changed());
        let client = sandbox.session("s");
        sandbox.add_program("git", &format!("echo $PPID > ~/binder; {HOLD}; exec /usr/bin/git \"$@\""));
        let payload = sandbox.root.join("prompt.json");
        write(&payload, client.payload("UserPromptSubmit", json!({"prompt": prompt})));
        let mut hook = client.hook().stdin(fs::File::open(payload).unwrap()).stdout(Stdio::null()).spawn().unwrap();
        let binder = await_note(&sandbox, "binder");
        hook.kill().unwrap();
        hook.wait().unwrap();
        sandbox.release("go");
        await_end_of(&binder);
        client.edit("src/lib.txt", "new");
        assert_eq!(client.finish(), CHECK_ERROR);
        assert!(text(&client.status()["next_action"]).contains("not recorded before the agent began"));
        assert_eq!(client.work_on("Go on").stdout.contains("not checked"), task == "task");
        client.work_on(prompt);
        assert_eq!(client.finish(), if task == "task" { MISSING } else { "complete/default_checks" });
    }
}
