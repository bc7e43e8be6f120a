//! A pull request in CI: `verify --accept`, `--contract-from` and action.yml.

use serde_json::{Value, json};

use crate::support::doubling::{MEANT, doubling};
use crate::support::sandbox::{DONEWATCH, Ran, Sandbox, feed};

const LOOSER: &str = "echo \"changed_tests = 'allow'\" >> .donewatch/default.toml";

fn pull_request(line: &str) -> Sandbox {
    let sandbox = doubling(&[]);
    sandbox.add_program("donewatch", &format!("exec '{DONEWATCH}' \"$@\""));
    sandbox.sh("git checkout -qb work");
    push(&sandbox, line);
    sandbox
}

fn push(sandbox: &Sandbox, line: &str) {
    sandbox.sh(&format!("{line}; git add -A; git commit -qm Change"));
}

fn verify(sandbox: &Sandbox, more: &[&str]) -> Ran {
    sandbox.donewatch(&[&["verify", "--base=main", "--contract-from=main"], more].concat())
}

fn ids(sandbox: &Sandbox) -> String {
    let verdict = verify(sandbox, &["--json"]).json();
    let findings = verdict["checks"].as_array().unwrap().iter().flat_map(|check| check["findings"].as_array().unwrap());
    Vec::from_iter(findings.map(|finding| finding["id"].as_str().unwrap())).join(",")
}

/// As GitHub starts each step.
fn play(sandbox: &Sandbox, base: &str, number: &str) -> Ran {
    let action: Value = serde_saphyr::from_str(include_str!("../../../action.yml")).unwrap();
    let steps = action["runs"]["steps"].as_array().unwrap().iter().map(|step| {
        let mut bash = sandbox.command("bash");
        bash.args(["-eo", "pipefail", "-c", step["run"].as_str().unwrap()])
            .env("GITHUB_STEP_SUMMARY", sandbox.root.join("home/summary"));
        bash.envs([
            ("GITHUB_ACTION_PATH", env!("CARGO_MANIFEST_DIR")),
            ("GITHUB_REPOSITORY", "team/shop"),
            ("PULL_REQUEST", number),
        ]);
        feed(bash.env("BASE", base).env("TASK", action["inputs"]["task"]["default"].as_str().unwrap()), b"")
    });
    Vec::from_iter(steps).pop().unwrap()
}

#[test]
fn an_acceptance_holds_while_its_finding_stays_the_same_and_never_for_a_failure() {
    let sandbox = pull_request(MEANT);
    let id = ids(&sandbox);
    push(&sandbox, "echo More. > README.md");
    verify(&sandbox, &["--accept", &id]).exits(0).says("complete/accepted");
    push(&sandbox, &MEANT.replace('6', "8"));
    verify(&sandbox, &["--accept", &id]).exits(3);
    push(&sandbox, "echo 'echo 0' > double");
    verify(&sandbox, &["--accept", &ids(&sandbox)]).exits(1);
}

#[test]
fn a_change_of_a_contract_is_a_review_and_loosens_nothing() {
    let sandbox = pull_request("echo '# A comment.' >> .donewatch/default.toml");
    verify(&sandbox, &[]).exits(0);
    push(&sandbox, LOOSER);
    play(&sandbox, "main", "").exits(3).says("+changed_tests").says("::warning file=.donewatch/default.toml,line=1,");
    let id = ids(&sandbox);
    verify(&sandbox, &["--accept", &id]).exits(0);
    push(&sandbox, MEANT);
    verify(&sandbox, &["--accept", &id]).exits(3);
    play(&sandbox, "", "").exits(2).says("no pull request");
}

#[test]
#[ignore = "needs gh, as in CONTRIBUTING.md"]
fn the_action_takes_ids_only_from_people_who_may_write() {
    let mut sandbox = pull_request(MEANT);
    let line = format!("/donewatch accept {}", ids(&sandbox));
    let comment = |name: &str, kind: &str, body: &str| json!({"user": {"login": name, "type": kind}, "body": body});
    let mut state = json!({"writers": ["lead", "agent[bot]"], "comments": [
        comment("stranger", "User", &line), comment("agent[bot]", "Bot", &line), comment("lead", "User", &format!("> {line}\n\n    {line}\n```\n{line}\n```\n/donewatch accept 0123456789ab but not {}", ids(&sandbox))),
    ]});
    let _github = sandbox.with_github(state.clone());
    play(&sandbox, "main", "7").exits(3).says("stranger does not count").says("::warning file=tests/double,line=1,");
    state["comments"].as_array_mut().unwrap().push(comment("lead", "User", &format!("It is meant.\r\n{line}\r\n")));
    sandbox.write("../home/github.json", state.to_string());
    play(&sandbox, "main", "refs/heads/gh-readonly-queue/main/pr-7-abc123").exits(0);
    sandbox.sh("cat ~/summary").says("-sh double | grep 4").says("(by lead)");
}

#[test]
fn a_contract_that_does_not_load_cannot_be_accepted() {
    let sandbox = pull_request("echo 'nonsense = =' >> .donewatch/bugfix.toml");
    verify(&sandbox, &["--accept", "0123"]).exits(1).says("bugfix.toml:7").says("no finding has the id 0123");
}

#[test]
fn a_changed_script_of_a_contract_runs_once_it_is_accepted() {
    let sandbox = doubling(&[
        (".donewatch/own.toml", "[[check]]\nname = 'own'\nkind = 'command'\nrun = 'sh .donewatch/own.sh'\n"),
        (".donewatch/own.sh", "true\n"),
    ]);
    sandbox.sh("git checkout -qb work");
    for (script, exit) in [("echo better", 0), ("false", 1)] {
        push(&sandbox, &format!("echo {script} > .donewatch/own.sh"));
        let verdict = verify(&sandbox, &["own", "--json"]).exits(3).json();
        verify(&sandbox, &["own", "--accept", verdict["checks"][1]["findings"][0]["id"].as_str().unwrap()]).exits(exit);
    }
}
