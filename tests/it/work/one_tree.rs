//! A verdict is about one state of the files, whatever writes them while the checks run.

use crate::support::sandbox::{Client, Sandbox};
use crate::support::work::{
    HOLD, MISSING, UNSTABLE, VERIFIED, await_end_of, await_note, check, command, let_time_pass, note, project,
    src_changed,
};

/// A check that counts its passes, and in each runs the line of that number.
fn in_passes(lines: &[&str]) -> String {
    let cases: String = lines.iter().enumerate().map(|(index, line)| format!("{}) {line};; ", index + 1)).collect();
    command("passes", &format!("echo >> ~/passes; case $(grep -c '' ~/passes) in {cases}esac"))
}

fn passes(sandbox: &Sandbox) -> usize {
    note(sandbox, "passes").len()
}

fn at_work(sandbox: &Sandbox) -> Client<'_> {
    let client = sandbox.session("s");
    client.prompt("done:task");
    client.edit("src/lib.txt", "new");
    client
}

fn in_scope() -> String {
    src_changed() + &check("scope", "paths = 'src'")
}

#[test]
fn files_that_change_in_every_pass_give_no_verdict_and_are_named_outside_the_journal() {
    let sandbox =
        project("task", &format!("on_missing = 'block'\n{}", in_passes(&["echo x >> src/lib.txt; false"; 4])));
    let client = at_work(&sandbox);
    assert_eq!(client.stop().stdout, "");
    assert_eq!((client.state().as_str(), passes(&sandbox)), (UNSTABLE, 3));
    sandbox.donewatch(&["show", "s"]).says("src/lib.txt");
    assert!(!sandbox.journals().contains("lib.txt"));
}

#[test]
fn what_first_changed_during_a_pass_earns_nothing_then_or_later() {
    for edit in ["echo x >> src/lib.txt", "echo x > src/new", "echo x >> src/lib.txt; git commit -qam x"] {
        let sandbox = project("task", &(src_changed() + &in_passes(&[&format!("rm src/work; {edit}")])));
        let client = sandbox.session("s");
        client.prompt("done:task");
        client.edit("src/work", "new");
        assert_eq!([client.finish(), client.finish()], [MISSING, MISSING], "{edit}");
    }
}

#[test]
fn a_second_edit_is_seen_by_a_third_pass() {
    let lines = ["echo x > src/new", "echo bad > src/new", "! grep -q bad src/new"];
    let sandbox = project("task", &in_passes(&lines));
    assert_eq!((at_work(&sandbox).finish().as_str(), passes(&sandbox)), (MISSING, 3));
}

#[test]
fn a_pass_that_saw_an_edit_which_was_undone_does_not_count() {
    let sandbox = project(
        "task",
        &in_passes(&["cp src/lib.txt ~/kept; echo x > src/lib.txt; cp -p ~/kept src/lib.txt", "false"]),
    );
    let client = sandbox.session("s");
    client.prompt("done:task");
    assert_eq!(client.finish(), MISSING);
}

#[test]
fn a_check_that_rewrites_a_protected_file_fails_the_work() {
    let sandbox =
        project("task", &(check("unchanged", "paths = 'src'") + &command("format", "echo tidy > src/lib.txt")));
    let client = sandbox.session("s");
    client.prompt("done:task");
    assert_eq!([client.finish(), client.finish()], [MISSING, MISSING]);
}

#[test]
fn a_formatter_and_a_report_cost_more_passes_only_once() {
    let line = "echo >> ~/passes; perl -pi -e s/new/tidy/ src/lib.txt; cat ~/passes > report.out";
    for by_the_agent in ["true", "echo mine > report.out"] {
        let sandbox = project("task", &(in_scope() + &command("all", line)));
        let client = at_work(&sandbox);
        client.bash(by_the_agent);
        assert_eq!((client.finish().as_str(), passes(&sandbox)), (VERIFIED, 3));
        client.prompt("done:task");
        client.edit("src/lib.txt", "more");
        client.bash(by_the_agent);
        assert_eq!((client.finish().as_str(), passes(&sandbox)), (VERIFIED, 4));
        sandbox.donewatch(&["wait", "s"]).exits(0);
        assert_eq!(passes(&sandbox), 4);
    }
}

#[test]
fn an_untracked_file_is_not_the_checks_own_if_they_write_it_once_or_only_format_it() {
    for (work, lines) in [("true", ["echo x > stray", "true"]), ("echo x > stray", ["perl -pi -e s/x/y/ stray"; 2])] {
        let sandbox = project("task", &(in_scope() + &in_passes(&lines)));
        let client = at_work(&sandbox);
        client.bash(work);
        assert_eq!(client.finish(), MISSING, "{work}");
    }
}

#[test]
fn an_output_that_is_spoilt_after_its_check_is_read_again() {
    let sandbox = project("task", &(check("file", "path = 'out.json'") + &in_passes(&["echo '{' > out.json"])));
    sandbox.write(".git/info/exclude", "out.json");
    let client = at_work(&sandbox);
    client.edit("out.json", "{}");
    assert_eq!(client.finish(), MISSING);
}

#[test]
fn what_a_killed_verifiers_checks_wrote_earns_nothing_but_the_next_turns_work_does() {
    let held = format!("echo x > src/generated; echo $PPID > ~/verifier; {HOLD}");
    let sandbox = project("task", &(src_changed() + &in_passes(&[&held])));
    let client = at_work(&sandbox);
    client.stop();
    let verifier = await_note(&sandbox, "verifier");
    sandbox.sh(&format!("kill -9 {verifier}"));
    await_end_of(&verifier);
    let_time_pass(&sandbox);
    client.prompt("Undo it");
    client.bash("git checkout -q src");
    assert_eq!(client.finish(), MISSING);
    client.edit("src/lib.txt", "new");
    assert_eq!(client.finish(), VERIFIED);
}
