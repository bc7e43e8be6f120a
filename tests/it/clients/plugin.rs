//! The repository as a plugin: alone, beside `install`, and without the binaries.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::sandbox::{Client, HOOK, Ran, Sandbox, feed, write};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

impl Sandbox {
    /// As `claude plugin install` leaves things.
    pub fn enable_plugin(&self) {
        write(&self.claude.join("settings.json"), json!({"enabledPlugins": {"donewatch@donewatch": true}}).to_string());
        let list = json!({"version": 2, "plugins": {"donewatch@donewatch": [{"scope": "user", "installPath": ROOT}]}});
        write(&self.claude.join("plugins/installed_plugins.json"), list.to_string());
    }

    pub fn link_hook_into(&self, folder: &str) {
        fs::create_dir_all(self.root.join(folder)).unwrap();
        std::os::unix::fs::symlink(HOOK, self.root.join(folder).join("donewatch-hook")).unwrap();
    }
}

/// Runs what hooks.json names for the event.
fn fire_plugin(client: &Client, event: &str) -> Ran {
    let list: Value = serde_json::from_str(&read("hooks/hooks.json")).unwrap();
    let program = list["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap();
    let mut command = client.sandbox.command(program.replace("${CLAUDE_PLUGIN_ROOT}", ROOT));
    command.envs(client.hook().get_envs().filter_map(|(name, value)| Some((name, value?))));
    feed(command.env("CLAUDE_PLUGIN_ROOT", ROOT), &client.payload(event, json!({}))).exits(0)
}

fn recorded(sandbox: &Sandbox) -> usize {
    let journals = fs::read_dir(sandbox.state.join("journal")).into_iter().flatten();
    journals.map(|file| fs::read_to_string(file.unwrap().path()).unwrap().matches(r#"{"event":{"#).count()).sum()
}

fn with_plugin() -> Sandbox {
    let sandbox = Sandbox::with_repository(&[("src/lib.rs", "")]);
    sandbox.enable_plugin();
    sandbox.link_hook_into("home/.cargo/bin");
    sandbox
}

#[test]
fn the_plugin_records_just_the_events_that_no_settings_file_registers() {
    for scope in [&[][..], &["--project"], &["--local"]] {
        let sandbox = with_plugin();
        let client = sandbox.session("one");
        fire_plugin(&client, "Stop");
        assert_eq!(recorded(&sandbox), 1);
        sandbox.donewatch(&[&["install", "--minimal"], scope].concat()).exits(0);
        fire_plugin(&client, "Stop");
        assert_eq!(recorded(&sandbox), 1, "{scope:?}");
        fire_plugin(&client, "PreToolUse");
        assert_eq!(recorded(&sandbox), 2, "{scope:?}");
    }
}

#[test]
fn the_plugin_does_not_count_on_an_entry_that_may_not_run() {
    let entry = |program: &str| json!([{"type": "command", "command": program, "args": []}]);
    let groups = [json!({"hooks": entry("/gone/donewatch-hook")}), json!({"matcher": "Bash", "hooks": entry(HOOK)})];
    for group in groups {
        let sandbox = with_plugin();
        sandbox.write(".claude/settings.json", json!({"hooks": {"PreToolUse": [group]}}).to_string());
        fire_plugin(&sandbox.session("one"), "PreToolUse");
        assert_eq!(recorded(&sandbox), 1, "{group}");
    }
}

#[test]
fn the_plugin_records_where_the_client_leaves_the_settings_unread() {
    let cases = [
        (&["--setting-sources", "project,local"][..], 1),
        (&["--setting-sources="], 1),
        (&["--restricted"], 1),
        (&["--setting-sources", "local,user"], 0),
    ];
    for (arguments, count) in cases {
        let sandbox = with_plugin();
        sandbox.donewatch(&["install"]).exits(0);
        let mut client = sandbox.session("one");
        client.kill();
        let mut waiting = sandbox.command("sh");
        waiting.args(["-c", "read line", "claude"]).args(arguments).stdin(Stdio::piped());
        client.process = waiting.spawn().unwrap();
        fire_plugin(&client, "Stop");
        assert_eq!(recorded(&sandbox), count, "{arguments:?}");
    }
}

#[test]
fn the_root_of_another_plugin_does_not_silence_the_installed_hook() {
    let sandbox = Sandbox::new();
    sandbox.donewatch(&["install"]).exits(0);
    let client = sandbox.session("one");
    feed(client.hook().env("CLAUDE_PLUGIN_ROOT", &sandbox.project), &client.payload("Stop", json!({})));
    assert_eq!(recorded(&sandbox), 1);
}

#[test]
fn a_gate_that_outlasts_the_plugins_stop_hook_is_reported() {
    let sandbox = with_plugin();
    let check = "[[check]]\nname = 'slow'\nkind = 'command'\nrun = 'true'\ntimeout = '2h'";
    sandbox.write(".donewatch/slow.toml", format!("on_missing = 'block'\n{check}"));
    sandbox.donewatch(&["allow"]).exits(0).says("client waits only 1h");
}

#[test]
fn the_plugin_has_the_version_of_the_crate() {
    let manifest: Value = serde_json::from_str(&read(".claude-plugin/plugin.json")).unwrap();
    assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn the_contract_in_the_skill_fails_until_the_work_is_done() {
    let skill = read("skills/contract/SKILL.md");
    let sandbox = Sandbox::with_repository(&[]);
    sandbox.write(".donewatch/export.toml", skill.split("```").nth(1).unwrap().trim_start_matches("toml"));
    sandbox.donewatch(&["verify", "export"]).exits(1);
    sandbox.add_program("make", "true");
    sandbox.write("Makefile", ".PHONY: test\ntest:\n");
    sandbox.write("src/export/mod.rs", "fn export() {}");
    sandbox.donewatch(&["verify", "export"]).exits(0);
}
