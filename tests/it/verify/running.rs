//! How checks run: in order, in turn, within their limits, and without leaving a process behind.

use serde_json::json;

use crate::support::sandbox::{Sandbox, eventually, write};
use crate::support::work::{
    CHECK_ERROR, HOLD, MISSING, VERIFIED, all_in, await_end_of, await_note, check, command, idle_project, note,
    project, src_changed, text,
};

/// A child that only SIGKILL ends. Its pid is in `~/child`.
const STUBBORN: &str = "sh -c 'trap \"\" TERM; echo $$ > ~/child; exec sleep 300' & wait";

fn judged(sandbox: &Sandbox) -> (String, serde_json::Value) {
    let client = sandbox.session("s");
    client.prompt("done:task");
    (client.finish(), client.details())
}

#[test]
fn checks_of_the_diff_come_first_and_a_failure_there_skips_the_commands() {
    let (first, second) = (command("a", "echo a >> ~/ran; false"), command("b", "echo b >> ~/ran; echo x > made"));
    let sandbox = project("task", &[first, second, check("file", "path = 'made'"), src_changed()].concat());
    let client = sandbox.session("s");
    client.work_on("done:task");
    assert_eq!(client.finish(), MISSING);
    assert_eq!(client.results(), ["a=skipped", "b=skipped", "file=failed", "changed=failed"]);
    client.bash("echo new > src/lib.txt");
    assert_eq!(client.finish(), MISSING);
    assert_eq!(client.results(), ["a=failed", "b=passed", "file=passed", "changed=passed"]);
    assert_eq!(note(&sandbox, "ran"), "a\nb\n");
}

#[test]
fn a_failure_outranks_an_error_and_the_journal_has_the_facts_of_each() {
    let sandbox = project("task", &(command("gone", "no-such-tool") + &command("tests", "printf abc; exit 3")));
    let client = sandbox.session("s");
    client.prompt("done:task");
    assert_eq!(client.finish(), MISSING);
    let tests = &client.status()["checks"][1];
    assert_eq!(tests["exit"], 3);
    assert_eq!(tests["digest"], "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert!(tests["at"].is_string() && tests["duration_ms"].is_u64());
}

#[test]
fn a_tool_that_is_not_on_the_path_is_named() {
    for run in ["run = 'no-such-tool test'", "run = ['no-such-tool', 'test']"] {
        let (state, checks) = judged(&project("task", &check("command", run)));
        assert_eq!(state, CHECK_ERROR);
        assert!(text(&checks[0]["found"]).contains("no-such-tool"), "{checks}");
    }
}

#[test]
fn without_git_the_checks_of_the_diff_are_errors() {
    let mut sandbox = project("task", &check("unchanged", "paths = 'src'"));
    sandbox.sh("ln -s $(command -v cat) ../bin/");
    sandbox.variables.push(("PATH".into(), sandbox.root.join("bin").display().to_string()));
    let (state, checks) = judged(&sandbox);
    assert_eq!(state, CHECK_ERROR);
    assert!(text(&checks[0]["found"]).contains("cannot run git"), "{checks}");
}

#[test]
fn a_command_has_its_folder_and_variables_but_not_the_clients_login() {
    let mut sandbox = idle_project("task", &(command("env", "env > ~/env") + "cwd = 'src'\nenv = { MODE = 'ci' }"));
    let secrets = ["CLAUDE_CODE_MESSAGING_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "OTEL_EXPORTER_OTLP_HEADERS"];
    sandbox.variables.extend(secrets.map(|name| (name.into(), "a-secret".into())));
    let client = sandbox.session("s");
    client.prompt("done:task");
    assert_eq!(client.finish(), VERIFIED);
    let seen = note(&sandbox, "env");
    assert!(seen.contains("MODE=ci\n") && seen.contains("/project/src\n"), "{seen}");
    assert!(!seen.contains("a-secret") && !seen.contains("CLAUDE_PID"), "{seen}");
}

#[test]
fn a_check_that_overruns_is_ended_with_all_its_children() {
    let sandbox = project("task", &(command("slow", STUBBORN) + "timeout = '1s'"));
    let client = sandbox.session("s");
    client.prompt("done:task");
    assert_eq!(client.finish(), CHECK_ERROR);
    await_end_of(&await_note(&sandbox, "child"));
}

#[test]
fn a_child_that_keeps_the_output_open_lives_for_the_later_checks_and_no_longer() {
    let server = command("start", "sleep 300 & echo $! > ~/child; exit 0");
    let sandbox = idle_project("task", &(server + &command("use", "kill -0 $(cat ~/child)")));
    let client = sandbox.session("s");
    client.prompt("done:task");
    assert_eq!(client.finish(), VERIFIED);
    await_end_of(&await_note(&sandbox, "child"));
}

#[test]
fn a_call_that_can_write_cancels_the_checks_and_what_they_wrote_is_not_held_against_the_work() {
    let slow = command("slow", &format!("[ -e ~/child ] && exit; touch cache; {STUBBORN}"));
    let sandbox = idle_project("task", &(check("scope", "paths = 'src'") + &slow));
    let client = sandbox.session("s");
    client.prompt("done:task");
    client.stop();
    let child = await_note(&sandbox, "child");
    assert_eq!(client.state(), "working/verifying");
    client.work_on("One more thing");
    await_end_of(&child);
    assert_eq!((client.state(), client.results()), ("working".into(), vec![]));
    assert_eq!(client.finish(), VERIFIED);
}

#[test]
fn a_verifier_that_is_killed_takes_its_checks_along_and_gives_no_verdict() {
    let sandbox = project("task", &command("slow", &format!("echo $PPID > ~/verifier; {STUBBORN}")));
    let client = sandbox.session("s");
    client.prompt("done:task");
    client.stop();
    let child = await_note(&sandbox, "child");
    sandbox.sh("kill -9 $(cat ~/verifier)");
    await_end_of(&child);
    assert_eq!(client.verdict(), CHECK_ERROR);
}

#[test]
fn the_end_of_a_session_waits_for_the_verdict_that_is_coming() {
    let sandbox = idle_project("task", &command("slow", &format!("echo run >> ~/ran; {HOLD}")));
    let mut client = sandbox.session("s");
    client.prompt("done:task");
    client.stop();
    await_note(&sandbox, "ran");
    client.fire("SessionEnd", json!({"reason": "other"}));
    client.kill();
    sandbox.sh("touch ~/go");
    sandbox.donewatch(&["wait", "s"]).exits(0);
    assert_eq!(note(&sandbox, "ran"), "run\n");
}

/// How many of four sessions were in their check at once, at most.
fn overlap(settings: &str, keys: &str, allowed: usize) -> usize {
    let line = format!("echo + >> ~/log; {HOLD}; sleep 0.1; echo - >> ~/log");
    let sandbox = idle_project("task", &(command("tests", &line) + keys));
    write(&sandbox.config, settings);
    let clients = ["a", "b", "c", "d"].map(|id| sandbox.session(&format!("session-{id}")));
    for client in &clients {
        // No hook waits for the checks that are being held.
        client.prompt("done:task");
        client.stop();
    }
    eventually("the first checks run", || (note(&sandbox, "log").lines().count() >= allowed).then_some(()));
    assert!(clients.iter().all(|client| client.state() == "working/verifying"));
    sandbox.sh("touch ~/go");
    assert!(clients.iter().all(|client| client.verdict() == VERIFIED));
    let step = |running: &mut usize, line: &str| {
        *running = if line == "+" { *running + 1 } else { *running - 1 };
        Some(*running)
    };
    note(&sandbox, "log").lines().scan(0, step).max().unwrap()
}

#[test]
fn the_cap_and_named_locks_make_sessions_take_turns() {
    for (settings, keys, allowed) in [("", "", 4), ("max_verifiers = 2", "", 2), ("", "lock = 'db/main'", 1)] {
        assert_eq!(overlap(settings, keys, allowed), allowed, "{settings}{keys}");
    }
}

#[test]
fn output_of_any_size_is_searched_but_only_its_end_is_kept() {
    let flood = "echo 7 passed; yes 'a line of output' | head -c 50000000; echo the end >&2";
    let searched = command("searched", "echo 7 passed; seq 500000") + "output_matches = '^7 passed$'\n";
    let sandbox =
        project("task", &format!("on_missing = 'block'\n{searched}{}", command("a", &format!("{flood}; false"))));
    let client = sandbox.session("s");
    client.prompt("done:task");
    let reply = client.stop().json();
    let reason = text(&reply["reason"]);
    assert!(reason.len() < 10_000 && reason.contains("the end") && !reason.contains("searched"), "{reason}");
    assert!(all_in(&sandbox.state).iter().all(|path| path.metadata().unwrap().len() < 20_000));
}
