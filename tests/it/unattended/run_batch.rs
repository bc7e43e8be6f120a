//! Many runs on one machine: the shared pause, and `--skip-complete`.

use rustix::process::Signal;

use crate::support::run_double::{LIMITED, PRETENDS, WORKS, WRITTEN, stage};
use crate::support::sandbox::state_of;

const SKIP: &[&str] = &["--skip-complete", "--nudges", "0"];

#[test]
fn one_runs_rate_limit_holds_back_the_others_of_its_account() {
    let mut sandbox = stage(WRITTEN, &[LIMITED, WORKS]);
    let _limited = sandbox.start_job(&["--backoff", "1h"]);
    sandbox.await_journal("\"retry\"", 1);
    sandbox.run_job(&["--deadline", "10m"]).exits(5).says("another run hit a rate limit");
    assert_eq!(sandbox.launches(), 1);
    sandbox.variables.push(("ANTHROPIC_API_KEY".into(), "another".into()));
    sandbox.run_job(&[]).exits(0);
}

#[test]
fn after_a_pause_one_run_goes_first_and_the_rest_follow_once_it_is_answered() {
    let scout = "begin; echo $$ > $HOME/scout; await answer; reply; await end; finish";
    let sandbox = stage(
        "needs_change = false\n[[check]]\nname = 'any'\nkind = 'command'\nrun = 'true'\n",
        &[LIMITED, scout, PRETENDS],
    );
    let mut first = sandbox.start_job(&["--backoff", "10ms"]);
    sandbox.await_pid("scout");
    sandbox.run_job(&["--deadline", "1s"]).exits(5);
    assert_eq!(sandbox.launches(), 2);
    let mut second = sandbox.start_job(&[]);
    sandbox.release("answer");
    assert_eq!(second.code(), Some(0));
    sandbox.release("end");
    assert_eq!(first.code(), Some(0));
}

#[test]
fn only_the_same_task_is_skipped() {
    let sandbox = stage(WRITTEN, &["begin; echo more >> out.txt; finish"]);
    sandbox.run_job(&[]).exits(0);
    assert_eq!(sandbox.run_job(&["--skip-complete", "--json"]).exits(0).json()["skipped"], true);
    assert_eq!(sandbox.launches(), 1);
    sandbox.run_job(&["--skip-complete", "--batch", "tuesday"]).exits(0);
    sandbox.run_job(&["--skip-complete", "--name", "other"]).exits(0);
    sandbox.donewatch(&["run", "--skip-complete", "--task", "job", "Do it better"]).exits(0);
    sandbox.donewatch(&["run", "--skip-complete", "--check", "true", "Do the job"]).exits(0);
    sandbox.donewatch(&["run", "--skip-complete", "--check", ":", "Do the job"]).exits(0);
    sandbox.run_job(&[]).exits(0);
    assert_eq!(sandbox.launches(), 7);
}

#[test]
fn work_whose_result_is_gone_is_done_again_even_where_git_ignores_it() {
    let sandbox = stage("[[check]]\nname = 'there'\nkind = 'command'\nrun = 'test -e out.txt'\n", &[WORKS]);
    sandbox.write(".gitignore", "out.txt\n");
    sandbox.run_job(SKIP).exits(0);
    sandbox.sh("rm out.txt");
    sandbox.run_job(SKIP).exits(0).says("runs again");
    assert_eq!(sandbox.launches(), 2);
}

#[test]
fn an_interrupted_task_goes_on_from_its_first_baseline() {
    for signal in [Signal::INT, Signal::KILL] {
        let sandbox = stage(WRITTEN, &["begin; echo work > out.txt; hang", PRETENDS]);
        let mut first = sandbox.start_job(SKIP);
        sandbox.await_pid("hanging");
        sandbox.run_job(SKIP).exits(7).says("still going");
        first.signal(signal);
        sandbox.run_job(SKIP).exits(0);
        assert!(sandbox.launch(2, "arguments").contains("--resume"));
        assert_eq!(state_of(&sandbox.only_session()), "complete/verified");
    }
}

#[test]
fn what_an_earlier_start_broke_still_counts() {
    let scope = "[[check]]\nname = 'in scope'\nkind = 'scope'\npaths = ['out.txt']\n";
    let sandbox = stage(scope, &["begin; touch elsewhere; finish", WORKS]);
    sandbox.run_job(SKIP).exits(1);
    sandbox.run_job(SKIP).exits(1).says("elsewhere");
}

#[test]
fn a_folder_that_was_made_anew_starts_afresh() {
    let sandbox = stage(WRITTEN, &[WORKS, PRETENDS]);
    sandbox.run_job(SKIP).exits(0);
    sandbox.sh("cd .. && mv project old && cp -R old project");
    sandbox.run_job(SKIP).exits(1);
}

#[test]
fn a_task_whose_conversation_was_lost_goes_on_in_a_new_session_from_its_first_baseline() {
    let lost = "echo \"No conversation found with session ID: $id\" >&2; exit 1";
    for (before_the_kill, exit) in [("echo work > out.txt", 0), ("true", 1)] {
        let sandbox = stage(WRITTEN, &[&format!("begin; {before_the_kill}; hang"), lost, PRETENDS]);
        let mut first = sandbox.start_job(SKIP);
        sandbox.await_pid("hanging");
        first.signal(Signal::KILL);
        sandbox.run_job(SKIP).exits(exit);
        assert!(sandbox.launch(3, "arguments").contains("--session-id"));
        assert_eq!(sandbox.launch(3, "prompt"), sandbox.launch(1, "prompt"));
    }
}

#[test]
fn no_new_session_takes_over_work_that_was_already_judged() {
    let lost = "echo \"No conversation found with session ID: $id\" >&2; exit 1";
    let sandbox = stage(WRITTEN, &[PRETENDS, lost, WORKS]);
    sandbox.run_job(SKIP).exits(1);
    sandbox.run_job(SKIP).exits(2).says("no longer has this conversation");
    assert_eq!(sandbox.launches(), 2);
}
