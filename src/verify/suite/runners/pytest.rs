//! pytest, which also runs suites that are written for unittest. Its report is JUnit XML.

use std::path::Path;

use anyhow::{Context, Result, bail};
use walkdir::WalkDir;

use super::junit;
use super::names::{file_name, usual_role};
use super::runner::{Candidate, Invocation, KnownRunner, Role, TestRun, TestRunner};
use crate::core::words::pattern;
use crate::verify::source::language::Language;
use crate::verify::source::scripts::text_of;
use crate::verify::source::{doc_examples, manifest};
use crate::verify::suite::results::{TestId, TestOutcome, TestResults};
use crate::work::tree::is_cache;

const SETTINGS: [&str; 7] =
    ["pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "setup.cfg", "conftest.py"];
const MAX_LOOKED_AT: usize = 20_000;

const CALL: &str = r"(?:python[\d.]* -m )?(?:pytest|py\.test)";
const PYTHON_MANIFESTS: &[&str] = &["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "manage.py"];

pub const RUNNER: KnownRunner = KnownRunner {
    name: "pytest",
    program: "python3",
    language: Language::Python,
    manifests: PYTHON_MANIFESTS,
    runs_nested_packages: false,
    call: CALL,
    is_in: |candidate| {
        has_tests(candidate)
            || (settings_say(candidate.folder, "pytest")
                && candidate.has_file(|name| name.ends_with(".py") || settings_say(candidate.folder, "doctest")))
    },
    open: |root, _| Box::new(Pytest::of(root)),
};

pub fn has_tests(candidate: &Candidate) -> bool {
    let holds_cases =
        || Pytest::of(candidate.folder).unittest_files.iter().any(|file| candidate.files.contains(&Path::new(file)));
    candidate.has_file(|name| name.ends_with(".py") && is_named_as_a_test(name))
        || (candidate.has_file(|name| name.ends_with(".py")) && holds_cases())
}

/// Whether the project's settings name pytest, or its tests need it.
pub fn is_asked_for(candidate: &Candidate) -> bool {
    let is_a_list = |file: &Path| file.to_string_lossy().contains("requirements") || file.ends_with("Pipfile");
    let lists_it =
        |file: &&Path| is_a_list(file) && text_of(candidate.folder, &file.to_string_lossy()).contains("pytest");
    candidate.has("conftest.py")
        || candidate.has("pytest.ini")
        || settings_say(candidate.folder, "pytest")
        || candidate.files.iter().any(lists_it)
}

struct Pytest {
    /// The files with unittest cases whose names pytest would not collect by default.
    unittest_files: Vec<String>,
}

fn is_named_as_a_test(name: &str) -> bool {
    name.starts_with("test_") || name.ends_with("_test.py")
}

fn python_files(root: &Path) -> impl Iterator<Item = walkdir::DirEntry> {
    let is_own = |it: &walkdir::DirEntry| !file_name(it.path()).starts_with('.') && !is_cache(it.path());
    let walk = WalkDir::new(root).min_depth(1).into_iter().filter_entry(is_own);
    walk.take(MAX_LOOKED_AT).flatten().filter(|it| file_name(it.path()).ends_with(".py"))
}

fn settings_say(root: &Path, word: &str) -> bool {
    let mut files = SETTINGS.iter().chain(&["pyproject.toml"]);
    files.any(|name| std::fs::read_to_string(root.join(name)).is_ok_and(|text| text.contains(word)))
}

impl Pytest {
    pub fn of(root: &Path) -> Self {
        let (cases, helper) =
            (pattern(r"(?ms)^class \w+\([^)]*TestCase.*^\s+(async )?def test"), pattern("__init__|base|mixin"));
        let holds_cases = |file: &Path| {
            !is_named_as_a_test(file_name(file))
                && !helper.is_match(file_name(file))
                && std::fs::read_to_string(file).is_ok_and(|text| cases.is_match(&text))
        };
        let is_left_to_us = !settings_say(root, "python_files");
        let files = python_files(root).take_while(|_| is_left_to_us).filter(|it| holds_cases(it.path()));
        Self {
            unittest_files: files.filter_map(|it| Some(it.path().strip_prefix(root).ok()?.to_str()?.into())).collect(),
        }
    }
}

/// Splits a class name from the report into a file and a class. pytest reports `tests/test_a.py::Class::test` under the
/// class name `tests.test_a.Class`.
fn split_class_name(folder: &Path, dotted: &str) -> Option<(String, String)> {
    let mut ends = dotted.match_indices('.').map(|(at, _)| at).chain([dotted.len()]);
    ends.find_map(|end| {
        let (head, rest) = (&dotted[..end], dotted.get(end + 1..).unwrap_or_default());
        if folder.join(format!("{head}.py")).is_file() && !head.is_empty() {
            return Some((format!("{head}.py"), rest.replace('.', "::")));
        }
        let inner = Some(folder.join(head)).filter(|it| it.is_dir() && !head.is_empty())?;
        split_class_name(&inner, rest).map(|(file, class)| (format!("{head}/{file}"), class))
    })
}

impl TestRunner for Pytest {
    fn name(&self) -> String {
        "pytest".into()
    }

    fn role(&self, path: &Path) -> Role {
        match file_name(path) {
            "pyproject.toml" => Role::Mixed {
                splice: |code, tests| manifest::splice_toml(code, tests, "tool.pytest"),
                is_settings: true,
            },
            name if SETTINGS.contains(&name) => Role::Settings,
            _ if self.unittest_files.iter().any(|file| path == file) => Role::Test,
            name => match usual_role(path) {
                Role::Code if name.ends_with(".py") => {
                    Role::Mixed { splice: doc_examples::splice_python, is_settings: false }
                }
                role => role,
            },
        }
    }

    fn command(&self, run: &TestRun) -> Result<Invocation> {
        let mut arguments = vec![
            format!("--junitxml={}", run.report()),
            format!("--override-ini=cache_dir={}", run.out.join("cache").display()),
        ];
        arguments.extend(
            ["--rootdir=.", "--continue-on-collection-errors", "--maxfail=0", "--tb=short", "--verbosity=1"]
                .map(String::from),
        );
        let program = run.program(CALL, "python3 -m pytest");
        // If the project blocks the `junitxml` plugin, it can be loaded only under its module's name.
        if program.contains("no:junitxml") || settings_say(run.folder, "no:junitxml") {
            arguments.extend(["-p", "no:junitxml", "-p", "_pytest.junitxml"].map(String::from));
        }
        arguments.extend(run.nested.iter().map(|project| format!("--ignore={}", project.display())));
        if !self.unittest_files.is_empty() {
            let names = self.unittest_files.iter().map(|file| file_name(Path::new(file)));
            let names = shlex::try_join(["test_*.py", "*_test.py"].into_iter().chain(names))?;
            arguments.push(format!("--override-ini=python_files={names}"));
        }
        // Parameters are left off the names, since the report may have altered their text.
        let asked = run.only.iter().map(|id| format!("./{id}").split('[').next().unwrap_or_default().to_owned());
        arguments.extend(indexmap::IndexSet::<_>::from_iter(asked));
        let mut invocation = Invocation::of(format!("{program} \"$@\""), arguments);
        // Python would reuse stale bytecode for a file with the same size and the same time to the second.
        invocation.env.push(("PYTHONDONTWRITEBYTECODE".into(), "1".into()));
        Ok(invocation)
    }

    fn read_unfinished(&self, _run: &TestRun, printed: &str) -> TestResults {
        let mut results = TestResults::default();
        for line in pattern(r"(?m)^(?:\[gw\d+\].*?(?<early>[A-Z]+) )?(?<file>[^\s:]+)::(?<name>[^\s\[]+(?:\[.*?\])?) ?(?<ending>PASSED|FAILED|ERROR|SKIPPED|X\w+)?").captures_iter(printed) {
let outcome = match line.name("ending").or(line.name("early")).map(|word| word.as_str()) {
None => TestOutcome::hanging(),
Some("PASSED") => TestOutcome::Passed,
Some("FAILED" | "ERROR") => TestOutcome::failed("it failed before the run's time was over"),
Some(_) => TestOutcome::Skipped,
};
results.tests.insert(TestId::new(&line["file"], &line["name"]), outcome);
}
        results
    }

    fn read(&self, run: &TestRun, printed: &str) -> Result<TestResults> {
        if pattern(r"(?m)^(!+ .*(Exit|Interrupt|stopping).* !+|INTERNALERROR>.*)$").is_match(printed) {
            bail!("pytest ended early");
        }
        let mut results = TestResults::default();
        for case in junit::cases(Path::new(&run.report())).context("pytest wrote no report")? {
            let is_module = case.class.is_empty();
            let dotted = if is_module { &case.name } else { &case.class };
            let (file, class) = split_class_name(run.folder, dotted).unwrap_or_else(|| (dotted.clone(), String::new()));
            let name = if class.is_empty() { case.name.clone() } else { format!("{class}::{}", case.name) };
            // A test that is tried again, or whose teardown fails, is in the report more than once.
            let id = TestId::new(&file, if is_module { "" } else { &name });
            if !results.lists_as_failed(&id) {
                results.tests.insert(id, junit::outcome(&case));
            }
        }
        if results.tests.is_empty() && !run.only.is_empty() {
            bail!("pytest found none of the tests");
        }
        Ok(results)
    }
}
