//! `donewatch setup`.

use crate::support::doubling::{MEANT, turn};
use crate::support::sandbox::Sandbox;

const PROJECT: [(&str, &str); 3] = [
    ("double", "echo 4\n"),
    ("tests/double", "sh double | grep 4\n"),
    ("Makefile", ".PHONY: test\ntest:\n\tsh tests/double\n"),
];

fn project(more: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with_repository(&[&PROJECT, more].concat());
    sandbox.add_program("make", "exec sh tests/double");
    sandbox
}

#[test]
fn one_command_leads_to_a_checked_session_and_can_be_given_again() {
    let sandbox = project(&[]);
    sandbox
        .donewatch(&["setup"])
        .exits(0)
        .says("Wrote .donewatch/default.toml")
        .says("\"something changed\", \"tests\"");
    let settings = std::fs::read_to_string(sandbox.claude.join("settings.json")).unwrap();
    assert!(settings.contains("donewatch-hook") && settings.contains("statusline"));
    sandbox.donewatch(&["setup"]).exits(0).says("The hook is already in").says("now runs these checks");
    assert_eq!(turn(&sandbox.session("s"), "Go", MEANT), "uncertain/needs_review");
}

#[test]
fn a_contract_that_came_with_the_repository_is_not_approved_unasked() {
    let sandbox =
        project(&[(".donewatch/default.toml", "[[check]]\nname = 'x'\nkind = 'command'\nrun = 'touch ~/ran'\n")]);
    sandbox.donewatch(&["setup"]).exits(0).says("No work is checked yet").says("donewatch allow");
    assert_eq!(turn(&sandbox.session("s"), "Go", MEANT), "uncertain/not_approved");
}

#[test]
fn outside_a_repository_it_only_installs() {
    let sandbox = Sandbox::new();
    sandbox.donewatch(&["setup"]).exits(0).says("Added donewatch's hook").says("not in a git repository");
    assert!(!sandbox.project.join(".donewatch").exists());
}
