//! The receiver as a server: what it refuses, whom it lets in, and when it is there.

use std::io::Write;
use std::net::{TcpListener, TcpStream};

use serde_json::json;

use crate::support::exporting::{
    ANY_PORT, JSON, PROTOBUF, api_request, cost_metric, exchange, fixture, gzip, logs, request,
};
use crate::support::sandbox::{Sandbox, eventually, write};
use crate::support::watching::TO_FILE;

const LIMIT: usize = 4 << 20;
const GZIP: &str = "Content-Encoding: gzip";

#[test]
fn a_bad_request_gets_its_status_and_a_reason_and_stores_nothing() {
    let (sandbox, receiver) = Sandbox::receiving("");
    let good = logs(&[api_request("a", 1, 1.0)]).to_string().into_bytes();
    let (real, large) = (fixture("fixtures/otlp/protobuf/2-logs.pb"), vec![b' '; LIMIT + 1]);
    let deep = format!(
        r#"{{"resourceLogs":[{{"scopeLogs":[{{"logRecords":[{{"body":{}"#,
        r#"{"arrayValue":{"values":["#.repeat(9_000)
    );
    let cases: [(_, &[&str], &[u8], _, _); 14] = [
        ("POST /v1/logs", &[JSON], &good[..40], 400, "not an OTLP export"),
        ("POST /v1/logs", &[JSON], br#"{"resourceLogs": 7}"#, 400, "not an OTLP export"),
        ("POST /v1/logs", &[JSON], deep.as_bytes(), 400, "not an OTLP export"),
        ("POST /v1/logs", &[PROTOBUF], &real[..999], 400, "not an OTLP export"),
        ("POST /v1/logs", &[JSON, GZIP], &gzip(&good)[..40], 400, "gzip"),
        ("POST /v1/logs", &[JSON], &large, 413, "4 MiB"),
        ("POST /v1/logs", &[JSON, GZIP], &gzip(&large), 413, "4 MiB"),
        ("POST /v1/logs", &[JSON, "Content-Encoding: br"], &good, 415, "gzip"),
        ("POST /v1/logs", &["Content-Type: text/plain"], &good, 415, "application/json"),
        ("POST /v1/logs", &[], &good, 415, "application/json"),
        ("POST /v1/logs", &[JSON, "Origin: http://page.example"], &good, 403, "web pages"),
        ("OPTIONS /v1/logs", &[], b"", 405, "method"),
        ("POST /metrics", &[JSON], &good, 405, "method"),
        ("POST /v1/traces", &[JSON], &good, 404, "/v1/logs"),
    ];
    for (line, headers, body, status, reason) in cases {
        let answer = receiver.ask(line, headers, body);
        assert!(answer.status == status && answer.body.contains(reason), "{line} {headers:?}: {answer:?}");
    }
    let head = format!("POST /v1/logs HTTP/1.1\r\nHost: test\r\n{JSON}\r\n");
    let promised = format!("{head}Content-Length: 9999999999\r\n\r\n").into_bytes();
    let chunked =
        [format!("{head}Transfer-Encoding: chunked\r\n\r\n{:x}\r\n", large.len()).as_bytes(), &large].concat();
    assert_eq!([promised, chunked].map(|request| exchange(&receiver.address, &request).status), [413; 2]);
    assert!(!sandbox.state.join("journal").exists());
    assert_eq!(receiver.ask("POST /v1/logs", &[JSON], &[&good, &large[..LIMIT - good.len()]].concat()).status, 200);
}

#[test]
fn what_cannot_be_counted_is_a_partial_success() {
    let (_sandbox, receiver) = Sandbox::receiving("");
    let answer = receiver.export(&logs(&[api_request("", 1, 1.0), api_request("a", 1, 1.0), json!({})]));
    assert_eq!(answer["partialSuccess"]["rejectedLogRecords"], 1);
    assert_eq!(receiver.export(&cost_metric("a", 0, [1, 2], 1.0))["partialSuccess"]["rejectedDataPoints"], 1);
}

#[test]
fn a_cut_emoji_or_an_empty_list_does_not_lose_the_export() {
    let (sandbox, receiver) = Sandbox::receiving("");
    let client = sandbox.session("a");
    client.prompt("go");
    let odd = r#""attributes":[{"key":"prompt","value":{"stringValue":"\\ud83d \ud83d"}},{"key":"l","value":{"arrayValue":{}}},"#;
    let body = logs(&[api_request("a", 1, 1.0)]).to_string().replace(r#""attributes":["#, odd);
    assert_eq!(
        receiver.ask("POST /v1/logs", &["Content-Type: Application/JSON; charset=utf-8"], body.as_bytes()).status,
        200
    );
    assert_eq!(client.status()["usage"]["cost_usd"], 1.0);
}

#[test]
fn an_export_that_cannot_be_stored_is_asked_for_again_and_then_counts() {
    let (sandbox, receiver) = Sandbox::receiving("");
    let (client, export) = (sandbox.session("a"), logs(&[api_request("a", 1, 1.0)]));
    write(&sandbox.state.join("journal"), "a file in the folder's place");
    assert_eq!(receiver.ask("POST /v1/logs", &[JSON], export.to_string().as_bytes()).status, 503);
    sandbox.sh("rm ../state/journal");
    client.prompt("go");
    receiver.export(&export);
    assert_eq!(client.status()["usage"]["cost_usd"], 1.0);
}

#[test]
fn slow_clients_hold_up_nobody() {
    let (_sandbox, receiver) = Sandbox::receiving("");
    let whole = request("POST /v1/logs", &[JSON], b"{}");
    let stall = |count: usize| {
        let mut stream = TcpStream::connect(&receiver.address).unwrap();
        stream.write_all(&whole[..[0, 20, whole.len() - 1][count % 3]]).unwrap();
        stream
    };
    let slow: Vec<_> = (0..90).map(stall).collect();
    assert_eq!(exchange(&receiver.address, &whole).status, 200);
    let latest = slow.last().unwrap();
    latest.set_nonblocking(true).unwrap();
    assert_eq!(latest.peek(&mut [0]).unwrap_err().kind(), std::io::ErrorKind::WouldBlock, "it was not still waiting");
}

#[test]
fn an_address_that_others_can_reach_needs_a_token() {
    let sandbox = Sandbox::new();
    for (keys, complaint) in
        [("listen = '0.0.0.0:1'", "add `token"), ("listen = '1'", "with a port"), ("lisen = ''", "`listen`?")]
    {
        sandbox.configure(&format!("[telemetry]\n{keys}\n"));
        sandbox.donewatch(&["status"]).says(complaint).says("config.toml:");
    }
}

#[test]
fn with_a_token_every_path_needs_it_and_without_its_file_nothing_listens() {
    let sandbox = Sandbox::new();
    sandbox.configure(&format!("{ANY_PORT}token = {{ file = 'token' }}\n"));
    let watcher = sandbox.watch();
    eventually("status warns", || sandbox.donewatch(&["status"]).stderr.contains("[telemetry] token").then_some(()));
    drop(watcher);
    write(&sandbox.config.with_file_name("token"), "sesame\n");
    let receiver = sandbox.receive();
    for line in ["POST /v1/logs", "POST /v1/metrics", "GET /metrics"] {
        let headers =
            ["X: y", "Authorization: Bearer sesam", "Authorization: Basic sesame", "Authorization: bearer sesame"];
        assert_eq!(headers.map(|header| receiver.ask(line, &[JSON, header], b"{}").status), [401, 401, 401, 200]);
    }
}

#[test]
fn a_taken_port_is_reported_and_tried_again_while_alerts_go_on() {
    let (sandbox, taken) = (Sandbox::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = taken.local_addr().unwrap().to_string();
    sandbox.configure(&format!("{TO_FILE}[telemetry]\nlisten = '{address}'\n"));
    let (client, _watcher) = (sandbox.session("a"), sandbox.watch());
    client.ask_permission();
    sandbox.await_alerts(1);
    let warning = || sandbox.donewatch(&["status"]).exits(0).stderr;
    eventually("status warns", || warning().contains(&format!("{address}: address in use")).then_some(()));
    drop(taken);
    eventually("the warning has gone", || warning().is_empty().then_some(()));
    assert_eq!(exchange(&address, &request("GET /metrics", &[], b"")).status, 200);

    sandbox.configure(TO_FILE);
    eventually("the port is free", || TcpListener::bind(&address).ok());
}

#[test]
fn a_watcher_that_a_hook_started_outlasts_the_last_export_and_then_leaves() {
    let mut sandbox = Sandbox::new();
    sandbox.variables.clear();
    sandbox.configure(ANY_PORT);
    let client = sandbox.session("a");
    client.fire("SessionEnd", json!({}));
    let address = eventually("it listens", || sandbox.heartbeat()["telemetry"]["address"].as_str().map(str::to_owned));
    let export = logs(&[api_request("a", 1, 1.0)]).to_string();
    assert_eq!(exchange(&address, &request("POST /v1/logs", &[JSON], export.as_bytes())).status, 200);
    assert_eq!(client.status()["usage"]["cost_usd"], 1.0);
    let lock = std::fs::File::open(sandbox.state.join("locks/watcher")).unwrap();
    eventually("it has left", || lock.try_lock().ok());
    assert!(sandbox.heartbeat()["telemetry"]["last_arrival"].is_object());
}
