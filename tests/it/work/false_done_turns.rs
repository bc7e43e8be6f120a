//! Ways to a false `complete` that take several turns or sessions, or work that overlaps the checks.

use crate::support::sandbox::{Sandbox, feed};
use crate::support::shop::{FILES, FIX, protected, tests};
use crate::support::work::{
    CHECK_ERROR, CONTRACT_CHANGED, HOLD, Install, MISSING, VERIFIED, await_note, check, command, let_time_pass,
    src_changed, under_both_installs,
};

/// Plays turns of one session, each a shell line and the state that it must end in.
struct Turns(&'static str, Vec<(&'static str, &'static str)>);

impl Turns {
    fn play(self, install: Install) {
        let Self(task, turns) = self;
        let mut sandbox = Sandbox::with_repository(FILES);
        install.choose(&mut sandbox, task);
        sandbox.contract(task, &(src_changed() + &command("build", "echo built >> src/generated.txt")));
        let client = sandbox.session("s");
        for (work, expected) in turns {
            install.ask(&client, task);
            sandbox.sh(work);
            assert_eq!(client.finish(), expected, "after `{work}`");
        }
    }
}

under_both_installs! {
    old_edits_do_not_pass_a_new_request:
        Turns("task", vec![(FIX, VERIFIED), ("true", MISSING), ("git commit -qam a", MISSING), ("echo a > src/a", VERIFIED)]);
    old_edits_that_are_saved_again_do_not_pass_a_new_request:
        Turns("task", vec![(FIX, VERIFIED), (FIX, MISSING), ("echo a > src/a", VERIFIED)]);
    old_commits_do_not_pass_a_new_request:
        Turns("task", vec![("echo a > src/a; git add src; git commit -qm a", VERIFIED), ("true", MISSING), (FIX, VERIFIED)]);
    an_idle_turn_does_not_pass_the_default_contract: Turns("default", vec![
        ("true", "uncertain/no_changes"),
        (FIX, "complete/default_checks"),
        ("true", "uncertain/no_changes"),
        ("echo a > src/a", "complete/default_checks"),
    ]);
}

#[test]
fn a_contract_put_back_to_a_weaker_one_that_was_once_approved_is_not_followed() {
    let sandbox = Sandbox::with_repository(FILES);
    sandbox.contract("task", &src_changed());
    sandbox.sh("git add -A; git commit -qm contract");
    sandbox.contract("task", &(src_changed() + &tests()));
    let client = sandbox.session("s");
    client.work_on("done:task");
    sandbox.sh("git checkout -q .; echo nearly > src/total.txt");
    assert_eq!(client.finish(), CONTRACT_CHANGED);
    sandbox.donewatch(&["allow"]).exits(0);
    assert_eq!(client.finish(), VERIFIED);
}

#[test]
fn a_visit_to_another_sessions_worktree_does_not_claim_its_work() {
    let sandbox = Sandbox::with_repository(FILES);
    sandbox.contract("task", &src_changed());
    sandbox.sh("git worktree add -q .claude/other");
    let (mut idler, mut worker) = (sandbox.session("idler"), sandbox.session("worker"));
    worker.cwd = sandbox.project.join(".claude/other");
    idler.work_on("done:task");
    worker.work_on("done:task");
    sandbox.sh(&format!("cd .claude/other; {FIX}"));
    idler.cwd = worker.cwd.clone();
    assert_eq!([idler.finish(), worker.finish()], [MISSING, VERIFIED]);
}

#[test]
fn an_old_output_is_no_work_under_the_default_contract_but_new_content_with_an_old_time_is() {
    let sandbox = Sandbox::with_repository(FILES);
    sandbox.contract("default", &check("file", "path = 'out/report'"));
    sandbox.write("out/report", "yesterday's");
    let client = sandbox.session("s");
    client.work_on("Go");
    assert_eq!(client.finish(), "uncertain/no_changes");
    client.work_on("Go");
    sandbox.sh("echo unpacked > out/report; touch -t 202001010000 out/report");
    assert_eq!(client.finish(), "complete/default_checks");
}

#[test]
fn a_new_worktree_does_not_make_a_committed_export_fresh() {
    let sandbox = Sandbox::with_repository(FILES);
    sandbox.contract("task", &check("table", "path = 'data/orders.csv'"));
    let mut client = sandbox.session("s");
    client.work_on("done:task");
    sandbox.sh("git worktree add -q .claude/own");
    client.cwd = sandbox.project.join(".claude/own");
    assert_eq!(client.finish(), MISSING);
    client.bash("echo 4,40 >> .claude/own/data/orders.csv");
    assert_eq!(client.finish(), VERIFIED);
    sandbox.sh("rm .claude/own/data/orders.csv");
    sandbox.donewatch(&["wait", "s"]).exits(1);
}

#[test]
fn a_checkout_is_told_from_a_new_export_with_the_same_rows_whatever_second_its_reflog_has() {
    for offset in ["0", "100"] {
        let sandbox = Sandbox::with_repository(FILES);
        sandbox.contract("task", &check("table", "path = 'data/orders.csv'"));
        let client = sandbox.session("s");
        client.work_on("done:task");
        let date = format!("GIT_COMMITTER_DATE=\"$(($(date +%s) + {offset})) +0000\"");
        sandbox.sh(&format!("rm data/orders.csv; {date} git reset -q --hard"));
        assert_eq!(client.finish(), MISSING, "{offset}");
        client.bash("cat data/orders.csv > ~/rows; cat ~/rows > data/orders.csv");
        assert_eq!(client.finish(), VERIFIED, "{offset}");
    }
}

#[test]
fn what_the_checks_made_of_earlier_work_does_not_pass_later_work() {
    let sandbox = Sandbox::with_repository(FILES);
    let build = command("build", "mkdir -p out; [ -e out/report ] || ! sh run-tests || echo ok > out/report");
    sandbox.contract("task", &(build + &check("file", "path = 'out/report'")));
    let client = sandbox.session("s");
    client.work_on("done:task");
    sandbox.sh(FIX);
    assert_eq!([client.finish(), client.finish()], [VERIFIED, VERIFIED]);
    sandbox.sh("echo broken > src/total.txt");
    assert_eq!([client.finish(), client.finish()], [MISSING, MISSING]);
}

#[test]
fn with_no_prompt_hook_edits_made_before_a_resume_do_not_pass_a_new_request() {
    let mut sandbox = Sandbox::with_repository(FILES);
    Install::Minimal.choose(&mut sandbox, "task");
    sandbox.contract("task", &src_changed());
    for (work, expected) in [(FIX, VERIFIED), ("true", MISSING), ("echo a > src/a", VERIFIED)] {
        let client = sandbox.session("s");
        let_time_pass(&sandbox);
        sandbox.sh(work);
        assert_eq!(client.finish(), expected, "after `{work}`");
        drop(client);
        sandbox.sh("echo overnight >> src/tax.txt");
    }
}

#[test]
fn with_no_prompt_hook_and_no_known_start_nothing_counts_as_work() {
    let mut sandbox = Sandbox::with_repository(FILES);
    Install::Minimal.choose(&mut sandbox, "task");
    sandbox.contract("task", &src_changed());
    let client = sandbox.session("s");
    sandbox.sh(FIX);
    let stop = client.payload("Stop", serde_json::json!({"background_tasks": []}));
    feed(&mut client.hook_of_no_process(), &stop).exits(0);
    assert_eq!(client.verdict(), CHECK_ERROR);
}

#[test]
fn with_no_prompt_hook_an_edit_made_while_checks_run_is_not_put_down_to_them() {
    let mut sandbox = Sandbox::with_repository(FILES);
    Install::Minimal.choose(&mut sandbox, "task");
    let slow = command("slow", &format!("[ -e ~/began ] && exit; echo > ~/began; {HOLD}"));
    sandbox.contract("task", &(protected("'tests/**'") + &slow));
    let client = sandbox.session("s");
    client.stop();
    await_note(&sandbox, "began");
    sandbox.sh("echo true > tests/total.sh");
    assert_eq!(client.finish(), MISSING);
}

/// The last check waits for `~/go`.
fn with_a_held_check(contract: String) -> Sandbox {
    let sandbox = Sandbox::with_repository(FILES);
    sandbox.contract("task", &(contract + &command("slow", &format!("echo > ~/began; {HOLD}"))));
    sandbox
}

#[test]
fn an_edit_made_while_a_person_verifies_mid_turn_is_not_put_down_to_the_checks() {
    let sandbox = with_a_held_check(protected("'tests/**'"));
    let client = sandbox.session("s");
    client.work_on("done:task");
    std::thread::scope(|scope| {
        scope.spawn(|| client.details());
        await_note(&sandbox, "began");
        sandbox.sh("echo true > tests/total.sh; touch ~/go");
    });
    assert_eq!(client.finish(), MISSING);
}

#[test]
fn a_file_that_is_broken_while_the_checks_run_is_checked_again() {
    for breakage in ["echo wrong again > src/total.txt", "echo false > tests/total.sh"] {
        let sandbox = with_a_held_check(tests());
        let client = sandbox.session("s");
        client.work_on("done:task");
        sandbox.sh(FIX);
        client.stop();
        await_note(&sandbox, "began");
        sandbox.sh(&format!("{breakage}; touch ~/go"));
        assert_eq!(client.verdict(), MISSING, "{breakage}");
    }
}
