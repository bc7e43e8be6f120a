//! What real machines do: kills, lost and damaged files, clocks that jump, reboots.
//! The client is never held up, nothing recorded is lost, and nothing reads `complete` that is not.

use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use serde_json::{Value, json};

use crate::support::journals::{HOUR, edit_records, journal};
use crate::support::run_double::{PRETENDS, WORKS, WRITTEN, stage};
use crate::support::sandbox::{Client, DONEWATCH, Sandbox, eventually, write};
use crate::support::watching::{TO_FILE, kill_at_random};
use crate::support::work::{Install, MISSING, VERIFIED, check, command, project, src_changed};

fn deliver(client: &Client, text: &str) {
    client.work_on("done:t");
    client.sandbox.write("src/lib.txt", text);
    assert_eq!(client.finish(), VERIFIED);
}

#[test]
fn hooks_and_verifiers_killed_at_random_never_complete_undone_work_or_spoil_what_follows() {
    for gate in ["", "on_missing = 'block'\n"] {
        let sandbox =
            project("t", &format!("{gate}{}{}", command("a", "true"), command("b", "grep -q new src/lib.txt")));
        let (client, mut seed) = (sandbox.session("s"), 1);
        let prompt = sandbox.root.join("prompt.json");
        write(&prompt, client.payload("UserPromptSubmit", json!({"prompt": "done:t"})));
        for _ in 0..15 {
            let hook = client.hook().stdin(fs::File::open(&prompt).unwrap()).stdout(Stdio::null()).spawn();
            kill_at_random(&mut hook.unwrap(), &mut seed, Duration::from_millis(60));
            kill_at_random(&mut client.begin_to_stop(), &mut seed, Duration::from_millis(60));
            let mut verifier = sandbox.command(DONEWATCH);
            verifier.args(["verify", "--session", "s"]).stdout(Stdio::null()).stderr(Stdio::null());
            kill_at_random(&mut verifier.spawn().unwrap(), &mut seed, Duration::from_millis(120));
            assert!(!sandbox.donewatch(&["status", "--json"]).exits(0).stdout.contains("\"complete\""));
        }
        deliver(&client, "new");
        assert!(!client.status()["notes"].to_string().contains("damaged"));
    }
}

#[test]
fn a_run_killed_at_random_completes_no_undone_work_and_can_be_started_again() {
    let (sandbox, mut seed) = (stage(WRITTEN, &[PRETENDS]), 1);
    let states = || sandbox.donewatch(&["status", "--all", "--json"]).exits(0).stdout;
    for _ in 0..20 {
        kill_at_random(&mut sandbox.start_job(&["--skip-complete"]).0, &mut seed, Duration::from_millis(500));
        assert!(!states().contains("\"complete\""));
    }
    eventually("nothing is left at work", || (!states().contains("\"open\": true")).then_some(()));
    write(&sandbox.root.join("home/play/rest"), WORKS);
    fs::remove_file(sandbox.root.join("home/play/1")).unwrap();
    sandbox.run_job(&["--skip-complete"]).exits(0);
    assert_eq!(states().matches("\"complete\"").count(), 1);
}

#[test]
fn a_torn_or_garbage_line_ends_the_trust_in_a_verdict_until_the_checks_run_again() {
    let damage: [&[u8]; 4] = [b"\n{\"v\":1,\"at\":{\"wa", b"\0\0\0\0\n", b"\xff\xfe garbage\n", &[b'x'; 5 << 20]];
    for bytes in damage {
        let sandbox = project("t", &src_changed());
        let client = sandbox.session("s");
        deliver(&client, "new");
        fs::File::options().append(true).open(journal(&client)).unwrap().write_all(bytes).unwrap();
        assert_eq!(client.state(), "uncertain/contradictory");
        client.fire("Notification", json!({"notification_type": "idle_prompt"}));
        sandbox.donewatch(&["verify", "--session", "s"]).exits(0);
        client.await_note("damaged journal lines skipped: 1");
    }
}

#[test]
fn a_record_of_a_newer_release_is_never_overlooked() {
    let sandbox = project("t", &src_changed());
    let client = sandbox.session("s");
    deliver(&client, "new");
    fs::File::options().append(true).open(journal(&client)).unwrap().write_all(b"{\"v\":99}\n").unwrap();
    assert_eq!(client.state(), "uncertain/contradictory");
    client.await_note("upgrade");
}

#[test]
fn whatever_part_of_the_state_is_lost_mid_task_the_hooks_go_on_and_nothing_is_complete() {
    let losses =
        ["rm -r \"$PWD\"", "rm key", "echo short > key", "rm -r journal", "rm -r tasks", "rm -r flags open locks"];
    for loss in losses.into_iter().chain(["for f in tasks/*/*.json; do echo '{' > $f; done", "rm tasks/*/baseline-*"]) {
        let sandbox = project("t", &src_changed());
        sandbox.write("src/lib.txt", "dirty before the task");
        let client = sandbox.session("s");
        client.work_on("done:t");
        sandbox.sh(&format!("cd ../state; {loss}"));
        client.ask_permission();
        assert_eq!(client.state(), "waiting_human/permission", "{loss}");
        assert!(client.finish().starts_with("uncertain"), "{loss}");

        sandbox.donewatch(&["allow"]).exits(0);
        deliver(&client, "new");
    }
}

#[test]
fn a_watcher_outlives_the_loss_of_its_key_and_alerts_on() {
    let sandbox = Sandbox::new();
    sandbox.configure(TO_FILE);
    let (client, _watcher) = (sandbox.session("s"), sandbox.watch());
    client.ask_permission();
    sandbox.await_alerts(1);
    sandbox.sh("rm ../state/key");
    client.fail("billing_error");
    assert_eq!(sandbox.await_alerts(2)[1], "failed/billing_error");
    assert_eq!(sandbox.donewatch(&["status", "--all", "--json"]).json().as_array().unwrap().len(), 2);
}

#[test]
fn a_clock_that_jumps_either_way_stalls_nothing_and_loses_no_wait() {
    for jump in [-8 * HOUR, 8 * HOUR] {
        let sandbox = project("t", &src_changed());
        sandbox.configure(TO_FILE);
        let client = sandbox.session("s");
        client.work_on("done:t");
        edit_records(&client, |record| record["at"]["wall"] = json!(record["at"]["wall"].as_i64().unwrap() - jump));
        assert_eq!(client.state(), "working");
        client.ask_permission();
        let _watcher = sandbox.watch();
        assert_eq!(sandbox.await_alerts(1), ["waiting_human/permission"]);
        assert_eq!(client.finish(), MISSING);
    }
}

#[test]
fn a_file_from_before_the_clock_was_set_back_is_not_the_sessions_work() {
    for install in [Install::Full, Install::Minimal] {
        let mut sandbox = project("t", &format!("{}{}", src_changed(), check("file", "path = 'out.txt'")));
        install.choose(&mut sandbox, "t");
        for path in ["src/lib.txt", "out.txt"] {
            sandbox.write(path, "written earlier");
            let ahead = SystemTime::now() + Duration::from_secs(3600);
            fs::File::open(sandbox.project.join(path)).unwrap().set_modified(ahead).unwrap();
        }
        let client = sandbox.session("s");
        install.ask(&client, "t");
        assert_eq!(
            (client.finish().as_str(), client.results()),
            (MISSING, vec!["changed=failed".into(), "file=failed".into()])
        );
    }
}

#[test]
fn after_a_reboot_or_with_its_pid_reused_a_session_at_work_has_crashed() {
    let reboot = |record: &mut Value| record["at"]["boot"] = json!(7);
    let reuse = |record: &mut Value| record["body"]["event"]["process"]["start"] = json!(1);
    for fault in [reboot, reuse] {
        let sandbox = Sandbox::new();
        let client = sandbox.session("s");
        client.work_on("go");
        client.report("busy", None);
        edit_records(&client, fault);
        assert_eq!(client.state(), "failed/crashed");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_watcher_leaves_when_its_state_folder_is_deleted() {
    let sandbox = Sandbox::new();
    let (client, mut watcher) = (sandbox.session("s"), sandbox.watch());
    client.work_on("go");
    eventually("the watcher is up", || sandbox.state.join("swept").exists().then_some(()));
    fs::remove_dir_all(&sandbox.state).unwrap();
    assert_eq!(eventually("the watcher has left", || watcher.0.try_wait().unwrap()).code(), Some(2));
}

#[test]
#[ignore = "starts the hook 100,000 times"]
fn two_hundred_sessions_with_sixty_four_hooks_at_once_lose_and_tear_nothing() {
    let sandbox = Sandbox::new();
    let clients: Vec<_> = (0..200).map(|number| sandbox.session(&format!("s{number}"))).collect();
    let fire = |event: usize| drop(clients[event / 500].fire("PostToolUse", json!({"tool_name": format!("T{event}")})));
    thread::scope(|scope| {
        (0..64).for_each(|writer| drop(scope.spawn(move || (writer..100_000).step_by(64).for_each(fire))))
    });
    for (number, client) in clients.iter().enumerate() {
        let text = fs::read_to_string(journal(client)).unwrap();
        let event = |line: &str| {
            line.parse::<Value>().unwrap()["body"]["event"]["tool"].as_str().unwrap()[1..].parse().unwrap()
        };
        let mut events: Vec<usize> = text.split_whitespace().map(event).collect();
        events.sort_unstable();
        assert!(events.into_iter().eq(number * 500..(number + 1) * 500));
    }
}
