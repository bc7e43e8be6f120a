//! Checks run as the project's own commands do, and in the package that they belong to.

use serde_json::json;

use crate::support::sandbox::{DONEWATCH, Sandbox, write};
use crate::support::work::{MISSING, VERIFIED, check, command, idle_project, project, src_changed};

#[test]
fn a_command_finds_the_programs_of_the_venv_and_of_node_modules() {
    let sandbox = project("task", &command("tools", "from-venv && from-npm && [ $VIRTUAL_ENV = $PWD/.venv ]"));
    sandbox.donewatch(&["verify", "task"]).exits(3);
    sandbox.sh("mkdir -p .venv/bin node_modules/.bin; touch .venv/pyvenv.cfg
        ln -s /bin/echo .venv/bin/from-venv; ln -s /bin/echo node_modules/.bin/from-npm");
    sandbox.donewatch(&["verify", "task"]).exits(0);
}

#[test]
fn poetry_and_uv_are_asked_where_their_environment_is() {
    for manager in ["poetry", "uv"] {
        let sandbox = project("task", &command("tools", "from-venv"));
        sandbox.add_program(manager, "echo ~/env");
        sandbox.sh("mkdir -p ~/env/bin; ln -s /bin/echo ~/env/bin/from-venv");
        sandbox.donewatch(&["verify", "task"]).exits(3);
        sandbox.write(&format!("{manager}.lock"), "");
        sandbox.donewatch(&["verify", "task"]).exits(0);
    }
}

#[test]
fn a_check_gets_what_its_own_sessions_start_hooks_have_set() {
    let sandbox = idle_project("task", &command("set", "[ \"$GREETING\" = 'a b' ]"));
    write(&sandbox.claude.join("session-env/s/sessionstart-hook-2.sh"), "export GREETING=a");
    write(&sandbox.claude.join("session-env/s/sessionstart-hook-10.sh"), "echo noise; export GREETING=\"$GREETING b\"");
    for (id, state) in [("s", VERIFIED), ("other", MISSING)] {
        let client = sandbox.session(id);
        client.prompt("done:task");
        assert_eq!(client.finish(), state);
    }
}

#[test]
fn a_package_has_its_own_contracts_and_its_paths_start_there() {
    let sandbox = Sandbox::with_repository(&[("src/top", ""), ("web/package.json", "{}"), ("web/src/page", "")]);
    sandbox.sh(&format!("cd web/src; {DONEWATCH} init"));
    sandbox.write(
        "web/.donewatch/task.toml",
        src_changed() + &check("scope", "paths = '**'") + &command("here", "ls package.json"),
    );
    sandbox.sh(&format!("cd web; {DONEWATCH} allow task; git add -A; git commit -qm contract"));
    assert!(!sandbox.project.join(".donewatch").exists());
    for (id, prompt, work, state) in [
        ("inside", "done:task", "echo x >> web/src/page", VERIFIED),
        ("outside", "done:task", "echo x >> src/top", MISSING),
        ("both", "done:task", "echo x | tee -a src/top web/src/page", MISSING),
        ("default", "Go", "echo x >> src/top", MISSING),
    ] {
        let mut client = sandbox.session(id);
        client.cwd = sandbox.project.join("web/src");
        client.work_on(prompt);
        sandbox.sh(work);
        // A stop at the top is still judged in the package.
        client.cwd = sandbox.project.clone();
        assert_eq!(client.finish(), state, "{id}");
    }
}

#[test]
fn a_session_above_a_contract_has_a_note_that_names_the_repository() {
    let sandbox = project("default", &src_changed());
    let notes = |cwd: &str, edits: bool| {
        let mut client = sandbox.session(&format!("in-{cwd}-{edits}"));
        client.cwd = sandbox.root.join(cwd);
        client.prompt("Go");
        if edits {
            client.call("Edit", json!({"file_path": sandbox.project.join("src/lib.txt")}), || ());
        }
        client.finish();
        client.status()["notes"].to_string().contains("project has a contract, and is unchecked")
    };
    assert_eq!(
        [notes("", false), notes("home", true), notes("home", false), notes("project", true)],
        [true, true, false, false]
    );
}
