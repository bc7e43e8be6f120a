//! What the tests of telemetry share: a receiver on a port of its own, and exports as the client writes them.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;

use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::support::sandbox::{Sandbox, eventually};
use crate::support::watching::Watcher;

pub const ANY_PORT: &str = "[telemetry]\nlisten = '127.0.0.1:0'\n";
pub const JSON: &str = "Content-Type: application/json";
pub const PROTOBUF: &str = "Content-Type: application/x-protobuf";

pub struct Receiver {
    pub address: String,
    _watcher: Watcher,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Sandbox {
    pub fn receiving(routes: &str) -> (Self, Receiver) {
        let sandbox = Self::with_repository(&[]);
        sandbox.configure(&format!("{routes}\n{ANY_PORT}"));
        let receiver = sandbox.receive();
        (sandbox, receiver)
    }

    pub fn receive(&self) -> Receiver {
        let watcher = self.watch();
        let beat = || Some(self.heartbeat()).filter(|beat| beat["process"]["pid"] == watcher.0.id());
        let address = eventually("the watcher listens", || beat()?["telemetry"]["address"].as_str().map(str::to_owned));
        Receiver { address, _watcher: watcher }
    }

    pub fn heartbeat(&self) -> Value {
        fs::read_to_string(self.state.join("watcher.json")).map_or(Value::Null, |text| text.parse().unwrap())
    }
}

/// Sends the bytes as they are, and reads to the end.
pub fn exchange(address: &str, request: &[u8]) -> Answer {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), Vec::new());
    stream.write_all(request).unwrap();
    stream.read_to_end(&mut answer).unwrap();
    let answer = String::from_utf8_lossy(&answer);
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    Answer { status: head[9..12].parse().unwrap(), head: head.to_lowercase(), body: body.into() }
}

pub fn request(line: &str, headers: &[&str], body: &[u8]) -> Vec<u8> {
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    let length = body.len();
    let head =
        format!("{line} HTTP/1.1\r\nHost: test\r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n");
    [head.as_bytes(), body].concat()
}

impl Receiver {
    pub fn ask(&self, line: &str, headers: &[&str], body: &[u8]) -> Answer {
        exchange(&self.address, &request(line, headers, body))
    }

    #[track_caller]
    pub fn export(&self, export: &Value) -> Value {
        let line = if export["resourceLogs"].is_null() { "POST /v1/metrics" } else { "POST /v1/logs" };
        let answer = self.ask(line, &[JSON], export.to_string().as_bytes());
        assert_eq!(answer.status, 200, "{answer:?}");
        answer.body.parse().unwrap()
    }

    pub fn metrics(&self) -> String {
        self.ask("GET /metrics", &[], b"").body
    }

    pub fn metric(&self, series: &str) -> f64 {
        let prefix = format!("donewatch_{series} ");
        self.metrics().lines().find_map(|line| line.strip_prefix(&prefix)).unwrap().parse().unwrap()
    }

    #[track_caller]
    pub fn await_metric(&self, series: &str, value: f64) {
        eventually(&format!("{series} is {value}"), || (self.metric(series) == value).then_some(()));
    }
}

pub fn fixture(path: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

pub fn now_ms() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64
}

fn attributes(session: &str, fields: Value) -> Value {
    let attribute = |(key, value): (&String, &Value)| {
        let kind = if value.is_string() { "stringValue" } else { "doubleValue" };
        json!({"key": key, "value": {kind: value}})
    };
    json!({"session.id": session})
        .as_object()
        .unwrap()
        .iter()
        .chain(fields.as_object().unwrap())
        .map(attribute)
        .collect()
}

pub fn event(session: &str, ms: u64, fields: Value) -> Value {
    json!({"timeUnixNano": format!("{ms}000000"), "attributes": attributes(session, fields)})
}

pub fn api_request(session: &str, ms: u64, cost_usd: f64) -> Value {
    event(session, ms, json!({"event.name": "api_request", "input_tokens": "10", "cost_usd": cost_usd}))
}

pub fn logs(records: &[Value]) -> Value {
    json!({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]})
}

/// The temporality is 1 for a delta, and 2 for a cumulative sum.
pub fn cost_metric(session: &str, temporality: u8, [start, end]: [u64; 2], usd: f64) -> Value {
    let point = json!({
        "attributes": attributes(session, json!({})), "asDouble": usd,
        "startTimeUnixNano": start * 1_000_000, "timeUnixNano": end * 1_000_000,
    });
    let sum = json!({"aggregationTemporality": temporality, "dataPoints": [point]});
    json!({"resourceMetrics": [{"scopeMetrics": [{"metrics": [{"name": "claude_code.cost.usage", "sum": sum}]}]}]})
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
