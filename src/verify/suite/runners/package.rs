//! The code that the JavaScript runners share. Each is called the way the `test` script of package.json calls it.

use std::path::Path;

use anyhow::{Result, bail};

use super::events;
use super::names::{file_name, is_a_test_file, usual_role};
use super::runner::{Candidate, Invocation, Role, Script, Splice, TestRun, TestRunner};
use crate::core::words::pattern;
use crate::platform::{WorkTree, top_of};
use crate::storage::config::CommandLine;
use crate::verify::source::language::{Language, language_of};
use crate::verify::source::scripts::{package_json, package_steps, plain_calls, steps_of, words_of};
use crate::verify::suite::results::TestResults;

const LOCK_FILES: [(&str, &str); 5] = [
    ("package-lock.json", "npm"),
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
];

#[derive(Clone, Copy)]
pub struct PackageRunner {
    /// Whether it can run single tests or suites.
    pub can_narrow: bool,
    /// The command to use when no script calls the runner.
    pub usual: &'static str,
    /// A regular expression for the runner's call. See `KnownRunner::call`.
    pub call: &'static str,
    /// The index of the call to use, among the runner's calls in the script.
    pub nth: usize,
    /// The flags to remove because they conflict with donewatch's own. A flag that ends in `=` takes a value.
    pub clashing: &'static str,
    /// A regular expression for the names of the runner's settings files.
    pub settings_files: Option<&'static str>,
    /// Splices the keys of package.json that hold the runner's settings, and `scripts`.
    pub splice_package_json: Splice,
    /// Splices the tests inside a source file, if the runner supports such tests.
    pub splice_source: Option<Splice>,
    pub arguments: fn(&TestRun) -> Result<Vec<String>>,
    pub read: fn(&TestRun, &str) -> Result<TestResults>,
}

/// Matches a call of any JavaScript runner.
const ANY_CALL: &str = r"\b(jest|vitest|_?mocha)\b|\s--test\b|^bun test\b";

/// Returns the offset in `step` at which the runner's arguments begin.
fn end_of_call(call: &str, step: &str) -> Option<usize> {
    Some(pattern(&format!(r"(?:^|[\s/])({call})(?:\s|$)")).captures(step)?.get(1)?.end())
}

pub fn with_npx(call: &str) -> String {
    format!("(?:npx )?(?:{call})")
}

/// Lists the steps of package.json's `test` script or, if none calls the runner, its plain calls in make or just.
fn steps_with(call: &str, folder: &Path) -> Vec<String> {
    let steps = package_steps(folder, "test");
    if steps.iter().any(|step| end_of_call(call, step).is_some()) {
        steps
    } else {
        Some(plain_calls(folder, &with_npx(call))).filter(|calls| !calls.is_empty()).unwrap_or(steps)
    }
}

/// Lists the indices of the steps that call the runner in the project's script.
pub fn calls_in(call: &str, folder: &Path) -> Vec<usize> {
    let steps = steps_with(call, folder);
    (0..steps.len()).filter(|place| end_of_call(call, &steps[*place]).is_some()).collect()
}

/// Whether the package depends on the runner and has tests. This detects a runner that no script calls.
pub fn depends_on(name: &str, candidate: &Candidate) -> bool {
    let package = package_json(candidate.folder);
    ["devDependencies", "dependencies"].iter().any(|list| package[list][name].is_string()) && has_tests(candidate)
}

pub fn has_tests(candidate: &Candidate) -> bool {
    candidate.files.iter().any(|file| language_of(file) == Some(Language::JavaScript) && is_a_test_file(file))
}

impl PackageRunner {
    fn place_among(&self, steps: &[String]) -> Option<usize> {
        (0..steps.len()).filter(|place| end_of_call(self.call, &steps[*place]).is_some()).nth(self.nth)
    }

    fn without_clashing(&self, text: &str) -> String {
        let (mut words, mut kept) = (words_of(text).into_iter().peekable(), Vec::new());
        while let Some(word) = words.next() {
            let flag = word.split('=').next().unwrap_or(word);
            match self.clashing.split(' ').find(|clashing| clashing.trim_end_matches('=') == flag) {
                Some(clashing) if clashing.ends_with('=') && flag == word => {
                    _ = words.next_if(|value| !value.starts_with('-'))
                }
                Some(_) => {}
                None => kept.push(word),
            }
        }
        kept.join(" ")
    }
}

/// Returns the command that runs the project's `test` script through its package manager.
pub fn test_script(root: &Path) -> Option<CommandLine> {
    // A script that only calls the members of a workspace has no tests of its own.
    let tests_nothing = pattern(
        r"^(echo|exit|true)\b|^(turbo|lerna|nx) |^(npm|pnpm|yarn|bun)\b.* (-r|--recursive|--filter|-F|-ws?|(--)?workspaces?)\b",
    );
    steps_of(package_json(root)["scripts"]["test"].as_str()?).iter().find(|step| !tests_nothing.is_match(step))?;
    let mut folders = root.ancestors().take_while(|it| it.starts_with(top_of(root)));
    let locked = folders.find_map(|folder| LOCK_FILES.iter().find(|(file, _)| folder.join(file).exists()));
    Some(CommandLine::of_words([locked.map_or("npm", |it| it.1), "run", "test"].map(String::from).into()))
}

/// Fails if a linked worktree uses packages that were installed in another checkout and link to that checkout's code.
fn require_own_packages(root: &Path) -> Result<()> {
    let Some(WorkTree { repository, .. }) = WorkTree::around(root).filter(|it| it.repository != top_of(root)) else {
        return Ok(());
    };
    let packages = root.ancestors().map(|it| it.join("node_modules")).find(|it| it.is_dir()).unwrap_or_default();
    let links = walkdir::WalkDir::new(packages).min_depth(1).max_depth(2).into_iter().flatten();
    for real in links.filter(|it| it.path_is_symlink()).filter_map(|it| it.path().canonicalize().ok()) {
        if !real.iter().any(|it| it == "node_modules")
            && top_of(&real) != top_of(root)
            && WorkTree::around_real(&real).repository == repository
        {
            bail!(
                "the tests would load {} from another checkout: install the packages in this worktree",
                real.display()
            );
        }
    }
    Ok(())
}

impl TestRunner for PackageRunner {
    fn name(&self) -> String {
        self.usual.into()
    }

    fn role(&self, path: &Path) -> Role {
        match file_name(path) {
            "package.json" => Role::Mixed { splice: self.splice_package_json, is_settings: true },
            name if self.settings_files.is_some_and(|names| pattern(names).is_match(name)) => Role::Settings,
            _ => match (usual_role(path), self.splice_source) {
                (Role::Code, Some(splice)) if language_of(path) == Some(Language::JavaScript) => {
                    Role::Mixed { splice, is_settings: false }
                }
                (role, _) => role,
            },
        }
    }

    fn can_narrow(&self) -> bool {
        self.can_narrow
    }

    fn prints_its_report(&self) -> bool {
        self.usual == "mocha"
    }

    fn read_unfinished(&self, run: &TestRun, _printed: &str) -> TestResults {
        events::read_unfinished(run, true)
    }

    fn script(&self, root: &Path) -> Option<Script> {
        let (mut other_steps, any_call) = (package_steps(root, "test"), pattern(ANY_CALL));
        let place = self.place_among(&other_steps);
        // If the script has several runner calls, the project of the first call checks the script's other steps.
        let is_the_first = other_steps.iter().take(place.unwrap_or_default()).all(|step| !any_call.is_match(step));
        place.map(|place| other_steps.remove(place));
        let does_more = is_the_first && other_steps.iter().any(|step| place.is_none() || !any_call.is_match(step));
        Some(Script { line: test_script(root).filter(|_| !other_steps.is_empty())?, other_steps, does_more })
    }

    fn command(&self, run: &TestRun) -> Result<Invocation> {
        require_own_packages(run.original)?;
        let mut steps =
            run.stated.map_or_else(|| steps_with(self.call, run.folder), |line| steps_of(&line.to_string()));
        let place = self.place_among(&steps);
        let step = place.map_or(self.usual.to_owned(), |place| steps[place].clone());
        steps.truncate(place.unwrap_or_default());
        // Build steps are needless in the user's tree, where the script has just run. A copy needs them, but no linter.
        let (always, needless) =
            (pattern(r"^(cd|export) "), pattern(&format!(r"lint|prettier|noEmit|\b(standard|xo|biome)\b|{ANY_CALL}")));
        let must_build = run.is_in_a_copy() || run.stated.is_some();
        steps.retain(|step| always.is_match(step) || (must_build && !needless.is_match(step)));
        let (head, rest) = step.split_at(end_of_call(self.call, &step).unwrap_or(step.len()));
        let (head, rest) = (self.without_clashing(head), self.without_clashing(rest));
        // Vitest takes its mode as a first argument. That is removed, since donewatch sets the mode with a flag.
        let rest = pattern(r"^(run|watch|dev)(\s|$)").replace(&rest, "");
        steps.push(format!("{head} \"$@\" {rest}"));
        let mut invocation = Invocation::of(steps.join(" &&\n"), (self.arguments)(run)?);
        // `CI` keeps the runners from watching files and from writing missing snapshots.
        invocation.env.extend([("CI".into(), "true".into()), ("DONEWATCH_REPORT".into(), run.report())]);
        Ok(invocation)
    }

    fn read(&self, run: &TestRun, printed: &str) -> Result<TestResults> {
        (self.read)(run, printed)
    }
}
