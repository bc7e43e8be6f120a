//! `status --line` and its filters, `show` and `report`.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::support::sandbox::{Client, DONEWATCH, Sandbox, eventually, feed, state_of, write};

const MINUTE: i64 = 60_000;
/// 2020-09-13T12:00:00Z.
const LONG_AGO: i64 = 1_599_998_400_000;
const MARKUP: &str = "<script>alert(1)</script> | *x*";

fn minutes_ago(minutes: i64) -> i64 {
    UNIX_EPOCH.elapsed().unwrap().as_millis() as i64 - minutes * MINUTE
}

/// Stores a session that began at `start`. Each record comes with its minute.
fn store(sandbox: &Sandbox, id: u8, start: i64, records: &[(i64, Value)]) {
    let line = |(index, (minute, body)): (usize, &(i64, Value))| {
        let (mut body, at) = (body.clone(), start + minute * MINUTE);
        if let Some(verdict) = body.get_mut("verdict") {
            verdict["follows"] = index.into();
        }
        format!("{}\n", json!({"v": 1, "at": {"wall": at, "boot": 1, "awake": at}, "body": body}))
    };
    let path = sandbox.state.join(format!("journal/{id:02x}00000000000000.jsonl"));
    write(&path, records.iter().enumerate().map(line).collect::<String>());
}

fn event(name: &str) -> Value {
    json!({"event": {"event": name, "tool": name.contains("Tool").then_some("Bash"), "tasks": {}}})
}

fn asks(tool: &str) -> Value {
    json!({"event": {"event": "PermissionRequest", "tool": tool}})
}

fn bound(id: u64, task: &str) -> Value {
    json!({"binding": {"id": id, "task": task}})
}

fn judged(name: &str, result: &str) -> Value {
    json!({"verdict": {"checks": [{"name": name, "result": result}]}})
}

fn spent(cents: u64) -> Value {
    json!({"usage": {"signal": "logs", "added": {"cost_nano_usd": cents * 10_000_000, "requests": 1}}})
}

fn run(name: &str, batch: &str) -> Value {
    json!({"run": {"name": name, "batch": batch}})
}

/// Two pieces of work that were verified, one of them at its second try, and one that was not.
fn night(sandbox: &Sandbox, start: i64) {
    let [prompt, stop, end] = ["UserPromptSubmit", "Stop", "SessionEnd"].map(event);
    #[rustfmt::skip]
    let first = [
        (0, prompt.clone()), (0, bound(1, "export")), (2, asks("Bash")), (32, event("PostToolUse")), (33, spent(100)),
        (34, stop.clone()), (34, judged("rows", "failed")), (40, prompt.clone()), (44, stop.clone()),
        (44, judged("rows", "passed")), (50, prompt.clone()), (50, bound(2, "docs")), (51, spent(50)),
        (55, stop.clone()), (55, judged("links", "passed")), (60, end.clone()),
    ];
    #[rustfmt::skip]
    let second = [
        (0, run("orders", "nightly")), (0, prompt), (0, bound(1, "export")), (20, spent(150)), (25, stop),
        (25, judged(MARKUP, "failed")), (26, end),
    ];
    store(sandbox, 0xa1, start, &first);
    store(sandbox, 0xb2, start, &second);
}

fn in_utc() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.variables.push(("TZ".into(), "UTC".into()));
    sandbox
}

fn report(sandbox: &Sandbox, flags: &[&str]) -> Value {
    sandbox.donewatch(&[&["report", "--format", "json"], flags].concat()).exits(0).json()
}

fn names(sandbox: &Sandbox, flags: &[&str]) -> Vec<String> {
    let listed = sandbox.donewatch(&[&["status", "--json"], flags].concat()).exits(0).json();
    let name = |entry: &Value| entry["client_id"].as_str().or(entry["label"].as_str()).unwrap().to_owned();
    listed.as_array().unwrap().iter().map(name).collect()
}

fn at_work<'a>(sandbox: &'a Sandbox, id: &str, folder: &str) -> Client<'a> {
    let mut client = sandbox.session(id);
    client.cwd = sandbox.root.join(folder);
    client.report("busy", None);
    client.prompt("Go");
    client
}

fn failing<'a>(sandbox: &'a Sandbox, id: &str) -> Client<'a> {
    let check = "name = \"secret name\"\nkind = \"command\"\nrun = \"echo secret output; test -e made\"";
    sandbox.contract("secret-task", &format!("[[check]]\n{check}\n"));
    let client = sandbox.session(id);
    client.prompt("done:secret-task secret prompt");
    client.stop();
    assert_eq!(client.verdict(), "outcome_missing/check_failed");
    client
}

#[test]
fn the_line_counts_sessions_and_leaves_out_what_was_acknowledged() {
    let sandbox = Sandbox::new();
    let line = || sandbox.donewatch(&["status", "--line"]).exits(0).stdout;
    assert_eq!(line(), "no open sessions\n");
    let clients = ["asks", "fails", "works", "rests"].map(|id| sandbox.session(id));
    clients.iter().for_each(|client| drop(client.prompt("Go")));
    clients[0].fire("PermissionRequest", json!({"tool_name": "Bash"}));
    clients[1].fire("StopFailure", json!({"error": "rate_limit"}));
    clients[1].fire("SessionEnd", json!({}));
    clients[3].stop();
    assert_eq!(line(), "2 need you, 1 working, 1 idle\n");
    sandbox.donewatch(&["ack", "fails"]).exits(0);
    night(&sandbox, LONG_AGO);
    assert_eq!(line(), "1 needs you, 1 working, 1 idle\n");
    sandbox.donewatch(&["status", "--line", "--all"]).exits(0).says("2 need you, 1 working, 1 idle, 1 done");
}

#[test]
fn the_line_does_not_wait_for_standard_input() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(DONEWATCH);
    let mut child = command.args(["status", "--line"]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    assert!(eventually("it has exited", || child.try_wait().unwrap()).success());
}

#[test]
fn filters_choose_by_state_project_and_batch() {
    let sandbox = Sandbox::new();
    let [_shop, failed, _other] =
        [("a", "project"), ("b", "my_shop"), ("c", "my-project")].map(|(id, folder)| at_work(&sandbox, id, folder));
    failed.fire("StopFailure", json!({"error": "rate_limit"}));
    failed.fire("SessionEnd", json!({}));
    fs::remove_file(sandbox.claude.join(format!("sessions/{}.json", failed.process.id()))).unwrap();
    write(&sandbox.claude.join("projects/-srv-my-shop/b.jsonl"), "");
    night(&sandbox, LONG_AGO);
    assert_eq!(names(&sandbox, &["--state", "Working"]), ["a", "c"]);
    assert_eq!(names(&sandbox, &["--state", "stalled,failed/rate-limit", "--project", "My_Shop"]), ["b"]);
    assert_eq!(names(&sandbox, &["--project", "."]), ["a"]);
    assert_eq!(names(&sandbox, &["--batch", "nightly"]), ["orders"]);
    sandbox.donewatch(&["status", "--state", "stalled"]).exits(0).says("No session matches");
    sandbox.donewatch(&["status", "--state", "done"]).exits(2).says("`complete`");
}

#[test]
fn show_tells_the_whole_story() {
    let sandbox = in_utc();
    night(&sandbox, LONG_AGO);
    let shown = sandbox.donewatch(&["show", "a1"]).exits(0).stdout;
    insta::with_settings!({filters => vec![(r"\d+d( \d+h)?", "[age]")]}, { insta::assert_snapshot!(shown) });
    let shown = sandbox.donewatch(&["show", "b2", "--json"]).exits(0).json();
    let time = json!({"working": 15 * MINUTE, "stalled": 10 * MINUTE, "outcome_missing": MINUTE});
    assert_eq!((&shown["row"], &shown["time_ms"]), (&json!(9), &time));
    assert_eq!(shown["timeline"][1]["from"], "2020-09-13T12:15:00.000Z");
}

#[test]
fn times_are_local() {
    let mut sandbox = Sandbox::new();
    sandbox.variables.push(("TZ".into(), "XXX-5:30".into()));
    night(&sandbox, LONG_AGO);
    sandbox.donewatch(&["show", "a1"]).exits(0).says("17:30:00");
}

#[test]
fn show_gives_what_a_check_expected_found_and_printed() {
    let sandbox = Sandbox::with_repository(&[]);
    let _client = failing(&sandbox, "one");
    let check = sandbox.donewatch(&["show", "one", "--json"]).exits(0).json()["checks"][0].take();
    let text = sandbox.donewatch(&["show", "one"]).exits(0).says("| secret output").stdout;
    assert!(!text.contains(check["digest"].as_str().unwrap()));
    for field in ["expected", "found"].map(|name| check[name].as_str().unwrap()) {
        assert!(!field.is_empty() && text.contains(field), "{field} in {text}");
    }
}

#[test]
fn the_resume_command_survives_a_shell() {
    let sandbox = Sandbox::new();
    let client = at_work(&sandbox, "an id; $(false)", "it's a `folder`");
    fs::create_dir(&client.cwd).unwrap();
    sandbox.add_program("claude", "printf '%s|' \"$PWD\" \"$@\"");
    let shown = sandbox.donewatch(&["show", &client.id, "--json"]).exits(0).json();
    let expected = format!("{}|--resume|{}|", client.cwd.display(), client.id);
    assert_eq!(sandbox.sh(shown["resume"].as_str().unwrap()).stdout, expected);
}

#[track_caller]
fn assert_replays(client: &Client, state: &str) {
    eventually(state, || (client.state() == state).then_some(()));
    let file = client.sandbox.donewatch(&["show", &client.id, "--export"]).exits(0).stdout;
    assert!(!file.contains("secret") && !file.contains('/'), "{file}");
    let replayed = feed(client.sandbox.command(DONEWATCH).args(["replay", "-", "--json"]), file.as_bytes()).exits(0);
    assert_eq!(state_of(&replayed.json()[0]), state);
    assert!(file.lines().last().unwrap().contains("\"expect\""));
}

#[test]
fn an_export_replays_to_the_same_state_and_gives_nothing_away() {
    let sandbox = Sandbox::with_repository(&[]);
    let mut client = failing(&sandbox, "secret-id");
    assert_replays(&client, "outcome_missing/check_failed");
    client.work_on("secret");
    client.fire("PermissionRequest", json!({"tool_name": "Bash", "tool_input": {"command": "secret"}}));
    assert_replays(&client, "waiting_human/permission");
    client.report("idle", None);
    assert_replays(&client, "waiting_human/interrupted");
    sandbox.write("made", "");
    client.stop();
    assert_replays(&client, "complete/verified");
    sandbox.sh("echo 'timeout = \"1m\"' >> .donewatch/secret-task.toml");
    assert_replays(&client, "uncertain/contract_changed");
    client.report("busy", None);
    client.prompt("done:secret-task");
    write(&sandbox.config, "lease = \"1s\"");
    assert_replays(&client, "stalled/silent");
    client.kill();
    assert_replays(&client, "failed/crashed");
}

#[test]
fn an_export_names_no_run_and_no_batch() {
    let sandbox = Sandbox::new();
    night(&sandbox, LONG_AGO);
    let file = sandbox.donewatch(&["show", "b2", "--export"]).exits(0).stdout;
    assert!(file.contains("outcome_missing") && !file.contains("orders") && !file.contains("nightly"), "{file}");
}

#[test]
fn a_report_adds_up_outcomes_waits_checks_and_cost() {
    let sandbox = Sandbox::new();
    night(&sandbox, minutes_ago(120));
    let report = report(&sandbox, &[]);
    let totals = ["verified", "waited_ms", "cost_usd", "cost_per_verified_usd"].map(|name| report[name].clone());
    assert_eq!(totals, [json!(2), json!(30 * MINUTE), json!(3.0), json!(1.5)]);
    let outcomes = json!({"complete": 1, "outcome_missing": 1});
    let export = json!({"task": "export", "outcomes": outcomes, "accepted": 0, "cost_usd": 2.5});
    assert_eq!(report["tasks"][1], export);
    assert_eq!(report["failing_checks"][1], json!({"task": "export", "name": "rows", "failed": 1, "runs": 2}));
    assert_eq!(report["waits"], json!([{"tool": "Bash", "count": 1, "waited_ms": 30 * MINUTE}]));
}

#[test]
fn a_report_counts_only_its_period() {
    let sandbox = Sandbox::new();
    night(&sandbox, minutes_ago(120));
    let late = report(&sandbox, &["--since", "73m"]);
    assert_eq!(late["sessions"].as_array().unwrap().len(), 1);
    assert_eq!([&late["verified"], &late["waited_ms"], &late["cost_usd"]], [&json!(1), &json!(0), &json!(0.5)]);
    assert_eq!(late["failing_checks"], json!([]));
    sandbox.donewatch(&["report", "--since", "10m"]).exits(0).says("No session ran");
}

#[test]
fn an_old_journal_is_read_only_for_an_open_session_or_a_batch() {
    let sandbox = Sandbox::new();
    night(&sandbox, minutes_ago(120));
    let waiting = at_work(&sandbox, "waits", "project");
    for journal in fs::read_dir(sandbox.state.join("journal")).unwrap() {
        let last_week = SystemTime::now() - Duration::from_secs(7 * 86_400);
        fs::File::open(journal.unwrap().path()).unwrap().set_modified(last_week).unwrap();
    }
    let only = |flags| match &report(&sandbox, flags)["sessions"].as_array().unwrap()[..] {
        [session] => session["label"].clone(),
        others => panic!("{others:?}"),
    };
    assert_eq!(only(&[]), waiting.status()["label"]);
    assert_eq!(only(&["--batch", "nightly"]), "orders");
}

#[test]
fn a_report_reads_well_as_text_and_as_markdown() {
    let sandbox = in_utc();
    night(&sandbox, LONG_AGO);
    for format in ["text", "markdown"] {
        let printed = sandbox.donewatch(&["report", "--since", "50y", "--format", format]).exits(0).stdout;
        insta::with_settings!({filters => vec![(r".* to .* \(UTC", "[period] (UTC")]}, {
            insta::assert_snapshot!(format!("report_as_{format}"), printed);
        });
    }
}

#[test]
fn the_page_keeps_text_as_text_and_loads_nothing() {
    let sandbox = Sandbox::new();
    night(&sandbox, minutes_ago(120));
    let _client = at_work(&sandbox, "one", "\"><img src=x>");
    let page =
        sandbox.donewatch(&["report", "--format", "html"]).exits(0).says("&#60;script&#62;").says("&#60;img").stdout;
    for markup in ["<script", "<img", "<link", "url(", "href"] {
        assert!(!page.replace("href=\"#", "").contains(markup), "{markup}");
    }
}

#[test]
fn the_page_does_not_grow_with_the_events() {
    let sandbox = Sandbox::new();
    let turns = (0..3_000).flat_map(|turn| [(2 * turn, asks("Bash")), (2 * turn + 1, event("PostToolUse"))]);
    store(&sandbox, 1, LONG_AGO, &turns.collect::<Vec<_>>());
    let page = sandbox.donewatch(&["report", "--since", "50y", "--format", "html"]).exits(0).says("2d 2h").stdout;
    assert!((1..=240).contains(&page.matches("<i ").count()));
}
