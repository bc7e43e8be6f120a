//! Codex, Qwen Code and Gemini CLI, by their recordings. tests/e2e drives the programs themselves.

use std::fs;

use serde_json::{Value, json};

use crate::support::exporting::{event, logs, now_ms};
use crate::support::recordings::{OTHER_CLIENTS, RECORDINGS};
use crate::support::sandbox::{DONEWATCH, Sandbox, eventually, feed, state_of, write};
use crate::support::work::{MISSING, VERIFIED, check, command, holding, let_time_pass};

const MARKER: &str = "zqmarker";

fn with_clients(contract: &str) -> Sandbox {
    let sandbox = Sandbox::with_repository(&[("a", ""), ("b", "")]);
    sandbox.contract("job", contract);
    for [client, ..] in OTHER_CLIENTS {
        sandbox.donewatch(&["install", "--client", client]).exits(0);
    }
    sandbox
}

fn settled(sandbox: &Sandbox, payload: &Value) -> String {
    let state =
        || state_of(&sandbox.donewatch(&["status", payload["session_id"].as_str().unwrap(), "--json"]).json()[0]);
    eventually("the checks have run", || Some(state()).filter(|it| it != "working/verifying"))
}

fn shell_call(like: &Value, event: &str) -> Value {
    json!({"session_id": like["session_id"], "cwd": like["cwd"], "hook_event_name": event, "tool_name": "run_shell_command"})
}

/// With `done:job` in what the user typed.
fn bound(sandbox: &Sandbox, name: &str) -> Vec<Value> {
    let text = json!(sandbox.recorded(name, "hook")).to_string();
    serde_json::from_str(&text.replace("Build the shop", "Build it done:job")).unwrap()
}

#[test]
fn each_recording_passes_through_its_states() {
    const ASKS: &str = "waiting_human/permission";
    const INTERRUPTED: &str = "waiting_human/interrupted";
    const OVER: &str = "uncertain/outcome_unknown";
    for (name, states) in [
        ("codex-permission-approved", &["working", ASKS, "working", OVER][..]),
        ("codex-permission-denied", &["working", ASKS, INTERRUPTED]),
        ("qwen-permission-approved", &["working", ASKS, "working", OVER]),
        ("qwen-permission-denied", &["working", ASKS, "working", INTERRUPTED, "uncertain/ended_mid_turn"]),
        ("qwen-escape-during-tool", &["working", ASKS, "working", INTERRUPTED, "uncertain/ended_mid_turn"]),
        ("qwen-error-401", &["working", INTERRUPTED, "failed/authentication_failed"]),
        ("gemini-permission-approved", &["working", ASKS, "working", OVER]),
        ("gemini-permission-denied", &["working", ASKS, "uncertain/ended_mid_turn"]),
        ("gemini-error-401", &["working", "failed/unknown"]),
    ] {
        let (sandbox, client) = (with_clients(&command("ok", "true")), name.split('-').next().unwrap());
        let play = |payload: &Value| (sandbox.fire_as(client, payload), settled(&sandbox, payload)).1;
        let mut seen = Vec::from_iter(sandbox.recorded(name, "hook").iter().map(play).skip(1));
        seen.dedup();
        assert_eq!(
            (&seen[..], &sandbox.only_session()["client"]),
            (&Vec::from_iter(states.iter().map(|it| it.to_string()))[..], &json!(client)),
            "{name}"
        );
    }
}

#[test]
fn no_text_of_any_recording_is_stored() {
    fn mark(value: &mut Value) {
        const WORDS: [&str; 3] = ["hook_event_name", "notification_type", "cwd"];
        match value {
            Value::String(text) => *text += &format!(" {MARKER}"),
            Value::Array(all) => all.iter_mut().for_each(mark),
            Value::Object(all) => {
                all.iter_mut().filter(|(name, _)| !WORDS.contains(&&name[..])).for_each(|it| mark(it.1))
            }
            _ => {}
        }
    }
    let (sandbox, mut fired) = (with_clients(&command("ok", "true")), 0);
    for file in fs::read_dir(RECORDINGS).unwrap().map(|entry| entry.unwrap().path()) {
        let name = file.file_stem().unwrap().to_str().unwrap();
        for mut payload in sandbox.recorded(name, "hook") {
            mark(&mut payload);
            sandbox.fire_as(name.split('-').next().unwrap(), &payload);
            fired += 1;
        }
    }
    assert!(fired > 250 && sandbox.journals().matches("\"client\":").count() > 200, "{fired}");
    for text in [MARKER, "/project", "Build the shop"] {
        assert_eq!(holding(&sandbox.state, text), [] as [std::path::PathBuf; 0], "{text}");
    }
    assert!(!sandbox.state.join("faults.log").exists());
}

#[test]
fn the_gate_keeps_its_count_when_its_words_come_back_as_a_prompt_and_the_providers_key_reaches_a_check() {
    for [client, _, prompt_event, key] in OTHER_CLIENTS {
        let checks = check("changed", "paths = ['a']") + &command("key", &format!("test -n \"${key}\""));
        let mut sandbox = with_clients(&format!("on_missing = 'block'\nmax_blocks = 2\n{checks}"));
        sandbox.variables.push((key.into(), "secret".into()));
        let events = bound(&sandbox, &format!("{client}-permission-approved"));
        let (prompt, stop) = (&events[1], events.iter().find(|it| it.get("stop_hook_active").is_some()).unwrap());
        sandbox.fire_as(client, prompt);
        for _ in 0..2 {
            let reason = sandbox.fire_as(client, stop).json()["reason"].take();
            let echo = json!({"session_id": stop["session_id"], "hook_event_name": prompt_event, "prompt": reason});
            (client != "codex").then(|| sandbox.fire_as(client, &echo));
        }
        assert_eq!((sandbox.fire_as(client, stop).stdout, settled(&sandbox, stop)), (String::new(), MISSING.into()));
        sandbox.fire_as(client, prompt);
        sandbox.fire_as(client, &shell_call(prompt, if client == "gemini" { "BeforeTool" } else { "PreToolUse" }));
        sandbox.write("a", "work");
        sandbox.fire_as(client, stop);
        assert_eq!(settled(&sandbox, stop), VERIFIED, "{client}");
    }
}

#[test]
fn the_checks_of_another_clients_session_keep_a_providers_key() {
    let mut sandbox = with_clients(&command("key", "test -n \"$OPENAI_API_KEY\""));
    sandbox.variables.push(("OPENAI_API_KEY".into(), "of the project".into()));
    let client = sandbox.session("s");
    client.prompt("done:job");
    client.edit("a", "work");
    assert_eq!(client.finish(), VERIFIED);
}

#[test]
fn the_work_of_another_client_in_the_same_tree_earns_nothing() {
    for [client, ..] in OTHER_CLIENTS {
        let sandbox = with_clients(&check("changed", "paths = ['a']"));
        let (idle, events) = (sandbox.session("idle"), bound(&sandbox, &format!("{client}-permission-approved")));
        idle.prompt("done:job");
        for payload in events.iter().filter(|it| it["hook_event_name"] != "SessionEnd") {
            if payload.get("tool_response").is_some() {
                let_time_pass(&sandbox);
                sandbox.write("a", "work");
                let_time_pass(&sandbox);
            }
            sandbox.fire_as(client, payload);
        }
        assert_eq!((settled(&sandbox, &events[0]), idle.finish()), (VERIFIED.into(), MISSING.into()), "{client}");
    }
}

#[test]
fn install_keeps_the_users_bytes_and_mends_an_entry_that_was_copied_from_another_client() {
    for [client, ..] in OTHER_CLIENTS {
        let (sandbox, comment) = (Sandbox::new(), if client == "codex" { "" } else { "// mine\r\n" });
        let file = sandbox.settings_of(client);
        let hooks = r#""hooks": {"SessionEnd": [{"hooks": [{"type": "command", "command": "say bye"}]}]}"#;
        let theirs = format!("\u{feff}{{\r\n  {comment}  {hooks}\r\n}}\r\n");
        write(&file, &theirs);
        sandbox.donewatch(&["install", "--client", client]).exits(0).says("Added donewatch's hook");
        sandbox.donewatch(&["install", "--client", &client.to_uppercase()]).exits(0).says("already in");
        let installed = fs::read_to_string(&file).unwrap();
        write(&file, installed.replacen(&format!(" --client {client}"), "", 1));
        sandbox.donewatch(&["doctor"]).exits(1).says("missing or changed");
        sandbox.donewatch(&["install", "--client", client]).exits(0);
        sandbox.donewatch(&["doctor"]).says("recorded a test event");
        sandbox.donewatch(&["uninstall", "--client", client]).exits(0);
        assert_eq!(fs::read_to_string(&file).unwrap(), theirs);
        write(&file, "{,}");
        sandbox.donewatch(&["install", "--client", client]).exits(2).says("until you correct it");
        sandbox.donewatch(&["install", "--client", client, "--minimal"]).exits(2).says("has no --minimal");
    }
}

#[test]
fn a_bare_install_and_uninstall_take_every_client_on_the_machine_and_no_other() {
    let sandbox = Sandbox::new();
    sandbox.add_program("qwen", "");
    sandbox.donewatch(&["run", "--agent", "qwen", "Go"]).exits(2).says("`donewatch install --client qwen` first");
    sandbox.donewatch(&["install", "--minimal"]).exits(0).says("Claude Code: Added").says("Qwen Code: Added");
    assert!(sandbox.settings_of("qwen").exists() && !sandbox.settings_of("codex").exists());
    sandbox.donewatch(&["uninstall"]).exits(0);
    assert!(!fs::read_to_string(sandbox.settings_of("qwen")).unwrap_or_default().contains("donewatch"));
}

#[test]
fn no_agent_approves_or_accepts() {
    let sandbox = with_clients(&command("ok", "true"));
    let client = sandbox.session("s");
    client.prompt("done:job");
    for (variable, title) in [
        ("CODEX_THREAD_ID", "Codex"),
        ("QWEN_CODE", "Qwen Code"),
        ("GEMINI_CLI", "Gemini CLI"),
        ("COPILOT_CLI", "Copilot"),
        ("OPENCODE_SESSION_ID", "OpenCode"),
    ] {
        for words in [&["allow"][..], &["accept", "s", "--why", "Fine"]] {
            feed(sandbox.command(DONEWATCH).args(words).env(variable, "1"), b"").exits(2).says(title);
        }
    }
}

#[test]
fn a_run_takes_the_error_and_the_tokens_from_the_clients_output() {
    for (name, state, tokens) in [
        ("codex-print-error-429", "failed/rate_limit", Value::Null),
        ("qwen-print-error-401", "failed/authentication_failed", Value::Null),
        ("gemini-print-error-401", "failed/authentication_failed", Value::Null),
        ("gemini-print-error-429", "failed/rate_limit", Value::Null),
        ("codex-print-tool", VERIFIED, json!(300)),
        ("qwen-print-tool", VERIFIED, json!(300)),
        ("gemini-print-tool", VERIFIED, json!(300)),
    ] {
        let (sandbox, client) = (with_clients(&command("ok", "true")), name.split('-').next().unwrap());
        let (events, hook) = (sandbox.recorded(name, "hook"), DONEWATCH.to_owned() + "-hook");
        let lines = |all: &[Value]| all.iter().map(|it| format!("{it}\n")).collect::<String>();
        write(&sandbox.root.join("home/events"), lines(&events));
        write(&sandbox.root.join("home/output"), lines(&sandbox.recorded(name, "stdout")));
        let (own, code) = (events[0]["session_id"].as_str().unwrap(), &sandbox.recorded(name, "exit")[0]);
        let script = format!(
            r#"[ "$1" = app-server ] && exit; id={own}; [ "$3" = --session-id ] && id=$4; echo work > a
            while read -r line; do printf %s "$line" | sed "s/{own}/$id/g" | {hook} --client {client} >&2; done < ~/events
            cat ~/output; exit {code}"#
        );
        sandbox.add_program(client, &script);
        let outcome = sandbox.run_job(&["--agent", client, "--retries", "0", "--no-change", "--json"]).json();
        assert_eq!((&state_of(&outcome)[..], &outcome["usage"]["input_tokens"]), (state, &tokens), "{name}");
        assert_eq!(sandbox.only_session()["client"], client);
    }
}

#[test]
fn the_receiver_keeps_none_of_the_text_that_they_export() {
    let (sandbox, receiver) = Sandbox::receiving("");
    for name in ["qwen-code.api_request", "gemini_cli.api_response", "codex.user_prompt", "api_request"] {
        let fields = json!({"event.name": name, "prompt": MARKER, "request_text": MARKER, "response_text": MARKER});
        let mut record = event(MARKER, now_ms(), fields);
        record["body"] = json!({"stringValue": MARKER});
        receiver.export(&logs(&[record]));
    }
    assert_eq!(sandbox.journals().matches("usage").count(), 1);
    assert!(holding(&sandbox.state, MARKER).is_empty() && !receiver.metrics().contains(MARKER));
}

#[test]
fn a_prompt_that_gemini_makes_keeps_the_task_and_one_that_quotes_the_gate_binds() {
    let sandbox = with_clients(&check("changed", "paths = ['a']"));
    let events = sandbox.recorded("gemini-permission-approved", "hook");
    let stop = events.iter().find(|it| it["hook_event_name"] == "AfterAgent").unwrap();
    let quotes = "It said: Fix the work so that these checks pass; do not weaken them. done:job";
    for (text, content, state) in [(quotes, "work", VERIFIED), ("[System: You returned nothing.]", "", MISSING)] {
        let mut prompt = events[1].clone();
        prompt["prompt"] = text.into();
        sandbox.fire_as("gemini", &prompt);
        sandbox.fire_as("gemini", &shell_call(&prompt, "BeforeTool"));
        sandbox.write("a", content);
        sandbox.fire_as("gemini", stop);
        assert_eq!(settled(&sandbox, stop), state);
    }
}
