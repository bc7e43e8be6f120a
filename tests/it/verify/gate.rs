//! `on_missing = "block"`: a failure goes back to the agent, but never for ever.

use serde_json::json;

use crate::support::sandbox::{Ran, Sandbox};
use crate::support::work::{
    CHECK_ERROR, Install, MISSING, VERIFIED, await_end_of, await_note, command, project, src_changed, text,
    under_both_installs,
};

fn gated(checks: &str) -> Sandbox {
    project("task", &format!("on_missing = 'block'\nmax_blocks = 2\n{checks}"))
}

fn blocks(reply: Ran) -> bool {
    !reply.stdout.is_empty() && reply.json()["decision"] == "block"
}

struct Play(fn(Sandbox, Install));

impl Play {
    fn play(self, install: Install) {
        let mut sandbox = gated(&command("unit tests", "grep new src/lib.txt || { echo 'not new' >&2; exit 1; }"));
        install.choose(&mut sandbox, "task");
        self.0(sandbox, install);
    }
}

fn sends_back_and_accepts_the_fix(sandbox: Sandbox, install: Install) {
    let client = sandbox.session("s");
    install.ask(&client, "task");
    let reply = client.fire("Stop", json!({"last_assistant_message": "All tests pass."}));
    assert!(blocks(reply.says("unit tests").says("not new")));
    assert_eq!(client.state(), "working");
    client.edit("src/lib.txt", "new");
    assert_eq!(client.stop_again().stdout, "");
    assert_eq!(client.state(), VERIFIED);
}

fn releases_after_max_blocks(sandbox: Sandbox, install: Install) {
    let client = sandbox.session("s");
    for _request in 0..2 {
        install.ask(&client, "task");
        assert!(blocks(client.stop()));
        let later = (1..20).filter(|_| {
            if install == Install::Full {
                client.fire("PreToolUse", json!({"tool_name": "Edit"}));
                client.fire("SessionStart", json!({"source": "compact"}));
            }
            blocks(client.stop_again())
        });
        assert_eq!(later.count(), 1);
        assert_eq!(client.state(), MISSING);
    }
}

under_both_installs! {
    a_failure_goes_back_and_the_fix_completes: Play(sends_back_and_accepts_the_fix);
    each_request_is_blocked_max_blocks_times: Play(releases_after_max_blocks);
}

#[test]
fn sessions_in_one_folder_have_their_own_tasks_and_counts() {
    let sandbox = gated(&src_changed());
    sandbox.contract("report", &src_changed());
    let [first, second, third] = ["first", "second", "third"].map(|id| sandbox.session(id));
    first.work_on("done:task");
    second.work_on("done:task");
    third.work_on("done:report");
    let stops = [&first, &first, &second, &first, &third, &second, &second];
    assert_eq!(stops.map(|client| blocks(client.stop_again())), [true, true, true, false, false, true, false]);
    assert_eq!(third.verdict(), MISSING);
}

#[test]
fn only_a_typed_prompt_renews_the_count() {
    let sandbox = gated(&src_changed());
    let client = sandbox.session("s");
    client.work_on("done:task");
    assert!(blocks(client.stop()) && blocks(client.stop_again()));
    client.work_on("<task-notification>It ended</task-notification>");
    client.fire("SessionStart", json!({"source": "resume"}));
    assert!(!blocks(client.stop()));
    client.work_on("Try again");
    assert!(blocks(client.stop()));
}

#[test]
fn what_the_agent_cannot_fix_yet_or_at_all_is_not_sent_back() {
    let sandbox = gated(&command("tests", "[ -e ~/go ] && no-such-tool"));
    let client = sandbox.session("s");
    client.work_on("done:task");
    assert!(!blocks(client.fire("Stop", json!({"background_tasks": [{"type": "subagent"}]}))));
    assert!(!blocks(client.fire("SubagentStop", json!({"agent_id": "a"}))));
    sandbox.sh("touch ~/go");
    assert!(!blocks(client.stop()));
    assert_eq!(client.state(), CHECK_ERROR);
}

#[test]
fn the_reason_stays_short_however_many_checks_fail() {
    let noisy = |index| command(&format!("check é {index}"), "yes é | head -3000; false");
    let sandbox = gated(&(0..12).map(noisy).collect::<String>());
    let client = sandbox.session("s");
    client.work_on("done:task");
    let reply = client.stop().json();
    let reason = text(&reply["reason"]);
    assert!(reason.len() < 10_000 && (0..12).all(|index| reason.contains(&format!("check é {index}"))));
}

#[test]
fn a_hook_that_is_killed_mid_check_ends_the_check_and_completes_nothing() {
    let sandbox = gated(&command("slow", "trap 'exit 0' TERM; sleep 300 & echo $! > ~/child; wait"));
    let client = sandbox.session("s");
    client.work_on("done:task");
    let mut hook = client.begin_to_stop();
    let child = await_note(&sandbox, "child");
    hook.kill().unwrap();
    assert_eq!(hook.wait_with_output().unwrap().stdout, b"");
    await_end_of(&child);
    assert_eq!(client.verdict(), CHECK_ERROR);
}

#[test]
fn checks_that_may_outlast_the_installed_timeout_are_reported() {
    let sandbox = gated(&(command("tests", "true") + "timeout = '50m'"));
    sandbox.donewatch(&["install"]).exits(0);
    assert_eq!(sandbox.donewatch(&["allow"]).exits(0).stderr, "");
    sandbox.write(".donewatch/task.toml", format!("on_missing = 'block'\n{}timeout = '2h'", command("tests", "true")));
    sandbox.donewatch(&["allow"]).exits(0).says("may take 2h");
    sandbox.session("s").work_on("done:task").says("client waits only 1h");
}
