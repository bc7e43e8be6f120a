//! What released versions stored opens, whole. Later releases must keep these passing, with the fixtures as they are.

use std::fs;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::batches::states;
use crate::support::sandbox::Sandbox;
use crate::support::work::{MISSING, VERIFIED, all_in};

const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/stored/1");
const FORMAT_2: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/stored/2");
const STORED_PROJECT: &str = "/home/dev/shop";
const STORED_STATE: &str = "/home/dev/state";
const EXPORTS: &str = "echo whole > src/export.txt; mkdir -p out; printf 'id,total\\n1,5\\n2,7\\n' > out/orders.csv";

/// Makes the very commit that the stored baselines name.
fn check_out(sandbox: &Sandbox, stored: &str) {
    sandbox.sh(&format!(
        "cp -R '{stored}/project/.' . && git init -q && git add -A
         export GIT_AUTHOR_DATE=2026-12-01T00:00:00Z GIT_COMMITTER_DATE=2026-12-01T00:00:00Z
         git commit -qm start"
    ));
}

/// A machine as that release left it, but for its paths.
fn restore(stored: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    check_out(&sandbox, stored);
    sandbox.sh(&format!("cp -R '{stored}/state' .."));
    let (project, state) = (sandbox.project.to_str().unwrap(), sandbox.state.to_str().unwrap());
    for file in all_in(&sandbox.state).iter().filter(|path| path.extension().is_some_and(|it| it == "json")) {
        let text = fs::read_to_string(file).unwrap();
        fs::write(file, text.replace(STORED_PROJECT, project).replace(STORED_STATE, state)).unwrap();
    }
    let approvals = |path: &str| sandbox.state.join("approvals").join(const_hex::encode(Sha256::digest(path)));
    fs::rename(approvals(STORED_PROJECT), approvals(project)).unwrap();
    sandbox
}

fn printed(stored: &str, name: &str) -> Value {
    fs::read_to_string(format!("{stored}/{name}")).unwrap().parse().unwrap()
}

/// A later release may add fields.
#[track_caller]
fn assert_holds(now: &Value, then: &Value) {
    match (now, then) {
        (_, Value::Object(fields)) => fields.iter().for_each(|(name, then)| assert_holds(&now[name], then)),
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then));
        }
        _ => assert_eq!(now, then),
    }
}

fn restore_with_its_sessions(stored: &str, count: usize) -> Sandbox {
    let (sandbox, sessions) = (restore(stored), printed(stored, "status.json"));
    assert_eq!(sandbox.donewatch(&["status", "--json"]).exits(0).json().as_array().unwrap().len(), count);
    for then in sessions.as_array().unwrap() {
        let now = sandbox.donewatch(&["show", then["session"].as_str().unwrap(), "--json"]).exits(0).json();
        for field in ["state", "reason", "since", "task", "checks", "usage", "open"] {
            assert_holds(&now[field], &then[field]);
        }
        assert!(!now["notes"].to_string().contains("damaged"), "{now}");
    }
    sandbox
}

#[test]
fn every_journal_reads_as_it_did() {
    restore_with_its_sessions(FORMAT_2, 6);
    let sandbox = restore_with_its_sessions(FORMAT_1, 5);
    assert_eq!(sandbox.donewatch(&["status", "--batch", "night", "--json"]).json()[0]["task"], "notes");
    sandbox.donewatch(&["show", "unfinished"]).exits(0).says("month 12").says("acknowledged");
}

#[test]
fn unfinished_work_goes_on_with_its_contract_arguments_and_baseline() {
    let sandbox = restore(FORMAT_1);
    // It is out of scope, unless the baseline knows that it was there before.
    sandbox.write("src/draft.txt", "draft\n");

    let client = sandbox.session("unfinished");
    client.fire("SessionStart", json!({"source": "resume"}));
    client.prompt("go on");
    client.bash(EXPORTS);
    assert_eq!(client.finish(), VERIFIED);
}

#[test]
fn every_contract_is_still_valid_and_approved() {
    let sandbox = restore(FORMAT_1);
    for task in ["api", "default", "export", "notes"] {
        assert_eq!(sandbox.session(task).prompt(&format!("done:{task}")).stdout, "");
    }
    let client = sandbox.session("new");
    client.prompt("done:notes");
    assert_eq!(client.finish(), MISSING);
}

#[test]
fn the_settings_and_the_board_open() {
    let sandbox = restore(FORMAT_1);
    sandbox.sh(&format!("mkdir ~/.qwen && cp -R '{FORMAT_1}/boards' ~/.qwen"));
    sandbox.configure(&fs::read_to_string(format!("{FORMAT_1}/config.toml")).unwrap());
    let rehearsal = sandbox.donewatch(&["replay", "--routes"]).exits(0);
    ["board", "command", "desktop", "webhook", "slack", "ntfy", "otlp"].iter().fold(rehearsal, |ran, it| ran.says(it));
    let board = sandbox.donewatch(&["board", "show", "--board", "team", "--json"]).exits(0).json();
    assert_holds(&board, &printed(FORMAT_1, "board.json"));
}

#[test]
fn a_proof_under_way_goes_on_with_the_files_that_were_dirty_at_its_start() {
    let sandbox = restore(FORMAT_2);
    // `big` was there at the start, and `src/two` held a 5. With the commit's 2, the new test would prove nothing.
    sandbox.sh("head -c 17000000 /dev/zero > big");
    let client = sandbox.session("unfinished");
    client.fire("SessionStart", json!({"source": "resume"}));
    client.prompt("go on");
    client.bash("echo 'grep 2 src/two' > tests/two");
    assert_eq!(client.finish(), VERIFIED);
}

#[test]
fn an_acceptance_an_approved_command_and_a_batch_are_still_known() {
    let sandbox = restore(FORMAT_2);
    sandbox.donewatch(&["show", "accepted"]).exits(0).says("The old test expected the bug");
    let client = sandbox.session("new");
    client.prompt("done:\"grep 7 src/one\"");
    client.edit("src/one", "7");
    assert_eq!(client.finish(), VERIFIED);
    let batch = sandbox.donewatch(&["report", "--batch", "night", "--json"]).exits(0).json();
    assert_eq!(states(&batch["batch"]), states(&printed(FORMAT_2, "batch.json")["batch"]));
}
