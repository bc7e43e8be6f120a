//! GitHub Copilot CLI and OpenCode, by payloads of the shapes that they send. tests/e2e drives the programs themselves.

use std::fs;

use serde_json::{Value, json};

use crate::support::sandbox::{DONEWATCH, Sandbox, eventually, feed, state_of};
use crate::support::work::{MISSING, VERIFIED, check, holding};

const MARKER: &str = "zqmarker";
const ASKS: &str = "waiting_human/permission";

/// Every event carries every field in which either client sends free text.
fn state_after(sandbox: &Sandbox, client: &str, event: &str, fields: Value) -> String {
    let mut payload = json!({
        "hook_event_name": event, "session_id": "s", "cwd": sandbox.project, "timestamp": "2026-01-01T00:00:00Z",
        "prompt": format!("{MARKER} done:job"), "initial_prompt": MARKER, "message": MARKER, "title": MARKER,
        "tool_input": {"command": MARKER, "path": MARKER, "filePath": MARKER}, "tool_result": {"text": MARKER},
        "patterns": [MARKER], "questions": [{"question": MARKER}], "transcript_path": MARKER,
    });
    payload.as_object_mut().unwrap().extend(fields.as_object().cloned().unwrap_or_default());
    let mut hook = sandbox.command(format!("{DONEWATCH}-hook"));
    feed(hook.args(["--client", client]), payload.to_string().as_bytes()).exits(0);
    eventually("the checks have run", || Some(state_of(&sandbox.only_session())).filter(|it| it != "working/verifying"))
}

#[test]
fn each_passes_through_its_states_and_none_of_its_text_is_stored() {
    let error = json!({"error_context": "model_call", "error": {"message": format!("401 {MARKER}"), "data": {"statusCode": 401, "message": MARKER}}});
    let copilot = [
        ("UserPromptSubmit", json!({}), "working"),
        ("Stop", json!({}), MISSING),
        ("UserPromptSubmit", json!({}), "working"),
        ("PreToolUse", json!({"tool_name": "Bash"}), "working"),
        ("Notification", json!({"notification_type": "permission_prompt"}), ASKS),
        ("PostToolUse", json!({"tool_name": "Bash"}), "working"),
        ("Stop", json!({}), VERIFIED),
        ("UserPromptSubmit", json!({}), "working"),
        ("ErrorOccurred", error.clone(), "failed/authentication_failed"),
    ];
    let opencode = [
        ("chat.message", json!({}), "working"),
        ("session.idle", json!({}), MISSING),
        ("chat.message", json!({}), "working"),
        ("tool.execute.before", json!({"tool_name": "bash"}), "working"),
        ("permission.asked", json!({}), ASKS),
        ("permission.replied", json!({"reply": "once"}), "working"),
        ("tool.execute.after", json!({"tool_name": "bash"}), "working"),
        ("session.idle", json!({}), VERIFIED),
        ("chat.message", json!({}), "working"),
        ("question.asked", json!({}), "waiting_human/question"),
        ("question.replied", json!({}), "working"),
        ("session.error", error, "failed/authentication_failed"),
        ("session.idle", json!({}), "failed/authentication_failed"),
    ];
    for (client, steps) in [("copilot", &copilot[..]), ("opencode", &opencode)] {
        let sandbox = Sandbox::with_repository(&[("a", "")]);
        sandbox.contract("job", &check("changed", "paths = ['a']"));
        for (event, fields, state) in steps {
            assert_eq!(state_after(&sandbox, client, event, fields.clone()), *state, "{client} {event}");
            if *state == ASKS {
                sandbox.write("a", "work");
            }
        }
        assert_eq!(sandbox.only_session()["client"], client);
        assert_eq!(holding(&sandbox.state, MARKER), [] as [std::path::PathBuf; 0]);
        assert!(!sandbox.state.join("faults.log").exists());
    }
}

#[test]
fn each_gets_one_file_of_its_own_which_doctor_tries_and_uninstall_removes() {
    for (client, file) in
        [("copilot", ".copilot/hooks/donewatch.json"), ("opencode", ".config/opencode/plugins/donewatch.js")]
    {
        let sandbox = Sandbox::new();
        let file = sandbox.root.join("home").join(file);
        sandbox.donewatch(&["install", "--client", client]).exits(0);
        assert!(fs::read_to_string(&file).unwrap().contains(&format!("donewatch-hook --client {client}")));
        sandbox.donewatch(&["doctor"]).says("recorded a test event");
        sandbox.donewatch(&["uninstall", "--client", client]).exits(0);
        assert!(!file.exists());
    }
}

#[test]
fn an_event_of_cursor_is_passed_over() {
    let sandbox = Sandbox::new();
    let payload =
        json!({"hook_event_name": "preToolUse", "conversation_id": "c", "session_id": "c", "cursor_version": "2"});
    let ran = feed(&mut sandbox.command(format!("{DONEWATCH}-hook")), payload.to_string().as_bytes()).exits(0);
    assert!(!ran.stdout.contains("deny") && !sandbox.state.join("faults.log").exists());
    assert_eq!(sandbox.donewatch(&["status", "--all", "--json"]).json(), json!([]));
}
