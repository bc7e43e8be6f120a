//! pytest, also for suites that are written for unittest. Its report is JUnit XML.

use std::path::Path;

use anyhow::{Context, Result, bail};
use walkdir::WalkDir;

use super::junit;
use super::names::{file_name, usual_role};
use super::runner::{Invocation, KnownRunner, Role, TestRun, TestRunner};
use crate::core::words::pattern;
use crate::verify::source::{doc_examples, manifest};
use crate::verify::suite::results::TestResults;
use crate::work::tree::is_cache;

const SETTINGS: [&str; 7] =
    ["pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "setup.cfg", "conftest.py"];
const MAX_LOOKED_AT: usize = 20_000;

pub const RUNNER: KnownRunner = KnownRunner {
    name: "pytest",
    program: "python3",
    manifests: &["pyproject.toml", "setup.py", "setup.cfg"],
    rank_in: |root| is_in(root).then_some(0),
    open: |root| Box::new(Pytest::of(root)),
};

struct Pytest {
    /// The files of unittest cases that pytest would not look at by their names.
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

fn is_in(root: &Path) -> bool {
    settings_say(root, "pytest")
        || python_files(root).any(|it| is_named_as_a_test(file_name(it.path())))
        || !Pytest::of(root).unittest_files.is_empty()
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

/// pytest writes `tests/test_a.py::Class::test` as the class name `tests.test_a.Class`.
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
        arguments
            .extend(["--rootdir=.", "--continue-on-collection-errors", "--maxfail=0", "--tb=short"].map(String::from));
        if !self.unittest_files.is_empty() {
            let names = self.unittest_files.iter().map(|file| file_name(Path::new(file)));
            let names = shlex::try_join(["test_*.py", "*_test.py"].into_iter().chain(names))?;
            arguments.push(format!("--override-ini=python_files={names}"));
        }
        // The text of a parameter may not survive the report.
        let asked = run.only.iter().map(|id| format!("./{id}").split('[').next().unwrap_or_default().to_owned());
        arguments.extend(indexmap::IndexSet::<_>::from_iter(asked));
        let mut invocation = Invocation::of(format!("{} \"$@\"", run.program("python3 -m pytest")), arguments);
        // Python takes a file of the same size and second for the one that it has compiled.
        invocation.env.push(("PYTHONDONTWRITEBYTECODE".into(), "1".into()));
        Ok(invocation)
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
            results.add(&file, if is_module { "" } else { &name }, junit::outcome(&case));
        }
        if results.tests.is_empty() && !run.only.is_empty() {
            bail!("pytest found none of the tests");
        }
        Ok(results)
    }
}
