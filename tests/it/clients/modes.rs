//! Wherever and however the client is started.

use std::fs;

use serde_json::json;

use crate::support::sandbox::{DONEWATCH, Sandbox, feed, write};
use crate::support::work::{MISSING, VERIFIED, command, idle_project, project, src_changed};

#[test]
fn the_gate_spends_nothing_in_plan_mode() {
    let sandbox = project("fix", &format!("on_missing = 'block'\nmax_blocks = 1\n{}", src_changed()));
    let client = sandbox.session("a");
    client.prompt("Plan it, done:fix");
    assert_eq!(client.fire("Stop", json!({"permission_mode": "plan", "background_tasks": []})).stdout, "");
    assert_eq!(client.verdict(), MISSING);
    client.bash("true");
    client.stop().says("block");
}

#[test]
fn a_custom_command_or_a_skill_names_its_task_with_its_arguments() {
    let sandbox = idle_project("fix", &command("argument", "test \"$DONEWATCH_ARG_TEST\" = r9"));
    sandbox.write(
        ".claude/commands/ops/one.md",
        "\u{feff}---\r\ndescription: done:other\r\n---\r\ndone:fix test=$ARGUMENTS\r\n",
    );
    sandbox.write(".claude/commands/two.md", "The user's own wins.");
    write(&sandbox.claude.join("commands/two.md"), "It costs $5. done:fix test=$1");
    sandbox.write(".claude/skills/x/SKILL.md", "---\nname: three\narguments:\n  - a\n  - id\n---\ndone:fix test=$id");
    sandbox.write(".claude/commands/prose.md", "When done:report back.\n```\ndone:fix\n```\n");
    write(&sandbox.root.join("plugin/skills/four/SKILL.md"), "done:fix test=$ARGUMENTS[0]");
    let plugins = json!({"plugins": {"tools@market": [{"installPath": sandbox.root.join("plugin")}]}});
    write(&sandbox.claude.join("plugins/installed_plugins.json"), plugins.to_string());
    let unchecked = "uncertain/outcome_unknown";
    for (prompt, want) in [
        ("/ops:one r9", VERIFIED),
        ("/ops:one r8", MISSING),
        ("/two 'a b' r9", VERIFIED),
        ("/three x r9", VERIFIED),
        ("/tools:four r9", VERIFIED),
        ("/prose", unchecked),
        ("/../commands/two a r9", unchecked),
    ] {
        let client = sandbox.session(prompt);
        client.prompt(prompt);
        assert_eq!(client.finish(), want, "{prompt}");
    }
}

#[test]
fn a_skill_that_the_agent_chooses_binds_only_before_it_has_written() {
    let sandbox = project("fix", &src_changed());
    sandbox.write(".claude/skills/mend/SKILL.md", "done:fix");
    let skill = json!({"tool_name": "Skill", "tool_input": {"skill": "mend"}});
    let (early, late) = (sandbox.session("early"), sandbox.session("late"));
    early.prompt("Mend it");
    early.fire("PreToolUse", skill.clone());
    assert_eq!(early.finish(), MISSING);
    late.prompt("Mend it");
    late.edit("src/lib.txt", "new");
    late.fire("PreToolUse", skill).says("is ignored");
    assert_eq!(late.status()["task"], json!(null));
}

#[test]
fn a_wake_up_is_known_by_the_clipped_prompt_of_its_stop() {
    let sandbox = project("fix", &src_changed());
    let (client, prompt) = (sandbox.session("a"), "Look 😀 ".repeat(300) + "done:other");
    client.prompt("done:fix");
    let clipped = "Look 😀 ".repeat(125) + "… [+1410 chars]";
    client.fire("Stop", json!({"session_crons": [{"prompt": clipped, "next_fire_at": 1, "recurring": false}]}));
    client.prompt(&prompt);
    assert_eq!(client.status()["task"], "fix");
}

#[test]
fn the_terminal_of_an_ide_may_approve_a_contract() {
    let sandbox = project("fix", &src_changed());
    feed(sandbox.command(DONEWATCH).arg("allow").env("CLAUDECODE", "1"), b"")
        .exits(0)
        .says("\"fix\" is already approved");
}

#[test]
#[cfg(target_os = "linux")]
fn one_watcher_serves_a_later_session_with_another_client_folder_and_a_desktop() {
    use crate::support::sandbox::eventually;
    use crate::support::work::note;
    let mut sandbox = Sandbox::new();
    sandbox.add_program("notify-send", "echo \"$DISPLAY $*\" >> ~/shown");
    let (_watcher, own) = (sandbox.watch(), sandbox.claude.clone());
    sandbox.claude = sandbox.root.join("work");
    sandbox.variables.push(("DISPLAY".into(), ":7".into()));
    let client = sandbox.session("0123abcd-ef");
    feed(client.hook().env("CLAUDE_CODE_SESSION_ATTENDED", "0"), &client.payload("UserPromptSubmit", json!({})));
    client.report("waiting", Some("permission prompt"));
    let attach = format!("CLAUDE_CONFIG_DIR={} claude attach 0123abcd", sandbox.claude.display());
    eventually("the desktop shows it", || note(&sandbox, "shown").contains(&attach).then_some(()));
    assert!(note(&sandbox, "shown").starts_with(":7 "));
    feed(sandbox.command(DONEWATCH).args(["show", "0123"]).env("CLAUDE_CONFIG_DIR", own), b"").says(&attach);
}

#[test]
fn each_class_of_api_error_is_a_reason_with_advice_of_its_own() {
    let classes = "rate_limit overloaded server_error authentication_failed oauth_org_not_allowed account_on_hold \
        verification_required cloud_credential_error billing_error model_not_found max_output_tokens invalid_request unknown";
    let sandbox = Sandbox::new();
    let advice = |class: &str, message: &str| {
        let client = sandbox.session("a");
        client.fire("StopFailure", json!({"error": class, "last_assistant_message": message}));
        assert_eq!(client.state(), format!("failed/{class}"));
        client.status()["next_action"].to_string()
    };
    let mut all: std::collections::BTreeSet<_> = classes.split(' ').map(|class| advice(class, "API Error")).collect();
    all.insert(advice("rate_limit", "You've hit your 5-hour limit · resets 1:48am (UTC)"));
    assert_eq!(all.len(), 14);
    assert!(sandbox.donewatch(&["status", "a", "--json"]).json()[0]["resets_at"].as_str().unwrap().contains(":48:00"));
}

#[test]
fn doctor_tells_of_a_newer_client_and_of_words_that_it_does_not_know() {
    let sandbox = Sandbox::new();
    sandbox.donewatch(&["install"]).exits(0);
    let tested = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/rig/programs.py")).unwrap();
    let tested = tested.split("PINNED = \"").nth(1).unwrap().split('"').next().unwrap();
    sandbox.add_program("claude", "echo '2.2.0 (Claude Code)'");
    let client = sandbox.session("a");
    client.fire("Notification", json!({"notification_type": "brand_new"}));
    client.fire("BrandNew", json!({}));
    client.report("dreaming", None);
    let said = sandbox.donewatch(&["doctor"]).says(&format!("newer than {tested}"));
    said.says("a type of notification").says("\"dreaming\"").says("an event that donewatch does not know");
}
