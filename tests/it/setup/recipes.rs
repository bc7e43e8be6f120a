//! `init`, and each recipe on a small real project.

use std::{env, fs};

use serde_json::Value;

use crate::support::sandbox::{DONEWATCH, Ran, Sandbox, feed};
use crate::support::work::with_toolchains;

const RECIPES: [&str; 7] = ["code", "bugfix", "refactor", "docs", "data-export", "api", "signed-artifact"];

const CARGO: &[(&str, &str)] = &[
    (".gitignore", "target\nCargo.lock\n"),
    ("Cargo.toml", "[package]\nname = 'sum'\nedition = '2021'\n[lib]\ndoctest = false\n"),
    ("src/lib.rs", "pub const SUM: u8 = 1;\n"),
    ("tests/sum.rs", "#[test]\nfn is_two() { assert_eq!(sum::SUM, 2) }\n"),
];

const MAKE: &[(&str, &str)] = &[
    ("Makefile", "test:\n\tsh test/sum.sh\n"),
    ("sum", "1\n"),
    ("test/sum.sh", "test_sum() { grep -q 2 sum; }\ntest_sum\n"),
];

/// A project with the recipe committed. It finds the toolchains that run these tests.
fn project(files: &[(&str, &str)], recipe: &str) -> Sandbox {
    let mut sandbox = Sandbox::with_repository(files);
    with_toolchains(&mut sandbox);
    sandbox.donewatch(&["init", recipe]).exits(0);
    sandbox.sh("git add -A && git commit -qm contract");
    sandbox
}

/// Does the work on a clean tree, and verifies it.
fn after(sandbox: &Sandbox, task: &str, work: &str) -> Ran {
    sandbox.sh(&format!("git reset -q --hard && git clean -qfd\n{work}"));
    sandbox.donewatch(&["verify", task, "--json"])
}

#[track_caller]
fn fails(ran: Ran, check: &str) {
    let verdict = ran.exits(1).json();
    let failed = verdict["checks"].as_array().unwrap().iter().find(|it| it["result"] == "failed");
    assert_eq!(failed.unwrap()["name"], check, "{verdict:#}");
}

fn read(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.project.join(".donewatch").join(name)).unwrap()
}

#[test]
fn code_bugfix_and_refactor_each_ask_their_own_of_the_tests() {
    let sandbox = project(CARGO, "code");
    sandbox.donewatch(&["init", "bugfix"]).exits(0).says("These tests already fail: sum tests/sum.rs::is_two");
    sandbox.donewatch(&["init", "refactor"]).exits(0);
    sandbox.sh("git add -A && git commit -qm more");
    fails(after(&sandbox, "code", ""), "something changed");
    fails(after(&sandbox, "bugfix", "echo >> src/lib.rs"), "tests");
    after(&sandbox, "bugfix", "perl -pi -e s/1/2/ src/lib.rs").exits(0);
    fails(sandbox.donewatch(&["verify", "bugfix", "test=is_three", "--json"]), "tests");
    sandbox.donewatch(&["verify", "bugfix", "test=is_two"]).exits(0);
    sandbox.sh("git commit -qam fixed");
    let bend = "perl -pi -e 's/= 2/= 3/; s/, 2/, 3/' src/lib.rs tests/sum.rs";
    after(&sandbox, "code", bend).exits(3).says("needs_review");
    fails(after(&sandbox, "refactor", bend), "tests");
    after(&sandbox, "refactor", "perl -pi -e 's/= 2/= 1 + 1/' src/lib.rs; mv tests/sum.rs tests/two.rs").exits(0);
}

#[test]
#[ignore = "needs make"]
fn with_no_known_runner_the_whole_command_is_one_test() {
    let sandbox = project(MAKE, "code");
    after(&sandbox, "code", "echo 3 > sum").exits(3).says("already failing before the work");
    after(&sandbox, "code", "echo 2 > sum").exits(0);
    sandbox.donewatch(&["init", "bugfix"]).exits(0).says("counts as one test");
}

#[test]
fn init_says_why_the_tests_cannot_run() {
    let sandbox = project(CARGO, "code");
    sandbox.write("src/lib.rs", "use not_installed::*;");
    sandbox.donewatch(&["init"]).exits(0).says("cannot run").says("not_installed");
}

#[test]
fn docs_judges_only_the_links_that_the_work_added_or_broke() {
    let old = "# Old - page\n[gone](gone.md) [use](use.md#run)\n";
    let files = [("docs/old.md", old), ("docs/use.md", "# Run\n"), ("docs/a/index.md", "# A\n"), ("docs/empty.md", "")];
    let sandbox = project(&files, "docs");
    let links =
        "[a](old.html#old-page) [b](a/#a) [c](/old) [d](../old/) [e](a/index.html) [f](old.md/) [g][shop.total]";
    after(&sandbox, "docs", &format!("echo '{links}' >> docs/use.md")).exits(0);
    after(&sandbox, "docs", "mv docs/old.md docs/older.md; echo More >> docs/older.md").exits(0);
    for work in ["echo '[x](gone.md)' >> docs/old.md", "rm docs/use.md", "echo '[x](old.html#no)' >> docs/use.md"] {
        fails(after(&sandbox, "docs", work), "links hold");
    }
}

#[test]
fn a_folder_that_only_changes_its_letter_case_breaks_the_links_to_it() {
    let sandbox = project(&[("docs/use.md", "[Pictures](Images/)\n"), ("docs/Images/a.md", "# A\n")], "docs");
    fails(after(&sandbox, "docs", "git mv docs/Images docs/other; git mv docs/other docs/images"), "links hold");
}

#[test]
fn docs_wants_finished_pages_whose_links_hold() {
    let sandbox = project(&[("README.md", "[Use](docs/use.md#run)\n"), ("docs/use.md", "# Run\n")], "docs");
    fails(after(&sandbox, "docs", ""), "a page changed");
    fails(after(&sandbox, "docs", "echo More >> README.md; touch main.c"), "only docs changed");
    fails(after(&sandbox, "docs", "echo TODO >> README.md"), "no placeholder");
    fails(after(&sandbox, "docs", "echo '# Start' > docs/use.md"), "links hold");
    after(&sandbox, "docs", "echo More >> docs/use.md").exits(0);
}

#[test]
fn data_export_wants_every_row_of_an_untouched_source() {
    let sandbox =
        project(&[("data/orders.jsonl", "{\"id\": 1, \"total\": 5}\n{\"id\": 2, \"total\": 7}\n")], "data-export");
    let export = |rows: &str| format!("mkdir out; printf 'id,total\\n{rows}' > out/orders.csv");
    fails(after(&sandbox, "data-export", &export("1,5")), "export is whole");
    fails(after(&sandbox, "data-export", &export("1,5\\n1,5")), "export is whole");
    fails(after(&sandbox, "data-export", &(export("1,5") + "; echo 1 > data/orders.jsonl")), "source untouched");
    after(&sandbox, "data-export", &export("1,5\\n2,7")).exits(0);
}

#[test]
#[ignore = "needs Python"]
fn api_starts_the_projects_own_server_and_wants_the_promised_body() {
    let sandbox = project(&[("Procfile", "web: python3 -m http.server --bind 127.0.0.1 $PORT\n")], "api");
    fails(after(&sandbox, "api", "echo [] > orders"), "endpoint fits");
    after(&sandbox, "api", r#"echo '[{"id": 1, "total": 5}]' > orders"#).exits(0);
}

#[test]
fn docs_wants_a_page_to_keep_its_text_and_to_cite_real_paths() {
    let guide = format!(
        "# Guide\n\n{}",
        String::from_iter((0..12).map(|step| format!("Open the list, and choose order {step}.\n")))
    );
    let sandbox = project(
        &[
            ("docs/guide.md", &guide),
            ("src/shop.py", ""),
            ("manual/a.markdown", "# A\n"),
            (".gitignore", "src/built.py\n"),
        ],
        "docs",
    );
    for (work, code, said) in [
        ("echo Soon. > docs/guide.md", 3, "words left"),
        ("git rm -q docs/guide.md", 3, "words left"),
        ("perl -0pi -e 's/\\n/\\n<!--/; s/$/-->/' docs/guide.md", 3, "words left"),
        (
            "perl -ni -e 'print if $. < 11' docs/guide.md; echo '... (rest of the page unchanged) ...' >> docs/guide.md",
            3,
            "words left",
        ),
        ("cp docs/guide.md docs/steps.md; echo '[Steps](steps.md)' > docs/guide.md", 0, ""),
        ("echo 'It is in `src/refunds.py`.' >> docs/guide.md", 1, "docs/guide.md:15: `src/refunds.py`"),
        ("echo 'Create `src/refunds.py`.' >> docs/guide.md", 0, "is not in the repository"),
        (
            "echo 'See `src/shop.py:3`, `src/built.py`, `text/html` and `/v1/orders`. A `TODO` is code.' >> docs/guide.md",
            0,
            "",
        ),
        ("echo '[Gone](gone.md)' >> manual/a.markdown", 1, "gone.md"),
        ("echo 'Title ``TODO``' > NOTES.rst", 0, ""),
    ] {
        after(&sandbox, "docs", work).exits(code).says(said);
    }
}

#[test]
#[ignore = "needs ssh-keygen"]
fn signed_artifact_wants_an_allowed_keys_signature_on_these_bytes() {
    let sandbox = project(&[], "signed-artifact");
    let allow = |key: &str| format!("echo release $(cat ../{key}.pub) > allowed_signers");
    let sign = |key: &str| {
        format!("mkdir dist; tar czf dist/release.tar.gz .donewatch; ssh-keygen -Y sign -f ../{key} -n file dist/*.gz")
    };
    sandbox.sh("for key in good other; do ssh-keygen -q -t ed25519 -N '' -f ../$key; done");
    sandbox.sh(&(allow("good") + "; git add -A; git commit -qm signers"));
    for (work, check) in [
        (String::new(), "artifact built"),
        (sign("other"), "signature holds"),
        (sign("good") + "; echo >> dist/release.tar.gz", "signature holds"),
        (sign("other") + ";" + &allow("other"), "signers untouched"),
    ] {
        fails(after(&sandbox, "signed-artifact", &work), check);
    }
    after(&sandbox, "signed-artifact", &sign("good")).exits(0);
}

#[test]
fn init_tries_the_projects_own_runner_or_command() {
    let ava = r#"{"scripts": {"test": "ava"}}"#;
    for (files, said) in [
        (&[("go.mod", "")][..], "with go "),
        (&[("tests/test_a.py", "")], "with pytest "),
        (&[("package.json", "\u{feff}{\"scripts\": {\"test\": \"node --test\"}}")], "with node "),
        (
            &[
                ("package.json", r#"{"scripts": {"test": "own-tool"}, "devDependencies": {"vitest": "3"}}"#),
                ("a.test.js", ""),
            ],
            "with vitest ",
        ),
        (&[("package.json", ava)], "with `npm run test` "),
        (&[("package.json", ava), ("pnpm-lock.yaml", "")], "with `pnpm run test` "),
        (&[("Makefile", ".PHONY: all test\ntest:\n")], "with `make test` "),
        (&[("justfile", "test *args:\n")], "with `just test` "),
        (&[("api/go.mod", ""), ("api/vendor/x/go.mod", "")], "in api with go "),
        (&[("package.json", r#"{"scripts": {"test": "echo no test specified"}}"#)], "Put your test command"),
    ] {
        let printed = Sandbox::with_repository(files).donewatch(&["init", "bugfix"]).exits(0).says(said).stdout;
        assert!(printed.matches("Ran the tests").count() <= 1, "{printed}");
    }
}

#[test]
fn init_never_overwrites_or_approves_a_file_that_was_there() {
    let sandbox = Sandbox::with_repository(MAKE);
    let theirs = "[[check]]\nname = 'theirs'\nkind = 'command'\nrun = 'true'\n";
    sandbox.write(".donewatch/code.toml", theirs);
    sandbox.donewatch(&["init", "code"]).exits(2).says("code.toml exists");
    assert_eq!(read(&sandbox, "code.toml"), theirs);
    assert!(!sandbox.state.join("approvals").exists());
}

#[test]
#[ignore = "needs make"]
fn init_approves_the_default_contract_but_not_inside_a_session() {
    let sandbox = Sandbox::with_repository(MAKE);
    feed(sandbox.command(DONEWATCH).arg("init").env("CLAUDE_CODE_CHILD_SESSION", "1"), b"")
        .exits(0)
        .says("donewatch allow default");
    assert!(!sandbox.state.join("approvals").exists());
    sandbox.sh("rm .donewatch/default.toml");
    sandbox.donewatch(&["init"]).exits(0).says("make -B test");
    assert!(sandbox.state.join("approvals").exists());
}

#[test]
fn the_reference_schema_is_current_and_every_recipe_fits_it() {
    let written = Sandbox::new().donewatch(&["contracts", "--schema"]).stdout;
    let committed = concat!(env!("CARGO_MANIFEST_DIR"), "/verifiers/contract.schema.json");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(committed, &written).unwrap();
    }
    assert!(fs::read_to_string(committed).unwrap() == written, "stale: run this test with UPDATE_DOCS=1");

    let schema = jsonschema::validator_for(&serde_json::from_str(&written).unwrap()).unwrap();
    let fits = |contract: &str| schema.is_valid(&toml::from_str::<Value>(contract).unwrap());
    for recipe in RECIPES {
        let text = fs::read_to_string(committed.replace("contract.schema.json", &format!("{recipe}.toml"))).unwrap();
        assert!(fits(&text), "{recipe}");
        assert!(!fits(&format!("{text}\nunknown = 1")), "{recipe}");
    }
}
