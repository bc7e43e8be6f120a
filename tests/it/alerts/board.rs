//! `donewatch board`, run as a user runs it, in a throwaway home.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::boards::{
    ASK_ANSWERED_BY_API, ASK_DECLINED_BY_WEB, ASK_EXPIRED_FOR_LEAD, ASK_OPEN_TO_WEB, BREAKING_EDITS, COMPLETED_TASK,
    FIXTURES, Home, Outcome, Running, TASK_CLAIMED_BY_API, UNOWNED_TASK, edit, refusals,
};
use crate::support::sandbox::eventually;

fn lock_dated(home: &Home, id: &str, time: SystemTime) {
    fs::create_dir(home.lock(id)).unwrap();
    File::open(home.lock(id)).unwrap().set_modified(time).unwrap();
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[test]
fn show_prints_the_sample_byte_for_byte() {
    let home = Home::with_sample();
    let expected = |name| fs::read_to_string(Path::new(FIXTURES).join(name)).unwrap();
    assert_eq!(home.run(&["show"]).success(), expected("sample.show.txt"));
    assert_eq!(home.run(&["show", "--json"]).success(), expected("sample.show.json"));
    assert_eq!(home.record(ASK_EXPIRED_FOR_LEAD)["state"], "open");
}

#[test]
fn show_as_an_actor_keeps_its_own_tasks_and_the_asks_from_or_to_it() {
    let home = Home::with_sample();
    let ids = |actor| {
        let shown = home.run(&["show", "--as", actor]).success();
        shown.lines().filter_map(|line| line.split(' ').nth(1)).skip(1).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(ids("lead"), [ASK_DECLINED_BY_WEB, ASK_EXPIRED_FOR_LEAD].join(" "));
    assert_eq!(ids("api"), [ASK_OPEN_TO_WEB, ASK_ANSWERED_BY_API, ASK_EXPIRED_FOR_LEAD, TASK_CLAIMED_BY_API].join(" "));
    assert_eq!(ids("API"), "");
}

#[test]
fn a_board_name_is_found_in_lower_case_and_printed_as_typed() {
    let home = Home::with_sample();
    let shown = Running::start(home.command().args(["show", "--board", "SAMPLE"])).finish().success();
    assert!(shown.starts_with("board: SAMPLE\n? a-"), "{shown}");
}

#[test]
fn a_missing_board_reads_as_empty_and_is_not_created() {
    let home = Home::empty();
    assert_eq!(home.run(&["show"]).success(), "board: sample\n(empty)\n");
    assert_eq!(home.run(&["prune", "--as", "a"]).success(), "Removed 0 settled items.\n");
    assert_eq!(home.run(&["claim", UNOWNED_TASK, "--as", "a"]).code, 1);
    assert_eq!(home.run(&["task", " ", "--as", "a"]).code, 1);
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);
}

#[test]
fn a_task_is_claimed_by_anyone_and_completed_by_its_claimer() {
    let home = Home::empty();
    let id = home.run(&["task", "Fix it", "--owner", "web", "--as", "lead"]).id();
    for _ in 0..2 {
        assert_eq!(home.run(&["claim", &id, "--as", "api"]).success(), format!("{id} claimed by api\n"));
    }
    assert_eq!(home.run(&["done", &id, "--note=- fixed", "--as", "api"]).success(), format!("{id} completed\n"));

    let task = home.record(&id);
    assert_eq!(json!([task["status"], task["owner"], task["notes"]]), json!(["completed", "api", ["- fixed"]]));
    assert_eq!(fs::read_dir(home.board().join("tasks")).unwrap().count(), 1, "a lock or a draft was left");
}

#[test]
fn records_and_their_folders_are_private() {
    let home = Home::with_sample();
    fs::set_permissions(home.path(), Permissions::from_mode(0o755)).unwrap();
    let id = home.run(&["task", "New", "--as", "lead"]).id();
    home.run(&["claim", UNOWNED_TASK, "--as", "lead"]).success();
    assert_eq!(home.file(&id).ancestors().take(5).map(mode).collect::<Vec<_>>(), [0o600, 0o700, 0o700, 0o700, 0o755]);
    assert_eq!(mode(&home.file(UNOWNED_TASK)), 0o600);
}

#[test]
fn a_refusal_is_one_line_on_stderr_and_changes_nothing() {
    let home = Home::with_sample();
    let before = home.run(&["show", "--json"]);
    for (args, message) in refusals() {
        assert_eq!(home.run(&args), Outcome::error(&message), "{args:?}");
    }
    assert_eq!(Running::start(home.command().arg("show")).finish(), Outcome::error("Pass --board <name>."));
    assert_eq!(Running::start(home.command().args(["show", "--board", "../sample"])).finish().code, 1);
    assert_eq!(home.run(&["show", "--json"]), before);
}

#[test]
fn a_usage_error_exits_1_because_2_means_declined() {
    for args in [&[][..], &["reopen"], &["task"], &["show", "--verbose"], &["ask", "web", "--wait"]] {
        let outcome = Home::empty().run(args);
        assert_eq!((outcome.code, outcome.stdout.as_str()), (1, ""), "{args:?}");
    }
}

#[test]
fn every_verb_has_an_example_in_its_help() {
    for verb in ["task", "show", "claim", "done", "ask", "answer", "decline", "prune"] {
        let help = Home::empty().run(&[verb, "--help"]).success();
        assert!(help.contains(&format!("Example:\n  donewatch board {verb} ")), "{help}");
    }
}

#[test]
fn a_malformed_record_is_skipped_and_never_changed() {
    let misnamed = (UNOWNED_TASK, UNOWNED_TASK, TASK_CLAIMED_BY_API);
    for (id, from, to) in BREAKING_EDITS.iter().chain([&misnamed]) {
        let home = Home::with_sample();
        edit(&home, id, from, to);
        let before = fs::read(home.file(id)).unwrap();
        assert_eq!(home.run(&["show"]).success().lines().count(), 8, "{from} -> {to}");

        let verb: &[&str] = if id.starts_with('t') { &["claim", id] } else { &["answer", id, "Text"] };
        assert_eq!(home.run(&[verb, &["--as", "web"]].concat()).code, 1, "{from} -> {to}");
        home.run(&["prune", "--older-than", "0", "--as", "web"]).success();
        assert_eq!(fs::read(home.file(id)).unwrap(), before, "{from} -> {to}");
    }
}

#[test]
fn other_files_are_ignored_but_a_folder_with_a_records_name_fails_show() {
    let home = Home::with_sample();
    let before = home.run(&["show"]);
    fs::copy(home.file(UNOWNED_TASK), home.file(UNOWNED_TASK).with_added_extension("0123456789ab.tmp")).unwrap();
    fs::create_dir(home.lock(UNOWNED_TASK)).unwrap();
    assert_eq!(home.run(&["show"]), before);

    fs::remove_file(home.file(UNOWNED_TASK)).unwrap();
    fs::create_dir(home.file(UNOWNED_TASK)).unwrap();
    let outcome = home.run(&["show"]);
    assert!(outcome.code == 1 && outcome.stderr.contains(UNOWNED_TASK), "{outcome:?}");
}

#[test]
fn unknown_fields_keep_their_place_and_value_through_an_update() {
    let home = Home::with_sample();
    edit(&home, UNOWNED_TASK, "{", r#"{"z": {"half": "\ud83d", "big": 9007199254740993}, "a": 1.0,"#);
    let claimed = home.run(&["claim", UNOWNED_TASK, "--as", "web", "--json"]).success();
    assert!(claimed.starts_with(r#"{"z":{"big":9007199254740993,"half":"�"},"a":1.0,"schemaVersion""#), "{claimed}");
    assert!(home.run(&["show", "--json"]).success().contains(claimed.trim_end()));
}

#[test]
fn text_output_is_made_harmless_and_json_is_not() {
    let home = Home::empty();
    let subject = "\x1b[2Ja\u{202e}\r\n\tb";
    let created = home.run(&["task", subject, "--as", "lead"]).success();
    let (id, echo) = created.split_once(' ').unwrap();
    assert_eq!(echo, "\\u001b[2Ja\n\tb\n");
    assert!(home.run(&["show"]).success().ends_with("unowned: \\u001b[2Ja b\n"));
    assert_eq!(home.record(id)["subject"], subject);
}

#[test]
fn a_waiting_ask_prints_its_answer_or_exits_2_when_declined() {
    for (verb, want) in [("answer", Outcome::printed(0, "-5")), ("decline", Outcome::printed(2, "declined"))] {
        let home = Home::empty();
        let asking = home.start(&["ask", "web", "Offset?", "--as", "api", "--wait", "--timeout", "1e300"]);
        home.run(&[verb, &home.await_ask(), "-5", "--as", "web"]).success();
        assert_eq!(asking.finish(), want);
    }
}

#[test]
fn a_waiting_ask_exits_3_when_it_expires() {
    let outcome = Home::empty().run(&["ask", "web", "Well?", "--as", "api", "--wait", "--ttl", "0.0015"]);
    assert_eq!(outcome, Outcome::printed(3, "timeout"));
}

#[test]
fn a_waiting_ask_exits_4_and_stays_open_when_patience_ends() {
    let home = Home::empty();
    let outcome = home.run(&["ask", "web", "Well?", "--as", "api", "--wait", "--timeout", "0", "--json"]);
    let id = home.await_ask();
    assert_eq!(outcome, Outcome { code: 4, ..Outcome::error(&format!("{id} is still open.")) });
    assert_eq!(home.run(&["answer", &id, "Late", "--as", "web"]).success(), format!("{id} answered\n"));
}

#[test]
fn a_waiting_ask_that_is_damaged_is_not_found() {
    let home = Home::empty();
    let asking = home.start(&["ask", "web", "Well?", "--as", "api", "--wait", "--timeout", "600"]);
    let id = home.await_ask();
    fs::write(home.file(&id), "{").unwrap();
    assert_eq!(asking.finish(), Outcome::error(&format!("Ask \"{id}\" not found.")));
}

#[test]
fn prune_removes_only_what_was_settled_long_enough_ago() {
    let home = Home::with_sample();
    assert_eq!(home.run(&["prune", "--older-than", "36500", "--as", "x"]).success(), "Removed 0 settled items.\n");
    let removed = home.run(&["prune", "--older-than", "0", "--as", "x", "--json"]).success();
    let asks = [ASK_DECLINED_BY_WEB, ASK_ANSWERED_BY_API, ASK_EXPIRED_FOR_LEAD];
    assert_eq!(removed, format!("{}\n", json!({"asks": asks, "tasks": [COMPLETED_TASK]})));
    assert_eq!(home.run(&["show"]).success().lines().count(), 5);
}

#[test]
fn of_many_claimers_behind_a_stale_lock_exactly_one_wins() {
    let home = Home::with_sample();
    lock_dated(&home, UNOWNED_TASK, SystemTime::now() - Duration::from_secs(6));
    let actors = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let outcomes = actors.map(|actor| home.start(&["claim", UNOWNED_TASK, "--as", actor])).map(Running::finish);
    let winners: Vec<_> = actors.iter().zip(&outcomes).filter(|(_, it)| it.code == 0).map(|(actor, _)| actor).collect();
    assert_eq!(json!(winners), json!([home.record(UNOWNED_TASK)["owner"]]), "{outcomes:?}");
    assert!(!home.lock(UNOWNED_TASK).exists());
}

#[test]
fn a_fresh_lock_fails_updates_and_prune_and_is_left_alone() {
    let home = Home::with_sample();
    lock_dated(&home, UNOWNED_TASK, SystemTime::now() + Duration::from_secs(3600));
    for running in [home.start(&["claim", UNOWNED_TASK, "--as", "web"]), home.start(&["prune", "--as", "web"])] {
        assert_eq!(running.finish(), Outcome::error("Lock file is already being held"));
    }
    assert!(home.lock(UNOWNED_TASK).exists());
    assert_eq!(home.record(UNOWNED_TASK)["status"], "pending");
}

#[test]
fn a_record_is_read_under_a_lock_that_is_an_empty_folder() {
    let home = Home::with_sample();
    let release = home.stall_reader(UNOWNED_TASK);
    let claiming = home.start(&["claim", UNOWNED_TASK, "--as", "web"]);
    assert_eq!(eventually("the lock", || fs::read_dir(home.lock(UNOWNED_TASK)).ok()).count(), 0);
    release();
    claiming.finish().success();
}

#[test]
fn a_linked_record_is_updated_where_it_really_is() {
    let home = Home::with_sample();
    let real = home.path().join("elsewhere.json");
    fs::rename(home.file(UNOWNED_TASK), &real).unwrap();
    symlink(&real, home.file(UNOWNED_TASK)).unwrap();
    home.run(&["claim", UNOWNED_TASK, "--as", "web"]).success();
    assert!(home.file(UNOWNED_TASK).is_symlink());
    assert_eq!(home.record(UNOWNED_TASK)["owner"], "web");
}

#[test]
fn the_home_comes_from_the_variable_then_from_dotenv_files() {
    let cases: [(Option<&str>, &[&str], &str); 6] = [
        (Some("~/tilde"), &[".env"], "tilde"),
        (Some("relative"), &[], "work/relative"),
        (Some(""), &[".env"], ".qwen"),
        (None, &[], ".qwen"),
        (None, &[".env"], "from/.env"),
        (None, &[".env", ".qwen/.env"], "from/.qwen/.env"),
    ];
    for (variable, dotenv_files, want) in cases {
        let home = Home::empty();
        for folder in [".qwen", "work"] {
            fs::create_dir(home.path().join(folder)).unwrap();
        }
        for file in dotenv_files {
            fs::write(home.path().join(file), format!("QWEN_HOME=~/from/{file}\n")).unwrap();
        }
        let mut command = home.command();
        command.current_dir(home.path().join("work")).env_remove("QWEN_HOME");
        command.envs(variable.map(|value| ("QWEN_HOME", value))).args(["task", "x", "--board", "b", "--as", "a"]);
        Running::start(&mut command).finish().success();
        assert!(home.path().join(want).join("boards/b/tasks").is_dir(), "{variable:?} {dotenv_files:?}");
    }
}

#[test]
fn a_closed_stdout_is_no_error() {
    let home = Home::with_sample();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = home.command().args(["show", "--board", "sample"]).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr.as_slice()), (Some(0), &b""[..]));
}
