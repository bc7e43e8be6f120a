//! `donewatch demo`.

use crate::sandbox::Sandbox;

#[test]
fn the_demo_catches_a_false_done_and_touches_nothing_of_the_users() {
    let sandbox = Sandbox::new();
    let shown = sandbox.donewatch(&["demo"]).exits(0).stdout;
    let (before, after) = shown.split_once("mends its work").unwrap();
    assert!(before.contains("outcome_missing") && !before.contains("complete"), "{shown}");
    assert!(after.contains("verified") && after.contains("waiting_human"), "{shown}");
    assert!(!sandbox.state.exists() && !sandbox.claude.exists());
}
