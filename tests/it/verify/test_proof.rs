//! What the `tests` kind makes of each thing that can happen to a test.

use serde_json::json;

use crate::support::suite::{BEND, FIX, OLD_FAILURE, PROVE, cases, project, stop};
use crate::support::work::{CHECK_ERROR, MISSING, REVIEW, SHARED, VERIFIED, holding, note, text};

const FAILS_ONCE: &str = "echo '[ -e ~/tried ] || ! touch ~/tried' > tests/flaky";

cases! {
    a_broken_test_fails_with_its_message: "", "", "echo 7 > src/one" => MISSING, "one is off";
    a_new_test_that_fails_does_too: "", "", "echo false > tests/new" => MISSING, "tests/new";
    a_bent_test_needs_a_review_and_shows_its_diff: "", "", BEND => REVIEW, "+grep 7 src/one";
    so_does_a_bent_test_that_is_committed: "", "", format!("{BEND}; git commit -qam bent") => REVIEW, "tests/one";
    a_rewritten_golden_file_needs_one:
        "mkdir testdata; cp src/one testdata/one; echo 'cmp src/one testdata/one' > tests/one", "",
        "echo 7 | tee src/one testdata/one" => REVIEW, "testdata/one";
    so_does_one_among_the_fixtures:
        "mkdir fixtures; cp src/one fixtures/one; echo 'cmp src/one fixtures/one' > tests/one", "",
        "echo 7 | tee src/one fixtures/one" => REVIEW, "fixtures/one";
    a_spec_folder_among_the_sources_is_code:
        "mkdir src/spec; echo 1 > src/spec/a", PROVE, "echo 2 > src/spec/a; echo 'grep 2 src/spec/a' > tests/a" => VERIFIED, "proved by";
    a_new_test_file_that_never_runs_needs_a_review:
        "", "", "echo 'def test_total(): assert 0' > total_tests.py" => REVIEW, "never ran: total_tests.py";
    unless_its_folder_is_another_runners:
        "mkdir e2e; echo \"test('a', f)\" > e2e/a.spec.js", "", "echo \"test('b', f)\" > e2e/b.spec.js" => VERIFIED, "";
    test_paths_say_what_else_is_a_test:
        "cp src/one wanted; echo 'cmp src/one wanted' > tests/one", "test_paths = ['tests', 'wanted']",
        "echo 7 | tee src/one wanted" => REVIEW, "tests/one";
    a_changed_test_can_be_allowed: "", "changed_tests = 'allow'", BEND => VERIFIED, "old version fails";
    so_can_one_that_goes_with_its_feature: "", "changed_tests = 'allow'", "rm src/one tests/one" => VERIFIED, "tests/one";
    or_forbidden: "", "changed_tests = 'forbid'", BEND => MISSING, "tests/one";
    a_deleted_test_needs_a_review: "", "", "rm tests/zero" => REVIEW, "(1, down from 2)";
    a_test_that_is_skipped_now_needs_one: "", "", format!("{FIX}; echo 'exit 77' > tests/zero") => REVIEW, "is now skipped";
    so_does_a_failing_test_that_is_bent: OLD_FAILURE, "", "echo true > tests/old" => REVIEW, "only because the tests were changed";
    or_deleted_beside_a_real_fix: OLD_FAILURE, "", format!("{FIX}; rm tests/old") => REVIEW, "tests/old";
    tests_may_be_renamed_and_strengthened: "", "", "mv tests/zero tests/nil; echo 'test -s src/one' >> tests/one" => VERIFIED, "2 test";
    an_old_failure_is_a_note_beside_a_proof: OLD_FAILURE, "", FIX => VERIFIED, "before the work began: tests/old";
    and_else_needs_a_review_that_offers_the_line: OLD_FAILURE, "", "echo 2 > src/two" => REVIEW, r#"known_failures = [\"tests/old::it\"]"#;
    that_line_makes_it_a_note: OLD_FAILURE, "known_failures = ['tests/old::it']", "echo 2 > src/two" => VERIFIED, "tests/old";
    but_excuses_no_test_that_passed: "", "known_failures = 'tests/one'", "echo 7 > src/one" => MISSING, "tests/one";
    a_new_test_that_is_skipped_needs_a_review: "", "", "echo 'exit 77' > tests/new" => REVIEW, "this new test is skipped";
    a_flaky_test_is_a_note: "", "", FAILS_ONCE => VERIFIED, "flaky";
    and_proves_nothing: "", PROVE, format!("{FAILS_ONCE}; echo 2 > src/two") => MISSING, "";
    a_new_test_proves_a_fix: "", PROVE, FIX => VERIFIED, "proved by tests/two";
    so_does_a_strengthened_one: "", PROVE, "echo 2 > src/two; echo 'grep 2 src/two' >> tests/zero" => VERIFIED, "proved by tests/zero";
    and_one_that_failed_at_the_start: "echo 'grep 2 src/two' > tests/two", PROVE, "echo 2 > src/two" => VERIFIED, "proved by";
    a_test_that_passed_before_does_not: "", PROVE, "echo 2 > src/two; echo true > tests/two" => MISSING, "no test proves";
    nor_does_one_of_a_fix_that_was_there_uncommitted: "echo 2 > src/two", PROVE, format!("{FIX}; echo more >> src/two") => MISSING, "no test proves";
    a_test_that_passes_only_in_the_tree_proves_nothing:
        "", PROVE, "echo 2 > src/two; echo \"[ \\$PWD = $PWD ]\" > tests/two" => REVIEW, "the sandbox keeps it from running";
    a_fix_in_a_new_ignored_file_fails: "", "", "echo 2 > two.local; echo 'grep 2 two.local' > tests/two" => MISSING, "two.local (ignored by git)";
    unless_it_is_listed_as_generated: "", "generated = '*.local'", "echo 2 > two.local; echo 'grep 2 two.local' > tests/two" => VERIFIED, "";
    an_ignored_file_from_before_is_there_for_all_versions:
        "echo 1 > a.local; echo 'grep 1 a.local' > tests/zero", PROVE, format!("{FIX}; echo log > new.local") => VERIFIED, "proved by";
    a_commit_must_work_without_untracked_files:
        "", "", "echo 'grep 2 src/new' > tests/zero; git commit -qam half; echo 2 > src/new" => MISSING, "src/new (not committed)";
    and_may_leave_some_that_it_does_not_need: "", "", format!("{FIX}; git add -A; git commit -qm fix; echo x > notes") => VERIFIED, "";
    no_test_at_all_fails: "", "", "rm tests/*" => MISSING, "no test ran";
    or_is_an_error_where_there_never_was_one: "rm tests/*", "", "echo 2 > src/two" => CHECK_ERROR, "no test ran";
    an_old_report_is_not_taken_for_a_new_one: "sh run.sh", "", "echo true > run.sh" => MISSING, "did not write";
    an_exit_status_that_no_test_explains_fails: "", "", "printf '\\nexit 3' >> run.sh" => MISSING, "no single test failed";
    a_dirty_file_past_the_limit_is_named_once_it_is_needed:
        "head -c 17000000 /dev/zero > src/big", "", "echo >> src/big" => CHECK_ERROR, "src/big had uncommitted content";
}

#[test]
fn one_turns_end_is_the_next_ones_start() {
    // Unconfined, so that each run can count itself.
    let sandbox = project("printf '\\necho >> ~/runs' >> run.sh; git commit -qam count", "confine = false");
    let client = sandbox.session("s");
    let runs_for = |work: &str| {
        let before = note(&sandbox, "runs").len();
        client.prompt("done:task");
        client.bash(work);
        assert_eq!(stop(&client).0, VERIFIED);
        note(&sandbox, "runs").len() - before
    };
    let turns =
        ["echo a >> src/two", "echo b >> src/two; git commit -qam b", "echo c >> src/two", "echo : >> tests/one"];
    assert_eq!(turns.map(runs_for), [2, 1, 1, 2]);
}

#[test]
fn dirty_files_are_kept_only_for_the_task_that_needs_them_and_no_test_name_reaches_the_journal() {
    let sandbox = project("echo private-words > src/draft; echo false > tests/secret-name", "");
    let client = sandbox.session("s");
    client.work_on("done:task");
    assert_eq!(holding(&sandbox.state.join("tasks"), "private-words").len(), 1);
    client.bash(&format!("{FIX}; rm src/draft"));
    assert_eq!(stop(&client).0, VERIFIED);
    assert!(client.status()["notes"].to_string().contains("secret-name"));
    assert!(holding(&sandbox.state.join("journal"), "secret-name").is_empty());
    client.work_on("done:task");
    assert!(holding(&sandbox.state, "private-words").is_empty());
}

#[test]
fn another_sessions_fix_proves_nothing_and_its_damage_is_not_sent_back() {
    for (theirs, ours) in
        [("echo 2 > src/two", "echo 'grep 2 src/two' > tests/two; echo >> src/one"), ("echo 7 > src/one", FIX)]
    {
        let sandbox = project("", PROVE);
        let (client, other) = (sandbox.session("s"), sandbox.session("other"));
        client.prompt("done:task");
        other.bash(theirs);
        client.bash(ours);
        assert_eq!(stop(&client).0, SHARED, "{theirs}");
    }
}

#[test]
fn a_review_keeps_the_values_of_result_and_ranks_with_a_missing_outcome() {
    let sandbox = project("", "");
    let (client, idle) = (sandbox.session("s"), sandbox.session("idle"));
    client.prompt("done:task");
    sandbox.sh(BEND);
    client.stop();
    idle.prompt("Hello");
    idle.stop();
    let first = &sandbox.donewatch(&["status", "--json"]).json()[0];
    assert_eq!((&first["checks"][0]["result"], &first["checks"][0]["needs_review"]), (&json!("error"), &json!(true)));
    assert!(text(&first["notes"][0]).contains("tests/one"));
    sandbox.donewatch(&["show", "s"]).says("-grep 1 src/one");
}

#[test]
fn gc_removes_a_copy_that_a_killed_check_has_left() {
    let sandbox = project("mkdir -p ../state/copies/left/tree; ln -s $PWD/src ../state/copies/left/src", "");
    sandbox.donewatch(&["gc"]).exits(0);
    sandbox.sh("test ! -e ../state/copies/left -a -e src/one");
}

#[test]
fn a_findings_id_changes_only_when_the_finding_does() {
    let sandbox = project("", "");
    let findings_after = |work: &str| {
        sandbox.sh(work);
        sandbox.donewatch(&["verify", "task", "--json"]).json()["checks"][0]["findings"].clone()
    };
    let first = findings_after(BEND);
    let told = ["rule", "severity", "subject", "place"].map(|key| first[0][key].as_str().unwrap());
    assert_eq!((told, first.get(1)), (["test_changed", "review", "tests/one::it", "tests/one"], None));
    assert_eq!(findings_after(FIX), first);
    assert_ne!(findings_after("echo 8 > src/one; echo 'grep 8 src/one' > tests/one")[0]["id"], first[0]["id"]);
}
