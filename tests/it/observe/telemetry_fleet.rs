//! The files in deploy/ and the wire formats, against other people's programs.

use std::env;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::exporting::{ANY_PORT, exchange, fixture, request};
use crate::support::sandbox::{Sandbox, eventually, feed, write};
use crate::support::watching::{Server, Watcher};

/// The first of these names on the developer's own PATH.
fn tool(sandbox: &Sandbox, names: &[&str]) -> Command {
    let folders: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap()).collect();
    let mut paths = names.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    sandbox.command(paths.find(|path| path.exists()).unwrap_or_else(|| panic!("install {}", names[0])))
}

fn start(command: &mut Command) -> Watcher {
    Watcher(command.stderr(Stdio::null()).spawn().unwrap())
}

fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

fn deploy(sandbox: &Sandbox, name: &str, changes: &[(&str, &str)]) {
    let text = String::from_utf8(fixture(&format!("deploy/{name}"))).unwrap();
    let change = |text: String, (old, new): &(&str, &str)| {
        assert!(text.contains(old), "{name} has no {old}");
        text.replace(old, new)
    };
    sandbox.write(name, changes.iter().fold(text, change));
}

#[test]
#[ignore = "needs promtool, from Debian's prometheus"]
fn promtool_accepts_the_metrics_and_passes_the_rules() {
    let (sandbox, receiver) = Sandbox::receiving("");
    feed(tool(&sandbox, &["promtool"]).args(["check", "metrics"]), receiver.metrics().as_bytes()).exits(0);
    deploy(&sandbox, "rules.yml", &[]);
    deploy(&sandbox, "rules.test.yml", &[]);
    feed(tool(&sandbox, &["promtool"]).args(["test", "rules", "rules.test.yml"]), b"").exits(0).says("SUCCESS");
}

#[test]
#[ignore = "needs Debian's prometheus and prometheus-alertmanager"]
fn prometheus_scrapes_two_watchers_and_alertmanager_tells_the_owner_of_the_one_that_waits() {
    let [quiet, waiting, center] = [(); 3].map(|()| Sandbox::new());
    let client = waiting.session("a");
    client.ask_permission();
    let journal = waiting.state.join(format!("journal/{}.jsonl", client.status()["session"].as_str().unwrap()));
    let mut record: Value = std::fs::read_to_string(&journal).unwrap().parse().unwrap();
    record["at"]["wall"] = (record["at"]["wall"].as_i64().unwrap() - 600_000).into();
    write(&journal, format!("{record}\n"));
    let receivers = [&quiet, &waiting].map(|sandbox| {
        sandbox.configure(&format!("{ANY_PORT}token = 'sesame'\n"));
        sandbox.receive()
    });

    let (webhook, alertmanager, prometheus) = (Server::answering(&["200 OK"]), free_address(), free_address());
    let machine = |index: usize, owner| json!({"targets": [receivers[index].address], "labels": {"owner": owner}});
    center.write("machines.yml", json!([machine(0, "web"), machine(1, "ci")]).to_string());
    center.write("token", "sesame\n");
    deploy(&center, "rules.yml", &[]);
    deploy(&center, "prometheus.yml", &[("127.0.0.1:9093", &alertmanager), ("30s", "1s")]);
    deploy(&center, "alertmanager.yml", &[("https://hooks.example", &webhook.url), ("10s", "1s")]);
    let _alertmanager = start(tool(&center, &["prometheus-alertmanager", "alertmanager"]).args([
        "--config.file=alertmanager.yml",
        "--storage.path=alerts",
        "--cluster.listen-address=",
        &format!("--web.listen-address={alertmanager}"),
    ]));
    let _prometheus = start(tool(&center, &["prometheus"]).args([
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=series",
        &format!("--web.listen-address={prometheus}"),
    ]));

    let told = &webhook.await_requests(1)[0];
    let alerts = told.json()["alerts"].take();
    assert_eq!((&*told.head[0], alerts.as_array().unwrap().len()), ("POST /ci HTTP/1.1", 1));
    let labels = ["alertname", "owner", "instance"].map(|label| &alerts[0]["labels"][label]);
    assert_eq!(labels, ["SessionWaiting", "ci", &receivers[1].address]);
    assert!(alerts[0]["annotations"]["next_action"].as_str().unwrap().contains("answer its dialog"));
    let query = request("GET /api/v1/query?query=count(donewatch_oldest_wait_seconds)", &[], b"");
    eventually("both are scraped", || exchange(&prometheus, &query).body.contains(r#","2"]"#).then_some(()));
}

fn sdk(sandbox: &Sandbox) -> Command {
    let mut command = tool(sandbox, &["python3"]);
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sdk/peer.py"));
    command
}

#[test]
#[ignore = "needs a python3 with tests/sdk/requirements.txt"]
fn the_python_sdk_exports_into_the_receiver() {
    let (sandbox, receiver) = Sandbox::receiving("");
    for (way, requests) in [("logs", json!(3)), ("delta", Value::Null), ("cumulative", Value::Null)] {
        let client = sandbox.session(way);
        client.prompt("go");
        feed(sdk(&sandbox).args([way, &format!("http://{}", receiver.address)]), b"").exits(0);
        let usage = client.status()["usage"].take();
        assert_eq!(
            ["input_tokens", "cost_usd", "requests"].map(|it| &usage[it]),
            [&json!(300), &json!(0.75), &requests]
        );
    }
}

#[test]
#[ignore = "needs a python3 with tests/sdk/requirements.txt"]
fn the_python_sdks_classes_decode_what_the_sink_sends() {
    let (collector, sandbox) = (Server::answering(&["200 OK"]), Sandbox::new());
    sandbox.configure(&format!("[[route]]\nsink = 'otlp'\nowner = 'ci'\nurl = '{}/v1/logs'\n", collector.url));
    let (client, _watcher) = (sandbox.session("a"), sandbox.watch());
    client.ask_permission();
    let mut record = feed(sdk(&sandbox).arg("decode"), &collector.await_requests(1)[0].bytes).exits(0).json();
    let record = record["resourceLogs"][0]["scopeLogs"][0]["logRecords"][0].take();
    assert_eq!([&record["eventName"], &record["severityNumber"]], ["donewatch.state", "SEVERITY_NUMBER_WARN"]);
    for (key, value) in [("state", "waiting_human"), ("reason", "permission"), ("tool", "Bash"), ("owner", "ci")] {
        let attribute = json!({"key": format!("donewatch.{key}"), "value": {"stringValue": value}});
        assert!(record["attributes"].as_array().unwrap().contains(&attribute), "{record:#}");
    }
}
