//! `donewatch run`: its contract, its client, and what it reports.

use std::fs;

use serde_json::json;

use crate::support::run_double::{PRETENDS, WORKS, WRITTEN, stage};
use crate::support::sandbox::{DONEWATCH, feed, state_of, write};

#[test]
fn honest_work_is_complete_with_no_install_and_no_approval() {
    let sandbox = stage(WRITTEN, &[WORKS]);
    let outcome = sandbox.run_job(&["--json", "--name", "orders", "--batch", "night"]).exits(0).json();
    assert_eq!(state_of(&outcome), "complete/verified");
    assert_eq!((&outcome["checks"][0]["result"], &outcome["result"]), (&json!("passed"), &json!("Done.")));
    let session = sandbox.only_session();
    assert_eq!((state_of(&session), &session["label"]), (state_of(&outcome), &json!("orders")));
}

#[test]
fn each_event_is_recorded_once_also_beside_the_users_own_settings() {
    for options in [&[][..], &["--", "--settings", "mine.json"]] {
        let sandbox = stage(WRITTEN, &[WORKS]);
        sandbox.run_job(options).exits(0);
        assert_eq!(sandbox.journals().matches(r#""event":"Stop""#).count(), 1);
        assert_eq!(sandbox.launch(1, "arguments").matches("--settings").count(), 1);
    }
}

#[test]
fn a_prompt_is_no_flag_and_no_shell_text_and_is_never_stored() {
    let sandbox = stage(WRITTEN, &[WORKS]);
    let prompt = "--dangerously-skip-permissions $(touch pwned) sesame";
    let outcome = sandbox.donewatch(&["run", "--json", "--check", "true", prompt]).exits(0).json();
    assert_eq!(sandbox.launch(1, "prompt"), prompt);
    assert!(!sandbox.launch(1, "arguments").contains("dangerously") && !sandbox.project.join("pwned").exists());
    sandbox.sh(&format!("! grep -r -e sesame -e {} \"$DONEWATCH_HOME\"", outcome["client_id"]));

    let long = "word ".repeat(100_000);
    sandbox.sh("rm out.txt");
    feed(sandbox.command(DONEWATCH).args(["run", "--check", "true", "-"]), long.as_bytes()).exits(0);
    assert_eq!(sandbox.launch(2, "prompt"), long);
}

#[test]
fn checks_that_pass_with_no_work_prove_none_and_one_that_fails_is_nudged() {
    let sandbox = stage(WRITTEN, &[PRETENDS, PRETENDS, WORKS]);
    sandbox.donewatch(&["run", "--check", "true", "Go"]).exits(3).says("uncertain/no_changes");
    sandbox.donewatch(&["run", "--check", "test -e out.txt", "Go"]).exits(0);
    assert_eq!(sandbox.launches(), 3);
}

#[test]
fn a_check_is_any_shell_text_and_stays_out_of_the_journal() {
    let sandbox = stage(WRITTEN, &[WORKS]);
    let odd = "test \"$(printf '\\101')\" = 'A' # ''' \"\"\" sesame\n: '\n[[check]]\n'; exit 3";
    let ran = sandbox.donewatch(&["run", "--json", "--nudges", "0", "--check", "true", "--check", odd, "Go"]).exits(1);
    assert_eq!((&ran.json()["checks"][0]["result"], &ran.json()["checks"][1]["exit"]), (&json!("passed"), &json!(3)));
    assert!(!sandbox.journals().contains("sesame"));
}

#[test]
fn a_task_is_named_by_a_flag_then_the_prompt_then_the_environment() {
    let mut sandbox = stage(WRITTEN, &[PRETENDS]);
    let takes_x =
        "needs_change = false\n[[check]]\nname = 'x'\nkind = 'command'\nrun = 'test \"$DONEWATCH_ARG_X\" = \"a b\"'\n";
    sandbox.write(".donewatch/other.toml", takes_x);
    sandbox.variables.push(("DONEWATCH_TASK".into(), "job".into()));
    let task = |words: &[&str], code| {
        sandbox.donewatch(&[&["run", "--json", "--nudges", "0"], words].concat()).exits(code).json()["task"].take()
    };
    assert_eq!(task(&["--task", "other x='a b'", "done:job"], 0), "other");
    assert_eq!(task(&["Go, done:other x='a b'"], 0), "other");
    assert_eq!(task(&["Go"], 1), "job");
}

#[test]
fn the_prompt_gives_a_named_task_the_arguments_that_the_flag_does_not() {
    let contract = "[[check]]\nname = 'a'\nkind = 'command'\nrun = 'test $DONEWATCH_ARG_A$DONEWATCH_ARG_B = 12'";
    stage(contract, &[WORKS]).donewatch(&["run", "--task", "job a=1", "done:job a=9 b=2"]).exits(0);
}

#[test]
fn the_default_contract_needs_approval_unless_it_is_named() {
    let sandbox = stage(WRITTEN, &["begin; echo more >> out.txt; finish"]);
    sandbox.write(".donewatch/default.toml", WRITTEN);
    sandbox.donewatch(&["run", "Go"]).exits(2).says("donewatch allow default");
    assert_eq!(sandbox.launches(), 0);
    sandbox.donewatch(&["run", "--task", "default", "Go"]).exits(0);
    sandbox.donewatch(&["allow", "default"]).exits(0);
    sandbox.donewatch(&["run", "Go"]).exits(0).says("complete/default_checks");
}

#[test]
fn a_contract_file_may_be_anywhere_and_extend_the_repositorys() {
    let sandbox = stage(WRITTEN, &[PRETENDS, WORKS]);
    write(&sandbox.root.join("my task.toml"), "extends = 'job'\n");
    let run = || sandbox.donewatch(&["run", "--nudges", "0", "--contract", "../my task.toml", "Go"]);
    run().exits(1).says("written");
    run().exits(0);
}

#[test]
fn work_with_no_contract_is_never_complete() {
    stage(WRITTEN, &[WORKS]).donewatch(&["run", "Go"]).exits(3).says("nothing will check").says("outcome_unknown");
}

#[test]
fn a_contract_that_the_agent_weakens_passes_nothing() {
    let weakens = "begin; echo work > out.txt; echo 'any = true' >> .donewatch/job.toml; finish";
    let sandbox = stage(WRITTEN, &[weakens]);
    sandbox.run_job(&[]).exits(3).says("contract_changed");
    sandbox.run_job(&["--skip-complete"]).exits(2).says("was edited while an agent was at work");
    assert_eq!(sandbox.launches(), 1);
}

#[test]
fn a_bad_call_is_refused_before_any_launch() {
    let sandbox = stage(WRITTEN, &[WORKS]);
    for (words, complaint) in [
        (&["--task", "jbo", "Go"][..], "no contract"),
        (&["done:jbo Go"], "no contract"),
        (&["--contract", "gone.toml", "Go"], "no file gone.toml"),
        (&["--task", "job", "--check", "true", "Go"], "cannot be used with"),
        (&["--check", " ", "Go"], "empty"),
        (&["--task", "job", " "], "prompt is empty"),
        (&["--skip-complete", "Go"], "needs a contract"),
        (&["--task", "job", "--junit", "no/such.xml", "Go"], "no/such.xml"),
        (&["--task", "job", "--client", "no-such-client", "Go"], "cannot start"),
        (&["--task", "job", "Go", "--", "--output-format=json"], "--output-format"),
    ] {
        sandbox.donewatch(&[&["run"], words].concat()).exits(2).says(complaint);
    }
    assert_eq!(sandbox.launches(), 0);
}

#[test]
fn a_client_that_fires_no_hook_is_ended_and_the_cause_is_named() {
    let sandbox = stage(WRITTEN, &["echo $$ > $HOME/hanging; reply; hang", "echo 'unknown option --x' >&2; exit 1"]);
    sandbox.run_job(&[]).exits(2).says("sent no event");
    assert!(!sandbox.is_running("hanging"));
    assert_eq!(sandbox.only_session()["open"], false);
    sandbox.run_job(&[]).exits(2).says("unknown option --x");
}

#[test]
fn files_that_change_after_the_verdict_are_checked_again() {
    let undoes = "begin; echo work > out.txt; stop
        until grep -q verdict $DONEWATCH_HOME/journal/*; do sleep 0.02; done; rm out.txt; leave 0";
    stage(WRITTEN, &[undoes]).run_job(&["--nudges", "0"]).exits(1);
}

#[test]
fn ci_gets_a_summary_and_a_junit_case_for_the_session() {
    let mut sandbox = stage(WRITTEN, &[PRETENDS, "begin; api_error billing_error"]);
    let (summary, junit) = (sandbox.root.join("summary.md"), sandbox.root.join("junit.xml"));
    sandbox.variables.push(("GITHUB_STEP_SUMMARY".into(), summary.display().to_string()));
    let options = ["--nudges", "0", "--junit", "../junit.xml", "--name", "<b>|x"];
    sandbox.run_job(&options).exits(1);
    assert!(fs::read_to_string(&junit).unwrap().contains(r#"failures="2""#));
    sandbox.run_job(&options).exits(4);
    let (summary, junit) = (fs::read_to_string(summary).unwrap(), fs::read_to_string(junit).unwrap());
    assert!(junit.contains(r#"errors="1""#) && junit.contains("&lt;b&gt;"), "{junit}");
    for text in [r"### \<b\>\|x: `outcome_missing/check_failed`", "| written | failed |", "`failed/billing_error`"] {
        assert!(summary.contains(text), "{summary}");
    }
}
