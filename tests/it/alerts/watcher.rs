//! The watcher: what it notices, and that each alert is told once.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::time::Duration;

use serde_json::json;

use crate::support::sandbox::{Sandbox, eventually};
use crate::support::watching::{PERMISSION, TO_FILE, kill_at_random, routed};

const MAKES_OUT: &str = "[[check]]\nname = 'out'\nkind = 'command'\nrun = 'grep -q good out'\n";

#[test]
fn an_alert_names_an_owner_and_a_next_action() {
    let sandbox = routed(TO_FILE);
    let (client, _watcher) = (sandbox.session("a"), sandbox.watch());
    client.report("waiting", Some("permission prompt"));
    client.ask_permission();
    sandbox.await_alerts(1);
    let (alert, status) = (&sandbox.alerts()[0], client.status());
    assert_eq!((&alert["session"], &alert["since"]), (&status["session"], &status["since"]));
    assert_eq!((&alert["owner"], &alert["label"], &alert["checks"]), (&json!("dana"), &json!("project"), &json!([])));
    assert!(alert["next_action"].as_str().unwrap().starts_with("approve or deny"));
}

#[test]
fn what_fires_no_hook_is_noticed_and_journaled() {
    let sandbox = routed(&format!("lease = '1s'\nbackground_lease = '1s'\n{TO_FILE}"));
    sandbox.contract("t", MAKES_OUT);
    let (mut client, bound, _watcher) = (sandbox.session("a"), sandbox.session("b"), sandbox.watch());
    client.prompt("go");
    assert_eq!(sandbox.await_alerts(1), ["stalled/silent"]);
    client.kill();
    assert_eq!(sandbox.await_alerts(2)[1], "failed/crashed");
    assert!(sandbox.sh("cat ../state/journal/*").stdout.contains(r#""alive":false"#));

    bound.prompt("done:t");
    bound.fire("Stop", json!({"background_tasks": [{"type": "shell"}]}));
    eventually("the job is overdue", || sandbox.await_alerts(3).contains(&"stalled/background".into()).then_some(()));
}

#[test]
fn a_restart_repeats_nothing_and_a_new_wait_alerts_again() {
    let sandbox = routed(TO_FILE);
    let (client, watcher) = (sandbox.session("a"), sandbox.watch());
    client.ask_permission();
    eventually("the alert is noted", || (client.deliveries() == 1).then_some(()));
    drop(watcher);
    let (other, _watcher) = (sandbox.session("b"), sandbox.watch());
    other.fail("billing_error");
    sandbox.await_alerts(2);
    client.finish_tool();
    client.ask_permission();
    assert_eq!(sandbox.await_alerts(3), [PERMISSION, "failed/billing_error", PERMISSION]);
    assert_ne!(sandbox.alerts()[0]["id"], sandbox.alerts()[2]["id"]);
}

#[test]
fn two_hundred_kills_lose_no_alert_and_a_repeat_has_the_same_id() {
    let sandbox = routed(TO_FILE);
    let (mut client, mut seed) = (sandbox.session("a"), 0x2545_f491_u64);
    for round in 0..200 {
        let mut watcher = sandbox.watch();
        client.id = format!("s{round}");
        client.ask_permission();
        kill_at_random(&mut watcher.0, &mut seed, Duration::from_millis(100));
    }
    let _watcher = sandbox.watch();
    let ids = eventually("each session has alerted", || {
        let mut ids: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for alert in sandbox.alerts() {
            ids.entry(alert["session"].to_string()).or_default().insert(alert["id"].to_string());
        }
        (ids.len() == 200).then_some(ids)
    });
    assert!(ids.values().all(|ids| ids.len() == 1), "{ids:?}");
}

#[test]
fn a_failed_delivery_shows_and_is_retried_until_it_arrives_once() {
    let sandbox = routed("[[route]]\nsink = 'command'\nrun = 'test -e mended && cat >> alerts.jsonl'");
    let (client, _watcher) = (sandbox.session("a"), sandbox.watch());
    client.ask_permission();
    client.await_note("delivery to command failed");
    sandbox.sh("touch ../config/mended");
    eventually("the note is gone", || (client.status()["notes"] == json!([])).then_some(()));
    assert_eq!(sandbox.await_alerts(1), [PERMISSION]);
}

#[test]
fn a_hanging_route_holds_up_no_other_and_sends_nothing_that_stopped_being_true() {
    let held = "touch entered; until test -e release; do sleep 0.05; done; cat >> held.jsonl";
    let sandbox = routed(&format!("[[route]]\nsink = 'command'\ntimeout = '5m'\nrun = '{held}'\n{TO_FILE}"));
    let (first, second, third) = (sandbox.session("a"), sandbox.session("b"), sandbox.session("c"));
    let _watcher = sandbox.watch();
    first.fail("billing_error");
    eventually("the route hangs", || sandbox.config.with_file_name("entered").exists().then_some(()));
    second.ask_permission();
    assert_eq!(sandbox.await_alerts(2), ["failed/billing_error", PERMISSION]);
    second.finish_tool();
    third.fail("model_not_found");
    sandbox.await_alerts(3);
    sandbox.sh("touch ../config/release");
    let read = || fs::read_to_string(sandbox.config.with_file_name("held.jsonl")).ok();
    let held = eventually("the route has caught up", || read().filter(|text| text.contains("model_not_found")));
    assert!(held.contains("billing_error") && !held.contains("permission"), "{held}");
}

#[test]
fn a_sink_is_ended_at_its_timeout() {
    let sandbox = routed("[[route]]\nsink = 'command'\ntimeout = '100ms'\nrun = 'sleep 300'");
    let (client, _watcher) = (sandbox.session("a"), sandbox.watch());
    client.ask_permission();
    client.await_note("it timed out");
}

#[test]
fn ack_silences_the_current_episode_only() {
    let sandbox = routed(TO_FILE);
    let (client, other) = (sandbox.session("a"), sandbox.session("b"));
    // Only the status file tells of this wait, so `ack` and the watcher must agree on a record that neither had.
    client.prompt("go");
    client.report("waiting", Some("input needed"));
    sandbox.donewatch(&["ack", "a"]).exits(0).says("waiting_human/question");
    assert_eq!(client.status()["notes"], json!(["acknowledged"]));
    other.fail("billing_error");
    let _watcher = sandbox.watch();
    sandbox.await_alerts(1);
    client.report("busy", None);
    client.prompt("go on");
    client.fail("server_error");
    assert_eq!(sandbox.await_alerts(2), ["failed/billing_error", "failed/server_error"]);
}

#[test]
fn a_config_error_is_shown_at_its_line_and_the_last_good_config_stays() {
    let sandbox = routed(TO_FILE);
    let (client, watcher) = (sandbox.session("a"), sandbox.watch());
    client.ask_permission();
    sandbox.await_alerts(1);
    sandbox.configure(&format!("{TO_FILE}after = '10'\n"));
    sandbox.donewatch(&["status"]).exits(0).says("config.toml:5:9").says("has no unit").says("waiting_human");
    client.fail("billing_error");
    assert_eq!(sandbox.await_alerts(2)[1], "failed/billing_error");
    eventually("the alert is noted", || (client.deliveries() == 2).then_some(()));
    drop(watcher);
    let _next = sandbox.watch();
    client.ask_permission();
    assert_eq!(sandbox.await_alerts(3)[2], "waiting_human/permission");
}

#[test]
fn complete_is_routed_only_for_the_files_as_they_are() {
    let sandbox = routed(&format!("{TO_FILE}states = ['complete', 'outcome_missing']"));
    sandbox.contract("t", MAKES_OUT);
    let client = sandbox.session("a");
    let deliver = || {
        client.work_on("done:t");
        sandbox.write("out", "good");
        client.stop();
        client.report("idle", None);
        assert_eq!(client.verdict(), "complete/verified");
    };
    deliver();
    sandbox.write("out", "spoilt");
    let watcher = sandbox.watch();
    assert_eq!(sandbox.await_alerts(1), ["outcome_missing/check_failed"]);
    eventually("the alert is noted", || (client.deliveries() == 1).then_some(()));
    drop(watcher);
    client.report("busy", None);
    deliver();
    let _watcher = sandbox.watch();
    assert_eq!(sandbox.await_alerts(2)[1], "complete/verified");
}

#[test]
fn a_gate_that_gives_up_alerts_once() {
    let sandbox = routed(TO_FILE);
    sandbox.contract("t", &format!("on_missing = 'block'\n{MAKES_OUT}"));
    let (client, other, _watcher) = (sandbox.session("a"), sandbox.session("b"), sandbox.watch());
    client.prompt("done:t");
    for _ in 0..20 {
        client.fire("Stop", json!({"stop_hook_active": true, "background_tasks": []}));
    }
    sandbox.await_alerts(1);
    other.fail("billing_error");
    assert_eq!(sandbox.await_alerts(2), ["outcome_missing/check_failed", "failed/billing_error"]);
}

#[test]
fn a_repository_cannot_declare_a_route() {
    let sandbox = routed(TO_FILE);
    let route = "[[route]]\nsink = 'command'\nrun = 'touch marker'";
    sandbox.write(".donewatch/config.toml", route);
    sandbox.write(".donewatch/default.toml", route);
    let (client, _watcher) = (sandbox.session("a"), sandbox.watch());
    client.prompt("go");
    client.ask_permission();
    sandbox.await_alerts(1);
    assert_eq!(sandbox.sh("find .. -name marker").stdout, "");
}

#[test]
fn replay_shows_what_would_be_sent_and_sends_nothing() {
    let sandbox = routed(TO_FILE);
    let sent = sandbox.donewatch(&["replay", "--routes", "--json"]).exits(0).json();
    let states: BTreeSet<_> = sent.as_array().unwrap().iter().map(|alert| alert["state"].as_str().unwrap()).collect();
    assert_eq!(Vec::from_iter(states), ["failed", "outcome_missing", "stalled", "waiting_human"]);
    sandbox.donewatch(&["replay", "--routes"]).exits(0).says("dana: approve or deny Bash");
    assert!(sandbox.alerts().is_empty() && !sandbox.state.exists());
}

#[test]
fn a_mistake_in_a_route_is_named_at_its_line() {
    for (keys, line, complaint) in [
        ("sink = 'slak'", 2, "did you mean `slack`?"),
        ("sink = 'desktop'\nstate = ['failed']", 3, "did you mean `states`?"),
        ("sink = 'desktop'\nstates = ['stall']", 3, "did you mean `stalled`?"),
        ("sink = 'desktop'\nstates = ['failed/rate_limt']", 3, "did you mean `rate_limit`?"),
        ("sink = 'desktop'\nstates = []", 3, "could never send"),
        ("sink = 'webhook'", 1, "missing key `url`"),
        ("sink = 'webhook'\nurl = 'example.com'", 3, "not a web address"),
        ("sink = 'board'\nboard = 'a/b'", 3, "Invalid board name"),
        ("sink = 'board'\nboard = 'team'\nowner = 'Dana S'", 4, "not a valid name on a board"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.configure(&format!("[[route]]\n{keys}"));
        sandbox.donewatch(&["watch"]).exits(2).says(&format!("config.toml:{line}:")).says(complaint);
    }
}
