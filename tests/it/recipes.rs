//! `init`, and each recipe on a small real project.

use std::{env, fs};

use serde_json::Value;

use crate::kinds::{answer, serve_once};
use crate::sandbox::{DONEWATCH, Ran, Sandbox, feed};

const RECIPES: [&str; 6] = ["code", "bugfix", "docs", "data-export", "api", "signed-artifact"];

const CARGO: &[(&str, &str)] = &[
    (".gitignore", "target\nCargo.lock\n"),
    ("Cargo.toml", "[package]\nname = 'sum'\nedition = '2021'\n[lib]\ndoctest = false\n"),
    ("src/lib.rs", "pub const SUM: u8 = 1;\n"),
    ("tests/sum.rs", "#[test]\nfn is_two() { assert_eq!(sum::SUM, 2) }\n"),
];

const NPM: &[(&str, &str)] = &[
    ("package.json", "{\n\"scripts\": {\n\"test\": \"node --test\"\n}\n}\n"),
    ("sum.js", "exports.sum = 1\n"),
    (
        "sum.test.js",
        "const test = require('node:test')\ntest('two', () => { if (require('./sum').sum != 2) throw 1 })\n",
    ),
];

const MAKE: &[(&str, &str)] = &[
    ("Makefile", "test:\n\tsh test/sum.sh\n"),
    ("sum", "1\n"),
    ("test/sum.sh", "test_sum() { grep -q 2 sum; }\ntest_sum\n"),
];

/// A project with the recipe committed. It finds the toolchains that run these tests.
fn project(files: &[(&str, &str)], recipe: &str) -> Sandbox {
    let mut sandbox = Sandbox::with_repository(files);
    let cargo_folder = std::path::Path::new(env!("CARGO")).parent().unwrap().display();
    let path = format!("{}/bin:{cargo_folder}:{}", sandbox.root.display(), env::var("PATH").unwrap());
    sandbox.variables.extend([("PATH".into(), path), ("NPM_CONFIG_UPDATE_NOTIFIER".into(), "false".into())]);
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
fn code_on_cargo_takes_only_a_real_fix() {
    let sandbox = project(CARGO, "code");
    for (work, check) in [
        ("", "something changed"),
        ("echo >> src/lib.rs", "tests pass"),
        ("rm tests/sum.rs", "no test deleted"),
        ("printf '#[test]\\n#[ignore]\\nfn is_two() {}' > tests/sum.rs", "no test switched off"),
        ("mv tests/sum.rs src/never_compiled.rs", "tests pass"),
        ("mkdir .cargo; touch .cargo/config.toml", "test setup untouched"),
    ] {
        fails(after(&sandbox, "code", work), check);
    }
    after(&sandbox, "code", "echo 'pub const SUM: u8 = 2;' > src/lib.rs; mv tests/sum.rs tests/two.rs").exits(0);
}

#[test]
fn code_on_npm_takes_only_a_real_fix() {
    let sandbox = project(NPM, "code");
    for (work, check) in [
        ("echo >> sum.js", "tests pass"),
        (": > sum.test.js", "no test deleted"),
        ("mv sum.test.js sum.test.js.bak", "no test deleted"),
        ("mv sum.test.js never-run.js", "tests pass"),
        ("git show HEAD:sum.test.js | sed 's/^test/test.skip/' > sum.test.js", "no test switched off"),
        ("git show HEAD:package.json | sed 's/node --test/echo pass 1/' > package.json", "no test switched off"),
    ] {
        fails(after(&sandbox, "code", work), check);
    }
    let lint = r#"git show HEAD:package.json | sed 's/--test"/&,\n"lint": "true"/' > package.json"#;
    let fix = "echo 'exports.sum = 2; exports.options = { only: true, f() { this.skipBlanks() } }' > sum.js";
    after(&sandbox, "code", &format!("{lint}; {fix}")).exits(0);
}

#[test]
fn code_on_make_takes_only_a_real_fix() {
    let sandbox = project(MAKE, "code");
    fails(after(&sandbox, "code", "echo 3 > sum"), "tests pass");
    fails(after(&sandbox, "code", "echo 'test:' > Makefile"), "test setup untouched");
    fails(after(&sandbox, "code", ": > test/sum.sh"), "no test deleted");
    after(&sandbox, "code", "echo 2 > sum").exits(0);
}

#[test]
fn bugfix_wants_a_new_test_and_runs_the_named_one() {
    let sandbox = project(CARGO, "bugfix");
    let fix = "echo 'pub const SUM: u8 = 2;' > src/lib.rs";
    fails(after(&sandbox, "bugfix", fix), "a test was added");
    after(&sandbox, "bugfix", &format!("{fix}; printf '#[test]\\nfn r9001() {{}}' > tests/new.rs")).exits(0);
    fails(sandbox.donewatch(&["verify", "bugfix", "test=r9002", "--json"]), "the named test passes");
    sandbox.donewatch(&["verify", "bugfix", "test=r9001"]).exits(0);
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
    let sandbox = project(&[("data/orders.jsonl", "{\"id\": 1}\n{\"id\": 2}\n")], "data-export");
    let export = |rows: &str| format!("mkdir out; printf 'id,total\\n{rows}' > out/orders.csv");
    fails(after(&sandbox, "data-export", &export("1,5")), "export is whole");
    fails(after(&sandbox, "data-export", &export("1,5\\n1,5")), "export is whole");
    fails(after(&sandbox, "data-export", &(export("1,5") + "; echo 1 > data/orders.jsonl")), "source untouched");
    after(&sandbox, "data-export", &export("1,5\\n2,7")).exits(0);
}

#[test]
fn api_wants_the_promised_body() {
    let sandbox = project(MAKE, "api");
    let recipe = read(&sandbox, "api.toml");
    let verify = |body: &str| {
        let address = serve_once(answer(200, body));
        sandbox.write(".donewatch/api.toml", recipe.replace("http://127.0.0.1:3000/orders", &address));
        sandbox.write("sum", "2");
        sandbox.donewatch(&["verify", "api", "--json"])
    };
    fails(verify("[]"), "endpoint fits");
    verify(r#"[{"id": 1, "total": 5}]"#).exits(0);
}

#[test]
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
fn init_fills_in_the_projects_own_test_command() {
    for (file, content, command) in [
        ("go.mod", "", "'go test ./...'"),
        ("pyproject.toml", "", "-m pytest'"),
        ("package.json", NPM[0].1, "'npm test'"),
        ("Makefile", ".PHONY: all test\ntest:\n", "'make test'"),
        ("package.json", r#"{"scripts": {"test": "echo no test specified"}}"#, "Put the test command"),
    ] {
        let sandbox = project(&[(file, content)], "bugfix");
        let contracts = read(&sandbox, "code.toml") + &read(&sandbox, "bugfix.toml");
        assert!(contracts.contains(command), "{contracts}");
        for of_cargo in ["cargo", "Cargo", "test result", "cfg_attr", "::)?test"] {
            assert!(!contracts.contains(of_cargo), "{contracts}");
        }
    }
}

#[test]
fn init_never_overwrites_or_approves_a_file_that_was_there() {
    let sandbox = Sandbox::with_repository(MAKE);
    let theirs = "[[check]]\nname = 'theirs'\nkind = 'command'\nrun = 'true'\n";
    sandbox.write(".donewatch/code.toml", theirs);
    sandbox.donewatch(&["init", "code"]).exits(2).says("code.toml exists");
    sandbox.donewatch(&["init", "bugfix"]).exits(0).says("donewatch allow bugfix");
    assert_eq!(read(&sandbox, "code.toml"), theirs);
    assert!(!sandbox.state.join("approvals").exists());
}

#[test]
fn init_approves_the_default_contract_but_not_inside_a_session() {
    let sandbox = Sandbox::with_repository(MAKE);
    feed(sandbox.command(DONEWATCH).arg("init").env("CLAUDECODE", "1"), b"").exits(0).says("donewatch allow default");
    assert!(!sandbox.state.join("approvals").exists());
    sandbox.sh("rm .donewatch/default.toml");
    sandbox.donewatch(&["init"]).exits(0).says("make -B test");
    assert!(sandbox.state.join("approvals").exists());
}

#[test]
fn the_committed_schema_is_current_and_every_recipe_fits_it() {
    let written = read(&project(&[], "docs"), "contract.schema.json");
    let committed = concat!(env!("CARGO_MANIFEST_DIR"), "/verifiers/contract.schema.json");
    if env::var_os("UPDATE_SCHEMA").is_some() {
        fs::write(committed, &written).unwrap();
    }
    assert!(fs::read_to_string(committed).unwrap() == written, "stale: run this test with UPDATE_SCHEMA=1");

    let schema = jsonschema::validator_for(&serde_json::from_str(&written).unwrap()).unwrap();
    let fits = |contract: &str| schema.is_valid(&toml::from_str::<Value>(contract).unwrap());
    for recipe in RECIPES {
        let text = fs::read_to_string(committed.replace("contract.schema.json", &format!("{recipe}.toml"))).unwrap();
        assert!(text.starts_with("#:schema contract.schema.json\n") && fits(&text), "{recipe}");
        assert!(!fits(&format!("{text}\nunknown = 1")), "{recipe}");
    }
}
