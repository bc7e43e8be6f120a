//! `donewatch install` and `uninstall`, which must leave all else in the settings as it was.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Value, json};

use crate::support::sandbox::{DONEWATCH, HOOK, Sandbox, feed, write};

const THEIRS: &str = r#"{
  "zebra": 1.50,
  "hooks": {
    "Stop": [{ "matcher": "", "hooks": [{ "type": "command", "command": "say donewatch-hook" }] }]
  },
  "apple": "caf\u00e9"
}
"#;

fn settings(sandbox: &Sandbox) -> PathBuf {
    sandbox.claude.join("settings.json")
}

fn with_settings(text: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    write(&settings(&sandbox), text);
    sandbox
}

fn text(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

fn value(path: &Path) -> Value {
    text(path).trim_start_matches('\u{feff}').parse().unwrap()
}

/// The event and the command of each entry that names a path to the hook.
fn ours(path: &Path) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for (event, groups) in value(path)["hooks"].as_object().unwrap() {
        let entries = groups.as_array().unwrap().iter().flat_map(|group| group["hooks"].as_array().unwrap());
        let commands = entries.filter_map(|entry| entry["command"].as_str());
        found.extend(commands.filter(|it| it.contains("/donewatch-hook")).map(|it| (event.clone(), it.to_owned())));
    }
    found
}

fn events(path: &Path) -> Vec<String> {
    ours(path).into_iter().map(|(event, _)| event).collect()
}

fn listed_events() -> Vec<String> {
    let list: Value = include_str!("../../../hooks/hooks.json").parse().unwrap();
    list["hooks"].as_object().unwrap().keys().cloned().collect()
}

/// A child copies them, as a file that this process has open for writing cannot be run.
fn copy_binaries(sandbox: &Sandbox, folder: &Path, binaries: &[&str]) {
    fs::create_dir_all(folder).unwrap();
    feed(sandbox.command("cp").args(binaries).arg(folder), b"").exits(0);
}

fn assert_stored_command_records_an_event(sandbox: &Sandbox) {
    let mut shell = sandbox.command("/bin/sh");
    shell.env("PATH", "/usr/bin:/bin").args(["-c", &ours(&settings(sandbox))[0].1]);
    feed(&mut shell, br#"{"session_id":"one","hook_event_name":"PermissionRequest"}"#).exits(0);
    sandbox.donewatch(&["status", "one"]).exits(0).says("waiting_human");
}

#[test]
fn a_missing_or_empty_file_gets_one_entry_for_each_event() {
    for sandbox in [Sandbox::new(), with_settings(""), with_settings(" \n")] {
        sandbox.donewatch(&["install"]).exits(0);
        assert_eq!(events(&settings(&sandbox)), listed_events());
        assert!(!sandbox.root.join("home/.claude").exists());
    }
}

#[test]
fn uninstall_removes_a_file_that_install_made() {
    let sandbox = Sandbox::new();
    sandbox.donewatch(&["uninstall"]).exits(0).says("not in");
    sandbox.donewatch(&["install"]).exits(0);
    sandbox.donewatch(&["uninstall"]).exits(0).says("Removed");
    assert_eq!(fs::read_dir(&sandbox.claude).unwrap().count(), 0);
}

#[test]
fn settings_that_the_client_could_not_read_are_left_alone() {
    for broken in [r#"{"model": "x",}"#, "[]", "null", "{} // note", "{\"a\": 1"] {
        let sandbox = with_settings(broken);
        for command in ["install", "uninstall"] {
            sandbox.donewatch(&[command]).exits(2).says("settings.json until you correct it");
            assert_eq!(text(&settings(&sandbox)), broken);
        }
    }
}

#[test]
fn hooks_of_an_unknown_shape_are_left_alone() {
    for odd in [r#"{"hooks": []}"#, r#"{"hooks": {"Stop": {}}}"#, r#"{"hooks": {}, "hooks": {}}"#] {
        let sandbox = with_settings(odd);
        sandbox.donewatch(&["install"]).exits(2).says("hooks");
        assert_eq!(text(&settings(&sandbox)), odd);
    }
}

#[test]
fn a_second_install_changes_nothing_and_other_keys_keep_their_order_and_spelling() {
    let sandbox = with_settings(THEIRS);
    sandbox.donewatch(&["install"]).exits(0);
    let once = text(&settings(&sandbox));
    sandbox.donewatch(&["install"]).exits(0).says("The hook is already in");
    assert_eq!(text(&settings(&sandbox)), once);
    assert!(once.starts_with("{\n  \"zebra\": 1.50,\n") && once.ends_with("\"apple\": \"caf\\u00e9\"\n}\n"), "{once}");
    assert_eq!(value(&settings(&sandbox))["hooks"]["Stop"][0]["hooks"][0]["command"], "say donewatch-hook");
    assert_eq!(events(&settings(&sandbox)), listed_events());
}

#[test]
fn a_users_hook_in_our_group_survives_reinstall_and_uninstall() {
    let theirs = json!({"type": "command", "command": "notify-send done"});
    let outdated = json!({"type": "command", "command": "/old/donewatch-hook", "args": []});
    let sandbox = with_settings(&json!({"hooks": {"Stop": [{"hooks": [outdated, theirs]}]}}).to_string());
    sandbox.donewatch(&["install"]).exits(0);
    assert!(ours(&settings(&sandbox)).iter().all(|(_, command)| !command.starts_with("/old")));
    assert_eq!(events(&settings(&sandbox)), listed_events());
    sandbox.donewatch(&["uninstall"]).exits(0);
    assert_eq!(value(&settings(&sandbox)), json!({"hooks": {"Stop": [{"hooks": [theirs]}]}}));
}

#[test]
fn what_the_user_changed_after_install_survives_uninstall() {
    let sandbox = with_settings(r#"{"model": "old", "hooks": {}}"#);
    sandbox.donewatch(&["install"]).exits(0);
    write(&settings(&sandbox), text(&settings(&sandbox)).replace("\"old\"", "\"new\""));
    sandbox.donewatch(&["uninstall"]).exits(0);
    assert_eq!(value(&settings(&sandbox)), json!({"model": "new"}));
}

#[test]
fn a_link_stays_a_link_and_a_mode_stays_the_mode() {
    for mode in [0o600, 0o644] {
        let sandbox = Sandbox::new();
        let target = sandbox.root.join("dotfiles/claude.json");
        write(&target, r#"{"hooks": {}}"#);
        fs::set_permissions(&target, fs::Permissions::from_mode(mode)).unwrap();
        fs::create_dir(&sandbox.claude).unwrap();
        symlink("../dotfiles/claude.json", settings(&sandbox)).unwrap();
        sandbox.donewatch(&["install"]).exits(0);
        assert_eq!(events(&target), listed_events());
        for file in [&target, &sandbox.claude.join("settings.json.before-donewatch")] {
            assert_eq!(fs::metadata(file).unwrap().permissions().mode() & 0o777, mode);
        }
        sandbox.donewatch(&["uninstall"]).exits(0);
        assert!(settings(&sandbox).is_symlink());
        assert_eq!(text(&target), r#"{"hooks": {}}"#);
    }
}

#[test]
fn settings_that_switch_all_hooks_off_are_pointed_out() {
    let sandbox = Sandbox::new();
    write(&sandbox.claude.join("settings.json"), r#"{"disableAllHooks": true}"#);
    sandbox.donewatch(&["install"]).exits(0).says("no hook runs");
}

#[test]
fn minimal_leaves_the_core_six() {
    let sandbox = Sandbox::new();
    sandbox.donewatch(&["install"]).exits(0);
    sandbox.donewatch(&["install", "--minimal"]).exits(0);
    let mut found = events(&settings(&sandbox));
    found.sort();
    assert_eq!(found, ["Notification", "PermissionRequest", "PreCompact", "SessionEnd", "Stop", "StopFailure"]);
}

#[test]
fn interrupt_is_left_out_for_a_client_that_may_not_know_it() {
    for (client, knows_it) in [("echo 2.1.335", true), ("echo '2.1.332 (Claude Code)'", false), ("exit 127", false)] {
        let sandbox = Sandbox::new();
        sandbox.add_program("claude", client);
        let ran = sandbox.donewatch(&["install"]).exits(0);
        assert_eq!(events(&settings(&sandbox)).contains(&"Interrupt".into()), knows_it, "{client}");
        assert_eq!(ran.stderr.contains("to see you press Esc"), !knows_it);
    }
}

#[test]
fn project_and_local_write_only_their_own_file() {
    for (flag, name) in [("--project", "settings.json"), ("--local", "settings.local.json")] {
        let sandbox = Sandbox::new();
        let file = sandbox.project.join(".claude").join(name);
        sandbox.donewatch(&["install", flag]).exits(0);
        // A colleague's client may be too old for Interrupt.
        let wanted = listed_events().into_iter().filter(|event| flag == "--local" || event != "Interrupt");
        assert_eq!(events(&file), Vec::from_iter(wanted));
        sandbox.donewatch(&["uninstall", flag]).exits(0);
        assert!(!file.exists() && !sandbox.claude.exists());
    }
}

#[test]
fn the_stored_command_starts_from_a_folder_with_a_space_and_an_apostrophe() {
    let sandbox = Sandbox::new();
    let folder = sandbox.root.join("dana's $tools");
    copy_binaries(&sandbox, &folder, &[DONEWATCH, HOOK]);
    feed(sandbox.command(folder.join("donewatch")).arg("install"), b"").exits(0);
    assert_stored_command_records_an_event(&sandbox);
    sandbox.donewatch(&["uninstall"]).exits(0).says("Removed");
}

#[test]
fn the_stored_command_outlives_an_upgrade() {
    let sandbox = Sandbox::new();
    copy_binaries(&sandbox, &sandbox.root.join("1.0"), &[DONEWATCH, HOOK]);
    sandbox.sh("cd ../bin && ln -s ../1.0/* . && donewatch install && mv ../1.0 ../1.1 && ln -sf ../1.1/* .");
    assert_stored_command_records_an_event(&sandbox);
}

#[test]
fn nothing_is_registered_while_the_hook_is_missing() {
    let sandbox = Sandbox::new();
    copy_binaries(&sandbox, &sandbox.root.join("bin"), &[DONEWATCH]);
    feed(sandbox.command("donewatch").arg("install"), b"").exits(2).says("donewatch-hook is missing");
    assert!(!settings(&sandbox).exists());
}

prop_compose! {
    fn any_settings()(
        keys in subsequence(vec![("model", json!("é \"x\"")), ("env", json!({})), ("z", json!([1, null]))], 0..=3),
        hooks in proptest::option::of(subsequence(vec![
            ("Stop", json!([{"hooks": [{"type": "command", "command": "a"}]}, {"matcher": "x", "hooks": []}])),
            ("PreToolUse", json!([])),
            ("Setup", json!([{"hooks": [{"type": "prompt", "prompt": "b"}]}])),
        ], 0..=3)),
        indent in proptest::option::of(select(&["  ", "    ", "\t"])),
        (bom, newline, last) in (select(&["", "\u{feff}"]), select(&["\n", "\r\n"]), select(&["", "\n"])),
    ) -> String {
        let settings: Value = keys.into_iter().chain(hooks.map(|hooks| ("hooks", hooks.into_iter().collect()))).collect();
        let mut bytes = Vec::new();
        match indent.map(|indent| PrettyFormatter::with_indent(indent.as_bytes())) {
            Some(pretty) => settings.serialize(&mut Serializer::with_formatter(&mut bytes, pretty)).unwrap(),
            None => serde_json::to_writer(&mut bytes, &settings).unwrap(),
        }
        format!("{bom}{}{last}", String::from_utf8(bytes).unwrap()).replace('\n', newline)
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn install_keeps_the_files_style_and_uninstall_gives_back_its_bytes(before in any_settings(), minimal: bool) {
        let sandbox = with_settings(&before);
        if minimal {
            sandbox.donewatch(&["install", "--minimal"]).exits(0);
        }
        sandbox.donewatch(&["install"]).exits(0);
        let installed = text(&settings(&sandbox));
        prop_assert_eq!(events(&settings(&sandbox)).len(), listed_events().len());
        prop_assert_eq!(installed.starts_with('\u{feff}'), before.starts_with('\u{feff}'));
        prop_assert!(!before.contains("\r\n") || !installed.replace("\r\n", "").contains('\n'), "{installed:?}");
        prop_assert!(!before.contains('\t') || !installed.contains("\n "), "{installed:?}");
        sandbox.donewatch(&["uninstall"]).exits(0);
        prop_assert_eq!(text(&settings(&sandbox)), before);
        prop_assert_eq!(fs::read_dir(&sandbox.claude).unwrap().count(), 1);
    }
}

#[test]
fn a_projects_hook_hinders_nobody_finds_a_donewatch_elsewhere_and_records_each_event_once() {
    let sandbox = Sandbox::with_repository(&[]);
    for (client, file) in [("claude", ".claude/settings.json"), ("gemini", ".gemini/settings.json")] {
        sandbox.donewatch(&["install", "--project", "--client", client]).exits(0);
        let settings: Value = serde_json::from_str(&sandbox.sh(&format!("cat {file}")).stdout).unwrap();
        let line = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"].as_str().unwrap();
        let (elsewhere, session) = (line.replace(HOOK, "/nowhere/donewatch-hook"), sandbox.session(client));
        let start = |line: &str| {
            let mut shell = sandbox.command("/bin/sh");
            shell.args(["-c", line]).env("CLAUDE_PID", session.process.id().to_string());
            let ran = feed(&mut shell, &session.payload("SessionStart", json!({"source": "startup"}))).exits(0);
            assert_eq!(ran.stderr, "");
            sandbox.sh("cat ../state/journal/* 2>/dev/null || true").stdout.matches("SessionStart").count()
        };
        assert_eq!(start(&elsewhere), 0);
        sandbox.add_program("donewatch-hook", &format!("exec '{HOOK}' \"$@\""));
        assert_eq!([start(&elsewhere), start(line)], [1, 2]);
        if client == "claude" {
            assert!(settings["hooks"]["Interrupt"].is_null());
            sandbox.donewatch(&["install"]).exits(0);
            assert_eq!(start(line), 2);
        }
        sandbox.donewatch(&["uninstall", "--project", "--client", client]).exits(0);
        sandbox.sh(&format!("test ! -e {file}; rm -r ../state ../bin/donewatch-hook"));
    }
}

#[test]
fn the_hook_of_a_package_outlives_its_folder_and_follows_only_an_upgrade() {
    for package in ["node/lib/node_modules/@donewatch/linux-x64/bin", "venv/bin"] {
        let sandbox = Sandbox::new();
        let (folder, copies) = (sandbox.root.join(package), "~/.local/share/donewatch/bin");
        copy_binaries(&sandbox, &folder, &[DONEWATCH, HOOK]);
        if package == "venv/bin" {
            symlink("/a/python/that/is/gone", folder.join("python3")).unwrap();
        }
        let run = |words: &str| feed(sandbox.command(folder.join("donewatch")).args(words.split(' ')), b"").exits(0);
        run("install --statusline");
        assert!(!text(&settings(&sandbox)).contains(package));
        for (copied, is_kept) in [("999.0.0", true), ("0.0.9", false)] {
            sandbox.sh(&format!(
                "cd {copies} && printf {copied} > version && rm donewatch-hook && echo old > donewatch-hook"
            ));
            run("status");
            assert_eq!(sandbox.sh(&format!("wc -c < {copies}/donewatch-hook")).stdout.trim() == "4", is_kept);
        }
        fs::remove_dir_all(&folder).unwrap();
        assert_stored_command_records_an_event(&sandbox);
    }
}
