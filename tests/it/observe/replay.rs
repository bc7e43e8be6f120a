//! `donewatch replay`, and through it the classifier on sessions of the real client.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::sandbox::{DONEWATCH, Ran, Sandbox, feed, state_of};

const EXAMPLE: &str = include_str!("../../../fixtures/seven-sessions.jsonl");
const CORE: [&str; 6] = ["PermissionRequest", "Stop", "StopFailure", "Notification", "PreCompact", "SessionEnd"];

fn replay(sandbox: &Sandbox, input: impl AsRef<[u8]>) -> Ran {
    feed(sandbox.command(DONEWATCH).args(["replay", "-", "--json"]), input.as_ref())
}

fn states(ran: &Ran) -> Vec<String> {
    let state = |entry: &Value| format!("{} {}", entry["label"].as_str().unwrap(), state_of(entry));
    ran.json().as_array().unwrap().iter().map(state).collect()
}

fn captures() -> Vec<(PathBuf, Vec<Value>)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/captures");
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
    let lines = |path: &Path| fs::read_to_string(path).unwrap().lines().map(|line| line.parse().unwrap()).collect();
    files.map(|path| (path.clone(), lines(&path))).collect()
}

fn joined<'a>(lines: impl IntoIterator<Item = &'a Value>) -> String {
    lines.into_iter().map(|line| format!("{line}\n")).collect()
}

#[test]
fn the_example_has_seven_sessions_in_seven_states_and_stores_nothing() {
    let sandbox = Sandbox::new();
    let expected = [
        "migration waiting_human/permission",
        "rate-limited failed/rate_limit",
        "export outcome_missing/check_failed",
        "gone-quiet stalled/silent",
        "refactor working",
        "long-build waiting_background/tasks",
        "bugfix complete/verified",
    ];
    assert_eq!(states(&sandbox.donewatch(&["replay", "--json"]).exits(0)), expected);
    assert!(!sandbox.state.exists());
}

#[test]
fn an_entry_has_the_documented_fields() {
    let mut entry = Sandbox::new().donewatch(&["replay", "--json"]).json()[2].take();
    assert_eq!(entry["session"].take().as_str().unwrap().len(), 16);
    let check = |name, result, exit: Option<i32>| json!({"name": name, "result": result, "exit": exit, "at": null, "duration_ms": null, "digest": null});
    let expected = json!({
        "session": null, "label": "export", "state": "outcome_missing", "reason": "check_failed",
        "since": "2026-12-01T11:45:04.000Z", "task": "export-orders",
        "checks": [check("tests", "passed", Some(0)), check("export", "failed", None)],
        "usage": null, "next_action": "the check \"export\" failed: ask the agent for a fix", "notes": [], "tool": null,
        "open": true, "client_id": "export", "name": null, "project": "export", "branch": null,
        "seen": false, "group": "needs_you", "problem": null, "last_verdict": null, "client": "claude",
    });
    assert_eq!(entry, expected);
}

#[test]
fn every_checkpoint_of_the_captures_is_met() {
    let (sandbox, mut checkpoints) = (Sandbox::new(), 0);
    for (path, lines) in captures() {
        sandbox.donewatch(&["replay", path.to_str().unwrap()]).exits(0);
        checkpoints += lines.iter().filter(|line| line["expect"].is_object()).count();
    }
    assert!(checkpoints >= 195, "{checkpoints}");
}

/// Replays the lines that `is_kept` accepts, against each checkpoint of a wait that a kept hook announced.
fn announced_waits_met(is_kept: impl Fn(&Value) -> bool) -> usize {
    let (sandbox, mut waits) = (Sandbox::new(), 0);
    for (path, lines) in captures() {
        let (mut kept, mut announced) = (Vec::new(), Vec::new());
        for line in &lines {
            if let Some(reason) = line["expect"]["reason"].as_str().filter(|reason| announced.contains(reason)) {
                waits += usize::from(reason != "interrupted");
                kept.push(line);
            } else if line["expect"].is_null() && is_kept(line) {
                announced.extend(match line["hook"]["hook_event_name"].as_str() {
                    Some("PermissionRequest") => &["permission", "question"][..],
                    Some("Elicitation") => &["question"],
                    Some("Notification") if line["hook"]["notification_type"] == "elicitation_dialog" => &["question"],
                    Some("Interrupt") => &["interrupted"],
                    _ => &[],
                });
                kept.push(line);
            }
        }
        let ran = replay(&sandbox, joined(kept));
        assert_eq!(ran.code, 0, "{}: {}", path.display(), ran.stderr);
    }
    waits
}

#[test]
fn no_announced_wait_is_missed_without_presence_or_with_the_core_events_alone() {
    let is_core = |line: &Value| CORE.iter().any(|event| line["hook"]["hook_event_name"] == *event);
    assert!(announced_waits_met(|line| line["client"].is_null()) >= 20);
    // An MCP server's question has no core event until its notification.
    assert!(announced_waits_met(|line| is_core(line) || line["client"].is_object()) >= 19);
    assert!(announced_waits_met(is_core) >= 19);
}

#[test]
fn now_ignores_later_lines() {
    let ran = Sandbox::new().donewatch(&["replay", "--json", "--now", "2026-12-01T12:15:05+01:00"]).exits(0);
    assert_eq!(states(&ran), ["bugfix uncertain/outcome_unknown"]);
}

#[test]
fn an_unmet_expect_is_printed_and_exits_1() {
    let ran = Sandbox::new().donewatch(&["replay", "--lease", "1h"]).exits(1);
    ran.says("line 32: expected gone-quiet to be stalled/silent, found working").says("migration");
    let stranger = r#"{"at":"2026-12-01T12:00:00Z","expect":{"session":"x","state":"working"}}"#;
    replay(&Sandbox::new(), stranger).exits(1).says("found no such session");
}

#[test]
fn a_bad_line_is_named_by_number() {
    let cases = [
        (r#"{"at":"2026-12-01T12:00:00Z","hook":{"#, "not JSON"),
        ("null", "an object with `at`"),
        (r#"{"hook":{"session_id":"x"}}"#, "missing field `at`"),
        (r#"{"at":"2026-12-01 12:00","hook":{"session_id":"x"}}"#, "not a time with a zone"),
        (r#"{"at":"2026-12-01T12:00:00Z","hok":{}}"#, "exactly one of"),
        (r#"{"at":"2026-12-01T12:00:00Z","hook":{}}"#, "session_id"),
        (r#"{"at":"2026-12-01T12:00:00Z","expect":{"session":"x","state":"done"}}"#, "`complete`"),
        (r#"{"at":"2026-12-01T12:00:00Z","expect":{"session":"x","state":"failed","why":"x"}}"#, "`reason`"),
    ];
    let sandbox = Sandbox::new();
    for (line, cause) in cases {
        let input = format!("{}\n\n{line}\n", EXAMPLE.lines().next().unwrap());
        replay(&sandbox, input).exits(2).says("line 3: ").says(cause);
    }
}

#[test]
fn a_file_as_windows_saves_it_gives_the_same_states() {
    let sandbox = Sandbox::new();
    let expected = replay(&sandbox, EXAMPLE).exits(0).stdout;
    let saved = format!("\u{feff}{}", EXAMPLE.trim_end().replace('\n', "\r\n\r\n"));
    let utf16: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(replay(&sandbox, saved).exits(0).stdout, expected);
    assert_eq!(replay(&sandbox, utf16).exits(0).stdout, expected);
}

#[test]
fn a_payload_may_be_deep_and_hold_a_lone_surrogate() {
    let deep = format!("{}\"\\ud83d\"{}", "[".repeat(300), "]".repeat(300));
    let hook = format!(r#"{{"session_id":"x","tool_input":{deep},"hook_event_name":"PermissionRequest"}}"#);
    let ran = replay(&Sandbox::new(), format!(r#"{{"at":"2026-12-01T12:00:00Z","hook":{hook}}}"#));
    assert_eq!(states(&ran.exits(0)), ["x waiting_human/permission"]);
}

#[test]
fn a_verdict_that_follows_no_stop_is_not_complete() {
    let verdict = EXAMPLE.lines().find(|line| line.contains("\"verdict\"")).unwrap();
    assert_eq!(states(&replay(&Sandbox::new(), verdict).exits(0)), ["bugfix uncertain/contradictory"]);
}
