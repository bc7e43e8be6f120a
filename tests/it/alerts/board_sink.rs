//! Sessions as tasks, notes and asks on a board.

use serde_json::{Value, json};

use crate::support::boards::qwen;
use crate::support::sandbox::{Client, Ran, Sandbox, eventually, write};

fn with_board() -> Sandbox {
    let sandbox = Sandbox::with_repository(&[]);
    sandbox.configure("[[route]]\nsink = 'board'\nboard = 'team'\nowner = 'dana'");
    sandbox.contract("export", "[[check]]\nname = 'out'\nkind = 'command'\nrun = 'grep -q good out'");
    sandbox
}

fn board(sandbox: &Sandbox, words: &[&str]) -> Value {
    sandbox.donewatch(&[&["board", "--board", "team", "--json"], words].concat()).exits(0).json()
}

/// Waits until the tasks have these statuses and the asks these states, oldest first.
#[track_caller]
fn await_board(sandbox: &Sandbox, tasks: &[&str], asks: &[&str]) -> Value {
    let has = |list: &Value, key: &str, want: &[&str]| list.as_array().unwrap().iter().map(|it| &it[key]).eq(want);
    eventually(&format!("the board has {tasks:?} and {asks:?}"), || {
        Some(board(sandbox, &["show"]))
            .filter(|it| has(&it["tasks"], "status", tasks) && has(&it["asks"], "state", asks))
    })
}

#[track_caller]
fn await_note(sandbox: &Sandbox, text: &str) {
    eventually(text, || board(sandbox, &["show"])["tasks"].to_string().contains(text).then_some(()));
}

fn end_turn(client: &Client, out: &str) {
    client.sandbox.write("out", out);
    client.stop();
    client.report("idle", None);
}

#[test]
fn a_bound_task_is_completed_only_when_verified_and_gets_a_successor_if_that_is_overturned() {
    let sandbox = with_board();
    let (client, _watcher) = (sandbox.session("a"), sandbox.watch());
    client.work_on("done:export");
    await_board(&sandbox, &["pending"], &[]);
    end_turn(&client, "bad");
    await_note(&sandbox, "outcome_missing/check_failed");
    await_board(&sandbox, &["pending"], &[]);

    client.report("busy", None);
    client.work_on("mend it");
    end_turn(&client, "good");
    let first = await_board(&sandbox, &["completed"], &[])["tasks"][0].take();
    assert!(
        first["subject"].as_str().unwrap().starts_with("project on main: export") && first["owner"] == "dana",
        "{first}"
    );

    sandbox.write("out", "spoilt");
    sandbox.donewatch(&["verify", "--session", "a"]).exits(1);
    let successor = await_board(&sandbox, &["completed", "pending"], &[])["tasks"][1].take();
    assert!(successor["subject"].as_str().unwrap().ends_with(first["id"].as_str().unwrap()), "{successor}");
}

#[test]
fn an_unbound_session_gets_a_task_at_its_first_wait_and_an_ask_for_each() {
    let sandbox = with_board();
    let (quiet, client, _watcher) = (sandbox.session("quiet"), sandbox.session("a"), sandbox.watch());
    quiet.prompt("go");
    client.prompt("go");
    client.ask_permission();
    let shown = await_board(&sandbox, &["pending"], &["open"]);
    let ask = &shown["asks"][0];
    assert_eq!((&ask["to"], &ask["aboutTask"]), (&json!("dana"), &shown["tasks"][0]["id"]));
    assert_eq!(ask["expiresAt"].as_u64().unwrap() - ask["createdAt"].as_u64().unwrap(), 30 * 86_400_000);

    client.finish_tool();
    await_board(&sandbox, &["pending"], &["answered"]);
    client.ask_permission();
    let ask = await_board(&sandbox, &["pending"], &["answered", "open"])["asks"][1]["id"].take();
    board(&sandbox, &["answer", ask.as_str().unwrap(), "yes", "--as", "dana"]);
    assert_eq!(client.state(), "waiting_human/permission");

    client.fire("SessionEnd", json!({}));
    let shown = await_board(&sandbox, &["completed"], &["answered", "answered"]);
    assert!(shown["tasks"][0]["notes"].to_string().contains("unchecked"), "{shown}");
    assert_eq!(shown["asks"][1]["answer"], "yes");
}

#[test]
fn a_crash_leaves_the_task_open() {
    let sandbox = with_board();
    let mut client = sandbox.session("a");
    client.prompt("go");
    client.kill();
    let _watcher = sandbox.watch();
    eventually("the board is told", || (client.deliveries() > 0).then_some(()));
    await_board(&sandbox, &["pending"], &[]);
}

#[test]
fn a_prompt_ties_its_work_to_an_existing_task() {
    let sandbox = with_board();
    let task = board(&sandbox, &["task", "Export the orders", "--as", "lead"])["id"].take();
    let (client, _watcher) = (sandbox.session("a"), sandbox.watch());
    client.work_on(&format!("done:export board={}", task.as_str().unwrap()));
    assert_eq!(await_board(&sandbox, &["in_progress"], &[])["tasks"][0]["owner"], "dana");
    end_turn(&client, "good");
    assert_eq!(await_board(&sandbox, &["completed"], &[])["tasks"][0]["id"], task);
}

#[test]
fn a_malformed_task_is_left_as_it_is_and_the_wait_is_still_asked() {
    let sandbox = with_board();
    let task = "t-00000000-0000-4000-8000-000000000000";
    let file = sandbox.root.join(format!("home/.qwen/boards/team/tasks/{task}.json"));
    write(&file, "{");
    let (client, _watcher) = (sandbox.session("a"), sandbox.watch());
    client.prompt(&format!("done:export board={task}"));
    client.ask_permission();
    await_board(&sandbox, &[], &["open"]);
    client.await_note("missing, malformed");
    assert_eq!(std::fs::read(file).unwrap(), b"{");
}

#[track_caller]
fn assert_shows_the_seven_sessions(shown: &str) {
    let has = |marks: &[&str]| shown.lines().any(|line| marks.iter().all(|mark| line.contains(mark)));
    assert_eq!(shown.matches("[completed]").count(), 1, "{shown}");
    assert!(has(&["- t-", "[completed]", "bugfix"]), "{shown}");
    assert!(has(&["- t-", "[pending]", "export-orders"]), "{shown}");
    assert!(has(&["? a-", "[open]", "-> dana", "needs permission for Bash"]), "{shown}");
}

#[test]
fn a_replay_goes_to_a_board_and_a_second_makes_no_twins() {
    let sandbox = with_board();
    let replay = || {
        sandbox.donewatch(&["replay", "--board", "team"]).exits(0);
        sandbox.donewatch(&["board", "show", "--board", "team"]).exits(0).stdout
    };
    let shown = replay();
    assert_shows_the_seven_sessions(&shown);
    assert_eq!(replay(), shown);
}

#[test]
#[ignore = "needs the qwen CLI: see CONTRIBUTING.md"]
fn qwen_shows_the_seven_sessions() {
    let sandbox = with_board();
    sandbox.donewatch(&["replay", "--board", "team"]).exits(0);
    let shown = qwen(&sandbox.root.join("home/.qwen")).args(["board", "show", "--board", "team"]).output().unwrap();
    assert_shows_the_seven_sessions(&Ran::from(shown).exits(0).stdout);
}

#[test]
fn work_that_is_undone_reopens_its_task_and_no_check_runs_for_that() {
    let sandbox = with_board();
    let (client, _watcher) = (sandbox.session("a"), sandbox.watch());
    client.work_on("done:export");
    await_board(&sandbox, &["pending"], &[]);
    end_turn(&client, "good");
    await_board(&sandbox, &["completed"], &[]);
    sandbox.sh("rm out");
    await_board(&sandbox, &["completed", "pending"], &[]);
    await_note(&sandbox, "uncertain/stale_verdict");
    assert_eq!(client.results(), ["out=passed"]);
}

#[test]
fn default_work_that_failed_stays_open_when_its_session_ends() {
    let sandbox = with_board();
    sandbox.contract("default", "extends = 'export'");
    let (client, _watcher) = (sandbox.session("a"), sandbox.watch());
    client.work_on("Go");
    end_turn(&client, "bad");
    eventually("the failure is on the board", || (client.deliveries() == 1).then_some(()));
    client.fire("SessionEnd", json!({}));
    eventually("the end is on the board", || (client.deliveries() == 2).then_some(()));
    await_board(&sandbox, &["pending"], &[]);
}
