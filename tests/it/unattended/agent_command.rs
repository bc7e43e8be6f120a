//! Any agent that has a command line.

use crate::support::sandbox::{Sandbox, state_of};
use crate::support::work::{MISSING, VERIFIED};

fn run(script: &str, prompt: &str, more: &[&str]) -> (Sandbox, String) {
    let sandbox = Sandbox::with_repository(&[("a", "")]);
    sandbox.add_program("agent", script);
    let words = ["run", "--json", "--agent-command", "agent --message {prompt}", "--check", "test -s made", prompt];
    let state = state_of(&sandbox.donewatch(&[&words, more].concat()).json());
    (sandbox, state)
}

#[test]
fn the_prompt_is_one_word_that_no_shell_reads() {
    let prompt = "Make it; $(touch ran) \"now\" {prompt}";
    let (sandbox, state) = run(r#"printf %s "$2" > made"#, prompt, &[]);
    assert_eq!(state, VERIFIED);
    assert!(std::fs::read_to_string(sandbox.project.join("made")).unwrap().starts_with(prompt));
    assert!(!sandbox.project.join("ran").exists());
}

#[test]
fn the_checks_wait_for_its_children() {
    let waits_for_its_parent = "(while kill -0 $$; do :; done; echo late > made) > /dev/null 2>&1 &";
    assert_eq!(run(waits_for_its_parent, "Go", &["--nudges", "0"]).1, VERIFIED);
}

#[test]
fn a_nudge_runs_it_again_with_the_prompt_and_the_failures() {
    let script = r#"case "$2" in Go*"test -s made"*failed*|Go*failed*"test -s made"*) echo work > made;; esac"#;
    assert_eq!(run(script, "Go", &["--nudges", "0"]).1, MISSING);
    assert_eq!(run(script, "Go", &[]).1, VERIFIED);
}

#[test]
fn a_command_that_fails_is_never_complete() {
    assert!(run("echo work > made; exit 3", "Go", &["--nudges", "0"]).1.starts_with("failed"));
}
