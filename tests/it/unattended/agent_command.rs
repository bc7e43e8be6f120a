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

#[test]
fn a_contract_that_blocks_runs_it_again_and_a_failure_that_stays_is_no_crash() {
    let contract = "on_missing = 'block'\n[[check]]\nname = 'made'\nkind = 'command'\nrun = 'test -s made'\n";
    for (script, state) in [(r#"case "$2" in Go*made*failed*) echo work > made;; esac"#, VERIFIED), ("true", MISSING)] {
        let sandbox = Sandbox::with_repository(&[(".donewatch/job.toml", contract)]);
        sandbox.add_program("agent", script);
        let words = ["run", "--json", "--nudges", "0", "--task", "job", "--agent-command", "agent -m {prompt}", "Go"];
        assert_eq!(state_of(&sandbox.donewatch(&words).json()), state);
    }
}

#[test]
fn nobody_is_told_to_resume_it() {
    let sandbox = Sandbox::with_repository(&[("a", "")]);
    let words = ["run", "--agent-command", "echo Which one?", "--check", "true", "Go"];
    sandbox.donewatch(&words).exits(3);
    let listed = sandbox.donewatch(&["status"]).says("no_changes").says("--skip-complete").stdout;
    assert!(!listed.contains("nudge"), "{listed}");
    sandbox.donewatch(&["nudge", "."]).exits(2).says("cannot be resumed");
}
