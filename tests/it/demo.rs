//! What a newcomer tries first: `donewatch demo`, and the README's example.

use crate::sandbox::{DONEWATCH, Sandbox};
use crate::work::with_toolchains;

#[test]
fn the_demo_catches_a_false_done_and_touches_nothing_of_the_users() {
    let sandbox = Sandbox::new();
    let shown = sandbox.donewatch(&["demo"]).exits(0).stdout;
    let (before, after) = shown.split_once("mends its work").unwrap();
    assert!(before.contains("outcome_missing") && !before.contains("complete"), "{shown}");
    assert!(before.contains("needs_review") && after.contains("proved by tests/totals::three_prices"), "{shown}");
    assert!(after.contains("verified") && after.contains("waiting_human"), "{shown}");
    assert!(!sandbox.state.exists() && !sandbox.claude.exists());
}

#[test]
fn the_readmes_first_example_ends_as_it_shows() {
    let blocks: Vec<_> = include_str!("../../README.md").split("```").collect();
    let place = blocks.iter().position(|block| block.contains("cargo new")).unwrap();
    let (script, shown) = (blocks[place].trim_start_matches("sh"), blocks[place + 2].trim_start_matches("text"));
    let mut sandbox = Sandbox::new();
    with_toolchains(&mut sandbox);
    sandbox.add_program("donewatch", &format!("exec {DONEWATCH} \"$@\""));
    let printed = sandbox.sh(&format!("{} || [ $? = 3 ]", script.trim_end().rsplit_once('#').unwrap().0)).stdout;
    shown.lines().for_each(|line| assert!(printed.contains(line), "{line}\n{printed}"));
}
