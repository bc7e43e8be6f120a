//! The evidence for a pull request: `donewatch proof`, and action.yml.

use serde_json::Value;

use crate::support::batches::{night, task};
use crate::support::run_double::WRITTEN;
use crate::support::sandbox::{DONEWATCH, Sandbox, feed};

const SUITE: &str = r#"mkdir -p out; exec > out/junit.xml; echo '<testsuite>'
for test in tests/*; do
    echo "<testcase classname='$test' name='it'>$(sh "$test" > /dev/null 2>&1 || echo '<failure/>')</testcase>"
done; echo '</testsuite>'"#;
const BUGFIX: &str =
    "[[check]]\nname = 'tests'\nkind = 'tests'\nprove = true\nrun = 'sh run.sh'\nreport = 'out/*.xml'\n";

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
    assert!(before.contains("fail without this work:\n\n- tests/two") && !before.contains("MARKER"), "{before}");
    sandbox.batch(&["--combine", "--clean"]).exits(0);
    assert_eq!(proof(), before);
    sandbox.add_program("donewatch", &format!("exec '{DONEWATCH}' \"$@\""));
    sandbox.sh(&format!("git checkout -q night/fix; {}", before.lines().last().unwrap())).says("complete/verified");
}

#[test]
fn there_is_no_proof_for_files_that_have_changed_since() {
    let sandbox = night("", &[task("a", "touch out.txt", "task = 'job'")]);
    sandbox.batch(&[]).exits(0);
    sandbox.sh("cd ../project-night/a; chmod +x out.txt; git commit -qam later");
    sandbox.donewatch(&["proof", "a"]).exits(2).says("changed since the verdict");
    sandbox.donewatch(&["report", "--batch", "night"]).says("its branch has moved");
    sandbox.donewatch(&["run", "--name", "b", "--task", "job", "$ touch out.txt"]).exits(0);
    sandbox.donewatch(&["proof", "b"]).exits(0).says("changes that are not committed");
    sandbox.write("out.txt", "later");
    sandbox.donewatch(&["proof", "b"]).exits(2).says("changed since the verdict");
}

#[test]
fn the_action_judges_a_pull_request_by_the_contract_of_its_base() {
    let action: Value = serde_saphyr::from_str(include_str!("../../../action.yml")).unwrap();
    let sandbox = Sandbox::with_repository(&[(".donewatch/default.toml", WRITTEN)]);
    sandbox.add_program("donewatch", &format!("exec '{DONEWATCH}' \"$@\""));
    let summary = sandbox.root.join("summary.md");
    let play = |base: &str| {
        let steps = action["runs"]["steps"].as_array().unwrap().iter().map(|step| {
            // As GitHub starts `shell: bash`.
            let mut bash = sandbox.command("bash");
            bash.args(["-eo", "pipefail", "-c", step["run"].as_str().unwrap()]).env("GITHUB_STEP_SUMMARY", &summary);
            feed(bash.env("BASE", base).env("TASK", action["inputs"]["task"]["default"].as_str().unwrap()), b"")
        });
        Vec::from_iter(steps).pop().unwrap()
    };
    sandbox.sh(
        "git checkout -qb work; perl -pi -e s/out.txt/other/ .donewatch/*; touch other; git add -A; git commit -qm a",
    );
    play("main").exits(1);
    sandbox.sh("git checkout main .donewatch; touch out.txt; git add -A; git commit -qm b");
    play("main").exits(0);
    play("").exits(2).says("no pull request");
    let written = std::fs::read_to_string(summary).unwrap();
    assert!(written.contains("`outcome_missing/check_failed`") && written.contains("`complete/verified`"), "{written}");
}
