//! The watcher as a process: who starts it, and when it leaves. These tests read /proc.
#![cfg(target_os = "linux")]

use std::{fs, thread};

use serde_json::json;

use crate::support::sandbox::{DONEWATCH, HOOK, Sandbox, eventually, feed};
use crate::support::watching::{PERMISSION, TO_FILE, routed};

/// The live processes that run `watch` for this sandbox, with their environments.
fn watchers(sandbox: &Sandbox) -> Vec<(String, String)> {
    let of = |folder: std::path::PathBuf| {
        let read = |name| Some(String::from_utf8_lossy(&fs::read(folder.join(name)).ok()?).into_owned());
        let environment = read("environ").filter(|it| it.contains(sandbox.state.to_str().unwrap()))?;
        // A child that has not yet become its own program still looks like its parent, but leads no session.
        let stat = read("stat")?;
        let leads = stat.split(' ').next() == stat.rsplit(") ").next()?.split(' ').nth(3);
        (leads && read("cmdline")?.contains("\0watch\0")).then(|| (folder.display().to_string(), environment))
    };
    fs::read_dir("/proc").unwrap().filter_map(|entry| of(entry.ok()?.path())).collect()
}

#[test]
fn racing_hooks_start_one_watcher_which_has_no_credentials_and_leaves_when_sessions_end() {
    let mut sandbox = routed(TO_FILE);
    sandbox.variables.clear();
    let clients: Vec<_> = (0..8).map(|number| sandbox.session(&format!("s{number}"))).collect();
    thread::scope(|scope| clients.iter().for_each(|client| drop(scope.spawn(|| client.ask_permission()))));
    assert_eq!(sandbox.await_alerts(8), [PERMISSION; 8]);
    let [(process, environment)] = &watchers(&sandbox)[..] else { panic!("{:?}", watchers(&sandbox)) };
    assert!(!environment.contains("sk-test-secret") && !environment.contains("CLAUDE_PID"), "{environment}");
    assert_eq!(fs::read_link(format!("{process}/cwd")).unwrap().to_str(), Some("/"));

    clients.iter().for_each(|client| drop(client.fire("SessionEnd", json!({}))));
    eventually("the watcher has left", || watchers(&sandbox).is_empty().then_some(()));
    assert_eq!(sandbox.alerts().len(), 8);
}

#[test]
fn a_watcher_steps_aside_for_a_new_binary_and_for_the_foreground() {
    let mut sandbox = routed(TO_FILE);
    sandbox.variables.clear();
    sandbox.sh(&format!("cp '{DONEWATCH}' '{HOOK}' ../bin"));
    let client = sandbox.session("a");
    let mut hook = sandbox.command("donewatch-hook");
    feed(hook.env("CLAUDE_PID", client.process.id().to_string()), &client.payload("PermissionRequest", json!({})));
    sandbox.await_alerts(1);
    sandbox.sh("cd ../bin && cp donewatch new && mv new donewatch");
    let program = || fs::read_link(format!("{}/exe", watchers(&sandbox).first()?.0)).ok();
    eventually("the new binary runs", || program().filter(|path| path.exists()));

    let _foreground = sandbox.watch();
    eventually("the first watcher has left", || watchers(&sandbox).is_empty().then_some(()));
    sandbox.donewatch(&["watch"]).exits(2).says("running already");
    client.fail("billing_error");
    assert_eq!(sandbox.await_alerts(2), [PERMISSION, "failed/billing_error"]);
}
