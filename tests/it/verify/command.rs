//! `donewatch verify`, by hand, in CI and for a session.

use serde_json::json;

use crate::support::sandbox::Sandbox;
use crate::support::work::{MISSING, VERIFIED, check, command, named_check, project, src_changed};

/// The contract is committed, and not approved.
fn unapproved(contract: &str) -> Sandbox {
    Sandbox::with_repository(&[("src/lib.txt", "old\n"), (".donewatch/default.toml", contract)])
}

#[test]
fn by_hand_it_needs_no_approval_and_its_exit_code_is_the_state() {
    let sandbox = unapproved(&(src_changed() + &command("tests", "sh src/lib.txt")));
    sandbox.donewatch(&["verify"]).exits(1).says("no change in src/**");
    for (script, code, state) in [("true", 0, VERIFIED), ("false", 1, MISSING), ("no-such-tool", 3, "check_error")] {
        sandbox.write("src/lib.txt", script);
        sandbox.donewatch(&["verify"]).exits(code).says(state);
    }
}

#[test]
fn by_hand_it_takes_arguments_works_from_a_subfolder_and_asks_nothing_about_freshness() {
    let mut sandbox = unapproved(&(command("n", "test $DONEWATCH_ARG_N = 7") + &check("file", "path = 'src/lib.txt'")));
    sandbox.project.push("src");
    sandbox.donewatch(&["verify", "default", "n=7"]).exits(0);
    sandbox.donewatch(&["verify", ".donewatch/default.toml", "n=8"]).exits(1);
}

#[test]
fn with_no_repository_there_is_nothing_to_compare_with() {
    let sandbox = Sandbox::new();
    sandbox.write("src/lib.txt", "old");
    sandbox.write(".donewatch/default.toml", src_changed());
    sandbox.write(".donewatch/tests.toml", command("tests", "true"));
    sandbox.donewatch(&["verify"]).exits(3).says("not in a git repository");
    sandbox.donewatch(&["verify", "tests"]).exits(0);
}

#[test]
fn a_base_is_compared_as_a_pull_request_is() {
    let sandbox = unapproved(&(src_changed() + &check("scope", "paths = 'src'")));
    sandbox.sh("git branch fix; echo x > later; git add .; git commit -qm later
        git switch -q fix; echo new > src/lib.txt; git commit -qam fix");
    sandbox.donewatch(&["verify"]).exits(1);
    sandbox.donewatch(&["verify", "--base", "main"]).exits(0);
    sandbox.sh("git merge -q main");
    sandbox.donewatch(&["verify", "--base", "main"]).exits(0);
}

#[test]
fn a_branch_cannot_weaken_the_contract_that_it_is_judged_by() {
    let sandbox = unapproved(&command("tests", "sh .donewatch/test.sh"));
    sandbox.sh("echo false > .donewatch/test.sh; git add .; git commit -qm script; git switch -qc fix");
    let strict = ["verify", "--contract-from", "main"];
    sandbox.write(".donewatch/default.toml", command("tests", "true"));
    sandbox.donewatch(&["verify"]).exits(0);
    sandbox.donewatch(&strict).exits(1);
    sandbox.write(".donewatch/test.sh", "true");
    sandbox.donewatch(&strict).exits(3).says(".donewatch/test.sh has changed since the contract was approved");
}

#[test]
fn every_format_has_each_result_and_keeps_text_as_text() {
    let odd = named_check("a|<b>", "command", r#"run = "printf '\\033[2J<x> & ``` \\001'; exit 4""#);
    let sandbox = unapproved(&[check("scope", "paths = 'src'"), odd, command("gone", "no-such-tool")].concat());
    let printed = |format: &str| sandbox.donewatch(&["verify", "--format", format]).exits(1);

    let plain = printed("text").says("passed   scope").says("failed   a|<b>").says("| <x> & ```").says("error    gone");
    assert!(!plain.stdout.contains(['\x1b', '\x01']) && plain.stderr.is_empty());
    let markdown = printed("markdown").says("| a\\|\\<b\\> | failed |").says("| gone | error |");
    assert!(!markdown.stdout.contains("<x> & ```"));
    printed("JUnit").says(r#"tests="3""#).says(r#"failures="1""#).says(r#"errors="1""#).says("a|&lt;b&gt;");

    let report = sandbox.donewatch(&["verify", "--json"]).exits(1).json();
    assert_eq!([&report["task"], &report["state"], &report["reason"]], ["default", "outcome_missing", "check_failed"]);
    let failed = &report["checks"][1];
    assert_eq!(json!([failed["result"], failed["exit"], failed["found"]]), json!(["failed", 4, "exit 4"]));
    assert_eq!([&failed["findings"][0]["rule"], &failed["findings"][0]["severity"]], ["command", "failure"]);
    assert_eq!(report["checks"][0]["findings"], json!([]));
}

#[test]
fn a_bad_call_says_what_to_do() {
    let sandbox = unapproved(&src_changed());
    sandbox.write(".donewatch/new.toml", src_changed());
    sandbox.session("unbound").prompt("done:nothing");
    for (arguments, message) in [
        ("defualt", "did you mean `default`?"),
        ("default seven", "write it as key=value"),
        ("--base nowhere", "the revision `nowhere`"),
        ("--contract-from nowhere", "the revision `nowhere`"),
        ("new --contract-from main", "merge the contract first"),
        ("--session nobody", "nobody"),
        ("new --session unbound", "does not use the contract new"),
    ] {
        let arguments: Vec<_> = ["verify"].into_iter().chain(arguments.split(' ')).collect();
        sandbox.donewatch(&arguments).exits(2).says(message);
    }
}

#[test]
fn for_a_session_it_uses_that_baseline_and_records_a_verdict_only_at_rest() {
    let sandbox = project("task", &src_changed());
    sandbox.write("src/lib.txt", "dirty before");
    let client = sandbox.session("s");
    client.work_on("done:task");
    sandbox.donewatch(&["verify", "--session", "s"]).exits(7).says("no change in src/**");
    sandbox.write("notes", "work");
    assert_eq!(client.finish(), MISSING);
    sandbox.write("src/lib.txt", "mended by hand");
    sandbox.donewatch(&["verify", "task", "--session", "s"]).exits(0);
    assert_eq!(client.state(), VERIFIED);
}

#[test]
fn a_verdict_that_the_files_have_outlived_is_not_waited_for_as_complete() {
    let sandbox = project("task", &src_changed());
    let client = sandbox.session("s");
    client.work_on("done:task");
    sandbox.write("src/lib.txt", "new");
    assert_eq!(client.finish(), VERIFIED);
    sandbox.sh("git checkout -q src");
    sandbox.donewatch(&["wait", "s"]).exits(1);
}
