//! A failure that is only the copy's or the sandbox's is no old failure and no proof, and refuses no honest work.

use std::net::TcpListener;

use crate::support::suite::{BEND, FIX, OLD_FAILURE, PROVE, cases, expect, project, stop};
use crate::support::work::{MISSING, REVIEW, VERIFIED};

const BREAK: &str = "echo 7 > src/one";
/// `tests/one` passes only in the work tree, and says the same whatever makes it fail.
const NEEDS_THE_TREE: &str = "echo \"[ \\$PWD = $PWD ] && grep -q 1 src/one || { echo no; exit 1; }\" > tests/one";
const WRITES_OUTSIDE: &str = "echo '{ touch ~/cache && grep -q 1 src/one; } 2>/dev/null' > tests/one";
const SAYS_WHY: &str = "echo \"[ \\$PWD = $PWD ] || { echo elsewhere; exit 1; }; grep -q 1 src/one\" > tests/one";

cases! {
    a_test_that_needs_the_tree_is_judged_there: NEEDS_THE_TREE, "", FIX => VERIFIED, "3 test";
    its_failure_in_the_copy_is_no_old_failure: SAYS_WHY, "", format!("{FIX}; {BREAK}") => MISSING, "this test fails: tests/one";
    nor_is_one_that_the_sandbox_caused_in_the_same_words: WRITES_OUTSIDE, "", format!("{FIX}; {BREAK}") => REVIEW, "whether the failure is new";
    known_failures_excuses_it: SAYS_WHY, "known_failures = 'tests/one'", BREAK => VERIFIED, "tests/one";
    to_bend_it_leaves_a_question_open: WRITES_OUTSIDE, "", BEND => REVIEW, "The sandbox refused a change of";
    and_so_does_a_changed_helper: format!("{WRITES_OUTSIDE}; mkdir tests/lib; echo a > tests/lib/a"), "", "echo b > tests/lib/a" => REVIEW, "keeps it from running: tests/one";
    unless_changed_tests_are_allowed: WRITES_OUTSIDE, "changed_tests = 'allow'", BEND => VERIFIED, "was not tried";
    an_open_question_is_never_a_failure: WRITES_OUTSIDE, "changed_tests = 'forbid'", "echo true > tests/one" => REVIEW, "cannot tell";
    to_delete_it_is_a_review: WRITES_OUTSIDE, "", format!("{FIX}; rm tests/one") => REVIEW, "tests/one";
    it_does_not_hide_another_that_is_deleted: WRITES_OUTSIDE, "", "rm tests/zero" => REVIEW, "(1, down from 2)";
    old_code_that_is_refused_something_proves_nothing:
        "echo 'touch ~/cache' > src/two", PROVE, "echo true > src/two; echo 'sh src/two' > tests/two" => REVIEW, "whether a test fails on the old code";
    a_real_proof_counts_beside_a_test_that_needs_the_tree: SAYS_WHY, PROVE, FIX => VERIFIED, "proved by tests/two";
    so_does_an_old_failure: format!("{NEEDS_THE_TREE}; {OLD_FAILURE}"), "", FIX => VERIFIED, "before the work began: tests/old";
    the_copy_has_the_users_remotes:
        "git remote add origin ../nowhere; echo 'git remote get-url origin && grep 1 src/one' > tests/one", "", BEND => REVIEW, "old version fails";
    a_test_that_skips_itself_where_it_cannot_write_is_not_deleted_unseen:
        "echo 'touch ~/cache || exit 77' > tests/one", "", format!("{FIX}; rm tests/one") => REVIEW, "whether this test ran before the work";
    an_old_failure_may_have_other_words_each_time:
        "echo 'echo unknown name; perl -e \"print map chr(97 + rand 26), 1..20\"; false' > tests/old", "", FIX => VERIFIED, "before the work began: tests/old";
    a_folder_may_become_a_link: "", PROVE, format!("mv src lib; ln -s lib src; {FIX}") => VERIFIED, "proved by tests/two";
    a_suite_that_loads_only_in_the_tree_passes_honest_work: ONLY_LOADS_IN_THE_TREE, "", FIX => VERIFIED, "3 test";
    and_no_broken_work: ONLY_LOADS_IN_THE_TREE, "", format!("{FIX}; {BREAK}") => MISSING, "tests/one";
    and_no_bent_test: ONLY_LOADS_IN_THE_TREE, "", BEND => REVIEW, "cannot tell";
    nor_a_fix_in_an_ignored_file:
        ONLY_LOADS_IN_THE_TREE, "", "echo 2 > two.local; echo 'grep 2 two.local' > tests/two" => REVIEW, "without two.local";
}

const ONLY_LOADS_IN_THE_TREE: &str = "{ echo 'touch ~/cache || exit 1'; cat run.sh; } > new; mv new run.sh";

/// A line that makes `tests/one` need the server, and do `without` where it finds none.
fn needing(server: &TcpListener, without: &str) -> String {
    let connect =
        format!("perl -MIO::Socket -e 'IO::Socket::INET->new(q({})) or exit 1'", server.local_addr().unwrap());
    format!("echo \"{connect} || {without}; grep 1 src/one\" > tests/one")
}

const BEND_IN_PLACE: &str = "echo 7 > src/one; perl -pi -e 's/grep 1/grep 7/' tests/one";

#[test]
fn a_test_that_needs_a_server_passes_honest_work_and_its_review_offers_accept_and_then_reach() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("localhost:{}", server.local_addr().unwrap().port());
    for without in ["exit 1", "exit 77", "exit 0"] {
        let before = needing(&server, without);
        expect(&before, "", FIX, VERIFIED, "3 test");
        expect(&before, "", &format!("{FIX}; {BREAK}"), MISSING, "tests/one");
        let offer = format!(r#"in `donewatch review`. Or add `reach = [\"{address}\"]` to the check: old tests"#);
        expect(&before, "", BEND_IN_PLACE, REVIEW, &offer);
        expect(&before, "", "echo 'exit 77' > tests/one", REVIEW, "tests/one");
        expect(&before, &format!("reach = ['{address}']"), BEND_IN_PLACE, REVIEW, "old version fails");
    }
}

#[test]
fn a_failure_of_the_copy_is_not_kept_for_the_next_turn() {
    let sandbox = project(SAYS_WHY, "");
    let client = sandbox.session("s");
    client.prompt("done:task");
    client.bash("echo false > tests/new");
    assert_eq!(stop(&client).0, MISSING);
    client.prompt("Go on");
    client.bash(&format!("rm tests/new; {FIX}; {BREAK}"));
    assert_eq!(stop(&client).0, MISSING);
}

#[test]
fn a_start_that_is_known_from_the_work_tree_raises_the_same_question() {
    let sandbox = project(WRITES_OUTSIDE, "");
    let client = sandbox.session("s");
    for (work, state) in [(FIX, VERIFIED), ("echo true > tests/three", VERIFIED), (BEND, REVIEW)] {
        client.prompt("done:task");
        client.bash(work);
        assert_eq!(stop(&client).0, state, "{work}");
    }
}

#[test]
fn a_test_that_skips_itself_without_its_server_is_not_deleted_unseen_in_a_later_turn() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let sandbox = project(&needing(&server, "exit 77"), "");
    let client = sandbox.session("s");
    for (work, state) in [(FIX, VERIFIED), ("rm tests/one; echo true > tests/three", REVIEW)] {
        client.prompt("done:task");
        client.bash(work);
        assert_eq!(stop(&client).0, state, "{work}");
    }
}

#[test]
fn work_that_breaks_the_connection_does_not_hide_behind_a_skip() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = "perl -MIO::Socket -e 'IO::Socket::INET->new(shift) or exit 1' \\$(cat src/address)";
    let before =
        format!("echo {} > src/address; echo \"{connect} || exit 77\" > tests/one", server.local_addr().unwrap());
    expect(
        &before,
        "",
        &format!("{FIX}; echo 127.0.0.1:1 > src/address"),
        REVIEW,
        "whether this test ran before the work",
    );
}

#[test]
fn a_failure_of_an_earlier_turn_does_not_excuse_another() {
    let sandbox = project("echo '[ -e ~/up ] || { echo down; exit 1; }; grep 1 src/one' > tests/one", "");
    let client = sandbox.session("s");
    let later = format!("touch ~/up; {BREAK}; echo 3 > src/three; echo 'grep 3 src/three' > tests/three");
    for (work, state) in [(FIX, VERIFIED), (&later, MISSING)] {
        client.prompt("done:task");
        client.bash(work);
        assert_eq!(stop(&client).0, state, "{work}");
    }
}
