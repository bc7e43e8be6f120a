//! `donewatch batch`: what is committed, and what a second start does.

use rustix::process::Signal;
use serde_json::json;

use crate::support::batches::{night, states, task};
use crate::support::sandbox::eventually;
use crate::support::watching::TO_FILE;
use crate::support::work::check;

const COSTS: &str = r#"echo '{"type":"result","subtype":"success","is_error":false,"total_cost_usd":0.75}'"#;

#[test]
fn a_branch_gets_the_verified_work_and_nothing_that_a_check_the_setup_or_copy_wrote() {
    let work = "test -e .env && test -e installed && echo new > ':new file' && rm old && chmod +x kept";
    let sandbox = night(
        "copy = ['.env']\nsetup = 'touch installed'",
        &[task("a", work, "check = 'date +%N > coverage.txt'\nmessage = 'Do a'")],
    );
    sandbox.sh("touch old kept; git add -A; git commit -qm files; echo secret > .env; echo mine > kept; git add kept");

    let checkout = || sandbox.sh("git status --porcelain --branch; git rev-parse HEAD").stdout;
    let before = checkout();
    let summary = sandbox.batch(&["--json"]).exits(0).json();
    assert_eq!((sandbox.files_of("night/a"), checkout()), (":new file kept old".into(), before));
    assert_eq!(sandbox.sh("git log --format=%s main..night/a").stdout, "Do a\n");
    assert_eq!(summary["tasks"][0]["diff"], json!({"files": 3, "added": 1, "removed": 0}));
    assert_eq!(summary["tasks"][0]["worktree"], json!(sandbox.root.join("project-night/a")));
}

#[test]
fn a_task_starts_from_those_that_it_comes_after_and_is_skipped_if_one_fails() {
    let sandbox = night(
        "parallel = 3",
        &[
            task("both", "cat a b > both", "after = ['a', 'b']"),
            task("a", "echo a > a", ""),
            task("b", "echo b > b; git add b; git commit -qm 'by the agent'", ""),
            task("bad", "echo bad > bad", "check = 'false'"),
            task("later", "touch later", "after = 'bad'"),
            task("idle", "true", "task = 'job'"),
        ],
    );
    let found = states(&sandbox.batch(&["--json"]).exits(1).json());
    let (done, missing) = ("complete/verified", "outcome_missing/check_failed");
    let expected =
        [("a", done), ("b", done), ("both", done), ("bad", missing), ("later", "skipped"), ("idle", missing)];
    assert_eq!(found, expected.map(|(name, state)| format!("{name} {state}")));
    assert_eq!((sandbox.files_of("night/both"), sandbox.files_of("night/bad")), ("a b both".into(), "".into()));
    assert!(sandbox.root.join("project-night/bad/bad").exists());
    assert_eq!(sandbox.launches(), 5);
}

#[test]
fn an_edit_of_the_contract_in_the_worktree_does_not_count() {
    let sandbox =
        night("", &[task("a", "perl -pi -e s/out.txt/other/ .donewatch/job.toml; touch other", "task = 'job'")]);
    for _ in 0..2 {
        sandbox.batch(&[]).exits(1);
    }
    assert_eq!(sandbox.files_of("night/a"), "");
}

#[test]
fn a_bad_file_is_refused_whole_before_anything_is_made() {
    let good = task("good", "touch a", "");
    for (settings, bad, said) in [
        ("paralel = 2", String::new(), "did you mean `parallel`"),
        ("copy = ['../secret']", String::new(), "night.toml:3:"),
        ("client_args = ['--resume']", String::new(), "--resume"),
        ("", task("b", "true", "task = 'jop'"), "job"),
        ("", task("b", "true", "after = 'goood'"), "did you mean `good`"),
        (
            "",
            task("b", "true", "after = 'c'") + &task("c", "true", "after = 'b'"),
            "the tasks b, c wait for each other",
        ),
        ("", task("two words", "true", ""), "not valid as a git branch"),
        ("", task("Good", "true", ""), "`Good` and `good` would get conflicting"),
        ("", task("combined", "true", ""), "--combine"),
        ("", "[[task]]\nname = 'b'\nprompt = 'Do it'".into(), "nothing would check"),
        ("", "[[task]]\nname = 'b'\nprompt_file = 'b.md'\ncheck = 'true'".into(), "no file b.md"),
    ] {
        let sandbox = night(settings, &[good.clone(), bad]);
        sandbox.batch(&[]).exits(2).says(said);
        assert_eq!((sandbox.launches(), sandbox.sh("git branch").stdout), (0, "* main\n".into()));
    }
}

#[test]
fn a_branch_or_a_folder_of_the_user_is_never_taken() {
    for (before, said) in [("git branch night/a", "night/a"), ("mkdir -p ../project-night/a/mine", "project-night/a")] {
        let sandbox = night("", &[task("a", "touch a", "")]);
        sandbox.sh(before);
        sandbox.batch(&[]).exits(2).says(said).says("this batch did not make it");
    }
}

#[test]
fn a_dry_run_tells_a_check_that_fails_from_one_that_cannot_run() {
    let fails = task("a", "true", "check = 'test -e installed && test -e a'");
    let sandbox = night("setup = 'touch installed'", std::slice::from_ref(&fails));
    sandbox.batch(&["--dry-run"]).exits(0).says("night/a").says("does not pass yet");
    assert_eq!(sandbox.sh("git branch; git worktree list | grep -c .").stdout, "* main\n1\n");
    assert_eq!(sandbox.launches(), 0);
    night("", &[task("a", "true", "check = 'no-such-program'")]).batch(&["--dry-run"]).exits(1).says("cannot run");
    night("setup = 'echo no lock file; exit 3'", &[fails])
        .batch(&["--dry-run"])
        .exits(1)
        .says("`setup` failed: no lock");
}

#[test]
fn a_new_start_skips_what_is_complete_commits_what_was_accepted_and_starts_the_rest_from_todays_code() {
    let tasks =
        [task("a", "touch a", ""), task("b", "touch b", "check = 'false'"), task("c", "touch c", "after = 'b'")];
    let sandbox = night("", &[&tasks[..], &[task("d", "touch d", "")]].concat());
    sandbox.batch(&["--only", "a", "--only", "b", "--only", "c"]).exits(1);
    sandbox.sh("touch newer; git add newer; git commit -qm newer");
    sandbox.donewatch(&["accept", "night/b", "--why", "The check is *wrong*"]).exits(0);
    assert_eq!(states(&sandbox.batch(&["--json"]).exits(0).json())[1], "b complete/accepted");
    assert_eq!((sandbox.launches(), sandbox.files_of("night/c")), (4, "b c".into()));
    assert_eq!(sandbox.files_of("night/d"), "d");
    sandbox.donewatch(&["proof", "night/b"]).exits(0).says("with this reason:** The check is \\*wrong\\*");
    sandbox.batch(&["--combine"]).exits(0).says("4 of 4");
}

#[test]
fn a_killed_batch_leaves_no_client_and_resumes_against_its_first_baseline() {
    for signal in [Signal::KILL, Signal::INT] {
        let halts = task("b", "[ -e out.txt ] || { touch out.txt; hang; }", "task = 'job'");
        let sandbox = night("", &[task("a", "touch a", ""), halts, task("c", "touch c", "")]);
        let mut batch = sandbox.start_batch(&[]);
        sandbox.await_pid("hanging");
        sandbox.donewatch(&["wait", "--batch", "night", "--timeout", "10ms"]).exits(7);
        assert_eq!(batch.signal(signal), Some(signal.as_raw()));
        eventually("the client has gone", || (!sandbox.is_running("hanging")).then_some(()));
        sandbox.donewatch(&["wait", "--batch", "night"]).exits(1).says("1 of 3");
        sandbox.batch(&[]).exits(0);
        assert!(sandbox.launch(3, "arguments").contains("--resume"));
        assert_eq!((sandbox.launches(), sandbox.files_of("night/b")), (4, "out.txt".into()));
    }
}

#[test]
fn two_starts_at_once_share_no_task() {
    let sandbox = night("", &["a", "b", "c"].map(|name| task(name, &format!("await go; touch {name}"), "")));
    let mut starts = [sandbox.start_batch(&[]), sandbox.start_batch(&[])];
    eventually("each has a task", || (sandbox.launches() == 2).then_some(()));
    sandbox.release("go");
    assert_eq!((starts[0].code(), starts[1].code(), sandbox.launches()), (Some(0), Some(0), 3));
}

#[test]
fn a_failure_of_the_account_stops_the_batch_with_one_alert() {
    let fails = task("b", "until [ -e ~/hanging ]; do sleep 0.02; done; api_error billing_error", "");
    let sandbox = night("parallel = 2", &[task("a", "hang", ""), fails, task("c", "touch c", "")]);
    sandbox.configure(TO_FILE);
    let _watcher = sandbox.watch();
    assert_eq!(states(&sandbox.batch(&["--json"]).exits(1).json())[1..], ["b failed/billing_error", "c not_started"]);
    assert!(!sandbox.is_running("hanging"));
    // The watcher has had its say on the batch once it has told of a later session.
    let later = sandbox.session("later");
    later.prompt("Go");
    later.fail("rate_limit");
    assert_eq!(sandbox.await_alerts(2), ["failed/billing_error", "failed/rate_limit"]);
    assert_eq!(sandbox.alerts()[0]["batch"], json!({"name": "night", "tasks": 3, "complete": 0}));
}

#[test]
fn a_spent_budget_launches_nothing_more_and_the_report_has_each_task() {
    let sandbox = night("budget_usd = 1", &["a", "b", "c"].map(|it| task(it, &format!("touch {it}; {COSTS}"), "")));
    for _ in 0..2 {
        let summary = sandbox.batch(&["--json"]).exits(1).json();
        assert_eq!((&summary["cost_usd"], &states(&summary)[2][..]), (&json!(1.5), "c not_started"));
    }
    let report = sandbox.donewatch(&["report", "--batch", "night"]).exits(0);
    report.says("night/b").says("1 file, +0 -0").says("$0.75").says("budget is spent");
}

#[test]
fn combine_leaves_out_what_conflicts_or_breaks_a_check_and_clean_keeps_uncommitted_work() {
    let sandbox = night(
        "",
        &[
            task("a", "echo a > same", "check = 'test ! -e poison'"),
            task("clash", "echo clash > same", ""),
            task("child", "touch child", "after = 'clash'"),
            task("poison", "touch poison", ""),
            task("fine", "touch out.txt", "task = 'job'"),
            task("bad", "touch bad", "check = 'false'"),
        ],
    );
    sandbox.batch(&[]).exits(1);
    let combined = sandbox.batch(&["--combine", "--json"]).exits(1).json();
    assert_eq!((&combined["merged"], &combined["incomplete"]), (&json!(["a", "fine"]), &json!(["bad"])));
    let causes = ["conflicts in same", "comes after clash", "breaks the check \"check 1\" of the task a"];
    for (place, cause) in causes.iter().enumerate() {
        assert!(combined["left_out"][place]["why"].as_str().unwrap().contains(cause), "{combined}");
    }
    assert_eq!((sandbox.files_of("night/combined"), sandbox.launches()), ("out.txt same".into(), 6));
    sandbox.write("../project-night/fine/mine", "");
    sandbox.batch(&["--clean"]).exits(0);
    assert_eq!(sandbox.sh("ls ../project-night").stdout, "bad\nfine\n");
    sandbox.batch(&["--only", "a"]).exits(0);
    assert_eq!(sandbox.launches(), 6);
}

#[test]
fn the_commit_follows_what_the_agent_did_in_a_copied_folder_in_the_index_and_with_a_lock_file() {
    let call = |event| format!(r#"fire {event} '"tool_name":"Bash"'"#);
    let work = "echo 2 > config/app; touch config/new uv.lock a.csv; git add -f a.csv; git rm -q --cached b.csv";
    let sandbox = night(
        "copy = ['config']",
        &[task("a", &format!("{}; {work}; {}", call("PreToolUse"), call("PostToolUse")), "")],
    );
    sandbox.sh("mkdir config; touch config/app b.csv; git add -A; echo '*.csv' > .gitignore; git add .gitignore");
    sandbox.sh("git commit -qm files; touch config/secret");
    sandbox.batch(&[]).exits(0);
    assert_eq!(sandbox.files_of("night/a"), "a.csv b.csv config/app config/new uv.lock");
    sandbox.donewatch(&["proof", "a"]).exits(0).says("complete/verified");
}

#[test]
fn a_copied_file_that_the_agent_commits_keeps_its_task_from_being_complete() {
    let sandbox = night("copy = ['.env']", &[task("a", "touch a; git add -A; git commit -qm all", "")]);
    sandbox.write(".env", "secret");
    sandbox.batch(&[]).exits(1).says("the agent has committed .env");
}

#[test]
fn combine_trusts_no_earlier_build_and_drops_no_commit_of_the_user() {
    let builds = task("a", "touch a", "check = 'mkdir -p out; cp *.src out; test -e out/lib.src'");
    let sandbox = night("", &[builds, task("b", "git mv lib.src new.src", "")]);
    sandbox.sh("echo out > .gitignore; touch lib.src; git add -A; git commit -qm files");
    sandbox.batch(&[]).exits(0);
    for _ in 0..2 {
        sandbox.batch(&["--combine"]).exits(1).says("b: left out");
    }
    sandbox.sh("git checkout -q night/combined; git commit -q --allow-empty -m mine; git checkout -q main");
    sandbox.batch(&["--combine"]).exits(2).says("rename or delete");
}

#[test]
fn clean_keeps_a_worktree_with_the_only_copy_of_a_file_and_names_it() {
    let caches = "echo a > a; mkdir -p __pycache__ locked/node_modules; touch __pycache__/a; chmod 500 locked";
    let sandbox = night(
        "copy = ['env.local']\nsetup = 'mkdir out; touch out/by-setup'",
        &[
            task("plain", caches, ""),
            task("export", "echo a | tee a out/orders.csv", ""),
            task("edited", "echo a > a; echo more >> env.local", ""),
            task("built", "mkdir target; touch target/CACHEDIR.TAG; echo a > target/report", "task = 'report'"),
        ],
    );
    sandbox.contract("report", &check("file", "path = 'target/report'"));
    sandbox
        .sh("printf 'out\\ntarget\\n*.local\\n' > .gitignore; git add -A; git commit -qm ignore; echo a > env.local");
    sandbox.batch(&[]).exits(0);
    let cleaned = sandbox.batch(&["--clean"]).exits(0).says("plain: removed");
    cleaned.says("only copy of out/orders.csv\n").says("only copy of env.local\n").says("only copy of target/report\n");
    assert_eq!(sandbox.sh("ls ../project-night").stdout, "built\nedited\nexport\n");
}
