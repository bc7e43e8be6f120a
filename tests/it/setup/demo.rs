//! What a newcomer tries first: `donewatch demo`, the README's example and the tutorial.

use crate::support::sandbox::{DONEWATCH, HOOK, Sandbox};
use crate::support::work::with_toolchains;

#[test]
fn the_demo_catches_a_false_done_and_touches_nothing_of_the_users() {
    let sandbox = Sandbox::new();
    let shown = sandbox.donewatch(&["demo"]).exits(0).stdout;
    let (before, after) = shown.split_once("mends its work").unwrap();
    assert!(before.contains("outcome_missing") && !before.contains("complete"), "{shown}");
    assert!(before.contains("needs_review") && after.contains("proved by tests/totals::three_prices"), "{shown}");
    assert!(shown.lines().all(|line| line.matches("the old version no longer passes").count() < 2), "{shown}");
    assert!(after.contains("verified") && after.contains("waiting_human"), "{shown}");
    assert!(!shown.contains('{'), "what the hook tells a client is not for people: {shown}");
    assert!(!sandbox.state.exists() && !sandbox.claude.exists());
}

#[test]
fn the_readmes_first_example_ends_as_it_shows() {
    let blocks: Vec<_> = include_str!("../../../README.md").split("```").collect();
    let place = blocks.iter().position(|block| block.contains("cargo new")).unwrap();
    let (script, shown) = (blocks[place].trim_start_matches("sh"), blocks[place + 2].trim_start_matches("text"));
    let mut sandbox = Sandbox::new();
    with_toolchains(&mut sandbox);
    sandbox.add_program("donewatch", &format!("exec {DONEWATCH} \"$@\""));
    let printed = sandbox.sh(&format!("{} || [ $? = 3 ]", script.trim_end().rsplit_once('#').unwrap().0)).stdout;
    shown.lines().for_each(|line| assert!(printed.contains(line), "{line}\n{printed}"));
}

/// Each line that the page shows must be printed by the command above it, in that order. `...` stands for any text.
#[test]
fn the_tutorial_prints_what_it_shows() {
    let blocks =
        include_str!("../../../docs/tutorial.md").split("```").filter_map(|block| block.strip_prefix("console"));
    let page: String = blocks.collect();
    let steps: Vec<_> = page.split("\n$ ").skip(1).map(|step| step.split_once('\n').unwrap_or((step, ""))).collect();
    let mut sandbox = Sandbox::new();
    with_toolchains(&mut sandbox);
    sandbox.add_program("donewatch", &format!("exec {DONEWATCH} \"$@\""));
    sandbox.add_program("donewatch-hook", &format!("exec {HOOK}"));
    let script: String = steps.iter().map(|(command, _)| format!("{command}\necho '<next>'\n")).collect();
    let printed = sandbox.sh(&format!("set +e; exec 2>&1\n{script}")).stdout;
    assert!(steps.len() > 10 && printed.matches("<next>").count() == steps.len(), "{printed}");
    for ((command, shown), output) in steps.iter().zip(printed.split("<next>\n")) {
        let pattern = format!("(?s)^{}$", regex::escape(shown.trim()).replace(r"\.\.\.", ".*"));
        assert!(regex::Regex::new(&pattern).unwrap().is_match(output.trim()), "{command}\n{printed}");
    }
}
