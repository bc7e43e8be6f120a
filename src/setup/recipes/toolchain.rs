//! Finds how a project runs its tests, puts that into a recipe, and tries it.

use std::path::Path;
use std::time::Instant;

use regex::Regex;

use crate::core::words::listed;
use crate::platform::top_of;
use crate::verify::check::RunOptions;
use crate::verify::judge::{Work, with_work_in};
use crate::verify::kinds::{Contract, Tests};
use crate::verify::suite::{RunnerName, ScriptFailure, SuiteRuns, TestResults, has_a_manifest, test_script};

/// In a recipe, the keys after this line belong to the kind.
const KIND: &str = "kind = \"tests\"\n";
const WEAKER: &str = "It knows only the exit status, so it cannot catch a test that was emptied, bent, skipped or deleted, \
    nor prove a fix. If your tests can write JUnit XML, use kind = \"tests\" with `run` and `report`.";

pub enum Toolchain {
    /// The first is used.
    Runners(Vec<RunnerName>),
    Command(String),
    Unknown,
}

/// The nearest folder with a manifest of its own. A member of a Cargo workspace is one too.
pub fn package_around<'a>(folder: &'a Path, root: &Path) -> Option<&'a Path> {
    let mut inside = folder.ancestors().take_while(|it| it.starts_with(root) && *it != root);
    inside.find(|it| has_a_manifest(it))
}

impl Toolchain {
    pub fn of(root: &Path) -> Self {
        let has = |files: &[&str], pattern: &str| {
            let mut texts = files.iter().filter_map(|file| std::fs::read(root.join(file)).ok());
            texts.any(|text| Regex::new(pattern).is_ok_and(|it| it.is_match(&String::from_utf8_lossy(&text))))
        };
        let makefiles = &["GNUmakefile", "makefile", "Makefile"];
        let commands = [
            has(&["justfile", "Justfile", ".justfile"], r"(?m)^@?test(\s[^:\n]*)?:").then(|| "just test".into()),
            has(makefiles, r"(?m)^\.PHONY\s*:(.*\s)?test(\s|$)").then(|| "make test".into()),
            // Make does nothing, and succeeds, if `test` is also a folder and is not marked phony.
            has(makefiles, r"(?m)^test\s*:").then(|| "make -B test".into()),
            test_script(root).map(|line| line.to_string()),
        ];
        match RunnerName::all_in(root) {
            runners if !runners.is_empty() => Self::Runners(runners),
            _ => commands.into_iter().flatten().next().map_or(Self::Unknown, Self::Command),
        }
    }

    pub fn fill(&self, recipe: &str) -> String {
        let Some((head, keys)) = recipe.split_once(KIND) else { return recipe.into() };
        let line = match self {
            Self::Runners(runners) => return format!("{head}{KIND}runner = \"{}\"\n{keys}", runners[0]),
            Self::Command(line) => line,
            Self::Unknown => "echo Put the test command in this check.; exit 1",
        };
        let warning = textwrap::indent(&textwrap::fill(WEAKER, 100), "# ");
        format!("{head}kind = \"command\"\n{warning}\nrun = \"{line}\"\n")
    }

    /// Runs the tests once, and tells in a few lines what it found.
    pub fn try_out(&self, contract: &Contract, root: &Path, options: RunOptions) -> String {
        let runners = match self {
            Self::Runners(runners) => runners,
            Self::Command(line) => {
                return format!("No known test runner was found, so the check runs `{line}`. {WEAKER}");
            }
            Self::Unknown => return format!("No tests were found: put your test command in the check. {WEAKER}"),
        };
        let run = |mut work: Work| {
            let seen = work.observe(&|_| false)?;
            SuiteRuns::new(&work.context(&seen), &Tests::default().suite(root)?).run_with_script()
        };
        let began = Instant::now();
        let found = with_work_in(root, None, contract, options, run)
            .map_or_else(|error| format!("cannot run: {error:#}"), describe);
        let others =
            (runners.len() > 1).then(|| format!("\nAlso found: {}. Add a check for each.", listed(&runners[1..])));
        let package = (top_of(root) != root).then(|| format!("\nIt governs the sessions in {}.", root.display()));
        let more: String = others.into_iter().chain(package).collect();
        format!("Tried the tests with {} ({:.1}s): {found}{more}", runners[0], began.elapsed().as_secs_f64())
    }
}

fn describe((results, script): (TestResults, Option<ScriptFailure>)) -> String {
    let failed = results.failed();
    if let Some(id) = failed.iter().find(|id| id.is_a_suite()) {
        format!("they cannot run, as {id} does not load. No work can pass until it does:\n{}", results.message(id))
    } else if results.tests.is_empty() {
        "no test was found, and no work can pass without one".into()
    } else if !failed.is_empty() {
        let advice = "Work that no test proves then needs a review, unless `known_failures` lists them";
        format!("{}\nFailing already: {}. {advice}", results.totals(), listed(failed))
    } else if let Some((name, output)) = results
        .complaint
        .clone()
        .map(|it| ("the runner".into(), it))
        .or(script.map(|failure| (failure.line, failure.output)))
    {
        format!("{}\nAll the same, {name} fails:\n{output}", results.totals())
    } else {
        results.totals()
    }
}
