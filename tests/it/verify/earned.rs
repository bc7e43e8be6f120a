//! `complete` needs work that earned it.

use serde_json::json;

use crate::support::run_double::{PRETENDS, stage};
use crate::support::sandbox::{Client, Sandbox, eventually, write};
use crate::support::work::{
    CHECK_ERROR, HOLD, MISSING, STALE, VERIFIED, await_end_of, await_note, command, project, src_changed,
};

const NO_CHANGES: &str = "uncertain/no_changes";
const DEFAULT: &str = "complete/default_checks";
const WAITING: &str = "waiting_background/tasks";

fn passes() -> String {
    command("tests", "! grep -rq broken src")
}

#[test]
fn only_a_change_that_the_agent_made_is_work() {
    for (work, by_a_person, state) in [
        ("ls", "true", NO_CHANGES),
        ("echo new > src/lib.txt; git checkout -q src", "true", NO_CHANGES),
        ("printf 'Two\\n  words\\n\\n' > README.md", "true", NO_CHANGES),
        ("mkdir __pycache__; echo x > __pycache__/a.pyc", "true", NO_CHANGES),
        ("ls", "sleep 0.1; echo new > src/lib.txt", NO_CHANGES),
        ("ls > test.log", "true", NO_CHANGES),
        ("ls", "sleep 0.1; rm README.md", NO_CHANGES),
        ("rm README.md", "true", VERIFIED),
        ("chmod +x src/lib.txt", "true", VERIFIED),
        ("echo x > local.ini", "true", VERIFIED),
        ("echo new > src/lib.txt", "sleep 0.1; echo broken > src/theirs", MISSING),
    ] {
        let sandbox = Sandbox::with_repository(&[
            ("src/lib.txt", "old\n"),
            ("README.md", "Two words\n"),
            (".gitignore", "*.ini\n__pycache__\n"),
        ]);
        sandbox.contract("task", &passes());
        let client = sandbox.session("s");
        client.prompt("done:task");
        client.bash(work);
        sandbox.sh(by_a_person);
        assert_eq!(client.finish(), state, "{work}, then {by_a_person}");
    }
}

#[test]
fn a_check_that_failed_on_the_same_files_shows_work_outside_them() {
    let sandbox = project("task", &command("deployed", "test -e ~/live"));
    let client = sandbox.session("s");
    client.prompt("done:task");
    assert_eq!(client.finish(), MISSING);
    client.bash("touch ~/live");
    assert_eq!(client.finish(), VERIFIED);
}

#[test]
fn a_run_needs_work_unless_it_is_told_otherwise() {
    let sandbox = stage(&command("any", "true"), &[PRETENDS]);
    sandbox.run_job(&[]).exits(3).says(NO_CHANGES);
    sandbox.run_job(&["--no-change"]).exits(0);
}

#[test]
fn the_gate_does_not_send_a_persons_edit_to_the_agent() {
    let sandbox = project("task", &format!("on_missing = 'block'\n{}", passes()));
    let client = sandbox.session("s");
    client.prompt("done:task");
    sandbox.write("src/lib.txt", "broken");
    assert_eq!((client.stop().stdout, client.verdict()), (String::new(), MISSING.into()));
}

#[test]
fn finished_work_is_checked_again_when_a_turn_moves_the_files_under_it() {
    for (upstream, work, state, found) in [
        ("echo fine > src/theirs", "git rebase -q main", DEFAULT, ""),
        ("echo broken > src/theirs", "git rebase -q main", MISSING, "tests"),
        ("echo theirs > src/lib.txt", "git rebase -q main || true", MISSING, "is not finished: src/lib.txt"),
        (
            "echo theirs > src/lib.txt",
            "git merge -q main || git commit -qam merge",
            MISSING,
            "marker was added: src/lib.txt:1",
        ),
        (
            "echo x > src/x; git rm -q src/lib.txt",
            "git merge -q --squash main || true",
            MISSING,
            "is not finished: src/lib.txt",
        ),
        ("echo broken > src/theirs", "git checkout -q main", NO_CHANGES, ""),
    ] {
        let sandbox = project("default", &passes());
        sandbox.sh(&format!("git add -A; git commit -qm contract; git branch work; {upstream}; git add -A; git commit -qm theirs; git checkout -q work"));
        let client = sandbox.session("s");
        client.prompt("Change it");
        client.bash("echo mine > src/lib.txt; git commit -qam mine");
        assert_eq!(client.finish(), DEFAULT);
        client.prompt("Bring it up to date");
        client.bash(work);
        assert_eq!(client.finish(), state, "{upstream}, then {work}");
        sandbox.donewatch(&["show", "s"]).says(found);
    }
}

#[test]
fn a_conflict_marker_in_a_code_fence_or_a_test_is_none() {
    let sandbox = project("task", &passes());
    let client = sandbox.session("s");
    client.prompt("done:task");
    client.bash("printf 'Title\\n=======\\n```\\n<<<<<<< HEAD\\n```\\n' > guide.md; mkdir tests; echo '<<<<<<< HEAD' > tests/test_merge.py");
    assert_eq!(client.finish(), VERIFIED);
}

fn stop_with(client: &Client, jobs: &[(&str, &str)]) -> String {
    let listed =
        jobs.iter().map(|(id, command)| json!({"id": id, "type": "shell", "status": "running", "command": command}));
    client.fire("Stop", json!({"background_tasks": Vec::from_iter(listed), "session_crons": []}));
    client.verdict()
}

#[test]
fn a_job_holds_a_pass_back_and_a_server_does_not() {
    let sandbox = project("task", &src_changed());
    let client = sandbox.session("s");
    client.prompt("done:task");
    client.edit("src/lib.txt", "new");
    assert_eq!(stop_with(&client, &[("a", "npm run dev"), ("b", "python3 migrate.py")]), WAITING);
    assert_eq!(stop_with(&client, &[("a", "npm run dev")]), VERIFIED);
}

#[test]
fn under_the_default_contract_a_job_hides_no_failure_and_holds_only_its_own_turn() {
    let (sandbox, job) = (project("default", &passes()), [("a", "make export")]);
    let client = sandbox.session("s");
    client.prompt("Export it");
    client.edit("src/lib.txt", "broken");
    stop_with(&client, &job);
    eventually("the failure shows", || (client.state() == MISSING).then_some(()));
    client.bash("echo mended > src/lib.txt");
    stop_with(&client, &job);
    eventually("the checks have passed", || (client.results() == ["tests=passed"]).then_some(()));
    assert_eq!(client.state(), WAITING);
    client.prompt("And tidy up");
    client.edit("src/lib.txt", "tidy");
    assert_eq!(stop_with(&client, &job), DEFAULT);
}

#[test]
#[cfg(target_os = "linux")]
fn a_command_that_left_its_shell_is_awaited_unless_it_listens() {
    let listens = "perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(Listen => 1, LocalAddr => q(127.0.0.1)); sleep 1 while -d $ENV{HOME}'";
    for (job, while_it_runs, afterwards) in
        [(&*format!("{HOLD}; echo broken > src/lib.txt"), WAITING, MISSING), (listens, VERIFIED, VERIFIED)]
    {
        let sandbox = project("task", &passes());
        write(&sandbox.root.join("home/job"), job);
        let client = sandbox.session("leaves-a-job");
        client.prompt("done:task");
        client.bash("echo new > src/lib.txt; CLAUDE_CODE_SESSION_ID=s sh ~/job > /dev/null 2>&1 &");
        client.stop();
        client.report("idle", None);
        eventually(while_it_runs, || (client.state() == while_it_runs).then_some(()));
        sandbox.release("go");
        eventually(afterwards, || (client.state() == afterwards).then_some(()));
    }
}

#[test]
fn a_pass_waits_for_another_stop_hook_only_where_no_status_file_would_tell() {
    let sandbox = project("task", &src_changed());
    write(
        &sandbox.claude.join("settings.json"),
        json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "lint"}]}]}}).to_string(),
    );
    let client = sandbox.session("s");
    client.prompt("done:task");
    client.edit("src/lib.txt", "new");
    client.stop();
    sandbox.await_journal("awaits_other_hooks", 1);
    assert_eq!(client.state(), "working/verifying");
    client.report("idle", None);
    client.stop_again();
    assert_eq!(client.verdict(), VERIFIED);
    assert_eq!(sandbox.journals().matches("awaits_other_hooks").count(), 1);
}

#[test]
fn the_verdict_of_a_session_that_has_ended_stays_and_wait_says_that_the_files_differ() {
    let sandbox = project("task", &src_changed());
    let client = sandbox.session("s");
    client.prompt("done:task");
    client.edit("src/lib.txt", "new");
    assert_eq!(client.finish(), VERIFIED);
    client.leave();
    sandbox.donewatch(&["wait", "s"]).exits(0);
    sandbox.sh("sleep 0.05; git checkout -q src");
    sandbox.donewatch(&["wait", "s"]).exits(3).says("have changed since they were checked");
    assert_eq!(client.state(), VERIFIED);
}

#[test]
fn an_output_that_is_removed_after_the_verdict_makes_it_stale() {
    let sandbox =
        project("task", &(src_changed() + &crate::support::work::check("file", "path = 'old'\nfresh = false")));
    sandbox.write("old", "was here");
    let client = sandbox.session("s");
    client.prompt("done:task");
    client.edit("src/lib.txt", "new");
    assert_eq!(client.finish(), VERIFIED);
    sandbox.sh("rm old");
    assert_eq!(client.state(), STALE);
}

#[test]
fn wait_runs_the_checks_again_after_a_killed_verifier() {
    let sandbox = project("task", &(src_changed() + &command("slow", &format!("echo > ~/began; {HOLD}"))));
    let client = sandbox.session("s");
    client.prompt("done:task");
    client.edit("src/lib.txt", "new");
    client.stop();
    await_note(&sandbox, "began");
    let journal = sandbox.journals();
    let announced: serde_json::Value =
        serde_json::from_str(journal.lines().find(|line| line.contains("\"verifier\"")).unwrap()).unwrap();
    let pid = announced["body"]["verifier"]["process"]["pid"].to_string();
    sandbox.sh(&format!("kill -9 {pid}"));
    await_end_of(&pid);
    assert_eq!(client.state(), CHECK_ERROR);
    sandbox.release("go");
    sandbox.donewatch(&["wait", "s"]).exits(0);
}

#[test]
fn a_space_after_the_colon_is_pointed_out_only_before_the_name_of_a_contract() {
    let sandbox = project("task", &passes());
    sandbox.session("a").prompt("Fix it, done: task").says("has a space");
    assert_eq!(sandbox.session("b").prompt("When done: tell me").stdout, "");
}

#[test]
fn an_edit_beside_a_server_or_during_a_permission_dialog_is_a_persons() {
    let sandbox = project("default", &passes());
    let (client, _watcher) = (sandbox.session("s"), sandbox.watch());
    client.prompt("Start the server");
    client.call("Bash", json!({"command": "npm run dev", "run_in_background": true}), || ());
    assert_eq!(stop_with(&client, &[("a", "npm run dev")]), NO_CHANGES);
    client.prompt("What does it do?");
    client.call("Bash", json!({"command": "ls"}), || {
        client.fire("PermissionRequest", json!({"tool_name": "Bash"}));
        sandbox.sh("echo mine > src/lib.txt; sleep 1.4");
        client.report("busy", None);
        sandbox.await_journal("\"busy\"", 1);
    });
    client.report("shell", None);
    assert_eq!(stop_with(&client, &[("a", "npm run dev")]), NO_CHANGES);
}

#[test]
fn a_new_task_does_not_excuse_the_sessions_unfinished_rebase() {
    let sandbox = project("task", &src_changed());
    sandbox.sh("git branch work; echo theirs > notes; git add notes; git commit -qm theirs; git checkout -q work; echo mine > notes; git add notes; git commit -qm mine");
    let client = sandbox.session("s");
    client.prompt("Rebase");
    client.bash("git rebase -q main || true");
    client.stop();
    client.prompt("done:task");
    client.edit("src/lib.txt", "new");
    assert_eq!(client.finish(), MISSING);
}
