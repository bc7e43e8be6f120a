//! `donewatch demo`.

use crate::support::sandbox::Sandbox;

#[test]
fn the_demo_catches_a_false_done_and_touches_nothing_of_the_users() {
    let sandbox = Sandbox::new();
    let shown = sandbox.donewatch(&["demo"]).exits(0).stdout;
    let (before, after) = shown.split_once("its fix is right").unwrap();
    assert!(before.contains("outcome_missing") && !before.contains("complete"), "{shown}");
    assert!(before.contains("needs_review") && after.contains("proved by tests/totals::three_prices"), "{shown}");
    assert!(shown.lines().all(|line| line.matches("old version fails").count() < 2), "{shown}");
    assert!(after.contains("verified") && after.contains("waiting_human"), "{shown}");
    assert!(!shown.contains('{'), "what the hook tells a client is not for people: {shown}");
    assert!(!sandbox.state.exists() && !sandbox.claude.exists());
}
