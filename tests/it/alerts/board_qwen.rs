//! `donewatch board` beside the real `qwen board` 0.24.4, whose `cli.js` is named by `QWEN_CLI`.

use std::fs;

use crate::support::boards::{
    ASK_OPEN_TO_WEB, BREAKING_EDITS, COMPLETED_TASK, Home, Outcome, Running, UNOWNED_TASK, edit, qwen, refusals,
};
use crate::support::sandbox::eventually;

fn start_qwen(home: &Home, args: &[&str]) -> Running {
    Running::start(qwen(home.path()).args(["board", "--board", "sample"]).args(args))
}

fn run_qwen(home: &Home, args: &[&str]) -> Outcome {
    start_qwen(home, args).finish()
}

#[track_caller]
fn assert_both_show_the_same(home: &Home) {
    for args in [&["show"][..], &["show", "--json"]] {
        assert_eq!(home.run(args).success(), run_qwen(home, args).success());
    }
}

#[test]
#[ignore = "needs the qwen CLI: see CONTRIBUTING.md"]
fn each_carries_on_with_a_task_that_the_other_wrote() {
    let home = Home::empty();
    let ours = home.run(&["task", "Ours: \"café\"\n😀", "--as", "lead"]).id();
    let theirs = run_qwen(&home, &["task", "Theirs", "--owner", "web", "--as", "lead"]).id();
    assert_eq!(run_qwen(&home, &["claim", &ours, "--as", "api"]).success(), format!("{ours} claimed by api\n"));
    home.run(&["claim", &theirs, "--as", "web"]).success();
    home.run(&["done", &ours, "--note", "Tests pass", "--as", "api"]).success();
    assert_eq!(run_qwen(&home, &["done", &theirs, "--as", "web"]).success(), format!("{theirs} completed\n"));
    assert_both_show_the_same(&home);
}

#[test]
#[ignore = "needs the qwen CLI: see CONTRIBUTING.md"]
fn an_ask_made_by_one_is_answered_by_the_other() {
    let ask = ["ask", "web", "Which port?", "--about", UNOWNED_TASK, "--as", "api", "--wait", "--timeout", "600"];

    let home = Home::empty();
    let asking = home.start(&ask);
    run_qwen(&home, &["answer", &home.await_ask(), "8080", "--as", "web"]).success();
    assert_eq!(asking.finish(), Outcome::printed(0, "8080"));

    for (verb, want) in [("answer", Outcome::printed(0, "8080")), ("decline", Outcome::printed(2, "declined"))] {
        let home = Home::empty();
        let asking = start_qwen(&home, &ask);
        home.run(&[verb, &home.await_ask(), "8080", "--as", "web"]).success();
        assert_eq!(asking.finish(), want);
    }
}

#[test]
#[ignore = "needs the qwen CLI: see CONTRIBUTING.md"]
fn of_both_racing_to_claim_a_task_exactly_one_wins() {
    let home = Home::with_sample();
    let claim = |actor| ["claim", UNOWNED_TASK, "--as", actor];
    let racers = [start_qwen(&home, &claim("qwen")), home.start(&claim("donewatch"))];
    let mut outcomes = racers.map(Running::finish);
    outcomes.sort_by_key(|outcome| outcome.code);

    let task = home.record(UNOWNED_TASK);
    let winner = task["owner"].as_str().unwrap();
    assert_eq!(outcomes[0], Outcome::printed(0, &format!("{UNOWNED_TASK} claimed by {winner}")));
    assert_eq!(outcomes[1], Outcome::error(&format!("Task \"{UNOWNED_TASK}\" is already claimed by \"{winner}\".")));
}

/// Node starts too slowly to reach the lock first in a fair race, so here it is held up inside its lock.
#[test]
#[ignore = "needs the qwen CLI: see CONTRIBUTING.md"]
fn a_claim_that_qwen_has_under_way_wins() {
    let home = Home::with_sample();
    let release = home.stall_reader(UNOWNED_TASK);
    let theirs = start_qwen(&home, &["claim", UNOWNED_TASK, "--as", "qwen"]);
    eventually("qwen's lock", || home.lock(UNOWNED_TASK).exists().then_some(()));

    let ours = ["claim", UNOWNED_TASK, "--as", "donewatch"];
    assert_eq!(home.run(&ours), Outcome::error("Lock file is already being held"));
    release();
    theirs.finish().success();
    assert_eq!(home.run(&ours), Outcome::error(&format!("Task \"{UNOWNED_TASK}\" is already claimed by \"qwen\".")));
}

#[test]
#[ignore = "needs the qwen CLI: see CONTRIBUTING.md"]
fn both_refuse_in_the_same_words() {
    let home = Home::with_sample();
    for (args, _) in refusals() {
        assert_eq!(home.run(&args), run_qwen(&home, &args), "{args:?}");
    }
}

/// Fields that neither program knows.
const ODD_FIELDS: &str =
    r#"{"7": [1, 0.1, {}], "z": 1, "z": [], "é": "\ud83d\ude00\u007f\u2028\/", "__proto__": {"0": true},"#;

#[test]
#[ignore = "needs the qwen CLI: see CONTRIBUTING.md"]
fn both_accept_skip_and_prune_the_same_records() {
    let harmless_edits = [
        (UNOWNED_TASK, "{", ODD_FIELDS),
        (UNOWNED_TASK, "1798237630200", "-0.5"),
        (UNOWNED_TASK, "Write the release notes", r"\u0085"),
        (UNOWNED_TASK, "Write", r#"\u001b[1;31m\u001b]8;;\"a\"\n\u001b\\ \u009b2J\u001b\r\n\t\u2066"#),
        (COMPLETED_TASK, r#""owner": "web""#, r#""owner": null"#),
        (ASK_OPEN_TO_WEB, r#""web""#, r#""api""#),
    ];
    let build = || {
        let home = Home::with_sample();
        for (number, (id, from, to)) in BREAKING_EDITS.iter().chain(&harmless_edits).enumerate() {
            let copy = format!("{}{number:02}", &id[..id.len() - 2]);
            fs::write(home.file(&copy), fs::read_to_string(home.file(id)).unwrap().replace(id, &copy)).unwrap();
            edit(&home, &copy, from, to);
        }
        let mut latin1 = fs::read(home.file(UNOWNED_TASK)).unwrap();
        latin1.iter_mut().filter(|byte| **byte == b'W').for_each(|byte| *byte = 0xe9);
        fs::write(home.file(UNOWNED_TASK), latin1).unwrap();
        home
    };
    let (ours, theirs) = (build(), build());
    assert_both_show_the_same(&ours);
    // Each program spells these in its own way in JSON, so only the text is compared.
    for home in [&ours, &theirs] {
        edit(home, COMPLETED_TASK, r#""schemaVersion": 1"#, r#""schemaVersion": 1.0, "\udc00": [-0, 1e21]"#);
        edit(home, COMPLETED_TASK, r#""subject": ""#, r#""subject": "\ud83d "#);
    }
    assert_eq!(ours.run(&["show"]).success(), run_qwen(&theirs, &["show"]).success());
    let prune = ["prune", "--older-than", "0", "--as", "lead", "--json"];
    assert_eq!(ours.run(&prune).success(), run_qwen(&theirs, &prune).success());
}

#[test]
#[ignore = "needs the qwen CLI: see CONTRIBUTING.md"]
fn both_write_an_update_as_the_same_bytes() {
    let written_by = |run: fn(&Home, &[&str]) -> Outcome| {
        let home = Home::with_sample();
        edit(&home, UNOWNED_TASK, "{", ODD_FIELDS);
        run(&home, &["claim", UNOWNED_TASK, "--as", "web"]).success();
        let file = fs::read_to_string(home.file(UNOWNED_TASK)).unwrap();
        file.split_inclusive('\n').filter(|line| !line.contains("updatedAt")).collect::<String>()
    };
    assert_eq!(written_by(Home::run), written_by(run_qwen));
}
