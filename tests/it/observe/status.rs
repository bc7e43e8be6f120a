//! `donewatch status` and `wait`, on sessions that the real hook recorded.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::journals::{HOUR, backdate, edit_records, hash, journal};
use crate::support::sandbox::{Client, DONEWATCH, Ran, Sandbox, eventually, feed, state_of, write};

const HAS_REPORT: &str =
    "needs_change = false\n[[check]]\nname = \"report\"\nkind = \"command\"\nrun = \"test -f report.txt\"\n";

fn listed(sandbox: &Sandbox, flags: &[&str]) -> Vec<Value> {
    let ran = sandbox.donewatch(&[&["status", "--json"], flags].concat()).exits(0);
    ran.json().as_array().unwrap().clone()
}

fn ask(client: &Client) {
    client.prompt("Build it");
    client.fire("PreToolUse", json!({"tool_name": "Bash"}));
    client.fire("PermissionRequest", json!({"tool_name": "Bash"}));
}

fn fire_without_pid(client: &Client, event: &str) {
    feed(&mut client.hook_of_no_process(), &client.payload(event, json!({}))).exits(0);
}

fn becomes(client: &Client, state: &str) {
    eventually(state, || (client.state() == state).then_some(()));
}

fn wait(client: &Client, timeout: &str) -> Ran {
    client.sandbox.donewatch(&["wait", &client.id, "--timeout", timeout])
}

#[test]
fn with_no_sessions_it_says_how_to_begin_and_writes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.donewatch(&["status"]).exits(0).says("donewatch doctor");
    assert!(listed(&sandbox, &[]).is_empty() && !sandbox.state.exists());
}

#[test]
fn those_who_need_a_person_come_first() {
    let sandbox = Sandbox::new();
    let [over, working, yours, failed, asking] = ["a", "b", "c", "d", "e"].map(|id| sandbox.session(id));
    for client in [&over, &working, &yours, &failed] {
        client.prompt("Go");
    }
    over.stop();
    over.fire("SessionEnd", json!({}));
    yours.stop();
    failed.fire("StopFailure", json!({"error": "rate_limit"}));
    ask(&asking);
    let order: Vec<_> = listed(&sandbox, &[]).iter().map(|entry| entry["session"].clone()).collect();
    assert_eq!(order, [&asking, &failed, &yours, &working, &over].map(hash));
    assert_eq!(failed.state(), "failed/rate_limit");
}

#[test]
fn a_pipe_gets_one_plain_line_for_each_session() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.session("one");
    client.cwd = sandbox.root.join("sh\x1b[2J\nop");
    ask(&client);
    client.report("waiting", Some("permission prompt"));
    let table = sandbox.donewatch(&["status"]).exits(0).says("sh[2J op").says("approve or deny Bash").stdout;
    assert!(table.lines().count() == 2 && !table.contains('\x1b'), "{table:?}");
}

#[test]
fn an_approval_shows_in_the_status_file_alone_and_nothing_is_journalled() {
    let sandbox = Sandbox::new();
    let client = sandbox.session("one");
    ask(&client);
    let before = fs::read(journal(&client)).unwrap();
    client.report("waiting", Some("permission prompt"));
    assert_eq!((client.state().as_str(), &client.status()["tool"]), ("waiting_human/permission", &json!("Bash")));
    client.report("busy", None);
    becomes(&client, "working");
    client.report("idle", None);
    becomes(&client, "waiting_human/interrupted");
    assert_eq!(fs::read(journal(&client)).unwrap(), before);
}

#[test]
fn without_a_status_file_the_tools_end_closes_its_dialog() {
    let sandbox = Sandbox::new();
    for event in ["PostToolUse", "PostToolUseFailure"] {
        let client = sandbox.session(event);
        ask(&client);
        client.fire(event, json!({"tool_name": "Bash", "agent_id": "helper"}));
        assert_eq!(client.state(), "waiting_human/permission");
        client.fire(event, json!({"tool_name": "Bash"}));
        assert_eq!(client.state(), "working");
    }
}

#[test]
fn a_status_file_that_is_not_this_sessions_answers_no_dialog() {
    let sandbox = Sandbox::new();
    let client = sandbox.session("one");
    ask(&client);
    backdate(&client, HOUR, HOUR);
    let file = sandbox.claude.join(format!("sessions/{}.json", client.process.id()));
    let changed = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64 - 5_000;
    let busy = |id, start: Option<&str>| {
        json!({"sessionId": id, "procStart": start, "status": "busy", "statusUpdatedAt": changed}).to_string()
    };
    let of_an_earlier_process = cfg!(target_os = "linux").then(|| busy("one", Some("1")));
    for foreign in [busy("two", None), "{\"sessionId\":".into()].into_iter().chain(of_an_earlier_process) {
        write(&file, &foreign);
        assert_eq!(client.state(), "waiting_human/permission", "{foreign}");
    }
    write(&file, busy("one", None));
    assert_eq!(client.state(), "working");
}

#[test]
fn a_killed_client_has_crashed_only_if_it_was_at_work() {
    let sandbox = Sandbox::new();
    let [mut busy, mut resting] = ["busy", "resting"].map(|id| sandbox.session(id));
    ask(&busy);
    resting.prompt("Go");
    resting.stop();
    busy.kill();
    resting.kill();
    for _ in 0..2 {
        let entries = listed(&sandbox, &[]);
        assert_eq!(entries.iter().map(state_of).collect::<Vec<_>>(), ["failed/crashed", "uncertain/outcome_unknown"]);
        assert!(entries.iter().all(|entry| entry["open"] == false));
        assert_eq!(fs::read_dir(sandbox.state.join("open")).unwrap().count(), 0);
    }
    let resumed = sandbox.session("busy");
    resumed.fire("SessionStart", json!({"source": "resume"}));
    resumed.prompt("Go on");
    assert_eq!(
        listed(&sandbox, &[]).iter().map(state_of).collect::<Vec<_>>(),
        ["working", "uncertain/outcome_unknown"]
    );
}

#[test]
fn after_clear_only_the_new_session_is_open_whatever_comes_late() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.session("old");
    client.prompt("Go");
    client.stop();
    client.fire("SessionEnd", json!({"reason": "clear"}));
    client.fire("PostToolUse", json!({"tool_name": "Bash"}));
    client.id = "new".into();
    client.fire("SessionStart", json!({"source": "clear"}));
    let open: Vec<_> = listed(&sandbox, &[]).into_iter().filter(|entry| entry["open"] == true).collect();
    assert_eq!(open, [client.status()]);
}

#[test]
fn a_session_with_no_known_process_never_stalls_unprompted_and_ages_out() {
    let sandbox = Sandbox::new();
    let [unused, rebooted] = ["unused", "rebooted"].map(|id| sandbox.session(id));
    fire_without_pid(&unused, "SessionStart");
    backdate(&unused, 72 * HOUR, 23 * HOUR);
    assert_eq!((unused.state().as_str(), &unused.status()["open"]), ("uncertain/no_prompt", &json!(true)));
    backdate(&unused, HOUR, HOUR);
    assert_eq!(unused.status()["open"], false);

    fire_without_pid(&rebooted, "UserPromptSubmit");
    edit_records(&rebooted, |record| record["at"]["boot"] = json!(record["at"]["boot"].as_u64().unwrap() ^ 1));
    assert_eq!(rebooted.state(), "failed/crashed");
}

#[test]
fn background_work_of_any_type_is_not_done() {
    let sandbox = Sandbox::new();
    for kind in ["shell", "subagent", "monitor", "something-new"] {
        let client = sandbox.session(kind);
        client.prompt("Go");
        client.fire("Stop", json!({"background_tasks": [{"type": kind, "status": "running"}]}));
        assert_eq!(client.state(), "waiting_background/tasks");
        client.stop();
        assert_eq!(client.state(), "uncertain/outcome_unknown");
    }
}

#[test]
fn sleep_stalls_nothing_and_the_lease_is_the_users() {
    let sandbox = Sandbox::new();
    let client = sandbox.session("one");
    client.prompt("Go");
    backdate(&client, 8 * HOUR, 0);
    assert_eq!(client.state(), "working");
    backdate(&client, -16 * HOUR, HOUR);
    assert_eq!(client.state(), "stalled/silent");
    write(&sandbox.config, "lease = \"2h\"");
    assert_eq!(client.state(), "working");
}

#[test]
fn an_error_in_the_settings_is_shown_at_its_line_and_hides_no_session() {
    let sandbox = Sandbox::new();
    let client = sandbox.session("one");
    ask(&client);
    write(&sandbox.config, "\nleese = \"2h\"\n");
    sandbox.donewatch(&["status"]).exits(0).says("config.toml:2:1").says("`lease`").says("waiting_human");
}

#[test]
fn only_the_ten_that_ended_last_are_read_and_old_markers_are_trimmed() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.session("");
    let mut ended = Vec::new();
    for number in 0..25 {
        client.id = format!("session-{number}");
        client.fire("SessionEnd", json!({}));
        listed(&sandbox, &[]);
        ended.push(hash(&client));
    }
    let folder = sandbox.state.join("ended");
    let markers = || fs::read_dir(&folder).unwrap().count();
    assert_eq!((markers(), listed(&sandbox, &["--all"]).len()), (25, 25));

    for number in 0..100 {
        write(&folder.join(format!("{number:015}-{number:016x}")), "");
    }
    // To read this journal would be an error.
    let oldest = sandbox.state.join(format!("journal/{}.jsonl", ended[0]));
    fs::remove_file(&oldest).unwrap();
    fs::create_dir(&oldest).unwrap();
    let shown: Vec<_> = listed(&sandbox, &[]).iter().rev().map(|entry| entry["session"].clone()).collect();
    assert_eq!(shown, ended[15..]);
    assert_eq!(markers(), 25);
}

#[test]
fn a_label_that_needs_a_search_comes_only_with_all_or_by_name() {
    let sandbox = Sandbox::new();
    let client = sandbox.session("5f1177a6-7dce");
    client.prompt("Go");
    write(&sandbox.claude.join("projects/-srv-shop/5f1177a6-7dce.jsonl"), "");
    assert_eq!(listed(&sandbox, &[])[0]["label"], hash(&client)[..8]);
    assert_eq!(listed(&sandbox, &["--all"])[0]["label"], "srv-shop");
    assert_eq!(client.status()["client_id"], "5f1177a6-7dce");
    client.report("busy", None);
    assert_eq!(listed(&sandbox, &[])[0]["label"], "project");
}

#[test]
fn a_session_is_named_by_the_start_of_its_hash_or_its_id() {
    let sandbox = Sandbox::new();
    let [first, second] = ["run-one", "run-two"].map(|id| sandbox.session(id));
    for client in [&first, &second] {
        client.prompt("Go");
        client.report("busy", None);
    }
    let whole = hash(&first);
    for name in [&whole, &whole[..8], &whole[..8].to_uppercase(), "run-o"] {
        assert_eq!(listed(&sandbox, &[name]), [first.status()], "{name}");
    }
    sandbox.donewatch(&["status", "run-"]).exits(2).says("matches 2 sessions").says(&whole);
    sandbox.donewatch(&["status", "nobody"]).exits(2).says("no session is called \"nobody\"");
    sandbox.donewatch(&["status", ""]).exits(2).says("empty");
    sandbox.donewatch(&["wait", "nobody"]).exits(2);
}

#[test]
fn a_verifier_that_died_is_a_check_error() {
    let sandbox = Sandbox::new();
    let client = sandbox.session("one");
    let mut verifier = sandbox.session("stand-in");
    verifier.prompt("Go");
    client.prompt("Go");
    client.stop();
    let mut record: Value = fs::read_to_string(journal(&verifier)).unwrap().parse().unwrap();
    let process = record["body"]["event"]["process"].take();
    let mut text = fs::read_to_string(journal(&client)).unwrap();
    for body in [json!({"binding": {"task": "export"}}), json!({"verifier": {"process": process, "alive": true}})] {
        record["body"] = body;
        text += &format!("{record}\n");
    }
    write(&journal(&client), text);
    assert_eq!(client.state(), "working/verifying");
    verifier.kill();
    assert_eq!(client.state(), "uncertain/check_error");
}

#[test]
fn a_resumed_session_is_not_complete_while_no_hook_has_spoken() {
    let mut sandbox = Sandbox::with_repository(&[("report.txt", "done")]);
    sandbox.contract("report", HAS_REPORT);
    sandbox.variables.push(("DONEWATCH_TASK".into(), "report".into()));
    let client = sandbox.session("one");
    client.stop();
    assert_eq!(client.verdict(), "complete/verified");
    client.fire("SessionEnd", json!({}));
    client.report("idle", None);
    assert_eq!(client.status()["open"], false);
    let resumed = sandbox.session("one");
    resumed.report("busy", None);
    becomes(&resumed, "working");
}

#[test]
fn wait_exits_with_the_state() {
    let sandbox = Sandbox::with_repository(&[]);
    sandbox.contract("report", HAS_REPORT);
    let mut client = sandbox.session("one");
    client.fire("SessionStart", json!({}));
    wait(&client, "0").exits(7).says("no_prompt");
    ask(&client);
    wait(&client, "0").exits(6).says("waiting_human/permission");
    client.stop();
    wait(&client, "90s").exits(3);
    client.work_on("done:report");
    wait(&client, "200ms").exits(7);
    client.stop();
    wait(&client, "90s").exits(1);
    sandbox.write("report.txt", "done");
    client.stop();
    wait(&client, "90s").exits(0).says("complete/verified");
    client.work_on("More");
    backdate(&client, HOUR, HOUR);
    wait(&client, "90s").exits(5);
    client.kill();
    wait(&client, "90s").exits(4);
}

#[test]
fn wait_returns_when_the_session_comes_to_rest() {
    let sandbox = Sandbox::new();
    let client = sandbox.session("one");
    client.fire("SessionStart", json!({}));
    let mut command = sandbox.command(DONEWATCH);
    let waiting = command.args(["wait", "one", "--timeout", "90s"]).stdout(Stdio::piped()).spawn().unwrap();
    client.prompt("Go");
    client.fire("Stop", json!({"background_tasks": [{"type": "shell"}]}));
    wait(&client, "600ms").exits(7);
    client.fire("StopFailure", json!({"error": "server_error"}));
    Ran::from(waiting.wait_with_output().unwrap()).exits(4).says("failed/server_error");
}
