//! Describes one project's tests, with the contract's options for them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::runners::{Role, TestRunner};
use crate::platform::{Git, os_text, relative, resolve, top_of};
use crate::storage::config::{CommandLine, Patterns};
use crate::verify::source::language::{Language, holds_tests, language_of};
use crate::verify::source::scripts::{JUSTFILES, MAKEFILES, text_of};
use crate::verify::versions::Confinement;

pub struct TestConfig<'a> {
    pub runner: Box<dyn TestRunner + 'a>,
    /// The project's folder.
    pub root: PathBuf,
    /// The folder that the contract's paths are relative to.
    pub contract_root: PathBuf,
    /// The runner's language, or None for a plain command, which may test any language.
    pub language: Option<Language>,
    /// The runner's `KnownRunner::call`. It is empty for a plain command.
    pub call: &'static str,
    pub nth_call: usize,
    /// The workspace members to run. See `TestRun::members`, and `TestRun::nested` for the next field.
    pub members: Vec<String>,
    pub nested: Vec<PathBuf>,
    /// A command to run in place of the runner's usual one.
    pub run: Option<CommandLine>,
    pub test_paths: Option<&'a Patterns>,
    pub generated: Option<&'a Patterns>,
    /// The time limit for each run.
    pub limit: Duration,
    pub lock: Option<&'a str>,
    /// How runs on other versions of the files are confined.
    pub confinement: Confinement<'a>,
}

impl TestConfig<'_> {
    /// Returns a string that distinguishes this way of running tests from all others in the work tree.
    pub(super) fn identity(&self) -> String {
        let (folder, run) = (relative(top_of(&self.root), &self.root), self.run.as_ref().map(ToString::to_string));
        format!("{} {run:?} {folder:?} {} {:?}", self.runner.name(), self.nth_call, self.members)
    }

    /// Returns the file's role in the tests. `path` is relative to the contract's root.
    pub(super) fn role(&self, path: &Path) -> Role {
        let file = resolve(&self.contract_root, path);
        let inner = relative(&self.root, &file);
        let stated = self.test_paths.filter(|_| !path.starts_with("..")).map(|paths| paths.matches(path));
        match (self.runner.role(&inner), stated) {
            (Role::Code | Role::Mixed { is_settings: false, .. }, Some(true)) => Role::Test,
            (Role::Test, Some(false)) => Role::Code,
            (Role::Test | Role::TestWithHooks(_), None)
                if self.is_another_projects(&file, &inner) || self.is_imported_by_the_product(&inner) =>
            {
                Role::Code
            }
            (Role::Code, _) if self.may_call_the_runner(&inner) => Role::Settings,
            (role, _) => role,
        }
    }

    pub(super) fn is_a_test(&self, file: &Path) -> bool {
        matches!(self.role(&relative(&self.contract_root, file)), Role::Test | Role::TestWithHooks(_))
    }

    fn is_another_projects(&self, file: &Path, inner: &Path) -> bool {
        let is_elsewhere = inner.starts_with("..") || language_of(file) != self.language;
        self.run.is_none() && self.language.is_some() && is_elsewhere && holds_tests(file)
    }

    fn may_call_the_runner(&self, inner: &Path) -> bool {
        let name = inner.to_str().unwrap_or_default();
        let is_a_script = || name.contains("test") && (name.ends_with(".sh") || name.starts_with("script"));
        self.run.is_none()
            && (MAKEFILES.contains(&name) || JUSTFILES.contains(&name) || is_a_script())
            && text_of(&self.root, name).contains("test")
            && !inner.starts_with("..")
    }

    /// Lists the project's files in which `git grep` finds any of the texts.
    /// Paths are relative to the project's folder.
    pub(super) fn files_with(&self, flags: &str, texts: &[&str]) -> Vec<PathBuf> {
        let arguments = ["grep", "--untracked", "--no-recurse-submodules", "--no-color", "-Ilz", flags]
            .into_iter()
            .chain(texts.iter().flat_map(|text| ["-e", text]));
        let printed = Git::at(&self.root).ask(&Vec::from_iter(arguments), Vec::new()).unwrap_or_default().1;
        printed.split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(|name| os_text(name).into()).collect()
    }

    /// Whether product code imports the file, which is then only named like a test, as `test_plan.py` may be.
    fn is_imported_by_the_product(&self, inner: &Path) -> bool {
        let has_imports = matches!(language_of(inner), Some(Language::Python | Language::JavaScript));
        let is_in_a_folder_of_tests = matches!(self.runner.role(&inner.with_file_name("code")), Role::Test);
        if !has_imports || is_in_a_folder_of_tests || holds_tests(&self.root.join(inner)) {
            return false;
        }
        let import = format!(
            r"(import|require|from)[ (].*\b{}\b",
            inner.file_stem().unwrap_or_default().to_string_lossy().replace('.', r"\.")
        );
        let is_of_the_product = |file: &Path| {
            language_of(file) == language_of(inner) && matches!(self.runner.role(file), Role::Code | Role::Mixed { .. })
        };
        self.files_with("-E", &[&import]).iter().any(|file| is_of_the_product(file))
    }
}
