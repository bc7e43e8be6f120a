//! Edits a session's journal.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::sandbox::{Client, write};

pub const HOUR: i64 = 3_600_000;

pub fn journal(client: &Client) -> PathBuf {
    client.sandbox.state.join(format!("journal/{}.jsonl", hash(client)))
}

pub fn edit_records(client: &Client, edit: impl Fn(&mut Value)) {
    let path = journal(client);
    let edited = |line: &str| {
        let mut record: Value = line.parse().unwrap();
        edit(&mut record);
        format!("{record}\n")
    };
    let text = fs::read_to_string(&path).unwrap();
    write(&path, text.lines().filter(|line| !line.is_empty()).map(edited).collect::<String>());
}

/// Makes all that the session has done so far older, on each clock by its own amount.
pub fn backdate(client: &Client, wall: i64, awake: i64) {
    edit_records(client, |record| {
        let at = &mut record["at"];
        at["wall"] = json!(at["wall"].as_i64().unwrap() - wall);
        at["awake"] = json!(at["awake"].as_i64().unwrap() - awake);
    });
}

pub fn hash(client: &Client) -> String {
    client.status()["session"].as_str().unwrap().to_owned()
}
