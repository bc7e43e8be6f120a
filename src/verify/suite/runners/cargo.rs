//! `cargo test` and cargo-nextest. On stable Rust, Cargo's only report is the text that it prints.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::junit;
use super::names::{file_name, is_a_test_file, usual_role};
use super::runner::{HasMoved, Invocation, KnownRunner, Role, TestRun, TestRunner};
use crate::core::words::pattern;
use crate::platform::on_path;
use crate::verify::source::language::Language;
use crate::verify::source::scripts::text_of;
use crate::verify::source::{doc_examples, manifest, rust};
use crate::verify::suite::results::{TestOutcome, TestResults};
use crate::verify::versions::Version;

const TEST_KEYS: &str =
    "test lib.test lib.doctest lib.harness package.autotests profile.test workspace.default-members dev-dependencies";

const CALL: &str = "cargo test";
const NEXTEST_CALL: &str = "cargo nextest run";

pub const RUNNER: KnownRunner = KnownRunner {
    name: "cargo",
    program: "cargo",
    language: Language::Rust,
    manifests: &["Cargo.toml"],
    runs_nested_packages: false,
    call: CALL,
    is_in: |candidate| text_of(candidate.folder, "Cargo.toml").contains("[package]"),
    open: |root, _| Box::new(Cargo { root: root.into(), is_nextest: false }),
};

pub const NEXTEST: KnownRunner = KnownRunner {
    name: "nextest",
    program: "cargo-nextest",
    call: NEXTEST_CALL,
    is_in: |candidate| {
        (RUNNER.is_in)(candidate)
            && candidate.folder.ancestors().any(|folder| folder.join(".config/nextest.toml").exists())
            && on_path("cargo-nextest").next().is_some()
    },
    open: |root, _| Box::new(Cargo { root: root.into(), is_nextest: true }),
    ..RUNNER
};

struct Cargo {
    root: PathBuf,
    is_nextest: bool,
}

impl Cargo {
    /// Whether the file is in a module that is named like a test but is also built without `cfg(test)`.
    fn is_a_module_of_the_product(&self, path: &Path) -> bool {
        let Some(module) = path.ancestors().filter(|above| is_a_test_file(&above.with_extension("rs"))).last() else {
            return false;
        };
        let (folder, name) =
            (self.root.join(module.with_file_name("")), module.file_stem().unwrap_or_default().to_string_lossy());
        let declared =
            pattern(&format!(r"(?m)((?:^\s*#\[.*\]\s*)*)(?:^\s*)?(?:pub\S* )?\bmod {};", regex::escape(&name)));
        let parents = ["lib.rs", "main.rs", "mod.rs"]
            .map(|parent| folder.join(parent))
            .into_iter()
            .chain([folder.with_extension("rs")]);
        let is_plain = |text: String| declared.captures(&text).is_some_and(|found| !found[1].contains("cfg"));
        let is_only_for_tests =
            std::fs::read_to_string(self.root.join(path)).is_ok_and(|text| text.contains("#![cfg(test)]"));
        path.iter().any(|part| part == "src")
            && !is_only_for_tests
            && parents.flat_map(std::fs::read_to_string).any(is_plain)
    }
}

/// Builds the nextest command, which runs no doc tests.
/// The report is turned on by an extra profile, in a config file that ranks below the project's own.
fn nextest_command(run: &TestRun, packages: &str) -> Result<Invocation> {
    let settings = run.out.join("nextest.toml");
    fs_err::write(&settings, format!("[profile.donewatch.junit]\npath = {}\n", toml::Value::from(run.report())))?;
    let program = pattern(r"\s(--profile|-P)[= ]\S+")
        .replace(&run.program(NEXTEST_CALL, &format!("{NEXTEST_CALL}{packages}")), "")
        .into_owned();
    let own = [format!("--tool-config-file=donewatch:{}", settings.display()), "--profile=donewatch".into()];
    Ok(Invocation::of(
        format!("{program} --no-fail-fast --color=never --status-level=skip \"$@\" 2>&1"),
        own.into_iter().chain(run.names().map(String::from)).collect(),
    ))
}

fn splice(code: &str, tests: &str) -> Option<String> {
    let with_items = rust::splice(code, tests);
    doc_examples::splice_rust(with_items.as_deref().unwrap_or(code), tests).or(with_items)
}

impl TestRunner for Cargo {
    fn name(&self) -> String {
        if self.is_nextest { NEXTEST_CALL } else { CALL }.into()
    }

    fn role(&self, path: &Path) -> Role {
        match (file_name(path), usual_role(path)) {
            (_, Role::Test) if !self.is_a_module_of_the_product(path) => Role::Test,
            ("nextest.toml", _) => Role::Settings,
            ("Cargo.toml", _) => {
                Role::Mixed { splice: |code, tests| manifest::splice_toml(code, tests, TEST_KEYS), is_settings: true }
            }
            _ if path.parent().is_some_and(|folder| folder.ends_with(".cargo")) => Role::Settings,
            (name, _) if name.ends_with(".rs") => Role::Mixed { splice, is_settings: false },
            _ => Role::Code,
        }
    }

    fn command(&self, run: &TestRun) -> Result<Invocation> {
        let is_workspace = std::fs::read_to_string(run.folder.join("Cargo.toml"))
            .is_ok_and(|text| text.contains("[workspace]") && !text.contains("default-members"));
        let members = String::from_iter(
            run.members.iter().flat_map(|name| shlex::try_quote(name)).map(|name| format!(" -p {name}")),
        );
        let packages = if members.is_empty() && is_workspace { " --workspace" } else { &members };
        if self.is_nextest {
            return nextest_command(run, packages);
        }
        let mut program = run.program(CALL, &format!("{CALL}{packages}")).replace(" --no-fail-fast", "") + " ";
        if run.stated.is_none() && !pattern(r" (-p|--package|--workspace|--all)[ =]").is_match(&program) {
            program = program.replacen(CALL, &format!("{CALL}{packages}"), 1);
        }
        let (own, of_tests) = program.split_once(" -- ").unwrap_or((&program, ""));
        // Names are passed only if none has a space, since rustdoc would split a doc test's name at its spaces.
        let names = run.names().filter(|_| run.names().all(|name| !name.contains(' '))).map(String::from).collect();
        let script = format!("{own} --no-fail-fast --color=never -- {of_tests} \"$@\" 2>&1");
        let mut invocation = Invocation::of(script, names);
        invocation.env.extend(["CARGO_TERM_QUIET", "CARGO_TERM_VERBOSE"].map(|name| (name.into(), "false".into())));
        Ok(invocation)
    }

    fn can_run_files(&self) -> bool {
        false
    }

    fn prints_its_report(&self) -> bool {
        true
    }

    fn read(&self, run: &TestRun, printed: &str) -> Result<TestResults> {
        if self.is_nextest {
            return read_nextest(run, printed);
        }
        let head =
            pattern(r"(?m)^ +(?:Running (?:unittests )?(\S+) \(.*?([^/]+?)(?:-[0-9a-f]{16})?\)|Doc-tests (\S+))$");
        let heads: Vec<_> = head.captures_iter(printed).collect();
        ensure!(!heads.is_empty() || printed.contains("Finished "), "the tests do not build");
        let mut results = TestResults::default();
        for (index, found) in heads.iter().enumerate() {
            let end = heads.get(index + 1).map_or(printed.len(), |next| next.get_match().start());
            let suite = found
                .get(3)
                .map_or_else(|| format!("{} {}", &found[2], &found[1]), |it| format!("{} docs", it.as_str()));
            read_target(&suite, &printed[found.get_match().end()..end], &mut results);
        }
        Ok(results)
    }

    fn moves(&self, start: &Version, kept: &Path) -> Result<HasMoved> {
        let (mut old, mut new) = (Vec::new(), Vec::new());
        for (file, body) in start.iter().filter(|(file, _)| file_name(file).ends_with(".rs")) {
            old.extend(rust::functions(&String::from_utf8_lossy(&body.bytes(kept)?.unwrap_or_default())));
            new.extend(rust::functions(&std::fs::read_to_string(file).unwrap_or_default()));
        }
        Ok(Box::new(move |id| {
            // A test that no changed file defines is a doc test, comes from a macro, or is in a renamed module.
            let mut written = old.iter().filter(|(name, _)| id.name.rsplit("::").next() == Some(name)).peekable();
            written.peek().is_none() || written.any(|function| new.contains(function))
        }))
    }
}

fn read_target(suite: &str, text: &str, results: &mut TestResults) {
    let result_line = |start: &str| {
        pattern(&format!(r"(?m)^{start}test (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\. (.*)$"))
    };
    let announced = pattern(r"(?m)^running (\d+) test").captures(text).map_or(0, |found| found[1].parse().unwrap_or(0));
    let mut line = result_line("");
    // If a child process prints with no final line feed, its output comes before the next result on the same line.
    if line.find_iter(text).count() < announced {
        line = result_line("(?:|.*)");
    }
    let (mut count, place) = (0, pattern(r" ?\(line \d+\)"));
    for found in line.captures_iter(text) {
        let (name, ending) = (&found[1], &found[2]);
        let outcome = if ending.starts_with("ignored") {
            TestOutcome::Skipped
        // A child process's output can come between a test's name and its result.
        } else if ending == "FAILED" || (ending != "ok" && text.contains(&format!("\n    {name}\n"))) {
            let said = text.split_once(&format!("---- {name} stdout ----")).unwrap_or_default().1;
            TestOutcome::failed(
                said.split("\n---- ").next().and_then(|it| it.split("\nfailures:").next()).unwrap_or_default(),
            )
        } else {
            TestOutcome::Passed
        };
        count += 1;
        results.add(suite, &place.replace(name, ""), outcome);
    }
    let (began, ended) =
        (pattern(r"(?m)^running \d+ test").find_iter(text).count(), text.matches("test result: ").count());
    let has_failed = text.contains("\nerror: test failed") || text.contains("test result: FAILED");
    if began == 0 && count == 0 {
        // A target with `harness = false` is one test.
        results.add(
            suite,
            "main",
            if has_failed { TestOutcome::failed_with_end_of(text) } else { TestOutcome::Passed },
        );
    } else if began > ended || count < announced || (has_failed && !results.failed().iter().any(|id| id.suite == suite))
    {
        results.add(suite, "", TestOutcome::failed_with_end_of(&format!("{text}\nit ended after {count} tests")));
    }
}

/// Reads nextest's report, and adds the skipped tests, which only its output lists.
/// They are not added for a partial run, which skips every test that was not asked for.
fn read_nextest(run: &TestRun, printed: &str) -> Result<TestResults> {
    let mut results = junit::read_files([run.report().into()]).ok().context("the tests do not build")?;
    for skipped in
        pattern(r"(?m)^ +SKIP \[.*?\] (?:\(.*?\) )?(\S+) (\S+)$").captures_iter(printed).filter(|_| run.only.is_empty())
    {
        results.add(&skipped[1], &skipped[2], TestOutcome::Skipped);
    }
    Ok(results)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_test_is_lost_in_what_a_child_process_prints() {
        let read = |lines: &str| {
            let mut results = TestResults::default();
            read_target("a", &format!("\nrunning 2 tests\n{lines}\ntest result: ok. 2 passed\n"), &mut results);
            (Vec::from_iter(results.passed().iter().map(ToString::to_string)), results.failed().len())
        };
        assert_eq!(read("test one ... ok\nlatest donetest two ... ok"), (vec!["a::one".into(), "a::two".into()], 0));
        assert_eq!(read("test a_test - should panic ... ok\n1test two ... ok").0, ["a::a_test", "a::two"]);
        assert_eq!(read("test one ... ok\ntest two\n ... ok"), (vec!["a::one".into()], 1));
    }
}
