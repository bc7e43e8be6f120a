//! Finds and tries a repository's tests and linters, and puts them into a recipe.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use strum::VariantArray;

use crate::core::words::{counted, listed, listed_if_any};
use crate::platform::{relative, top_of};
use crate::verify::check::CheckContext;
use crate::verify::kinds::{Lint, Tests};
use crate::verify::lint::{Tool, others_named_in};
use crate::verify::projects::{Projects, configs_of};
use crate::verify::suite::{ScriptFailure, SuiteRuns, TestResults, has_a_manifest, try_out};

/// The line of a recipe that sets the `tests` kind. The keys after it belong to that kind.
const KIND: &str = "kind = \"tests\"\n";
const NO_TESTS: &str = "run = \"echo Put the test command in this check.; exit 1\"\n";
const WEAKER: &str = "donewatch sees only this command's exit status, so it counts as one test. If it can write JUnit XML, set `run` and `report` in the check.";

/// What a first run of the project's tests and linters has shown.
#[derive(Default)]
pub struct Toolchain {
    has_tests: bool,
    /// A `lint` check for each tool that could run.
    lint_checks: String,
    /// The lines to show the user, one for each project and each tool.
    pub lines: Vec<String>,
}

/// Returns the nearest folder around `folder`, and below `root`, that has a manifest of its own.
/// A member of a Cargo workspace counts too.
pub fn package_around<'a>(folder: &'a Path, root: &Path) -> Option<&'a Path> {
    let mut inside = folder.ancestors().take_while(|it| it.starts_with(root) && *it != root);
    inside.find(|it| has_a_manifest(it))
}

impl Toolchain {
    /// Runs each project's tests and each linter once.
    pub fn try_out(context: &CheckContext) -> Result<Self> {
        let (root, found, mut toolchain) = (context.root(), Projects::find(context.place)?, Self::default());
        toolchain.try_the_tests(context, &found);
        let folders = BTreeSet::from_iter(
            found.packages.keys().map(PathBuf::as_path).chain([root]).filter(|folder| folder.starts_with(root)),
        );
        toolchain.try_the_linters(context, &folders);
        toolchain.lines.extend((top_of(root) != root).then(|| {
            format!(
                "This contract checks the sessions that start in {}, and any other that changes that folder.",
                root.display()
            )
        }));
        Ok(toolchain)
    }

    fn try_the_tests(&mut self, context: &CheckContext, found: &Projects) {
        let (tests, root) = (Tests::default(), context.root());
        let (keys, all) = (tests.keys(root, false), Vec::from_iter(&found.all));
        let own = Vec::from_iter(found.all.iter().filter(|project| project.folder.starts_with(root)));
        for config in configs_of(&keys, root, &own, &all) {
            let began = Instant::now();
            let shown = try_out(&SuiteRuns::new(context, &config))
                .map_or_else(|error| format!("they cannot run: {error:#}"), describe);
            let name = config
                .runner
                .name()
                .replace("cargo test", "cargo")
                .replace("go test", "go")
                .replace("node --test", "node");
            self.lines.push(format!(
                "Ran the tests{} with {name} ({:.1}s): {shown}",
                place_of(root, &config.root),
                began.elapsed().as_secs_f64()
            ));
            self.lines.extend(config.language.is_none().then(|| WEAKER.into()));
        }
        self.has_tests = !found.all.is_empty();
        self.lines.extend((!self.has_tests).then(|| {
            "No tests were found. Put your test command in the contract, as the `run` of its `tests` check.".into()
        }));
    }

    fn try_the_linters(&mut self, context: &CheckContext, folders: &BTreeSet<&Path>) {
        let (root, mut tried, mut unknown) = (context.root(), Vec::<(Tool, &Path)>::new(), BTreeSet::new());
        for (&folder, &tool) in folders.iter().flat_map(|folder| Tool::VARIANTS.iter().map(move |tool| (folder, tool)))
        {
            // These tools find the settings in subfolders by themselves, so one run in an outer folder is enough.
            let is_covered = |(other, outer): &(Tool, &Path)| {
                *other == tool
                    && folder.starts_with(outer)
                    && matches!(tool, Tool::Ruff | Tool::Flake8 | Tool::Biome | Tool::Clippy)
            };
            if tried.iter().any(is_covered) || !tool.is_set_up_in(folder) {
                continue;
            }
            tried.push((tool, folder));
            let cwd = (folder != root).then(|| relative(root, folder).display().to_string());
            let (lint, place) =
                (Lint { tool: Some(tool), cwd: cwd.clone(), ..Lint::default() }, place_of(root, folder));
            match lint.linter(root).findings(context, None) {
                Ok(found) => {
                    let number = tried.iter().filter(|(other, _)| *other == tool).count();
                    let name = if number > 1 { format!("{tool} {number}") } else { tool.to_string() };
                    let cwd = cwd.map(|cwd| format!("cwd = {}\n", toml::Value::from(cwd))).unwrap_or_default();
                    self.lint_checks +=
                        &format!("\n[[check]]\nname = \"{name}\"\nkind = \"lint\"\ntool = \"{tool}\"\n{cwd}");
                    self.lines.push(format!(
                        "Ran {tool}{place}: {}. Only new findings will fail the check.",
                        counted(found.len() as u64, "finding")
                    ));
                }
                Err(error) => self.lines.push(format!("The contract leaves out {tool}{place}, since {error}")),
            }
        }
        unknown.extend(folders.iter().flat_map(|folder| others_named_in(folder)));
        self.lines.extend(listed_if_any(unknown).map(|names| {
            format!("The contract leaves out {names}. To include a tool that prints FILE:LINE, add a `lint` check with its command as `run`.")
        }));
    }

    pub fn fill(&self, recipe: &str) -> String {
        match recipe.split_once(KIND) {
            None => recipe.into(),
            // The project has no tests, but the recipe checks a service, which is enough. Drop the `tests` check.
            Some((head, _)) if !self.has_tests && head.contains("[[service]]") => {
                head.rsplit_once("\n[[check]]").unwrap_or_default().0.to_owned() + &self.lint_checks
            }
            Some((head, _)) if !self.has_tests => format!("{head}kind = \"command\"\n{NO_TESTS}{}", self.lint_checks),
            Some(_) => format!("{recipe}{}", self.lint_checks),
        }
    }
}

fn place_of(root: &Path, folder: &Path) -> String {
    if folder == root { String::new() } else { format!(" in {}", relative(root, folder).display()) }
}

fn describe((results, script): (TestResults, Option<ScriptFailure>)) -> String {
    let failed = results.failed();
    if let Some(id) = failed.iter().find(|id| id.is_a_suite()) {
        format!(
            "they cannot run, since {id} does not load. The check cannot pass until you fix that:\n{}",
            results.message(id)
        )
    } else if results.tests.is_empty() {
        "no test was found. The check cannot pass until you add one.".into()
    } else if !failed.is_empty() {
        let advice = "`donewatch review` will ask you once whether to ignore them.";
        format!("{}\nThese tests already fail: {}. {advice}", results.totals(), listed(failed))
    } else if let Some((name, output)) = results
        .complaint
        .clone()
        .map(|it| ("the runner".into(), it))
        .or(script.map(|failure| (failure.line, failure.output)))
    {
        format!("{}\nNo single test fails, but {name} does:\n{output}", results.totals())
    } else {
        results.totals()
    }
}
