//! `doctor` passes a sound set-up, and names each break.

use std::fs;
use std::net::TcpListener;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::journals::{backdate, edit_records};
use crate::support::run_double::{LIMITED, WRITTEN, stage};
use crate::support::sandbox::{DONEWATCH, HOOK, Sandbox, eventually, feed, write};
use crate::support::tmux::Tmux;
use crate::support::watching::{Server, TO_FILE};

const CHECK: &str = "[[check]]\nname = 'tests'\nkind = 'command'\n";

fn sound() -> Sandbox {
    let sandbox = Sandbox::with_repository(&[]);
    sandbox.donewatch(&["install"]).exits(0);
    sandbox.contract("export", &format!("{CHECK}run = 'cd . && grep -q good out'"));
    sandbox.configure(TO_FILE);
    sandbox
}

/// Each finding that is not ok, as one line.
#[track_caller]
fn complaints(sandbox: &Sandbox, flags: &[&str]) -> Vec<String> {
    let ran = sandbox.donewatch(&[&["doctor", "--json"], flags].concat());
    let findings = ran.json().as_array().unwrap().clone();
    ran.exits(findings.iter().any(|it| it["result"] == "broken").into());
    let line = |it: &Value| ["result", "check", "found", "fix"].map(|key| it[key].as_str().unwrap()).join(" | ");
    // macOS always has a desktop, so any route brings that hint.
    let counts = |line: &String| !(cfg!(target_os = "macos") && line.contains("`desktop = true`"));
    findings.iter().filter(|it| it["result"] != "ok").map(line).filter(counts).collect()
}

/// `start` is as in `broken | hook`.
#[track_caller]
fn finds(sandbox: &Sandbox, start: &str, text: &str) {
    let all = complaints(sandbox, &[]);
    assert!(all.iter().any(|line| line.starts_with(start) && line.contains(text)), "no {start}: {text} in {all:#?}");
}

#[track_caller]
fn finds_nothing(sandbox: &Sandbox) {
    assert_eq!(complaints(sandbox, &[]), [""; 0]);
}

fn edit_settings(sandbox: &Sandbox, edit: impl FnOnce(&mut Value)) {
    let path = sandbox.claude.join("settings.json");
    let mut settings = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    edit(&mut settings);
    write(&path, settings.to_string());
}

fn stop_hook(command: &str) -> Value {
    json!([{"hooks": [{"type": "command", "command": command, "timeout": 3600}]}])
}

/// With one session that has come and gone.
fn used() -> Sandbox {
    let sandbox = sound();
    sandbox.session("old").fire("SessionEnd", json!({}));
    sandbox
}

#[test]
fn a_sound_setup_passes_and_is_left_as_it_was() {
    let sandbox = used();
    let snapshot = || sandbox.sh("find .. -type f -exec cksum {} + | sort; find .. | sort").stdout;
    let before = snapshot();
    finds_nothing(&sandbox);
    sandbox.donewatch(&["doctor"]).exits(0).says("recorded a test event").says("All is well");
    assert_eq!(snapshot(), before);
}

#[test]
fn a_minimal_install_a_repeated_one_and_the_plugin_are_all_sound() {
    let sandbox = sound();
    sandbox.donewatch(&["install", "--local"]).exits(0);
    finds_nothing(&sandbox);
    sandbox.donewatch(&["uninstall"]).exits(0);
    sandbox.donewatch(&["install", "--local", "--minimal"]).exits(0);
    finds_nothing(&sandbox);
    sandbox.enable_plugin();
    sandbox.link_hook_into("bin");
    finds_nothing(&sandbox);
    sandbox.donewatch(&["uninstall", "--local"]).exits(0);
    finds_nothing(&sandbox);
    fs::remove_dir_all(sandbox.claude.join("plugins")).unwrap();
    finds(&sandbox, "broken | hook", "is on, but not installed");
}

#[test]
fn a_new_machine_is_told_to_install() {
    let sandbox = Sandbox::new();
    finds(&sandbox, "broken | events", "run `donewatch install`");
    finds(&sandbox, "warning | route", "cannot show desktop notifications");
    sandbox.donewatch(&["install"]).exits(0);
    sandbox.donewatch(&["doctor"]).exits(0);
    assert!(!sandbox.state.exists());
}

#[test]
fn a_client_that_does_not_suit_the_events_is_named() {
    let sandbox = sound();
    sandbox.add_program("claude", "exit 127");
    finds(&sandbox, "warning | client", "no working `claude`");
    sandbox.add_program("claude", "echo 2.0.9");
    finds(&sandbox, "broken | client", "older than 2.1.214");
    sandbox.add_program("claude", "echo 2.1.332");
    finds(&sandbox, "broken | client", "registers the Interrupt event");
    sandbox.donewatch(&["install"]).exits(0);
    finds_nothing(&sandbox);
    sandbox.add_program("claude", "echo 2.1.358");
    finds(&sandbox, "warning | client", "Interrupt event is not registered");
}

#[test]
fn settings_that_lose_or_double_events_are_named() {
    type Edit = fn(&mut Value);
    let cases: [(Edit, &str, &str); 7] = [
        (|it| it["disableAllHooks"] = json!(true), "broken | settings", "disableAllHooks"),
        (|it| it["hooks"]["StopFailure"] = json!([]), "broken | events", "StopFailure"),
        (|it| it["hooks"]["PostToolUse"][0]["matcher"] = json!("Bash"), "broken | events", "matcher: PostToolUse"),
        (|it| it["hooks"]["Stop"][0]["hooks"][0]["timeout"] = json!(5), "warning | events", "Stop after 5s"),
        (|it| it["hooks"]["Stop"] = stop_hook("/gone/donewatch-hook"), "broken | hook", "/gone/donewatch-hook"),
        (|it| it["env"] = json!({"DONEWATCH_HOME": "/other"}), "broken | state", "DONEWATCH_HOME=/other"),
        (|it| it["env"] = json!({"PATH": "/nowhere"}), "broken | contract", "PATH: git, grep"),
    ];
    for (edit, start, text) in cases {
        let sandbox = sound();
        edit_settings(&sandbox, edit);
        finds(&sandbox, start, text);
    }
    let sandbox = sound();
    sandbox.write(".claude/settings.local.json", json!({"hooks": {"Stop": stop_hook(HOOK)}}).to_string());
    finds(&sandbox, "broken | events", "Stop is recorded twice");
    sandbox.donewatch(&["uninstall", "--local"]).exits(0);
    sandbox.write(".claude/settings.json", r#"{"disableAllHooks": true,}"#);
    finds(&sandbox, "broken | settings", "not valid JSON");
    sandbox.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    sandbox.write(".claude/settings.local.json", r#"{"disableAllHooks": false}"#);
    finds_nothing(&sandbox);
}

#[test]
fn a_hook_that_is_deaf_alone_or_beside_another_version_is_named() {
    let sandbox = sound();
    edit_settings(&sandbox, |it| it["hooks"]["Stop"] = stop_hook("~/../bin/donewatch-hook"));
    sandbox.add_program("donewatch-hook", "true");
    finds(&sandbox, "broken | hook", "it did not record a test event");
    sandbox.sh(&format!("cp '{HOOK}' ../bin/"));
    finds(&sandbox, "broken | hook", "bin/donewatch beside it");
    sandbox.add_program("donewatch", "echo donewatch 0.0.1");
    finds(&sandbox, "broken | hook", "has version 0.0.1");
    sandbox.add_program("donewatch", &format!("exec '{DONEWATCH}' \"$@\""));
    finds_nothing(&sandbox);
}

#[test]
fn nothing_that_a_repository_brought_is_run() {
    let sandbox = sound();
    sandbox.write("tools/donewatch-hook", "#!/bin/sh\ntouch ran");
    sandbox.sh("chmod +x tools/donewatch-hook");
    sandbox.write(".claude/settings.json", json!({"hooks": {"Stop": stop_hook("tools/donewatch-hook")}}).to_string());
    sandbox.write(".donewatch/new.toml", format!("{CHECK}run = 'touch ran'"));
    finds(&sandbox, "warning | hook", "was not tried");
    assert!(!sandbox.project.join("ran").exists());
}

#[test]
fn damage_to_the_state_folder_is_named() {
    let cases = [
        ("chmod 500 journal", "broken | state", "nothing can be written in"),
        ("chmod 755 . journal", "broken | state", "journal (755)"),
        ("rm key", "broken | state", "is lost"),
        ("echo short > key", "broken | state", "is damaged"),
        ("mkdir flags; touch flags/00000000000000ab.gap", "warning | state", "could not be written, and are lost"),
        ("printf '{\"v\":1,' >> journal/$(ls journal)", "warning | sessions", "damaged or lost lines"),
        ("echo '{\"v\":9}' >> journal/$(ls journal)", "warning | sessions", "a newer donewatch"),
        ("rm -r ../state; touch ../state", "broken | state", "set DONEWATCH_HOME"),
    ];
    for (damage, start, text) in cases {
        let sandbox = used();
        sandbox.sh(&format!("cd ../state; umask 77; {damage}"));
        finds(&sandbox, start, text);
        sandbox.sh("chmod -R u+w ../state");
    }
}

#[test]
fn faults_that_have_passed_are_still_told() {
    let sandbox = used();
    fs::remove_file(sandbox.state.join("key")).unwrap();
    let client = sandbox.session("new");
    client.fire("SessionStart", json!({}));
    finds(&sandbox, "warning | faults", "the key was lost");
    write(&sandbox.state.join("faults.log"), "2020-01-01T00:00:00.000000Z  WARN long ago\n");
    assert!(!complaints(&sandbox, &[]).concat().contains("long ago"));

    client.report("idle", None);
    fs::remove_dir_all(&sandbox.state).unwrap();
    finds(&sandbox, "warning | sessions", "the state folder or its key was deleted");
}

#[test]
fn a_crash_a_reboot_and_a_jump_of_the_clock_are_told() {
    let sandbox = sound();
    let mut client = sandbox.session("one");
    client.prompt("Go");
    backdate(&client, 3 * 3_600_000 + 1_000, 0);
    sandbox.donewatch(&["doctor"]).says("clock jumped ahead, by 3h");
    backdate(&client, -6 * 3_600_000 - 2_000, 0);
    finds(&sandbox, "warning | sessions", "clock was set back by 3h");
    client.kill();
    finds(&sandbox, "warning | sessions", "the client's process died");
    edit_records(&client, |record| record["at"]["boot"] = json!(record["at"]["boot"].as_u64().unwrap() ^ 1));
    finds(&sandbox, "warning | sessions", "the machine restarted");
}

#[test]
fn a_verifier_that_was_killed_is_told() {
    let sandbox = sound();
    sandbox.contract("fatal", &format!("{CHECK}run = 'kill -9 $PPID'"));
    let client = sandbox.session("one");
    client.prompt("done:fatal");
    client.stop();
    assert_eq!(client.verdict(), "uncertain/check_error");
    finds(&sandbox, "warning | sessions", "the checks were killed");
}

#[test]
fn a_run_that_was_killed_at_work_or_before_a_retry_is_told() {
    for (launch, sign) in [("begin; hang", "UserPromptSubmit"), (LIMITED, "\"retry\"")] {
        let sandbox = stage(WRITTEN, &[launch]);
        let mut run = sandbox.start_job(&["--backoff", "1h"]);
        sandbox.await_journal(sign, 1);
        let is_told = || {
            let mut doctor = sandbox.command(DONEWATCH);
            // Asked for its version, the scripted client would play a launch.
            doctor.arg("doctor").env("PATH", &sandbox.project);
            feed(&mut doctor, b"").stdout.contains("`donewatch run`, or its client, was killed")
        };
        assert!(!is_told());
        run.signal(Signal::KILL);
        eventually("doctor tells of it", || is_told().then_some(()));
    }
}

#[test]
fn a_contract_that_cannot_do_its_job_is_named() {
    let sandbox = sound();
    sandbox.write(".donewatch/export.toml", format!("{CHECK}rnu = 'true'"));
    finds(&sandbox, "broken | contract", "export.toml:4:1");
    sandbox.write(".donewatch/export.toml", format!("{CHECK}run = 'true'"));
    finds(&sandbox, "broken | contract", "donewatch allow export");
    sandbox.contract("export", &format!("{CHECK}run = 'CI=1 no-such-tool --all'"));
    finds(&sandbox, "broken | contract", "PATH: no-such-tool");
    sandbox.contract("export", &format!("on_missing = 'block'\n{CHECK}run = 'true'\ntimeout = '2h'"));
    finds(&sandbox, "broken | contract", "client waits only 1h");
}

#[test]
fn an_open_session_needs_a_watcher_that_beats() {
    let sandbox = sound();
    let client = sandbox.session("one");
    client.prompt("Go");
    client.report("busy", None);
    finds(&sandbox, "broken | watcher", "DONEWATCH_WATCH is off");
    let watcher = sandbox.watch();
    eventually("the watcher is found", || complaints(&sandbox, &[]).is_empty().then_some(()));
    let file = sandbox.state.join("watcher.json");
    let mut beat: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    sandbox.sh(&format!("kill -STOP {}", watcher.0.id()));
    beat["at"]["awake"] = json!(beat["at"]["awake"].as_i64().unwrap() - 300_000);
    write(&file, beat.to_string());
    finds(&sandbox, "broken | watcher", "not responded for 5m");
    drop(watcher);
    edit_settings(&sandbox, |it| it["env"] = json!({"DONEWATCH_WATCH": "on"}));
    finds(&sandbox, "broken | watcher", "was killed or cannot start");
}

#[test]
fn a_route_that_cannot_send_is_named() {
    let cases = [
        ("sink = 'desktp'", "broken | config", "did you mean `desktop`"),
        ("sink = 'slack'\nurl = { env = 'SLACK_URL' }", "broken | route", "the variable SLACK_URL"),
        ("sink = 'slack'\nurl = { file = 'slack.url' }", "broken | route", "the file slack.url"),
        ("sink = 'command'\nrun = ['no-such-pager']", "broken | route", "the program no-such-pager"),
    ];
    let sandbox = sound();
    for (route, start, text) in cases {
        sandbox.configure(&format!("[[route]]\n{route}"));
        finds(&sandbox, start, text);
    }
    let server = Server::answering(&["403 Forbidden"]);
    sandbox.configure(&format!("[[route]]\nsink = 'webhook'\nurl = '{}/private-path'", server.url));
    let tested = complaints(&sandbox, &["--send-test"]).concat();
    assert!(
        tested.contains("could not be sent to webhook (route 1): HTTP 403") && !tested.contains("private-path"),
        "{tested}"
    );
    let (_watcher, client) = (sandbox.watch(), sandbox.session("one"));
    client.ask_permission();
    client.await_note("HTTP 403");
    finds(&sandbox, "broken | route", "the last alert could not be sent");
}

#[test]
fn a_test_alert_says_that_it_is_one_and_leaves_nothing_open() {
    let (sandbox, server) = (sound(), Server::answering(&["200 OK"]));
    let others =
        format!("[[route]]\nsink = 'slack'\nurl = '{}'\n[[route]]\nsink = 'board'\nboard = 'team'", server.url);
    sandbox.configure(&format!("{TO_FILE}{others}"));
    finds_nothing(&sandbox);
    assert!(sandbox.alerts().is_empty());

    assert_eq!(complaints(&sandbox, &["--send-test"]), [""; 0]);
    assert_eq!(sandbox.alerts()[0]["test"], true);
    assert!(server.await_requests(1)[0].body.contains("Test alert from donewatch doctor"));
    let board = sandbox.donewatch(&["board", "show", "--board", "team", "--json"]).exits(0).json();
    assert_eq!(
        (&board["tasks"][0]["status"], &board["tasks"][1], &board["asks"]),
        (&json!("completed"), &Value::Null, &json!([]))
    );
    assert_eq!(sandbox.donewatch(&["status", "--all", "--json"]).json(), json!([]));
}

#[test]
#[ignore = "needs tmux"]
fn only_a_person_can_tell_that_the_desktop_showed_the_test_alert() {
    let mut sandbox = sound();
    sandbox.configure("");
    sandbox.add_program("notify-send", "true");
    sandbox.variables.push(("DISPLAY".into(), ":0".into()));
    sandbox.donewatch(&["doctor", "--send-test"]).exits(0).says("If none appeared");
    for (answer, finding, exit) in [("y", "showed a test alert", "exit 0"), ("N", "did not appear", "exit 1")] {
        let tmux = Tmux::shell(&sandbox, answer, &format!("'{DONEWATCH}' doctor --send-test; echo exit $?"));
        tmux.see("Did a test alert appear");
        tmux.run(&["send-keys", answer, "Enter"]);
        // The terminal wraps a long line in the middle of a word.
        let screen = tmux.see(exit).replace(char::is_whitespace, "");
        assert!(screen.contains(&finding.replace(' ', "")), "{screen}");
    }
}

#[test]
fn telemetry_that_goes_astray_or_holds_content_is_named() {
    let (sandbox, taken) = (sound(), TcpListener::bind("127.0.0.1:0").unwrap());
    let config = format!("{TO_FILE}[telemetry]\nlisten = '{}'", taken.local_addr().unwrap());
    sandbox.configure(&config);
    finds(&sandbox, "warning | telemetry", "no client here exports");
    sandbox.donewatch(&["install", "--telemetry"]).exits(0);
    finds_nothing(&sandbox);
    sandbox.configure(TO_FILE);
    finds(&sandbox, "broken | telemetry", "no `[telemetry]`");
    sandbox.configure(&format!("{TO_FILE}[telemetry]\nlisten = '127.0.0.1:0'"));
    finds(&sandbox, "broken | telemetry", "but the receiver is at");

    sandbox.configure(&config);
    edit_settings(&sandbox, |it| it["env"]["OTEL_LOG_USER_PROMPTS"] = json!("1"));
    finds(&sandbox, "warning | telemetry", "OTEL_LOG_USER_PROMPTS");
    let client = sandbox.session("one");
    client.prompt("Go");
    client.stop();
    backdate(&client, 180_000, 180_000);
    finds(&sandbox, "warning | telemetry", "reported no tokens or cost");
    let _watcher = sandbox.watch();
    eventually("the port is found taken", || {
        complaints(&sandbox, &[]).concat().contains("broken | telemetry").then_some(())
    });
}
