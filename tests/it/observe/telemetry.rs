//! Usage: what is counted of an export, and what it may and may not do to a session.

use serde_json::{Value, json};

use crate::support::exporting::{JSON, PROTOBUF, api_request, cost_metric, event, fixture, gzip, logs, now_ms};
use crate::support::sandbox::{Client, Sandbox, eventually};
use crate::support::watching::{Server, TO_FILE};

const MAKES_OUT: &str = "[[check]]\nname = 'out'\nkind = 'command'\nrun = 'test -e out'\n";

fn cost(client: &Client) -> Value {
    client.status()["usage"]["cost_usd"].take()
}

#[test]
fn the_clients_own_exports_add_up_to_the_truth_however_often_they_come() {
    for (folder, extension, content_type) in [("json", "json", JSON), ("protobuf", "pb", PROTOBUF)] {
        let truth: Value = serde_json::from_slice(&fixture(&format!("fixtures/otlp/{folder}/truth.json"))).unwrap();
        let (sandbox, mut receiver) = Sandbox::receiving("");
        let client = sandbox.session(truth["session_id"].as_str().unwrap());
        client.prompt("go");
        assert_eq!(client.status()["usage"], Value::Null);
        assert!(!sandbox.donewatch(&["status"]).stdout.contains("COST"));
        for _ in 0..2 {
            for (number, signal) in [(4, "metrics"), (3, "logs"), (1, "metrics"), (2, "logs")] {
                let body = fixture(&format!("fixtures/otlp/{folder}/{number}-{signal}.{extension}"));
                let line = format!("POST /v1/{signal}");
                let answer = receiver.ask(&line, &[content_type, "Content-Encoding: gzip"], &gzip(&body));
                assert_eq!((answer.status, &*answer.body), (200, if folder == "json" { "{}" } else { "" }));
                assert!(answer.head.contains(&content_type.to_lowercase()));
                assert_eq!(receiver.ask(&line, &[content_type], &body).status, 200);
            }
            let usage = json!({
                "input_tokens": truth["input_tokens"], "output_tokens": truth["output_tokens"],
                "cache_read_tokens": truth["cache_read_input_tokens"],
                "cache_creation_tokens": truth["cache_creation_input_tokens"],
                "cost_usd": truth["cost_usd"], "requests": truth["api_requests"],
            });
            assert_eq!(client.status()["usage"], usage);
            drop(receiver);
            receiver = sandbox.receive();
        }
        let journal = sandbox.sh("cat ../state/journal/*").stdout;
        assert_eq!(journal.matches(r#"{"usage":"#).count(), 4);
        for kept in ["session_starts", "prompts", "tool_successes", "tools_accepted"] {
            assert!(journal.contains(&format!("\"{kept}\":1")), "{kept} in {journal}");
        }
        sandbox.donewatch(&["status"]).says("COST").says("$0.02");
    }
}

#[test]
fn a_record_counts_once_in_whatever_batch_it_comes() {
    let (sandbox, receiver) = Sandbox::receiving("");
    let (client, other) = (sandbox.session("a"), sandbox.session("b"));
    client.prompt("go");
    other.prompt("go");
    let [first, second, third] = [(1, 0.1), (2, 0.2), (2, 0.4)].map(|(ms, usd)| api_request("a", ms, usd));
    receiver.export(&logs(&[second.clone(), api_request("b", 2, 0.2)]));
    receiver.export(&logs(&[first.clone(), second, third, first]));
    assert_eq!((cost(&client), cost(&other)), (json!(0.7), json!(0.2)));
}

#[test]
fn a_cumulative_sum_counts_its_rise_across_restarts_of_watcher_and_client() {
    let (sandbox, receiver) = Sandbox::receiving("");
    let client = sandbox.session("a");
    client.prompt("go");
    for (end, usd) in [(2, 1.0), (4, 3.0), (3, 2.0), (5, 3.0)] {
        receiver.export(&cost_metric("a", 2, [1, end], usd));
    }
    assert_eq!((cost(&client), &client.status()["usage"]["requests"]), (json!(3.0), &Value::Null));
    drop(receiver);
    let receiver = sandbox.receive();
    receiver.export(&cost_metric("a", 2, [1, 6], 3.5));
    receiver.export(&cost_metric("a", 2, [7, 8], 0.25));
    receiver.export(&cost_metric("a", 1, [8, 9], -5.0));
    assert_eq!(cost(&client), 3.75);
}

#[test]
fn no_text_of_an_export_is_stored_and_the_heartbeat_says_that_content_came() {
    let (sandbox, receiver) = Sandbox::receiving("");
    let heard = |what: &str| sandbox.heartbeat()["telemetry"][what].is_object().then_some(());
    receiver.export(&logs(&[event("a", 1, json!({"event.name": "user_prompt", "prompt": "<REDACTED>"}))]));
    eventually("the arrival is noted", || heard("last_arrival"));
    assert_eq!(heard("last_content"), None);

    let texts = ["prompt", "user.email", "user.account_uuid", "tool_parameters", "tool_name", "model", "error"];
    for name in ["user_prompt", "api_request", "api_error", "tool_result", "tool_decision", "MARKER"] {
        let fields = texts.map(|key| (key, "MARKER")).into_iter().chain([("event.name", name)]).collect();
        receiver.export(&logs(&[event("MARKER", 2, fields)]));
    }
    eventually("the content is noted", || heard("last_content"));
    drop(receiver);
    sandbox.sh("grep -rq api_errors ../state; ! { grep -ri marker ../state || find ../state | grep -i marker; }");
}

#[test]
fn usage_lists_no_session_that_no_hook_has_seen_but_is_kept_for_it() {
    let (sandbox, receiver) = Sandbox::receiving("");
    receiver.export(&logs(&[api_request("a", now_ms(), 1.0)]));
    for arguments in [&["status", "--json"][..], &["status", "--all", "--json"]] {
        assert_eq!(sandbox.donewatch(arguments).json(), json!([]));
    }
    let client = sandbox.session("a");
    client.stop();
    assert_eq!((client.state(), cost(&client)), ("uncertain/outcome_unknown".into(), json!(1.0)));
}

#[test]
fn late_usage_voids_no_verdict_and_revives_no_session() {
    let (sandbox, receiver) = Sandbox::receiving("");
    sandbox.contract("t", MAKES_OUT);
    let client = sandbox.session("a");
    client.work_on("done:t");
    sandbox.write("out", "");
    client.stop();
    assert_eq!(client.verdict(), "complete/verified");
    receiver.export(&logs(&[api_request("a", now_ms(), 1.0)]));
    assert_eq!(client.state(), "complete/verified");
    client.fire("SessionEnd", json!({}));
    receiver.export(&logs(&[api_request("a", now_ms(), 2.0)]));
    assert_eq!((client.verdict(), cost(&client)), ("complete/verified".into(), json!(3.0)));
    assert_eq!(client.status()["open"], false);
}

#[test]
fn a_budget_is_the_tasks_own_and_alerts_once_beside_the_state() {
    let (sandbox, receiver) = Sandbox::receiving(TO_FILE);
    sandbox.contract("t", &format!("budget_usd = 2\n{MAKES_OUT}"));
    let client = sandbox.session("a");
    client.prompt("something else");
    let earlier = api_request("a", now_ms(), 50.0);
    client.stop();
    client.prompt("done:t");
    receiver.export(&logs(&[earlier]));
    receiver.export(&logs(&[api_request("a", now_ms(), 2.0)]));
    assert_eq!(client.status()["notes"], json!([]));

    receiver.export(&logs(&[api_request("a", now_ms(), 0.5)]));
    assert_eq!(
        (client.state(), &client.status()["notes"]),
        ("working".into(), &json!(["over budget: $2.50 of $2.00"]))
    );
    assert_eq!(sandbox.await_alerts(1), ["working/over_budget"]);
    receiver.export(&logs(&[api_request("a", now_ms(), 9.0)]));
    // More episodes than a session remembers.
    for count in 2..40 {
        client.ask_permission();
        assert_eq!(sandbox.await_alerts(count)[count - 1], "waiting_human/permission");
        client.finish_tool();
    }
    client.open_a_shell();
    sandbox.write("out", "");
    client.stop();
    assert_eq!(client.verdict(), "complete/verified");
}

#[test]
fn a_budget_that_is_no_amount_is_refused_at_its_line() {
    let sandbox = Sandbox::with_repository(&[]);
    for wrong in ["0", "-1", "nan", "'$2'"] {
        sandbox.write(".donewatch/t.toml", format!("budget_usd = {wrong}\n{MAKES_OUT}"));
        sandbox.donewatch(&["allow", "t"]).exits(2).says("t.toml:1:");
    }
}

#[test]
fn counters_put_cost_down_to_its_outcome_and_begin_at_zero_with_the_watcher() {
    let (sandbox, receiver) = Sandbox::receiving("[[route]]\nsink = 'command'\nrun = ['/missing']\n");
    sandbox.contract("t", MAKES_OUT);
    let (client, series) = (sandbox.session("a"), receiver.metrics().lines().count());
    let spent = |outcome: &str| format!("cost_usd_total{{outcome=\"{outcome}\"}}");
    client.work_on("done:t");
    receiver.await_metric(r#"sessions{state="working",reason=""}"#, 1.0);
    receiver.export(&logs(&[api_request("a", 1, 1.0)]));
    client.stop();
    receiver.await_metric(&spent("outcome_missing"), 1.0);
    receiver.await_metric("failed_deliveries_total", 1.0);
    receiver.export(&logs(&[api_request("a", 2, 0.5)]));
    receiver.await_metric(&spent("outcome_missing"), 1.5);

    client.work_on("try again");
    receiver.export(&logs(&[api_request("a", 3, 4.0)]));
    sandbox.write("out", "");
    client.stop();
    receiver.await_metric(&spent("complete"), 4.0);
    let verdicts =
        ["passed", "failed", "error"].map(|it| receiver.metric(&format!("verdicts_total{{result=\"{it}\"}}")));
    assert_eq!((verdicts, receiver.metric(&spent("outcome_missing"))), ([1.0, 1.0, 0.0], 1.5));
    assert_eq!((receiver.metrics().lines().count(), receiver.metric("oldest_wait_seconds")), (series, 0.0));

    drop(receiver);
    let receiver = sandbox.receive();
    receiver.await_metric(r#"sessions{state="complete",reason="verified"}"#, 1.0);
    assert_eq!([&spent("complete"), r#"verdicts_total{result="passed"}"#].map(|it| receiver.metric(it)), [0.0; 2]);
    client.ask_permission();
    eventually("the wait has an age", || (receiver.metric("oldest_wait_seconds") > 0.0).then_some(()));
}

#[test]
fn the_otlp_sink_tells_of_every_change_of_state_and_names_no_project_unasked() {
    let (collector, sandbox) = (Server::answering(&["200 OK"]), Sandbox::new());
    sandbox.configure(&format!("[[route]]\nsink = 'otlp'\nurl = '{}'\nheaders.x-key = 'k'\n", collector.url));
    let (client, _watcher) = (sandbox.session("a"), sandbox.watch());
    client.report("busy", None);
    client.prompt("go");
    collector.await_requests(1);
    client.fail("billing_error");
    let [first, second] = &collector.await_requests(2)[..] else { panic!("more than two records") };
    assert_eq!((&*first.head[0], first.header("x-key")), ("POST /v1/logs HTTP/1.1", Some("k")));
    assert!(first.body.contains("working") && second.body.contains("billing_error"), "{first:?} {second:?}");
    assert!(!second.body.contains("project"));
}
