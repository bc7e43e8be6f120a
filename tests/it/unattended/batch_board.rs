//! A board as the queue of a batch.

use rustix::process::Signal;
use serde_json::Value;

use crate::support::batches::night;
use crate::support::run_double::WRITTEN;
use crate::support::sandbox::{Ran, Sandbox, eventually};

const WORKER: [&str; 4] = ["--board", "team", "--as", "worker"];

fn board(sandbox: &Sandbox, words: &[&str]) -> Ran {
    sandbox.donewatch(&[&["board", "--board", "team", "--as", "lead"], words].concat())
}

fn with_tasks(subjects: &[&str]) -> Sandbox {
    let sandbox = night("", &[]);
    sandbox.contract("job", WRITTEN);
    subjects.iter().for_each(|subject| drop(board(&sandbox, &["task", subject]).exits(0)));
    sandbox
}

fn shown(sandbox: &Sandbox) -> Value {
    sandbox.donewatch(&["board", "show", "--board", "team", "--json"]).json()
}

#[test]
fn a_worker_completes_only_on_evidence_and_runs_only_what_is_approved() {
    let subjects =
        ["done:job\n$ touch out.txt", "done:job\n$ true", "done:other", "done:\"touch ran\"", "Order the lunch"];
    let sandbox = with_tasks(&subjects);
    sandbox.write(".donewatch/other.toml", format!("{WRITTEN}# not approved"));
    for _ in 0..2 {
        sandbox.batch(&WORKER).exits(1);
    }
    let board = shown(&sandbox);
    let statuses = Vec::from_iter(board["tasks"].as_array().unwrap().iter().map(|task| &task["status"]));
    assert_eq!(statuses, ["completed", "in_progress", "pending", "pending", "pending"]);
    let branch = format!("team/{:.10}", board["tasks"][0]["id"].as_str().unwrap());
    assert!(board["tasks"][0]["notes"][0].as_str().unwrap().contains(&branch));
    assert_eq!(sandbox.files_of(&branch), "out.txt");
    assert!(board["tasks"][2]["notes"][0].as_str().unwrap().contains("not approved"));
    assert_eq!(Vec::from_iter(board["asks"].as_array().unwrap().iter().map(|ask| &ask["to"])), ["lead"; 3]);
}

#[test]
fn workers_share_no_task_and_a_killed_one_resumes_its_claim() {
    let sandbox = with_tasks(&["done:job\n$ [ -e out.txt ] || { touch out.txt; hang; }", "done:job\n$ touch out.txt"]);
    let mut first = sandbox.start_batch(&WORKER);
    sandbox.await_pid("hanging");
    sandbox.batch(&["--board", "team", "--as", "second"]).exits(0);
    first.signal(Signal::KILL);
    eventually("the client has gone", || (!sandbox.is_running("hanging")).then_some(()));
    sandbox.batch(&WORKER).exits(0);
    let tasks = shown(&sandbox)["tasks"].take();
    assert_eq!([&tasks[0]["owner"], &tasks[1]["owner"], &tasks[0]["status"]], ["worker", "second", "completed"]);
    assert_eq!(sandbox.launches(), 3);
}

#[test]
fn next_claims_what_is_offered_to_the_actor_and_then_the_oldest() {
    let sandbox = with_tasks(&["Old", "New"]);
    board(&sandbox, &["task", "Mine", "--owner", "lead"]).exits(0);
    for subject in ["Mine", "Old", "New"] {
        board(&sandbox, &["next"]).exits(0).says(subject);
    }
    board(&sandbox, &["next"]).exits(1).says("No task is pending");
}
