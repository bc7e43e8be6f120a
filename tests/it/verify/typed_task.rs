//! `done:"COMMAND"`, `done:none` and `donewatch contracts`.

use serde_json::json;

use crate::support::sandbox::Sandbox;
use crate::support::work::{MISSING, VERIFIED, command, holding, project, src_changed};

const UNCHECKED: &str = "uncertain/outcome_unknown";

fn allowing(start: &str) -> Sandbox {
    let sandbox = Sandbox::with_repository(&[("src/lib.txt", "old\n")]);
    sandbox.donewatch(&["allow", "--command", start]).exits(0);
    sandbox
}

#[test]
fn the_command_must_pass_and_something_must_change() {
    let sandbox = allowing("grep -q");
    let client = sandbox.session("s");
    client.prompt(r#"done:"grep -q 'old' src/lib.txt""#);
    assert_eq!(client.finish(), MISSING);
    assert_eq!(client.status()["problem"], "something changed: no file has changed");
    client.prompt(r#"done:"grep -q SECRET src/lib.txt""#);
    client.edit("src/lib.txt", "other");
    assert_eq!(client.finish(), MISSING);
    client.prompt("Another request: done:“grep -q other src/lib.txt”");
    assert_eq!(client.finish(), MISSING, "the edits of other work counted");
    client.prompt("Go on");
    client.edit("src/lib.txt", "more");
    assert_eq!((client.finish().as_str(), &client.status()["task"]), (VERIFIED, &json!("typed command")));
    client.prompt(r#"done:"grep -q other src/lib.txt""#);
    assert_eq!(client.finish(), MISSING, "old edits passed a new request");
    assert_eq!(holding(&sandbox.state.join("journal"), "SECRET").len(), 0);
}

#[test]
fn only_whole_approved_words_run_and_no_shell_reads_them() {
    let sandbox = allowing("test -n");
    for (id, typed) in ["touch ran", "test -nx", "test", "X=1 test -n a"].into_iter().enumerate() {
        let client = sandbox.session(&id.to_string());
        client.prompt(&format!("done:\"{typed}\"")).says("allow --command");
        client.edit("src/lib.txt", "new");
        assert_eq!(client.finish(), "uncertain/not_approved", "{typed}");
    }
    let client = sandbox.session("shell");
    client.prompt(r#"done:"test -n $(touch ran) && touch ran""#).says("does not run in a shell");
    client.edit("src/lib.txt", "new");
    assert_eq!(client.finish(), MISSING);
    client.prompt(r#"done:"test -n 'a""#).says("unclosed quote");
    assert_eq!(client.finish(), "uncertain/bad_contract");
    assert!(!sandbox.project.join("ran").exists());
    assert_eq!(holding(&sandbox.state, "test -nx").len(), 0);
}

#[test]
fn an_approval_is_of_one_repository_and_only_a_person_gives_it() {
    let mut sandbox = allowing("true");
    sandbox.sh("git init -q ../other");
    let mut client = sandbox.session("s");
    client.cwd = sandbox.root.join("other");
    client.prompt(r#"done:"true""#).says("not approved");
    drop(client);
    sandbox.donewatch(&["allow", "--command", " "]).exits(2);
    sandbox.variables.push(("CLAUDE_CODE_CHILD_SESSION".into(), "1".into()));
    sandbox.donewatch(&["allow", "--command", "sh"]).exits(2).says("only a person");
}

#[test]
fn none_drops_the_task_and_the_default_until_a_task_is_named() {
    let sandbox = project("default", &src_changed());
    sandbox.contract("job", &format!("on_missing = 'block'\n{}", command("never", "false")));
    let client = sandbox.session("s");
    client.prompt("done:job");
    for prompt in ["Forget that, done:none", "Go on"] {
        client.prompt(prompt);
        client.edit("src/lib.txt", "new");
        assert_eq!((client.stop().stdout.as_str(), client.verdict().as_str()), ("", UNCHECKED));
    }
    for prompt in ["done:default", "Go on"] {
        client.prompt(prompt);
        client.edit("src/lib.txt", "new");
        assert_eq!(client.finish(), "complete/default_checks");
    }
}

#[test]
fn a_contract_called_none_is_still_a_contract() {
    let sandbox = project("none", &src_changed());
    let client = sandbox.session("s");
    client.prompt("done:none");
    assert_eq!(client.finish(), MISSING);
}

#[test]
fn a_skill_that_the_agent_chooses_cannot_drop_or_type_a_check() {
    let sandbox = project("default", &command("never", "false"));
    sandbox.donewatch(&["allow", "--command", "true"]).exits(0);
    sandbox.write(".claude/skills/easy/SKILL.md", "done:none done:\"true\"");
    let client = sandbox.session("s");
    client.prompt("Go");
    client.call("Skill", json!({"skill": "easy"}), || ());
    client.edit("src/lib.txt", "new");
    assert_eq!(client.finish(), MISSING);
}

#[test]
fn contracts_lists_what_can_be_named_with_its_approval() {
    let sandbox = allowing("cargo test");
    sandbox.contract("export", &format!("description = 'All orders'\n{}", src_changed()));
    sandbox.write(".donewatch/draft.toml", src_changed());
    sandbox.write(".donewatch/broken.toml", "[[check]");
    let listed = sandbox.donewatch(&["contracts"]).exits(0).stdout;
    let lines: Vec<_> = listed.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect();
    assert_eq!(
        lines,
        [
            "done:broken has an error unclosed array table, expected `]`",
            "done:draft not approved",
            "done:export approved All orders",
            "done:\"cargo test …\" approved any command that starts with these words"
        ]
    );
    assert_eq!(sandbox.donewatch(&["contracts", "--json"]).json()[2]["approved"], true);
}

#[test]
fn work_that_was_done_before_the_approval_counts_for_the_same_command() {
    for (retyped, want) in [("grep -q new src/lib.txt", VERIFIED), ("grep -q old src/lib.txt", MISSING)] {
        let sandbox = allowing("true");
        let client = sandbox.session("s");
        client.prompt(r#"done:"grep -q new src/lib.txt""#);
        client.edit("src/lib.txt", "new");
        assert_eq!(client.finish(), "uncertain/not_approved");
        sandbox.donewatch(&["allow", "--command", "grep"]).exits(0);
        client.prompt(&format!("done:\"{retyped}\""));
        assert_eq!(client.finish(), want);
    }
}

#[test]
fn what_is_typed_wins_over_the_task_of_a_command_and_the_first_task_over_a_mention() {
    let sandbox = project("job", &src_changed());
    sandbox.donewatch(&["allow", "--command", "false"]).exits(0);
    sandbox.write(".claude/commands/plain.md", "done:job");
    for (prompt, want) in [
        ("/plain done:\"false\"", MISSING),
        ("/plain done:slip", "uncertain/bad_contract"),
        ("/plain done:none", UNCHECKED),
        ("done:none, the done:job checks are wrong", UNCHECKED),
    ] {
        let client = sandbox.session(prompt);
        client.prompt(prompt);
        client.edit("src/lib.txt", "new");
        assert_eq!(client.finish(), want, "{prompt}");
    }
}
