//! Finds the projects of a work tree. A project is a folder and one way to run its tests.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::packages::workspace_of;
use crate::core::words::pattern;
use crate::platform::relative;
use crate::storage::config::{CommandLine, StoredPath};
use crate::verify::source::language::{Language, holds_tests, language_of, needs_a_test};
use crate::verify::source::scripts::{JUSTFILES, MAKEFILES, plain_calls};
use crate::verify::suite::{Candidate, RunnerName, calls_in, test_command};
use crate::work::baseline::CheckedFolder;
use crate::work::tree::unignored_files;

/// Files that mark a Python package's folder only if there is no Python manifest in or above that folder.
const MINOR_MANIFESTS: [&str; 3] = ["requirements.txt", "Pipfile", "tox.ini"];

#[derive(Clone)]
pub struct Project {
    pub folder: PathBuf,
    /// The test runner, or None if only a command is known.
    pub runner: Option<RunnerName>,
    /// The index of this project's call among the runner's calls in the test script.
    pub nth_call: usize,
    /// The command of a project that has no known runner.
    pub command: Option<CommandLine>,
    /// The root of the Cargo workspace that the project belongs to. A workspace's members are tested in one run.
    pub workspace: Option<PathBuf>,
}

impl Project {
    pub fn new(folder: &Path, runner: Option<RunnerName>) -> Self {
        Self { folder: folder.into(), runner, nth_call: 0, command: None, workspace: None }
    }

    /// Returns the runner's language, or None for a plain command, which may test any language.
    pub fn language(&self) -> Option<Language> {
        self.runner.map(|runner| runner.0.language)
    }
}

pub struct Projects {
    pub top: PathBuf,
    /// All the projects, sorted so that an outer project comes before those inside it.
    pub all: Vec<Project>,
    /// Each folder that has a manifest, whether or not it has tests, with the languages of its manifests.
    pub packages: BTreeMap<PathBuf, Vec<Language>>,
    files: BTreeSet<StoredPath>,
}

/// Whether the folder is left out of the search: vendored code, fixtures, templates, and anything in a hidden folder.
fn is_set_aside(folder: &Path) -> bool {
    static NAMES: LazyLock<Regex> = LazyLock::new(|| {
        let anywhere = r"\.[^/]+|node_modules|_?vendor(ed)?|third[-_]?party|(__)?(test[-_])?fixtures?(__)?|test[-_]?data|templates?|[^/]*\{\{[^/]*";
        pattern(&format!(r"(^|/)({anywhere})(/|$)|(^|/)(__)?tests?(__)?/"))
    });
    NAMES.is_match(&folder.to_string_lossy())
}

impl Projects {
    pub fn find(place: &CheckedFolder) -> Result<Self> {
        let git = place.git()?;
        let mut projects =
            Self { files: unignored_files(&git)?, top: git.root, all: Vec::new(), packages: BTreeMap::new() };
        let mut folders = BTreeSet::from([projects.top.clone(), place.root.clone()]);
        let mut minor = BTreeSet::new();
        for file in &projects.files {
            let (name, inner) = (file.file_name().unwrap_or_default().to_string_lossy(), file.parent().unwrap_or(file));
            let languages = Vec::from_iter(
                RunnerName::all().filter(|runner| runner.is_its_manifest(&name)).map(|runner| runner.0.language),
            );
            let is_minor = [MINOR_MANIFESTS, MAKEFILES, JUSTFILES].as_flattened().contains(&&*name);
            if (languages.is_empty() && !is_minor) || !projects.top.join(file).exists() {
                continue;
            }
            let folder = PathBuf::from_iter(projects.top.iter().chain(inner));
            let is_a_member =
                || name == "Cargo.toml" && workspace_of(&folder, &projects.top).is_some_and(|root| root != folder);
            if is_set_aside(inner) && folder != place.root && !is_a_member() {
                continue;
            } else if !is_minor {
                projects.packages.entry(folder.clone()).or_default().extend(languages);
            } else if inner.ends_with("tests") || inner.ends_with("test") {
                continue;
            } else if MINOR_MANIFESTS.contains(&&*name) {
                minor.insert(folder.clone());
            }
            folders.insert(folder);
        }
        for folder in minor {
            if projects.package_around(&folder, Language::Python).is_none() {
                projects.packages.entry(folder).or_default().push(Language::Python);
            }
        }
        for folder in &folders {
            let found = projects.with_a_runner(folder, *folder == place.root);
            projects.all.extend(found);
        }
        let commands = Vec::from_iter(folders.iter().filter_map(|folder| projects.with_a_command(folder)));
        projects.all.extend(commands);
        projects.all.sort_by(|one, other| one.folder.cmp(&other.folder));
        Ok(projects)
    }

    /// The nearest folder, from `path` upwards, that has a manifest of the language.
    pub fn package_around<'a>(&self, path: &'a Path, language: Language) -> Option<&'a Path> {
        path.ancestors()
            .find(|folder| self.packages.get(*folder).is_some_and(|languages| languages.contains(&language)))
    }

    /// Lists the files in `folder`, relative to it. Leaves out the nested packages for which `is_apart` is true.
    pub fn files_in(&self, folder: &Path, is_apart: impl Fn(&Path) -> bool) -> Vec<&Path> {
        let inner = relative(&self.top, folder);
        let below = self
            .packages
            .keys()
            .filter(|package| package.starts_with(folder) && *package != folder && is_apart(package));
        let apart = Vec::from_iter(below.map(|package| relative(folder, package)));
        let files = self.files.range(StoredPath(inner.clone())..).map_while(|file| file.strip_prefix(&inner).ok());
        files.filter(|file| !apart.iter().any(|package| file.starts_with(package))).collect()
    }

    fn with_a_runner(&self, folder: &Path, is_the_root: bool) -> Vec<Project> {
        let mut languages = Vec::from_iter(RunnerName::all().map(|runner| runner.0.language));
        languages.dedup();
        languages
            .into_iter()
            .flat_map(|language| self.of_language(folder, language, is_the_root || folder == self.top))
            .collect()
    }

    fn of_language(&self, folder: &Path, language: Language, is_a_root: bool) -> Vec<Project> {
        let runners = RunnerName::all().filter(|runner| runner.0.language == language);
        let outer =
            self.all.iter().rfind(|outer| folder.starts_with(&outer.folder) && outer.language() == Some(language));
        let is_a_package = self.package_around(folder, language) == Some(folder);
        if outer.is_some_and(|outer| !is_a_package || outer.runner.is_some_and(|runner| runner.0.runs_nested_packages))
        {
            return Vec::new();
        }
        let is_apart = |package: &Path| self.packages[package].contains(&language);
        let candidate = Candidate { folder, files: self.files_in(folder, is_apart) };
        if !is_a_package && !candidate.files.iter().any(|file| language_of(file) == Some(language)) {
            return Vec::new();
        }
        let project = |runner| Project::new(folder, Some(runner));
        if language == Language::JavaScript {
            let calls = |runner: RunnerName| {
                calls_in(runner.0.call, folder)
                    .into_iter()
                    .enumerate()
                    .map(move |(nth_call, place)| (place, Project { nth_call, ..project(runner) }))
            };
            let called = BTreeMap::from_iter(runners.clone().flat_map(calls));
            // A nested package whose script calls no runner is tested by the project above it.
            if !called.is_empty() || outer.is_some() {
                return called.into_values().collect();
            }
        }
        let called = runners
            .clone()
            .find(|runner| language != Language::JavaScript && !plain_calls(folder, runner.0.call).is_empty());
        let shown = || runners.clone().find(|runner| (is_a_package || is_a_root) && (runner.0.is_in)(&candidate));
        let Some(runner) = called.or_else(shown) else { return Vec::new() };
        let workspace = (language == Language::Rust).then(|| workspace_of(folder, &self.top)).flatten();
        // A nested crate with no tests is skipped, since Cargo would leave a needless lock file and build folder there.
        let has_no_tests = || {
            !candidate.files.iter().any(|file| language_of(file) == Some(language) && holds_tests(&folder.join(file)))
        };
        if language == Language::Rust && workspace.is_none() && outer.is_some() && has_no_tests() {
            return Vec::new();
        }
        let calls = plain_calls(workspace.as_deref().unwrap_or(folder), runner.0.call).len().max(1);
        (0..calls).map(|nth_call| Project { workspace: workspace.clone(), nth_call, ..project(runner) }).collect()
    }

    /// Makes a project of the folder's `test` target or script, if the folder has source that no known runner tests.
    fn with_a_command(&self, folder: &Path) -> Option<Project> {
        let around = Vec::from_iter(self.all.iter().filter(|project| folder.starts_with(&project.folder)));
        let has_a_project = |package: &Path| self.all.iter().any(|project| project.folder == package);
        let is_untested = |file: &&Path| {
            needs_a_test(file)
                && !is_set_aside(file.parent().unwrap_or(file))
                && around.iter().all(|project| project.language() != language_of(file))
        };
        let has_own_script = self.package_around(folder, Language::JavaScript) == Some(folder) && folder != self.top;
        let is_wanted = !has_a_project(folder)
            && (self.all.is_empty() || has_own_script || self.files_in(folder, has_a_project).iter().any(is_untested));
        Some(Project { command: Some(is_wanted.then(|| test_command(folder))??), ..Project::new(folder, None) })
    }
}
