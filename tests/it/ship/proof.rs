//! The evidence for a pull request: `donewatch proof`.

use crate::support::batches::{night, task};
use crate::support::doubling::{BUGFIX, MEANT, SUITE, doubling, turn};
use crate::support::sandbox::{DONEWATCH, Sandbox};
use crate::support::work::REVIEW;

#[test]
fn a_proof_names_the_commit_and_the_tests_holds_no_prompt_and_can_be_repeated() {
    let work = "echo 2 > two; echo 'grep 2 two' > tests/two # MARKER";
    let sandbox = night("", &[task("fix", work, "task = 'bugfix'")]);
    for (path, text) in [("run.sh", SUITE), ("tests/old", "true"), (".gitignore", "out"), ("two", "wrong")] {
        sandbox.write(path, text);
    }
    sandbox.write(".donewatch/bugfix.toml", BUGFIX);
    sandbox.sh("git add -A; git commit -qm tests");
    sandbox.batch(&[]).exits(0).says("tests/two");
    let commit = sandbox.sh("git rev-parse night/fix").stdout;
    let proof = || sandbox.donewatch(&["proof", "fix"]).exits(0).says(&format!("Commit: {commit}")).stdout;
    let before = proof();
    assert!(
        before.contains("fail without this work, and pass with it:\n\n- tests/two") && !before.contains("MARKER"),
        "{before}"
    );
    sandbox.batch(&["--combine", "--clean"]).exits(0);
    assert_eq!(proof(), before);
    sandbox.add_program("donewatch", &format!("exec '{DONEWATCH}' \"$@\""));
    sandbox.sh(&format!("git checkout -q night/fix; {}", before.lines().last().unwrap())).says("complete/verified");
}

#[test]
fn no_proof_passes_files_that_have_changed_since() {
    let sandbox = night("", &[task("a", "touch out.txt", "task = 'job'")]);
    sandbox.batch(&[]).exits(0);
    sandbox.sh("cd ../project-night/a; chmod +x out.txt; git commit -qam later");
    sandbox.donewatch(&["proof", "a"]).exits(2).says("new commits since the batch checked it");
    sandbox.donewatch(&["report", "--batch", "night"]).says("the branch has moved");
    sandbox.donewatch(&["run", "--name", "b", "--task", "job", "$ touch out.txt"]).exits(0);
    sandbox.donewatch(&["proof", "b"]).exits(0).says("changes that are not committed");
    sandbox.sh("rm out.txt");
    sandbox.donewatch(&["proof", "b"]).exits(1);
}

fn fixed_on_a_branch() -> Sandbox {
    let sandbox = doubling(&[("two", "wrong")]);
    sandbox.sh("git checkout -qb two");
    let client = sandbox.session("s");
    turn(&client, "done:bugfix", "echo 2 > two; echo 'grep 2 two' > tests/two");
    turn(&client, "Mention it", "echo Two. > README.md");
    turn(&client, "Commit it", "git add -A; git commit -qm Two");
    client.leave();
    drop(client);
    sandbox
}

#[test]
fn the_proof_the_diff_and_the_report_take_the_turns_on_a_branch_as_one_piece_of_work() {
    let sandbox = fixed_on_a_branch();
    let runs = || sandbox.sh("cat ~/runs").stdout;
    let proof =
        sandbox.donewatch(&["proof"]).exits(0).says("README.md").says("and pass with it:\n\n- tests/two").stdout;
    let before = runs();
    assert_eq!((sandbox.donewatch(&["proof", "two"]).stdout, runs()), (proof, before));
    sandbox.donewatch(&["show", "project", "--diff"]).says("+Two.").says("-wrong");
    let (report, commit) =
        (sandbox.donewatch(&["report", "--json"]).json(), sandbox.sh("git rev-parse --short HEAD").stdout);
    let work = &report["sessions"][0]["work"][0];
    let facts = serde_json::json!([report["verified"], work["task"], work["branch"], work["commits"], work["diff"]]);
    assert_eq!(facts, serde_json::json!([1, "bugfix", "two", [commit.trim()], {"files": 3, "added": 3, "removed": 1}]));
}

#[test]
fn a_proof_covers_what_a_person_did_on_the_branch_before_and_after_the_session() {
    let sandbox = fixed_on_a_branch();
    sandbox.sh("echo 'echo 5' > double; git commit -qam Broken");
    sandbox.donewatch(&["proof", "s"]).exits(1);
    sandbox.sh(&format!("{MEANT}; git commit -qam Meant"));
    assert_eq!(turn(&sandbox.session("later"), "More", "echo More. >> README.md"), "complete/default_checks");
    sandbox.donewatch(&["proof"]).exits(3).says(REVIEW).says("+sh double | grep 6").says("donewatch review");
    sandbox.donewatch(&["review"]).exits(0).says("the current branch");
    sandbox.sh("git checkout -qf main");
    sandbox.donewatch(&["proof", "s"]).exits(2).says("git switch two");
}

#[test]
fn on_the_default_branch_the_diff_has_all_of_the_sessions_work_and_nobody_elses() {
    let sandbox = doubling(&[("mine", "old\n")]);
    sandbox.write("mine", "my own edit\n");
    let client = sandbox.session("s");
    turn(&client, "One", "echo one > one; git add one; git commit -qm One");
    turn(&client, "Two", "echo two > two");
    let diff = sandbox.donewatch(&["show", "s", "--diff"]).says("+one").says("+two").stdout;
    assert!(!diff.contains("my own"), "{diff}");
}
