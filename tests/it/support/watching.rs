//! What the tests of the watcher share: a watcher to kill, a file of alerts, and a server that plays a sink.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};

use crate::support::sandbox::{Client, DONEWATCH, Sandbox, eventually, state_of, write};

pub const TO_FILE: &str = "[[route]]\nowner = 'dana'\nsink = 'command'\nrun = 'cat >> alerts.jsonl'\n";

/// `donewatch watch`, killed when this is dropped.
pub struct Watcher(pub Child);

impl Drop for Watcher {
    fn drop(&mut self) {
        let _ = self.0.kill();
        self.0.wait().unwrap();
    }
}

impl Sandbox {
    pub fn configure(&self, text: &str) {
        let staged = self.config.with_extension("new");
        write(&staged, text);
        fs::rename(staged, &self.config).unwrap();
    }

    pub fn watch(&self) -> Watcher {
        Watcher(self.command(DONEWATCH).arg("watch").stderr(Stdio::null()).spawn().unwrap())
    }

    /// What `TO_FILE` has written.
    pub fn alerts(&self) -> Vec<Value> {
        let text = fs::read_to_string(self.config.with_file_name("alerts.jsonl")).unwrap_or_default();
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The states of all alerts, once there are `count`.
    #[track_caller]
    pub fn await_alerts(&self, count: usize) -> Vec<String> {
        eventually("the alerts have come", || Some(self.alerts()).filter(|all| all.len() >= count))
            .iter()
            .map(state_of)
            .collect()
    }
}

impl Client<'_> {
    pub fn ask_permission(&self) {
        self.fire("PermissionRequest", json!({"tool_name": "Bash"}));
    }

    pub fn finish_tool(&self) {
        self.fire("PostToolUse", json!({"tool_name": "Bash"}));
    }

    pub fn fail(&self, error: &str) {
        self.fire("StopFailure", json!({"error": error}));
    }

    #[track_caller]
    pub fn await_note(&self, text: &str) {
        eventually(text, || self.status()["notes"].to_string().contains(text).then_some(()));
    }

    /// How many alerts the journal has down as dealt with.
    pub fn deliveries(&self) -> usize {
        fs::read_to_string(super::journals::journal(self)).unwrap().matches(r#"{"delivery":"#).count()
    }
}

#[derive(Debug, Clone)]
pub struct Request {
    /// The request line and the headers, the names in lower case.
    pub head: Vec<String>,
    pub body: String,
    pub bytes: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// Gives the answers in turn, and the last for ever. Each is a status line, with any headers.
    pub fn answering(answers: &'static [&'static str]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for (count, stream) in listener.incoming().enumerate() {
                let mut stream = BufReader::new(stream.unwrap());
                let lines = stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
                let lower = |line: String| {
                    line.split_once(": ")
                        .map_or(line.clone(), |(name, value)| format!("{}: {value}", name.to_lowercase()))
                };
                let mut request = Request { head: lines.map(lower).collect(), body: String::new(), bytes: Vec::new() };
                let length = request.header("content-length").unwrap().parse().unwrap();
                stream.by_ref().take(length).read_to_end(&mut request.bytes).unwrap();
                request.body = String::from_utf8_lossy(&request.bytes).into();
                requests.lock().unwrap().push(request);
                let answer = answers[count.min(answers.len() - 1)];
                let _ = write!(stream.get_mut(), "HTTP/1.1 {answer}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
            }
        });
        server
    }

    #[track_caller]
    pub fn await_requests(&self, count: usize) -> Vec<Request> {
        eventually("the requests have come", || {
            Some(self.requests.lock().unwrap().clone()).filter(|all| all.len() >= count)
        })
    }
}

/// Kills the child at a point that the seed picks, within `span`. The sleep is that point, and no wait.
pub fn kill_at_random(child: &mut Child, seed: &mut u64, span: Duration) {
    *seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
    // Squared, since most of the steps come early.
    thread::sleep(span.mul_f64(((*seed >> 48) as f64 / 65_536.0).powi(2)));
    let _ = child.kill();
    child.wait().unwrap();
}

pub const PERMISSION: &str = "waiting_human/permission";

pub fn routed(config: &str) -> Sandbox {
    let sandbox = Sandbox::with_repository(&[]);
    sandbox.configure(config);
    sandbox
}
