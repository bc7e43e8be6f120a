//! Nothing that a person or the model wrote, and no path or raw id, reaches the state folder.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Map, Value, json};

use crate::support::sandbox::{Client, Sandbox};
use crate::support::work::{MISSING, all_in, command, holding};

const MARKER: &str = "zqmarker";

const TEXT_FIELDS: &str = "transcript_path agent_transcript_path prompt_id prompt tool_use_id error error_details \
    notification_type message title source reason via trigger custom_instructions mcp_server_name mode action \
    agent_type model permission_mode last_assistant_message stop_hook_active zqmarker_unknown";

fn marked_fields() -> Map<String, Value> {
    let entry = json!({
        "id": MARKER, "type": MARKER, "status": MARKER, "description": MARKER, "command": MARKER,
        "schedule": MARKER, "prompt": MARKER, "recurring": MARKER, "next_fire_at": MARKER, MARKER: MARKER,
    });
    let texts = TEXT_FIELDS.split_whitespace().map(|field| (field, json!(MARKER)));
    let objects = ["tool_input", "tool_response", "content"].map(|field| (field, entry.clone()));
    let lists = ["background_tasks", "session_crons", "tool_calls"].map(|field| (field, json!([entry])));
    // A tool's name is kept where it is an identifier.
    let tool = [("tool_name", json!(format!("cat /{MARKER}")))];
    texts.chain(objects).chain(lists).chain(tool).map(|(field, value)| (field.to_owned(), value)).collect()
}

/// Every event that is installed and one that is not, from a subagent and from the main turn.
fn fire_everything(client: &Client) -> usize {
    let hooks: Value = serde_json::from_str(include_str!("../../../hooks/hooks.json")).unwrap();
    let events = hooks["hooks"].as_object().unwrap();
    for event in events.keys().map(String::as_str).chain([MARKER]) {
        let mut fields = marked_fields();
        client.fire(event, fields.clone().into());
        fields.insert("agent_id".into(), MARKER.into());
        client.fire(event, fields.into());
    }
    2 * events.len()
}

fn marked_project() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.project = sandbox.root.join(format!("folder-{}", MARKER.to_uppercase()));
    sandbox.write("README", "text");
    sandbox.sh("git init -q");
    sandbox
}

fn journal(sandbox: &Sandbox) -> String {
    all_in(&sandbox.state.join("journal")).iter().filter_map(|path| fs::read_to_string(path).ok()).collect()
}

#[test]
fn no_field_of_any_event_is_stored() {
    let sandbox = marked_project();
    let fired = fire_everything(&sandbox.session(MARKER));
    assert_eq!(journal(&sandbox).split_terminator("}\n").count(), fired);
    for marker in [MARKER, &MARKER.to_uppercase()] {
        assert_eq!(holding(&sandbox.state, marker), [] as [std::path::PathBuf; 0]);
    }
}

#[test]
fn of_a_bound_session_only_the_task_folder_holds_paths_arguments_and_output() {
    let sandbox = marked_project();
    sandbox.contract("task", &command("tests", "pwd; false"));
    let client = sandbox.session(MARKER);
    client.prompt(&format!("{MARKER} done:task key={} {MARKER}", MARKER.to_uppercase()));
    fire_everything(&client);
    client.prompt(MARKER);
    assert_eq!(client.finish(), MISSING);

    assert_eq!(holding(&sandbox.state, MARKER), [] as [std::path::PathBuf; 0]);
    let with_paths = holding(&sandbox.state, &MARKER.to_uppercase());
    assert!(!with_paths.is_empty() && with_paths.iter().all(|path| path.starts_with(sandbox.state.join("tasks"))));
}

#[test]
fn a_name_that_is_unknown_or_unapproved_stores_no_prompt_text_and_no_path() {
    let sandbox = marked_project();
    sandbox.write(".donewatch/task.toml", command("tests", "true"));
    let client = sandbox.session("s");
    for (prompt, state) in [(MARKER, "uncertain/bad_contract"), ("task", "uncertain/not_approved")] {
        client.prompt(&format!("done:{prompt} {MARKER}={MARKER}")).says("will not be checked");
        assert_eq!(client.finish(), state);
    }
    for marker in [MARKER, &MARKER.to_uppercase()] {
        assert_eq!(holding(&sandbox.state, marker), [] as [std::path::PathBuf; 0]);
    }
}

#[test]
fn only_the_user_can_read_the_state_folder() {
    // With no repository, the task folder also holds one for git.
    let sandbox = Sandbox::new();
    sandbox.contract("task", &format!("{}lock = 'db'", command("tests", "false")));
    let client = sandbox.session("s");
    client.prompt("done:task");
    assert_eq!(client.finish(), MISSING);
    client.fire("Unknown", json!({}));
    for path in all_in(&sandbox.state) {
        let mode = path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!(mode, if path.is_dir() { 0o700 } else { 0o600 }, "{}", path.display());
    }
}
