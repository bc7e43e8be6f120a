//! `donewatch pr`, with a remote on this machine.

use serde_json::json;

use crate::support::batches::{night, task};
use crate::support::doubling::{MEANT, doubling};
use crate::support::sandbox::{DONEWATCH, Sandbox};
use crate::support::tmux::Tmux;

fn add_remote(sandbox: &Sandbox) {
    sandbox.sh("git clone -q --bare . ../remote.git; git remote add origin ../remote.git; git fetch -q");
}

fn on_a_branch() -> Sandbox {
    let sandbox = doubling(&[]);
    add_remote(&sandbox);
    sandbox.sh("git checkout -qb work; echo Doubles. > README.md; git add -A; git commit -qm 'Say what it does'");
    sandbox
        .add_program("gh", r#"[ "$2" = list ] && echo '[]' || { echo "$@" > ~/gh; cat >> ~/gh; echo the-address; }"#);
    sandbox
}

fn pushed(sandbox: &Sandbox) -> String {
    sandbox.sh("git -C ../remote.git for-each-ref --format='%(subject)' refs/heads/work").stdout
}

#[test]
fn it_shows_what_it_will_push_and_asks_first() {
    let sandbox = on_a_branch();
    sandbox.donewatch(&["pr"]).exits(2).says("Say what it does").says("--yes");
    let tmux = Tmux::shell(&sandbox, "tmux", &format!("'{DONEWATCH}' pr; '{DONEWATCH}' pr"));
    tmux.see("Continue?");
    tmux.key("Enter");
    tmux.see("Nothing was pushed");
    assert_eq!(pushed(&sandbox), "");
    tmux.run(&["send-keys", "y", "Enter"]);
    tmux.see("the-address");
    assert_eq!(pushed(&sandbox), "Say what it does\n");
    sandbox.sh("cat ~/gh").says("--head=work --base=main --title=Say what it does").says("`complete/verified`");
}

#[test]
fn it_refuses_what_is_not_complete_or_not_committed_and_never_forces() {
    let sandbox = on_a_branch();
    let pr = |more: &[&str]| sandbox.donewatch(&[&["pr", "--yes"], more].concat());
    sandbox.write("README.md", "Later.");
    pr(&[]).exits(2).says("README.md are not committed");
    sandbox.sh(&format!("{MEANT}; git commit -qam Meant"));
    pr(&[]).exits(2).says("needs_review");
    assert_eq!(pushed(&sandbox), "");
    pr(&["--draft"]).exits(0);
    sandbox.sh("cat ~/gh").says("--draft");
    sandbox.sh("git reset -q --hard HEAD^");
    pr(&[]).exits(2).says("never force-pushes");
    assert_eq!(pushed(&sandbox), "Meant\n");
    sandbox.sh("git checkout -q main; echo x > x; git add x; git commit -qm x");
    pr(&[]).exits(2).says("you are on main");
}

#[test]
#[ignore = "needs gh, as in CONTRIBUTING.md"]
fn the_real_gh_opens_a_pull_request_and_then_updates_it() {
    let mut sandbox = on_a_branch();
    let _github = sandbox.with_github(json!({}));
    sandbox.donewatch(&["pr", "--yes"]).exits(0).says("/pull/1");
    sandbox.sh(&format!("{MEANT}; git commit -qam Meant"));
    sandbox.donewatch(&["pr", "--yes", "--draft"]).exits(0).says("update http");
    let requests = sandbox.pull_requests();
    assert_eq!(
        json!([requests[0]["title"], requests[0]["isDraft"], requests[1]]),
        json!(["Say what it does", true, null])
    );
    assert!(requests[0]["body"].as_str().unwrap().contains("/donewatch accept"), "{requests}");
}

#[test]
#[ignore = "needs gh, as in CONTRIBUTING.md"]
fn the_complete_tasks_of_a_batch_are_stacked() {
    let mut sandbox = night(
        "",
        &[
            task("a", "touch a", ""),
            task("b", "touch b", "after = 'a'"),
            task("c", "touch c", "check = 'false'"),
            task("d", "touch d", ""),
        ],
    );
    add_remote(&sandbox);
    let _github = sandbox.with_github(json!({}));
    sandbox.batch(&[]).exits(1);
    sandbox.batch(&["--clean"]);
    sandbox.donewatch(&["pr", "--batch", "night", "--yes"]).exits(0).says("night/c gets no pull request");
    let requests = sandbox.pull_requests();
    let ways = Vec::from_iter(
        requests
            .as_array()
            .unwrap()
            .iter()
            .map(|pull| json!([pull["headRefName"], pull["baseRefName"], pull["title"]])),
    );
    assert_eq!(
        json!(ways),
        json!([
            ["night/a", "main", "$ touch a"],
            ["night/b", "night/a", "$ touch b"],
            ["night/d", "main", "$ touch d"]
        ])
    );
}
