//! The whole repository: which projects a verdict runs, and what it says of work outside them.

use serde_json::Value;

use crate::support::sandbox::{DONEWATCH, Sandbox, eventually, state_of};
use crate::support::work::{
    HOLD, MISSING, REVIEW, VERIFIED, await_note, check, command, let_time_pass, note, project, src_changed, text,
    with_toolchains,
};

const UNCHECKED: &str = "uncertain/unchecked";
const MAKEFILE: &str = ".PHONY: test\ntest:\n\t@echo $(notdir $(CURDIR)) >> ~/ran || true; sh tests/it.sh\n";

/// `app` uses `base`, and `lone` stands alone. Each has only an exit status, and notes its runs in the work tree.
fn packages(keys: &str) -> Sandbox {
    let sandbox = Sandbox::with_repository(&[
        ("README.md", "Words\n"),
        ("base/Makefile", MAKEFILE),
        ("base/code.lua", "1\n"),
        ("base/tests/it.sh", "grep -q 1 code.lua\n"),
        ("app/Makefile", MAKEFILE),
        ("app/code.lua", "1\n"),
        ("app/tests/it.sh", "grep -q 1 code.lua && ! grep -q breaks ../base/code.lua\n"),
        ("lone/Makefile", MAKEFILE),
        ("lone/code.lua", "1\n"),
        ("lone/tests/it.sh", "grep -q 1 code.lua\n"),
    ]);
    sandbox.contract("task", &check("tests", keys));
    sandbox.sh("git add -A; git commit -qm contract");
    sandbox
}

fn verdict(sandbox: &Sandbox, work: &str) -> (String, Value) {
    sandbox.sh(&format!("git checkout -q .; git clean -qfd; : > ~/ran; {work}"));
    let verdict = sandbox.donewatch(&["verify", "task", "--json"]).json();
    (state_of(&verdict), verdict["checks"].as_array().unwrap().last().unwrap().clone())
}

#[test]
#[ignore = "needs make"]
fn a_change_runs_its_own_project_and_those_that_mention_it() {
    let sandbox = packages("");
    for (work, state, ran, said) in [
        ("echo 11 > lone/code.lua", VERIFIED, "lone", "lone: `make test`, 1 test"),
        ("echo 11 > base/code.lua", VERIFIED, "base app", "base: `make test`, 1 test; app: "),
        ("echo 1 breaks > base/code.lua", MISSING, "base app app", "app: this test fails"),
        (
            "echo 2 > lone/code.lua; echo 'grep -q 2 code.lua' > lone/tests/it.sh",
            REVIEW,
            "lone",
            "lone: this test was changed",
        ),
        ("echo More >> README.md", VERIFIED, "", "no test had to run"),
        ("echo x > shared.toml", VERIFIED, "app base lone", "lone: "),
        ("mkdir tools; echo x > tools/a.py", UNCHECKED, "app base lone", "`ignore = [\"tools/**\"]`"),
    ] {
        let (found, check) = verdict(&sandbox, work);
        assert_eq!(
            (&*found, &*Vec::from_iter(note(&sandbox, "ran").lines()).join(" ")),
            (state, ran),
            "{work}: {check:#}"
        );
        assert!(text(&check["found"]).contains(said), "{work}: {check:#}");
    }
}

#[test]
#[ignore = "needs make"]
fn ignore_lifts_unchecked_and_cwd_narrows_a_check() {
    assert_eq!(verdict(&packages("ignore = ['tools/**']"), "mkdir tools; echo x > tools/a.py").0, VERIFIED);
    let (state, check) = verdict(&packages("cwd = 'app'"), "echo 11 > lone/code.lua");
    assert!(state == UNCHECKED && text(&check["found"]).contains("cwd = \"./lone\""), "{check:#}");
}

#[test]
#[ignore = "needs make"]
fn one_projects_test_proves_the_work_in_all() {
    let sandbox = packages("prove = true");
    assert_eq!(verdict(&sandbox, "echo 12 > base/code.lua").0, MISSING);
    assert_eq!(
        verdict(&sandbox, "echo 12 > base/code.lua; echo 'grep -q 2 ../base/code.lua' >> app/tests/it.sh").0,
        VERIFIED
    );
}

#[test]
fn a_packages_contract_applies_to_a_session_that_began_above_it() {
    let sandbox = project("task", &check("changed", "paths = '**'"));
    sandbox.write("web/.donewatch/default.toml", command("tidy", "! grep -q broken page"));
    sandbox.sh("git add -A; git commit -qm contracts");
    let client = sandbox.session("s");
    client.prompt("done:task");
    client.bash("echo broken > web/page");
    assert_eq!(client.finish(), UNCHECKED);
    sandbox.sh(&format!("cd web; {DONEWATCH} allow"));
    assert_eq!(
        (client.finish(), client.results()),
        (MISSING.into(), vec!["changed=passed".into(), "tidy of a package=failed".into()])
    );
    client.bash("echo mended > web/page");
    assert_eq!(client.finish(), VERIFIED);
}

#[test]
fn only_the_members_of_a_cargo_workspace_that_a_change_reaches_are_run() {
    let manifest = |name: &str, more: &str| {
        format!("[package]\nname = '{name}'\nedition = '2021'\n[lib]\ndoctest = false\n{more}")
    };
    let mut sandbox = Sandbox::with_repository(&[
        (".gitignore", "target\nCargo.lock\n"),
        ("Cargo.toml", "[workspace]\nmembers = ['crates/*']\nresolver = '2'\n"),
        ("crates/rates/Cargo.toml", &manifest("rates", "")),
        ("crates/rates/src/lib.rs", "pub const RATE: u8 = 2;"),
        ("crates/shop/Cargo.toml", &manifest("shop", "[dependencies]\nrates = { path = '../rates' }")),
        ("crates/shop/src/lib.rs", "#[test] fn even() { assert_eq!(rates::RATE % 2, 0) }"),
        ("crates/lone/Cargo.toml", &manifest("lone", "")),
        ("crates/lone/src/lib.rs", "#[test] fn one() {} #[test] fn two() {}"),
        (".donewatch/task.toml", &check("tests", "runner = 'cargo'")),
    ]);
    with_toolchains(&mut sandbox);
    let (state, check) = verdict(&sandbox, "echo 'pub const RATE: u8 = 4;' > crates/rates/src/lib.rs");
    assert_eq!((&*state, text(&check["found"])), (VERIFIED, "cargo test, 1 test"));
    assert_eq!(verdict(&sandbox, "echo 'pub const RATE: u8 = 3;' > crates/rates/src/lib.rs").0, MISSING);
}

#[test]
fn a_question_does_not_end_the_checks_and_the_list_shows_how_far_they_are() {
    let sandbox = project("task", &(src_changed() + &command("slow", &format!("echo run >> ~/ran; {HOLD}"))));
    let client = sandbox.session("s");
    client.prompt("done:task");
    client.edit("src/lib.txt", "new");
    client.stop();
    await_note(&sandbox, "ran");
    eventually("the check is named", || text(&client.status()["next_action"]).contains("\"slow\" for ").then_some(()));
    client.prompt("What did you change?");
    sandbox.release("go");
    assert_eq!((client.finish(), note(&sandbox, "ran")), (VERIFIED.into(), "run\n".into()));
}

#[test]
#[ignore = "needs pytest"]
fn a_broken_test_beside_the_change_is_reported_before_the_others_run_and_a_hang_by_its_name() {
    let mut sandbox = Sandbox::with_repository(&[
        ("shop.py", "RATE = 2\n"),
        (
            "test_shop.py",
            "import shop, time\ndef test_rate():\n    time.sleep(999 * (shop.RATE == 0))\n    assert shop.RATE == 2\n",
        ),
        ("test_slow.py", "import os\ndef test_slow():\n    open(os.path.expanduser('~/ran'), 'w').write('slow')\n"),
        (".donewatch/task.toml", &check("tests", "timeout = '8s'")),
    ]);
    with_toolchains(&mut sandbox);
    for rate in [3, 0] {
        let (state, check) = verdict(&sandbox, &format!("echo 'RATE = {rate}' > shop.py"));
        assert_eq!(
            (&*state, text(&check["found"]), &*note(&sandbox, "ran")),
            (MISSING, "this test fails: test_shop.py::test_rate", "")
        );
    }
}

#[test]
fn a_packages_contract_applies_where_the_top_has_none() {
    let sandbox =
        Sandbox::with_repository(&[("web/.donewatch/default.toml", &command("tidy", "! grep -q broken page"))]);
    sandbox.sh(&format!("cd web; {DONEWATCH} allow"));
    let client = sandbox.session("s");
    for (work, state) in [
        ("echo x > notes", "uncertain/outcome_unknown"),
        ("echo broken > web/page", MISSING),
        ("echo mended > web/page", "complete/default_checks"),
        ("echo y > notes", "uncertain/outcome_unknown"),
    ] {
        let_time_pass(&sandbox);
        client.prompt("Go");
        client.bash(work);
        assert_eq!(client.finish(), state, "{work}");
    }
}

#[test]
#[ignore = "needs make"]
fn a_project_may_move_and_its_removal_needs_a_review() {
    let sandbox = packages("");
    sandbox.sh("echo 1 > lone/tests/it.lua; git add -A; git commit -qm test");
    assert_eq!(verdict(&sandbox, "mv lone solo").0, VERIFIED);
    assert_eq!(verdict(&sandbox, "rm -r lone").0, REVIEW);
}
