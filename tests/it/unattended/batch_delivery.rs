//! A batch's branch is what was verified, and is committed by the repository's rules.

use serde_json::json;

use crate::support::batches::{night, states, task};
use crate::support::sandbox::Sandbox;
use crate::support::work::{check, note};

fn add_hook(sandbox: &Sandbox, name: &str, script: &str) {
    sandbox.write(&format!(".git/hooks/{name}"), format!("#!/bin/sh\n{script}\n"));
    sandbox.sh("chmod +x .git/hooks/*");
}

#[test]
fn a_hooks_refusal_goes_back_to_the_agent_with_its_words() {
    let sandbox = night("", &[task("a", "echo breakpoint > a", "nudges = 1")]);
    add_hook(&sandbox, "pre-commit", "grep -q breakpoint a || exit 0; echo '$ echo clean > a'; exit 1");
    sandbox.batch(&[]).exits(0);
    assert_eq!(sandbox.sh("git log -p --format= main..night/a | grep '^+[a-z]'").stdout, "+clean\n");
}

#[test]
fn what_a_hook_rewrites_is_verified_again() {
    for (hook, state) in [
        ("grep -q tidy a || { echo tidy >> a; exit 1; }", "a complete/verified"),
        ("echo other > a; git add a", "a outcome_missing/check_failed"),
    ] {
        let sandbox = night("", &[task("a", "echo work > a", "check = 'grep -q work a'")]);
        add_hook(&sandbox, "pre-commit", hook);
        assert_eq!(states(&sandbox.batch(&["--json"]).json()), [state]);
        assert_eq!(sandbox.sh("git show night/a:a").stdout, sandbox.sh("cat ../project-night/a/a").stdout);
    }
}

#[test]
fn a_branch_that_needs_an_ignored_file_is_not_complete_and_an_ignored_output_is_listed() {
    let tasks = [
        task("a", "touch a lib.hidden", "check = 'test -e lib.hidden'"),
        task("b", "touch b c.hidden; echo 1 > out.hidden", "task = 'export'"),
    ];
    let sandbox = night("", &tasks);
    sandbox
        .contract("export", &(check("file", "path = 'out.hidden'") + &check("command", "run = 'test -e out.hidden'")));
    sandbox.sh("echo '*.hidden' > .gitignore; git add -A; git commit -qm ignore");
    let summary = sandbox.batch(&["--json"]).exits(1).says("The branch lacks lib.hidden").json();
    assert_eq!(states(&summary), ["a outcome_missing/check_failed", "b complete/verified"]);
    assert_eq!(summary["tasks"][1]["outputs"], json!([sandbox.root.join("project-night/b/out.hidden")]));
}

#[test]
fn neither_a_copy_of_a_secret_nor_what_setup_made_is_delivered() {
    let tasks =
        [task("a", "cp .env saved", ""), task("b", "echo TOKEN= > example; git add -A; git commit -qm all", "")];
    let sandbox = night("copy = ['.e*']\nsetup = 'ln -s /tmp node_modules'", &tasks);
    sandbox.sh("printf '.env\\nnode_modules/\\n' > .gitignore; git add -A; git commit -qm ignore; echo TOKEN=not-for-git > .env");
    sandbox.batch(&[]).exits(1).says("a secret from a copied file is in saved");
    assert_eq!([sandbox.files_of("night/a"), sandbox.files_of("night/b")], ["", "example"]);
}

#[test]
fn a_worktree_gets_the_submodules_the_included_files_a_filters_key_and_the_checkout_hook() {
    let sandbox = night("", &[task("a", "touch a", "check = 'grep plain locked && cat part/file included hooked'")]);
    sandbox.sh("git init -q ../part; touch ../part/file; git -C ../part add -A; git -C ../part commit -qm part");
    sandbox.sh("git -c protocol.file.allow=always submodule -q add ../part part; rm -rf ../part; git config submodule.recurse true");
    sandbox.sh("mkdir .git/crypt; touch .git/crypt/key; git config filter.crypt.required true; git config filter.crypt.clean 'tr a-z A-Z'");
    sandbox.sh(r#"git config filter.crypt.smudge 'test -e "$(git rev-parse --git-dir)/crypt/key" && tr A-Z a-z'"#);
    sandbox.sh("echo 'locked filter=crypt' > .gitattributes; echo plain > locked; echo included | tee .gitignore .worktreeinclude included");
    sandbox.sh("git add -A; git commit -qm all");
    add_hook(&sandbox, "post-checkout", "touch hooked");
    sandbox.batch(&[]).exits(0);
    assert_eq!(sandbox.files_of("night/a"), "a");
    sandbox.batch(&["--combine", "--clean"]).exits(0).says("removed its worktree");
}

#[test]
#[ignore = "needs ssh-keygen"]
fn commits_are_signed_and_a_dry_run_finds_a_key_that_needs_a_passphrase() {
    let sandbox = night("", &[task("a", "touch a", "")]);
    sandbox.sh("ssh-keygen -qt ed25519 -N words -f ~/key; git config gpg.format ssh; git config user.signingKey ~/key; git config commit.gpgSign true");
    sandbox.batch(&["--dry-run"]).exits(1).says("cannot sign");
    sandbox.batch(&[]).exits(1).says("unlock your key");
    sandbox.sh("ssh-keygen -qp -P words -N '' -f ~/key");
    sandbox.batch(&["--dry-run"]).exits(0);
    sandbox.batch(&[]).exits(0);
    sandbox.sh("git cat-file commit night/a | grep -q gpgsig");
    assert_eq!(sandbox.launches(), 1);
}

#[test]
fn a_changed_task_is_done_again_with_those_after_it_and_the_old_work_is_kept() {
    let sandbox =
        night("", &[task("a", "echo old > a", ""), task("b", "cp a b", "after = 'a'"), task("c", "touch c", "")]);
    sandbox.batch(&[]).exits(0);
    sandbox.sh("sed -i 's/echo old/echo new/' ../night.toml");
    sandbox.batch(&[]).exits(0).says("its prompt has changed");
    assert_eq!((sandbox.launches(), &*sandbox.sh("git show night/b:b").stdout), (5, "new\n"));
    assert_eq!(
        sandbox.sh("cat ../project-night/b@*/b; git branch --list 'night/*@*' | wc -l | tr -d ' '").stdout,
        "old\n2\n"
    );
}

#[test]
fn a_tasks_edit_of_the_checkout_is_refused_and_its_shells_write_is_named() {
    let edit = r#"fire PreToolUse '"tool_name":"Write","tool_input":{"file_path":"'$HOME/../project/b'"}' 2> ~/answer"#;
    let shell =
        r#"fire PreToolUse '"tool_name":"Bash"'; touch a ~/../project/stray; fire PostToolUse '"tool_name":"Bash"'"#;
    let sandbox = night("", &[task("a", &format!("{edit}; {shell}"), "")]);
    let summary = sandbox.batch(&["--json"]).exits(0).json();
    assert!(note(&sandbox, "answer").contains(r#""permissionDecision":"deny""#));
    assert_eq!(summary["tasks"][0]["stray_writes"], json!([sandbox.root.join("project/stray")]));
}

#[test]
fn tasks_share_the_starts_tests_and_a_combination_that_works_is_tried_once() {
    let tasks = ["a", "b", "c", "d"].map(|name| task(name, &format!("touch {name}.lua"), "task = 'tests'"));
    let sandbox = night("parallel = 2", &tasks);
    sandbox.contract("tests", &check("tests", "run = 'echo >> ~/runs'\nconfine = false\nlock = 'runs'"));
    sandbox.batch(&[]).exits(0);
    assert_eq!(note(&sandbox, "runs").len(), 5);
    sandbox.batch(&["--combine"]).exits(0);
    assert_eq!(note(&sandbox, "runs").len(), 6);
}

#[test]
fn a_budget_in_tokens_is_kept_and_one_in_dollars_is_refused_where_no_cost_is_reported() {
    let uses = r#"touch a; echo '{"type":"result","is_error":false,"modelUsage":{"m":{"inputTokens":900,"outputTokens":100}}}'"#;
    let sandbox = night("budget_tokens = 1000", &[task("a", uses, ""), task("b", "touch b", "")]);
    assert_eq!(states(&sandbox.batch(&["--json"]).exits(1).json()), ["a complete/verified", "b not_started"]);
    night("budget_usd = 5", &[task("a", "", "")]).batch(&["--client", "qwen"]).exits(2).says("use `budget_tokens`");
}

#[test]
fn a_branch_of_another_machine_is_checked_before_a_task_builds_on_it() {
    for (content, state) in [("wrong", "b skipped"), ("right", "b complete/verified")] {
        let sandbox = night("", &[task("a", "", "check = 'grep -q right a'"), task("b", "touch b", "after = 'a'")]);
        sandbox.sh(&format!("echo {content} > a; git add a; git commit -qm a; git update-ref refs/remotes/origin/night/a HEAD; git reset -q --hard HEAD~"));
        assert_eq!(states(&sandbox.batch(&["--only", "b", "--json"]).json()), [state]);
    }
}

#[test]
fn an_edit_behind_a_flag_of_the_index_is_committed() {
    for flag in ["assume-unchanged", "skip-worktree"] {
        let sandbox = night("", &[task("a", &format!("git update-index --{flag} old; echo new > old; touch a"), "")]);
        sandbox.sh("echo old > old; git add old; git commit -qm Old");
        sandbox.batch(&[]).exits(0);
        assert_eq!(sandbox.sh("git show night/a:old").stdout, "new\n", "{flag}");
    }
}

#[test]
fn work_that_passes_only_in_its_own_worktree_is_not_complete() {
    for (keys, work, check, said) in [
        ("setup = 'cp source made.hidden'", "echo bad > source", "grep -q good made.hidden", "in a fresh worktree"),
        ("", "mkdir data; touch a", "test -d data", "in a fresh worktree"),
        ("", "ln -s `pwd`/source a", "test -e a", "make the link relative"),
    ] {
        let sandbox = night(keys, &[task("a", work, &format!("check = '{check}'"))]);
        sandbox.sh("echo good > source; echo '*.hidden' > .gitignore; git add -A; git commit -qm Source");
        sandbox.batch(&[]).exits(1).says(said);
    }
}

#[test]
fn a_commit_that_the_agent_made_past_the_hook_must_pass_it_too() {
    for (line, exit) in [("breakpoint", 1), ("clean", 0)] {
        let sandbox = night("", &[task("a", &format!("echo {line} > a; git add a; git commit -qm A --no-verify"), "")]);
        add_hook(&sandbox, "pre-commit", "! git diff --cached | grep breakpoint");
        sandbox.batch(&[]).exits(exit);
    }
}
