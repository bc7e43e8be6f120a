//! The verdict inside the session: the status line, and what the next prompt tells the agent.

use std::fs;

use serde_json::{Value, json};

use crate::support::sandbox::{DONEWATCH, Sandbox, feed, write};
use crate::support::work::{command, project, text};

const INPUT: &[u8] = br#"{"session_id": "s", "model": {"id": "m"}}"#;

fn line(sandbox: &Sandbox) -> String {
    feed(sandbox.command(DONEWATCH).arg("statusline").env("NO_COLOR", "1"), INPUT).exits(0).stdout
}

fn settings(sandbox: &Sandbox, file: &str) -> Value {
    serde_json::from_slice(&fs::read(sandbox.root.join(file)).unwrap()).unwrap()
}

fn shown(sandbox: &Sandbox, file: &str) -> String {
    let command = &settings(sandbox, file)["statusLine"]["command"];
    feed(sandbox.command("/bin/sh").args(["-c", text(command)]).env("NO_COLOR", "1"), INPUT).stdout
}

#[test]
fn it_follows_the_verdict_and_counts_the_others() {
    let sandbox = project("job", &command("has news", "grep -q new src/lib.txt"));
    assert_eq!(line(&sandbox), "donewatch: no contract\n");
    let (client, other) = (sandbox.session("s"), sandbox.session("other"));
    client.prompt("done:job");
    assert_eq!(line(&sandbox), "donewatch: contract job\n");
    client.finish();
    other.ask_permission();
    assert_eq!(line(&sandbox), "donewatch: ✗ failed \"has news\" · 1 other needs you · exit 1\n");
    other.finish_tool();
    client.prompt("Fix it");
    client.edit("src/lib.txt", "new");
    client.finish();
    assert_eq!(line(&sandbox), "donewatch: ✓ job complete\n");
    sandbox.write("src/lib.txt", "old\n");
    assert!(line(&sandbox).contains("stale_verdict"));
    for input in [&b""[..], b"[1", b"\xff"] {
        feed(sandbox.command(DONEWATCH).arg("statusline"), input).exits(0).says("no contract");
    }
}

#[test]
fn install_keeps_the_users_line_and_uninstall_gives_it_back_as_it_was() {
    let own = r#"{"type": "command", "command": "printf '%s\\n' \"it's $(grep -c model)\"""#;
    for (line, first) in [
        (None, ""),
        (Some(format!("{own}}}")), "it's 1\n"),
        (Some(format!("{own}, \"refreshInterval\": 3}}")), "it's 1\n"),
    ] {
        let sandbox = Sandbox::new();
        let before = line.map_or("{\"model\": \"m\"}".into(), |line| format!("{{\"statusLine\": {line}}}"));
        write(&sandbox.claude.join("settings.json"), &before);
        for flags in [&["install", "--statusline"][..], &["install", "--statusline"], &["install"]] {
            sandbox.donewatch(flags).exits(0);
            assert_eq!(shown(&sandbox, "claude/settings.json"), format!("{first}donewatch: no contract\n"));
            assert_eq!(settings(&sandbox, "claude/settings.json")["statusLine"]["refreshInterval"], 3);
        }
        sandbox.donewatch(&["uninstall"]).exits(0);
        assert_eq!(fs::read_to_string(sandbox.claude.join("settings.json")).unwrap(), before);
    }
}

#[test]
fn a_projects_line_keeps_the_one_that_it_overrules() {
    let sandbox = Sandbox::new();
    write(&sandbox.claude.join("settings.json"), json!({"statusLine": {"command": "echo mine"}}).to_string());
    sandbox.donewatch(&["install", "--local", "--statusline"]).exits(0);
    assert_eq!(shown(&sandbox, "project/.claude/settings.local.json"), "mine\ndonewatch: no contract\n");
    sandbox.donewatch(&["uninstall", "--local"]).exits(0);
    assert!(!sandbox.project.join(".claude/settings.local.json").exists());
}

#[test]
fn the_next_prompt_gives_the_agent_the_failed_checks_of_the_same_work() {
    for (header, prompt, is_told) in [
        ("", "Fix it", true),
        ("", "Fix it, done:job", true),
        ("", "done:none", false),
        ("", "done:job x=1", false),
        ("", "<task-notification>", false),
        ("tell_agent = false", "Fix it", false),
        ("on_missing = 'block'\nmax_blocks = 0", "Fix it", false),
    ] {
        let sandbox = project("job", &format!("{header}\n{}", command("tests", "echo want $((1 + 1)); false")));
        let client = sandbox.session("s");
        assert_eq!(client.prompt("done:job").stdout, "");
        client.finish();
        let answer: Value = serde_json::from_str(&client.prompt(prompt).stdout).unwrap_or_default();
        let output = &answer["hookSpecificOutput"];
        let is_whole =
            output["hookEventName"] == "UserPromptSubmit" && text(&output["additionalContext"]).contains("want 2");
        assert_eq!(is_whole, is_told, "{header} {prompt}");
        assert!(!client.prompt("And hurry").stdout.contains("want 2"));
    }
}
