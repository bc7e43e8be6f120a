//! One project's tests, with what the contract states of them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::runners::{Role, TestRunner};
use crate::platform::{Git, relative, resolve, top_of};
use crate::storage::config::{CommandLine, Patterns};
use crate::verify::source::language::{Language, holds_tests, language_of};
use crate::verify::source::scripts::{JUSTFILES, MAKEFILES, text_of};
use crate::verify::versions::Confinement;

pub struct TestConfig<'a> {
    pub runner: Box<dyn TestRunner + 'a>,
    /// The project's folder.
    pub root: PathBuf,
    /// Where the contract's paths start.
    pub contract_root: PathBuf,
    /// None for a command, which may test any.
    pub language: Option<Language>,
    pub nth_call: usize,
    /// As in `TestRun`.
    pub members: Vec<String>,
    pub nested: Vec<PathBuf>,
    /// In place of the runner's usual command.
    pub run: Option<CommandLine>,
    pub test_paths: Option<&'a Patterns>,
    pub generated: Option<&'a Patterns>,
    /// For each run.
    pub limit: Duration,
    /// Of the other versions.
    pub confinement: Confinement<'a>,
}

impl TestConfig<'_> {
    /// Tells this way to run tests from all others in the work tree.
    pub(super) fn identity(&self) -> String {
        let (folder, run) = (relative(top_of(&self.root), &self.root), self.run.as_ref().map(ToString::to_string));
        format!("{} {run:?} {folder:?} {} {:?}", self.runner.name(), self.nth_call, self.members)
    }

    /// `path` starts at the contract's root.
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

    /// For a file that is only named like a test, as `test_plan.py` may be.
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
        let importers = Git::at(&self.root)
            .ask(&["grep", "--untracked", "--no-recurse-submodules", "-lE", "-e", &import], Vec::new())
            .unwrap_or_default()
            .1;
        let is_of_the_product = |file: &Path| {
            language_of(file) == language_of(inner) && matches!(self.runner.role(file), Role::Code | Role::Mixed { .. })
        };
        String::from_utf8_lossy(&importers).lines().any(|file| is_of_the_product(Path::new(file)))
    }
}
