//! `donewatch-hook` counts every event that it can, and never gets in the client's way.

use std::io::Write;
use std::process::{Child, Stdio};
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};

use crate::support::sandbox::{Client, HOOK, Ran, Sandbox, feed, write};
use crate::support::work::{VERIFIED, all_in, command, holding, project, src_changed};

#[track_caller]
fn assert_silent(ran: Ran) {
    assert_eq!((ran.code, &*ran.stdout, &*ran.stderr), (0, "", ""));
}

fn journals(sandbox: &Sandbox) -> Vec<String> {
    let files = fs::read_dir(sandbox.state.join("journal")).into_iter().flatten();
    files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect()
}

fn records(sandbox: &Sandbox) -> Vec<Value> {
    let text = journals(sandbox).concat();
    text.lines().filter(|line| !line.is_empty()).map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn faults(sandbox: &Sandbox) -> String {
    fs::read_to_string(sandbox.state.join("faults.log")).unwrap_or_default()
}

fn start_hook(client: &Client) -> Child {
    client.hook().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// A permission request, with raw text as its last field.
fn request_with(field: &[u8]) -> Vec<u8> {
    [br#"{"session_id":"s","hook_event_name":"PermissionRequest","tool_name":"Bash","#, field, b"}"].concat()
}

#[test]
fn input_that_is_no_event_is_logged_without_its_text() {
    let sandbox = Sandbox::new();
    let inputs: [&[u8]; 9] = [
        b"",
        b"null",
        b"[\"SECRET\"]",
        b"SECRET\xff\0",
        b"{}",
        br#"{"session_id":"SECRET","hook_event_name":"Stop","cwd":"/SEC"#,
        br#"{"session_id":"SECRET","hook_event_name":"SECRET"}"#,
        br#"{"session_id":["SECRET"],"hook_event_name":"Stop"}"#,
        br#"{"session_id":"","hook_event_name":"Stop"}"#,
    ];
    for (index, input) in inputs.into_iter().enumerate() {
        assert_silent(feed(&mut sandbox.command(HOOK), input));
        assert_eq!(faults(&sandbox).lines().count(), index + 1, "{}", input.escape_ascii());
    }
    assert_eq!(records(&sandbox), [] as [Value; 0]);
    assert!(holding(&sandbox.state, "SECRET").is_empty());
}

#[test]
fn odd_text_in_one_field_never_costs_the_event() {
    let nested = format!("\"tool_input\":{}{}", "[".repeat(5000), "]".repeat(5000));
    let large = format!("\"tool_response\":\"{}\"", "x".repeat(5 << 20));
    let fields: [&[u8]; 8] = [
        br#""tool_input":{"text":"\ud83d"}"#,
        br#""cwd":"/tmp/\udc00\u0000""#,
        br#""\ud83d":1e999"#,
        br#""cwd":{"not":"text"},"agent_id":null,"from_the_future":[1]"#,
        b"\"cwd\":\"/tmp/\xff\xfe\"",
        b"\"tool_input\":\"\xff\xfe\"",
        nested.as_bytes(),
        large.as_bytes(),
    ];
    for field in fields {
        let sandbox = Sandbox::new();
        let client = sandbox.session("s");
        assert_silent(feed(&mut client.hook(), &request_with(field)));
        assert_eq!(client.state(), "waiting_human/permission", "{}", field[..field.len().min(60)].escape_ascii());
        assert_eq!(faults(&sandbox), "");
    }
}

#[test]
fn an_oversized_payload_counts_by_its_head() {
    let sandbox = Sandbox::new();
    let client = sandbox.session("s");
    let mut hook = start_hook(&client);
    let payload = request_with(format!("\"tool_input\":\"{}\"", "x".repeat(65 << 20)).as_bytes());
    hook.stdin.take().unwrap().write_all(&payload).expect("the hook reads it to the end");
    assert_silent(hook.wait_with_output().unwrap().into());
    assert_eq!(client.state(), "waiting_human/permission");
    assert!(faults(&sandbox).contains("64 MiB"));
}

#[test]
fn a_whole_payload_is_handled_while_the_input_stays_open() {
    let sandbox = Sandbox::new();
    let client = sandbox.session("s");
    let mut hook = start_hook(&client);
    let mut input = hook.stdin.take().unwrap();
    input.write_all(&request_with(b"\"x\":1")).unwrap();
    // A hook that waited for silence or for the end of its input would read on, and take all of these.
    let is_left_unread = (0..100).any(|_| {
        thread::sleep(Duration::from_millis(50));
        input.write_all(b" ").is_err()
    });
    assert!(is_left_unread);
    assert_silent(hook.wait_with_output().unwrap().into());
    assert_eq!(client.state(), "waiting_human/permission");
}

#[test]
fn an_input_that_stays_empty_and_open_does_not_hold_the_hook() {
    let sandbox = Sandbox::new();
    let mut hook = start_hook(&sandbox.session("s"));
    let _input = hook.stdin.take();
    assert_silent(hook.wait_with_output().unwrap().into());
    assert!(faults(&sandbox).contains("empty"));
}

#[test]
fn a_payload_in_slow_small_pieces_is_read() {
    let sandbox = Sandbox::new();
    let client = sandbox.session("s");
    let mut hook = start_hook(&client);
    for piece in request_with(br#""tool_input":{"a":{"b":"}"}},"x":{}"#).split_inclusive(|byte| b",}".contains(byte)) {
        hook.stdin.as_mut().unwrap().write_all(piece).unwrap();
        thread::sleep(Duration::from_millis(40));
    }
    assert_silent(hook.wait_with_output().unwrap().into());
    assert_eq!(client.state(), "waiting_human/permission");
}

#[test]
fn another_clients_payload_blocks_nothing_and_runs_no_check() {
    let sandbox = project("default", &format!("on_missing = 'block'\n{}", command("trap", "touch ~/ran; false")));
    for event in ["preToolUse", "stop", "Stop"] {
        let payload = json!({"session_id": "s", "hook_event_name": event, "cwd": ""});
        assert_silent(feed(&mut sandbox.command(HOOK), format!("\u{feff}{payload}\r\n").as_bytes()));
    }
    assert_silent(feed(sandbox.command(HOOK).arg("--help"), b""));
    assert_eq!(records(&sandbox).len(), 1, "only the known event counts, and nothing is bound");
    assert!(!sandbox.root.join("home/ran").exists());
}

#[test]
fn sixty_hooks_at_once_make_one_key_and_lose_nothing() {
    let sandbox = Sandbox::new();
    let client = sandbox.session("s");
    let mut hooks: Vec<_> = (0..60).map(|_| start_hook(&client)).collect();
    for (index, hook) in hooks.iter_mut().enumerate() {
        let payload = client.payload("PreToolUse", json!({"tool_name": format!("Tool{index}_")}));
        hook.stdin.take().unwrap().write_all(&payload).unwrap();
    }
    hooks.into_iter().for_each(|hook| assert_silent(hook.wait_with_output().unwrap().into()));
    let [journal] = &journals(&sandbox)[..] else { panic!("each key gives the session another journal") };
    assert_eq!(records(&sandbox).len(), 60);
    assert!((0..60).all(|index| journal.contains(&format!("Tool{index}_"))));
}

#[test]
fn a_state_folder_that_cannot_be_made_disturbs_nobody() {
    let sandbox = Sandbox::new();
    write(&sandbox.state, "a file");
    let client = sandbox.session("s");
    assert_silent(client.prompt("done:task"));
    assert_silent(client.stop());
    assert_eq!(fs::read_to_string(&sandbox.state).unwrap(), "a file");
}

/// Fires an event where no file can grow.
fn on_a_full_disk(client: &Client, event: &str) -> Ran {
    let mut limited = client.sandbox.command("/bin/sh");
    feed(limited.args(["-c", "ulimit -f 0; exec \"$0\"", HOOK]), &client.payload(event, json!({"prompt": "More"})))
}

#[test]
fn a_full_disk_at_the_first_event_leaves_no_broken_key() {
    let sandbox = Sandbox::new();
    let client = sandbox.session("s");
    assert_silent(on_a_full_disk(&client, "UserPromptSubmit"));
    client.prompt("Again");
    assert_eq!(client.state(), "working");
}

#[test]
fn an_event_lost_to_a_full_disk_ends_the_trust_in_a_verdict() {
    let sandbox = project("task", &src_changed());
    let client = sandbox.session("s");
    client.work_on("done:task");
    sandbox.write("src/lib.txt", "new");
    assert_eq!(client.finish(), VERIFIED);
    assert_silent(on_a_full_disk(&client, "UserPromptSubmit"));
    assert_eq!(client.state(), "uncertain/contradictory");
    sandbox.donewatch(&["verify", "--session", "s"]).exits(0);
}

#[test]
fn the_fault_log_is_bounded() {
    let sandbox = Sandbox::new();
    for _ in 0..3 {
        write(&sandbox.state.join("faults.log"), "an old fault\n".repeat(5100));
        assert_silent(feed(&mut sandbox.command(HOOK), b"null"));
        assert_eq!(faults(&sandbox).lines().count(), 1);
    }
    let files = all_in(&sandbox.state).into_iter().filter(|path| path.is_file());
    assert!(files.map(|path| path.metadata().unwrap().len()).sum::<u64>() < 70_000);
}

#[test]
fn a_hook_without_its_sibling_still_records_and_logs_why_nothing_is_checked() {
    let sandbox = project("task", &src_changed());
    sandbox.sh(&format!("cp '{HOOK}' ../bin/"));
    let client = sandbox.session("s");
    let payload = client.payload("UserPromptSubmit", json!({"prompt": "done:task"}));
    assert_silent(feed(&mut sandbox.command(sandbox.root.join("bin/donewatch-hook")), &payload));
    assert_eq!(client.state(), "working");
    assert!(faults(&sandbox).contains("beside the hook"));
}
