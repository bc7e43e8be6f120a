//! `donewatch run`: retries, nudges, and how it ends.

use rustix::process::Signal;
use serde_json::json;

use crate::support::run_double::{LIMITED, PRETENDS, WORKS, WRITTEN, stage};
use crate::support::sandbox::{eventually, state_of};
use crate::support::watching::TO_FILE;

#[test]
fn a_passing_error_is_retried_in_the_same_session_after_longer_and_longer_waits() {
    let sandbox = stage(WRITTEN, &[LIMITED, "begin; api_error server_error", WORKS]);
    let outcome = sandbox.run_job(&["--backoff", "10ms", "--json"]).exits(0).json();
    assert_eq!(outcome["interventions"], json!(["retry in 10ms after rate_limit", "retry in 20ms after server_error"]));
    assert!(sandbox.launch(3, "arguments").contains(&format!("--resume\n{}", outcome["client_id"].as_str().unwrap())));
}

#[test]
fn an_error_is_taken_from_the_hook_alone_or_from_a_last_line_that_has_no_end() {
    let by_hook =
        r#"begin; fire StopFailure '"error":"rate_limit"'; echo '{"type":"result","is_error":true}'; leave 1"#;
    let unended = r#"begin; printf '{"type":"result","is_error":true,"api_error_status":429}'; leave 1"#;
    let sandbox = stage(WRITTEN, &[by_hook, unended, WORKS]);
    sandbox.run_job(&["--backoff", "1ms"]).exits(0);
    assert_eq!(sandbox.launches(), 3);
}

#[test]
fn retries_are_bounded() {
    let sandbox = stage(WRITTEN, &[LIMITED]);
    sandbox.run_job(&["--backoff", "1ms"]).exits(4).says("failed/rate_limit");
    assert_eq!((sandbox.launches(), state_of(&sandbox.only_session())), (4, "failed/rate_limit".into()));
}

#[test]
fn an_error_that_needs_a_person_is_not_retried() {
    for class in ["authentication_failed", "billing_error", "model_not_found", "invalid_request"] {
        let sandbox = stage(WRITTEN, &[&format!("begin; api_error {class}")]);
        sandbox.run_job(&["--backoff", "1ms"]).exits(4).says(class).says("did not retry");
        assert_eq!(sandbox.launches(), 1);
    }
}

#[test]
fn a_reset_time_replaces_the_backoff_and_no_wait_outlasts_the_deadline() {
    let resets = r#"begin; info="\"status\":\"rejected\",\"resetsAt\":$(($(date +%s) + 7200))"
        echo "{\"type\":\"rate_limit_event\",\"rate_limit_info\":{$info}}"; api_error rate_limit"#;
    let sandbox = stage(WRITTEN, &[resets]);
    sandbox.run_job(&["--backoff", "1ms", "--deadline", "1h"]).exits(4).says("no time to retry");
    assert_eq!(sandbox.launches(), 1);
}

#[test]
fn a_nudge_names_the_failed_check_and_never_rebinds() {
    let contract = format!("[[check]]\nname = 'done:easy'\nkind = 'command'\nrun = 'test -e more'\n{WRITTEN}");
    let sandbox = stage(&contract, &[WORKS, "begin; touch more; finish"]);
    sandbox.contract("easy", "[[check]]\nname = 'easy'\nkind = 'command'\nrun = 'true'\n");
    assert_eq!(sandbox.run_job(&["--json"]).exits(0).json()["task"], "job");
    assert!(sandbox.launch(2, "prompt").contains("Check \"done:easy\" failed"));
}

#[test]
fn nudges_are_bounded_and_denials_are_named_as_the_cause() {
    let sandbox = stage(WRITTEN, &[r#"begin; fire PermissionRequest '"tool_name":"Bash"'; finish"#]);
    sandbox.run_job(&["--nudges", "2"]).exits(1).says("written").says("Bash denied 3 times").says("likely cause");
    assert_eq!(sandbox.launches(), 3);
}

#[test]
fn a_turn_that_the_client_cuts_short_is_neither_complete_nor_nudged() {
    let cut = r#"echo '{"type":"result","subtype":"error_max_turns","is_error":true}'; leave 1"#;
    for (before, code) in [("", 1), ("touch out.txt;", 3), ("touch out.txt; fire Stop;", 3)] {
        let sandbox = stage(WRITTEN, &[&format!("begin; {before} {cut}")]);
        sandbox.run_job(&[]).exits(code).says("--max-turns");
        assert_eq!(sandbox.launches(), 1);
    }
}

#[test]
fn a_crash_fails_the_run() {
    stage(WRITTEN, &["begin; touch out.txt; kill -9 $$"]).run_job(&[]).exits(4).says("failed/crashed");
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "macOS hides the variables of its own perl")]
fn a_stall_is_ended_and_uses_a_nudge() {
    let contract = format!("lease = '3s'\n{WRITTEN}");
    let sandbox = stage(&contract, &["prompt; stray; hang", WORKS]);
    sandbox.run_job(&[]).exits(0).says("silent for too long").says("another try");
    assert!(!sandbox.is_running("stray") && !sandbox.is_running("hanging"));

    let sandbox = stage(&contract, &["begin; touch out.txt; hang"]);
    sandbox.run_job(&["--nudges", "0"]).exits(5).says("passed");
    assert_eq!(state_of(&sandbox.only_session()), "stalled/tool");
}

#[test]
fn background_work_has_its_own_lease_unless_the_contract_waives_it() {
    let waits = r#"begin; stop '{"type":"shell"}'; hang"#;
    let sandbox = stage(&format!("lease = '2s'\nbackground_lease = '4s'\n{WRITTEN}"), &[waits]);
    sandbox.run_job(&["--nudges", "0"]).exits(5).says("stalled/background");

    let sandbox =
        stage(&format!("wait_for_background = false\n{WRITTEN}"), &[&waits.replace("begin;", "begin; touch out.txt;")]);
    sandbox.run_job(&[]).exits(0);
    assert!(!sandbox.is_running("hanging"));
}

#[test]
fn the_deadline_ends_the_client_and_a_person_can_see_it() {
    let sandbox = stage(WRITTEN, &["begin; hang"]);
    sandbox.run_job(&["--deadline", "2s"]).exits(5).says("ended at the deadline");
    assert_eq!(state_of(&sandbox.only_session()), "stalled/deadline");
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "macOS hides the variables of its own perl")]
fn no_end_of_a_run_leaves_a_process_of_the_client() {
    for (signal, state) in [
        (Signal::INT, "uncertain/ended_mid_turn"),
        (Signal::TERM, "uncertain/ended_mid_turn"),
        (Signal::KILL, "failed/crashed"),
    ] {
        let sandbox = stage(WRITTEN, &["begin; touch out.txt; stray; hang"]);
        let mut run = sandbox.start_job(&[]);
        sandbox.await_pid("hanging");
        assert_eq!(run.signal(signal), Some(signal.as_raw()));
        eventually("all have gone", || (!sandbox.is_running("stray") && !sandbox.is_running("hanging")).then_some(()));
        assert_eq!(state_of(&sandbox.only_session()), state);
        assert!(sandbox.project.join("out.txt").exists());
    }
    let sandbox = stage(WRITTEN, &["begin; stray; finish"]);
    sandbox.run_job(&["--nudges", "0"]).exits(1);
    assert!(!sandbox.is_running("stray"));
}

#[test]
fn a_signal_ends_the_checks_too() {
    let slow = "[[check]]\nname = 'slow'\nkind = 'command'\nrun = 'echo $$ > $HOME/check; sleep 600'\n";
    for signal in [Signal::TERM, Signal::KILL] {
        let sandbox = stage(slow, &[WORKS]);
        let mut run = sandbox.start_job(&[]);
        sandbox.await_pid("check");
        run.signal(signal);
        eventually("the check has gone", || (!sandbox.is_running("check")).then_some(()));
        assert_ne!(sandbox.only_session()["state"], "complete");
    }
}

#[test]
fn nobody_is_paged_until_the_run_gives_up_or_is_killed() {
    let sandbox = stage(WRITTEN, &[PRETENDS, "await go; begin; api_error server_error"]);
    sandbox.configure(TO_FILE);
    let _watcher = sandbox.watch();
    let mut run = sandbox.start_job(&["--backoff", "1h"]);
    sandbox.await_journal("\"nudge\"", 1);
    let id = sandbox.only_session()["session"].as_str().unwrap().to_owned();
    sandbox.donewatch(&["wait", &id, "--timeout", "1s"]).exits(7);
    sandbox.release("go");
    sandbox.await_journal("\"retry\"", 1);
    sandbox.donewatch(&["nudge", &id]).exits(7).says("is still working on");
    sandbox.donewatch(&["wait", &id, "--timeout", "1s"]).exits(7);
    assert_eq!(sandbox.alerts().len(), 0);

    run.signal(Signal::KILL);
    assert_eq!(sandbox.await_alerts(1), ["failed/server_error"]);
    sandbox.donewatch(&["wait", &id]).exits(4);
    sandbox.run_job(&["--retries", "0"]).exits(4);
    assert_eq!(sandbox.await_alerts(2), ["failed/server_error"; 2]);
}
