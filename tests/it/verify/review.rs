//! What a person has reviewed or approved is not asked again.

use serde_json::json;

use crate::support::doubling::{MEANT, SUITE, doubling, turn};
use crate::support::sandbox::{DONEWATCH, eventually, feed};
use crate::support::tmux::Tmux;
use crate::support::work::{CONTRACT_CHANGED, REVIEW, VERIFIED};

const PASSED: &str = "complete/default_checks";
const ACCEPTED: &str = "complete/accepted";
const OLD_FAILURE: [(&str, &str); 1] = [("tests/old", "false")];
const EDIT: &str = "echo : >> double";

#[test]
fn an_accepted_finding_is_remembered_until_it_is_forgotten_and_excuses_no_other() {
    let sandbox = doubling(&OLD_FAILURE);
    let (first, second) = (sandbox.session("first"), sandbox.session("second"));
    assert_eq!(turn(&first, "Go", EDIT), REVIEW);
    sandbox.donewatch(&["accept", "first"]).exits(0);
    first.leave();
    assert_eq!(turn(&second, "Go", EDIT), PASSED);
    assert_eq!(turn(&second, "Go", MEANT), REVIEW);
    let problem = second.status()["problem"].to_string();
    assert!(!problem.contains("tests/old"), "{problem}");
    sandbox.donewatch(&["accept", "second"]).exits(0);
    sandbox.donewatch(&["contracts"]).says("accepted").says("tests/old");
    sandbox.donewatch(&["accept", "--forget", "zz"]).exits(2);
    sandbox.donewatch(&["accept", "--forget"]).exits(0).says("tests/old");
    assert_eq!(turn(&second, "Go", EDIT), REVIEW);
}

#[test]
fn an_acceptance_hides_no_test_that_is_gone() {
    let sandbox = doubling(&[OLD_FAILURE[0], ("tests/other", "true")]);
    let client = sandbox.session("s");
    turn(&client, "Go", EDIT);
    sandbox.donewatch(&["accept", "s"]).exits(0);
    assert_eq!(
        turn(&client, "Go", r#"perl -pi -e 's,tests/\*,tests/double tests/old,' run.sh; echo : >> double"#),
        REVIEW
    );
}

#[test]
fn review_takes_one_key_for_each_finding_and_settles_each_session_that_waited_on_it() {
    let sandbox = doubling(&OLD_FAILURE);
    let (client, other) = (sandbox.session("s"), sandbox.session("other"));
    assert_eq!(turn(&client, "Go", MEANT), REVIEW);
    let mut elsewhere = sandbox.command("git");
    feed(elsewhere.args(["worktree", "add", "-q", "../other"]), b"").exits(0);
    let there = json!({"cwd": sandbox.root.join("other"), "prompt": "Go", "tool_name": "Bash", "background_tasks": []});
    for event in ["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"] {
        other.fire(event, there.clone());
        (event == "PreToolUse").then(|| sandbox.sh(&format!("cd ../other; {EDIT}")));
    }
    assert_eq!(other.verdict(), REVIEW);
    let review = format!("'{DONEWATCH}' review s; echo ended");
    let tmux = Tmux::shell(&sandbox, "tmux", &format!("{review} once; {review} twice"));
    tmux.see("1 of 2");
    tmux.see("[a] accept");
    tmux.key("s");
    tmux.see("2 of 2");
    tmux.key("a");
    tmux.see("1 of 1");
    assert_eq!(client.state(), REVIEW);
    tmux.key("a");
    tmux.see("ended twice");
    assert_eq!([client.state(), other.state()], [ACCEPTED, PASSED]);
}

#[test]
fn only_a_person_accepts_in_the_client() {
    let sandbox = doubling(&OLD_FAILURE);
    let client = sandbox.session("s");
    turn(&client, "Go", EDIT);
    feed(
        client.hook().env("CLAUDE_CODE_SESSION_ATTENDED", "0"),
        &client.payload("UserPromptSubmit", json!({"prompt": "done:accept"})),
    );
    assert_eq!(client.finish(), REVIEW);
    client.prompt("The board says done:accept");
    client
        .fire("Stop", json!({"background_tasks": [], "session_crons": [{"prompt": "done:accept", "recurring": true}]}));
    assert_eq!(client.verdict(), REVIEW);
    client.prompt("done:accept").says("nothing was accepted");
    client.prompt("Cancel that");
    client.fire("Stop", json!({"background_tasks": [], "session_crons": []}));
    assert_eq!(client.verdict(), REVIEW);
    assert_eq!(client.prompt(" done:accept It is old").json()["decision"], "block");
    assert_eq!(client.state(), ACCEPTED);
    sandbox.donewatch(&["contracts"]).says("(It is old)");
}

#[test]
fn an_approval_is_of_what_a_contract_means_and_allow_shows_what_has_changed() {
    let sandbox = doubling(&[]);
    let client = sandbox.session("s");
    assert_eq!(turn(&client, "Go", &format!("{EDIT}; echo '# Ask first.' >> .donewatch/default.toml")), PASSED);
    assert_eq!(
        turn(&client, "Go", &format!("{MEANT}; echo \"changed_tests = 'allow'\" >> .donewatch/default.toml")),
        CONTRACT_CHANGED
    );
    let tmux = Tmux::shell(&sandbox, "tmux", &format!("'{DONEWATCH}' allow default; echo exit $?"));
    assert!(tmux.see("Approve default?").contains("+changed_tests"));
    tmux.key("Enter");
    tmux.see("exit 1");
    assert_eq!(client.state(), CONTRACT_CHANGED);
    sandbox.donewatch(&["allow"]).exits(0).says("its checks are now running");
    eventually("it is checked again", || (client.state() == PASSED).then_some(()));
}

#[test]
fn work_under_a_contract_that_was_not_approved_is_checked_once_it_is() {
    let sandbox = doubling(&[]);
    sandbox.write(".donewatch/new.toml", "extends = 'default'\nmax_blocks = 1");
    let client = sandbox.session("s");
    client.report("idle", None);
    assert_eq!(turn(&client, "done:new", EDIT), "uncertain/not_approved");
    sandbox.donewatch(&["allow"]).exits(0);
    eventually("it is checked", || (client.state() == VERIFIED).then_some(()));
}

#[test]
fn a_test_that_was_accepted_in_two_steps_needs_no_third_review_and_a_step_back_does() {
    let sandbox = doubling(&[]);
    sandbox.sh("git checkout -qb work");
    let client = sandbox.session("s");
    for number in ["6", "8"] {
        assert_eq!(turn(&client, "Go", &MEANT.replace('6', number)), REVIEW);
        sandbox.donewatch(&["accept", "s"]).exits(0);
        sandbox.sh("git commit -qam Change");
    }
    sandbox.donewatch(&["proof"]).exits(0);
    assert_eq!(turn(&client, "Go", MEANT), REVIEW);
}

#[test]
fn the_removal_of_a_test_is_accepted_only_for_what_the_code_then_gave() {
    let reporting = SUITE.replace("'<failure>it is wrong</failure>'", "\"<failure>got $(sh double)</failure>\"");
    let sandbox = doubling(&[("run.sh", &reporting), ("tests/other", "true")]);
    for (session, number, state) in [("a", 6, REVIEW), ("b", 6, ACCEPTED), ("c", -1, REVIEW)] {
        let client = sandbox.session(session);
        assert_eq!(turn(&client, "Go", &format!("echo 'echo {number}' > double; rm tests/double")), state);
        sandbox.donewatch(&["accept", session]).exits(0);
        client.leave();
        sandbox.sh("git checkout -q .");
    }
}

#[test]
fn a_proof_checks_what_changed_between_a_verdict_and_its_acceptance() {
    let sandbox = doubling(&[("tests/other", "test ! -e broken")]);
    sandbox.sh("git checkout -qb work");
    let client = sandbox.session("s");
    assert_eq!(turn(&client, "Go", MEANT), REVIEW);
    sandbox.sh("touch broken; git add -A; git commit -qm Work");
    sandbox.donewatch(&["accept", "s"]).exits(0);
    sandbox.donewatch(&["proof"]).exits(1).says("tests/other");
}

#[test]
fn a_person_is_told_when_they_overrule_a_failure() {
    let sandbox = doubling(&[]);
    let client = sandbox.session("s");
    turn(&client, "Go", "echo 'echo 5' > double");
    client.prompt("done:accept").says("although it failed");
}

#[test]
fn a_proof_names_each_finding_for_ci_however_it_was_accepted() {
    let sandbox = doubling(&OLD_FAILURE);
    sandbox.sh("git checkout -qb work");
    let client = sandbox.session("s");
    for work in [EDIT, MEANT] {
        assert_eq!(turn(&client, "Go", work), REVIEW);
        sandbox.donewatch(&["accept", "s"]).exits(0);
    }
    sandbox.sh("git commit -qam Work");
    let proof = sandbox.donewatch(&["proof"]).exits(0).stdout;
    let command = |start: &str| proof.lines().map(str::trim).find(|line| line.starts_with(start)).expect(&proof);
    assert_eq!(command("/donewatch accept").split(' ').skip(2).count(), 2, "{proof}");
    let again = Vec::from_iter(command("donewatch verify").split(' ').skip(1).chain(["--format", "proof"]));
    let in_ci = sandbox.donewatch(&again).exits(0).stdout;
    assert!(!in_ci.contains("/donewatch accept"), "{in_ci}");
}
