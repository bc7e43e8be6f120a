//! What a person does with a batch in the evening and the morning, and what a board's worker does with a routed failure.

use serde_json::json;

use crate::support::batches::{night, task};
use crate::support::run_double::{PRETENDS, WORKS, WRITTEN, stage};
use crate::support::sandbox::{DONEWATCH, Sandbox, eventually};

#[test]
fn a_task_with_no_result_needs_a_person_whose_answer_commits_it_and_starts_no_other() {
    let sandbox = night("", &[task("asks", "true", ""), task("later", "touch later", "after = 'asks'")]);
    sandbox.batch(&[]).exits(1).says("What the agents said last").says("donewatch nudge night/asks");
    sandbox.donewatch(&["report"]).says("1 session needs you");
    sandbox.donewatch(&["show", "night/asks"]).says("Said     Done.");
    sandbox.donewatch(&["nudge", "night/asks", "$ touch answered"]).exits(0).says("Committed");
    sandbox.donewatch(&["nudge", "night/asks", "$ touch more"]).exits(0).says("Committed");
    assert_eq!((sandbox.files_of("night/asks"), sandbox.launches()), ("answered more".into(), 3));
}

#[test]
fn accept_commits_a_task_under_the_first_line_of_its_prompt() {
    let prompt = "prompt = \"# Add the file done:job\\n$ echo one > other\"";
    let sandbox = night("", &[format!("[[task]]\nname = 'a'\n{prompt}\n")]);
    assert_eq!(sandbox.batch(&["--json"]).json()["tasks"][0]["diff"], json!({"files": 1, "added": 1, "removed": 0}));
    sandbox.donewatch(&["accept", "night/a"]).exits(0).says("Committed");
    assert_eq!((&*sandbox.sh("git log -1 --format=%s night/a").stdout, sandbox.launches()), ("Add the file\n", 1));
}

#[test]
fn the_report_leads_with_the_false_claims_and_those_that_a_nudge_mended() {
    let sandbox = stage(WRITTEN, &[PRETENDS, WORKS, PRETENDS]);
    sandbox.run_job(&[]).exits(0);
    sandbox.run_job(&["--nudges=0"]).exits(1);
    sandbox
        .donewatch(&["report"])
        .says("2 of 2 checked tasks had a failing check when the agent said \"done\"\n1 of those passed after")
        .says("no change in out.txt");
    sandbox.add_program("ssh", &format!("'{}' report --entries", DONEWATCH));
    sandbox.donewatch(&["report", "--host", "far"]).says("4 of 4 checked tasks").says("far:project");
}

#[test]
fn init_batch_writes_a_file_with_the_setup_of_each_project() {
    let sandbox = Sandbox::with_repository(&[
        ("uv.lock", ""),
        ("web/package.json", "{}"),
        ("web/pnpm-lock.yaml", ""),
        ("web/ui/package.json", "{}"),
        ("Makefile", "test:"),
    ]);
    sandbox.donewatch(&["init", "batch"]).exits(0);
    sandbox.sh("cat night.toml").says(r#"setup = "(cd web && pnpm install --frozen-lockfile) && uv sync --frozen""#);
    sandbox.donewatch(&["init", "batch"]).exits(2).says("exists already");
    ["uv", "pnpm"].iter().for_each(|program| sandbox.add_program(program, "true"));
    sandbox.donewatch(&["batch", "night.toml", "--dry-run"]).exits(0);
}

#[test]
fn a_worker_resumes_a_routed_failure_of_its_own_repository_and_says_why_it_leaves_another() {
    let sandbox = stage(WRITTEN, &[PRETENDS, WORKS]);
    sandbox.configure("[[route]]\nsink = 'board'\nboard = 'team'\nowner = 'lead'");
    sandbox.run_job(&["--nudges=0"]).exits(1);
    let _watcher = sandbox.watch();
    let task = || sandbox.donewatch(&["board", "show", "--board=team", "--json"]).json()["tasks"][0].clone();
    let routed = eventually("it is routed", || {
        Some(task()).filter(|task| task["notes"].to_string().contains("donewatch nudge"))
    });
    assert!(routed["subject"].as_str().unwrap().starts_with("project on main: job ("), "{routed}");
    let elsewhere =
        format!("git init -q ../other; cd ../other; git commit -q --allow-empty -m Other; ! '{}'", DONEWATCH);
    sandbox
        .sh(&format!("{elsewhere} batch --board=team --as=far"))
        .says("another repository")
        .says("No task was taken");
    sandbox.sh(&format!("{elsewhere} board next --board=team --as=far")).says("No task is pending");
    sandbox.donewatch(&["batch", "--board=team", "--as=near"]).exits(0).says("1 of 1 task is complete");
    assert_eq!((&task()["status"], sandbox.launches()), (&json!("completed"), 2));
}

#[test]
fn work_in_another_repository_or_under_another_contract_completes_no_routed_task() {
    let sandbox = stage(WRITTEN, &[PRETENDS]);
    sandbox.configure("[[route]]\nsink = 'board'\nboard = 'team'\nowner = 'lead'");
    sandbox.run_job(&["--nudges=0"]).exits(1);
    sandbox.contract("easy", "[[check]]\nname = 'any'\nkind = 'changed'\npaths = '**'\n");
    sandbox.sh(&format!("cp -R . ../other; cd ../other; '{DONEWATCH}' allow"));
    let _watcher = sandbox.watch();
    let task = || sandbox.donewatch(&["board", "show", "--board=team", "--json"]).json()["tasks"][0].clone();
    let id = eventually("it is routed", || task()["id"].as_str().map(String::from));
    for (folder, contract, cause) in
        [("other", "job", "another repository"), ("project", "easy", "needs the contract job")]
    {
        let mut client = sandbox.session(folder);
        client.cwd = sandbox.root.join(folder);
        client.work_on(&format!("done:{contract} board={id}"));
        sandbox.write(&format!("../{folder}/out.txt"), "work");
        assert_eq!(client.finish(), "complete/verified");
        eventually(cause, || task()["notes"].to_string().contains(cause).then_some(()));
        assert_eq!(task()["status"], "pending");
    }
}
