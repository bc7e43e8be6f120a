//! What sessions are called, and how a person names one.

use serde_json::{Value, json};

use crate::support::sandbox::{Client, Sandbox};
use crate::support::watching::TO_FILE;
use crate::support::work::{MISSING, holding, project, src_changed};

fn names(entry: &Value) -> Value {
    json!([entry["name"], entry["project"], entry["branch"], entry["label"]])
}

fn found(sandbox: &Sandbox, name: &str) -> Value {
    sandbox.donewatch(&["status", name, "--json"]).exits(0).json()[0]["session"].take()
}

fn in_worktree<'a>(sandbox: &'a Sandbox, id: &str, branch: &str) -> Client<'a> {
    sandbox.sh(&format!("git worktree add -qb {branch} ../{id}"));
    let mut client = sandbox.session(id);
    client.cwd = sandbox.root.join(id);
    client.report("idle", None);
    client
}

#[test]
fn a_bound_session_keeps_its_names_when_it_and_its_worktree_are_gone() {
    let sandbox = project("job", &src_changed());
    let client = in_worktree(&sandbox, "wt", "fix/dates");
    client.entitle("Two-digit years", "user");
    client.prompt("done:job");
    assert_eq!(client.finish(), MISSING);
    assert_eq!(names(&client.status()), json!(["Two-digit years", "project", "fix/dates", "wt"]));
    client.leave();
    sandbox.sh("git worktree remove ../wt");
    assert_eq!(names(&client.status()), json!(["Two-digit years", "project", "fix/dates", "job"]));
    for name in ["two-digit years", "fix/dates"] {
        assert_eq!(found(&sandbox, name), client.status()["session"]);
    }
    assert_eq!(holding(&sandbox.state.join("journal"), "Two-digit").len(), 0);
}

#[test]
fn a_title_that_the_client_made_is_never_shown_stored_or_sent() {
    for (title, source) in [("SECRET", "auto"), ("SECRET", "derived"), ("SECRET done:job (Branch 2)", "user")] {
        let sandbox = project("job", &src_changed());
        sandbox.configure(TO_FILE);
        let (_watcher, client) = (sandbox.watch(), sandbox.session("one"));
        client.report("idle", None);
        client.entitle(title, source);
        client.prompt("done:job");
        client.finish();
        sandbox.await_alerts(1);
        assert_eq!(sandbox.alerts()[0]["branch"], "main");
        assert!(!format!("{} {:?}", client.status(), sandbox.alerts()).contains("SECRET"));
        assert_eq!(holding(&sandbox.state, "SECRET").len(), 0);
    }
}

#[test]
fn names_go_only_to_a_route_that_may_name_the_project() {
    let sandbox = Sandbox::with_repository(&[]);
    sandbox.configure(&format!("{TO_FILE}labels = false"));
    let (_watcher, client) = (sandbox.watch(), in_worktree(&sandbox, "wt", "SECRET"));
    client.entitle("SECRET", "user");
    client.fail("billing_error");
    sandbox.await_alerts(1);
    assert!(!sandbox.alerts()[0].to_string().contains("SECRET"));
}

#[test]
fn a_branch_means_its_open_session_and_two_of_those_are_an_error() {
    let sandbox = Sandbox::with_repository(&[]);
    let [first, second] = ["first", "second"].map(|id| sandbox.session(id));
    for client in [&first, &second] {
        client.report("busy", None);
        client.prompt("Go");
    }
    sandbox.donewatch(&["show", "main"]).exits(2).says("matches 2 sessions");
    second.leave();
    assert_eq!(found(&sandbox, "main"), first.status()["session"]);
}

#[test]
fn a_dot_is_the_latest_session_of_this_work_tree_and_a_project_has_its_worktrees() {
    let sandbox = Sandbox::with_repository(&[]);
    sandbox.donewatch(&["show", "."]).exits(2).says("no session has run in this work tree");
    let [earlier, later, elsewhere] =
        [sandbox.session("a"), sandbox.session("b"), in_worktree(&sandbox, "wt", "dates")];
    for client in [&earlier, &later, &elsewhere] {
        client.report("busy", None);
        client.prompt("Go");
    }
    assert_eq!(found(&sandbox, "."), later.status()["session"]);
    for project in ["project", ".", "../wt"] {
        let listed = sandbox.donewatch(&["status", "--json", "--project", project]).json();
        assert_eq!(listed.as_array().unwrap().len(), 3, "{project}");
    }
}
