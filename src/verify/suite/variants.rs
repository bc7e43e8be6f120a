//! Builds the versions of the files that a verdict needs. Each changed file is split into code, tests and settings.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::config::TestConfig;
use super::runners::{Role, is_a_test_file};
use super::test_data::{may_be_data, read_only_by_tests};
use crate::core::words::pattern;
use crate::platform::resolve;
use crate::verify::check::CheckContext;
use crate::verify::reading::{Edit, Renames};
use crate::verify::source::language::{holds_tests, language_of, without_new_marks};
use crate::verify::source::syntax::Source;
use crate::verify::versions::{FileContent, Version};
use crate::work::tree::Change;

/// The versions of the files on which the tests are run. Another session's files are the same in all of them.
#[derive(Default)]
pub struct Versions {
    pub start: Version,
    /// The new code, with the tests, helpers and settings of the start.
    pub old_tests: Version,
    /// The new code and tests, with the runner's settings and hooks of the start.
    pub old_settings: Version,
    /// The new tests, with none of this session's work on the code.
    pub old_code: Version,
    /// The changed files that hold the runner's settings rather than tests.
    pub settings_files: Vec<PathBuf>,
    /// The files in which this session changed tests, helpers or settings.
    pub own_tests: Vec<PathBuf>,
    /// The text of the session's new code files. The old code lacks these files, and so also the tests inside them.
    pub new_sources: Vec<String>,
    /// The session's own changes to source files in the project's language. Paths are relative to the contract's root.
    pub edits: Vec<Edit>,
    pub renames: Renames,
}

impl Versions {
    pub fn of(context: &CheckContext, suite: &TestConfig) -> Result<Self> {
        let mut versions = Self::default();
        let has_changed_code =
            context.observation.files().any(|(path, _)| language_of(path).is_some() && !is_a_test_file(path));
        let is_a_folder = |path: &Path| context.root().join(path).symlink_metadata().is_ok_and(|file| file.is_dir());
        let changes = context.changes(|path| !is_a_folder(path))?;
        let may_be_test_data = changes.iter().filter(|(path, change)| {
            has_changed_code
                && change.before.is_some()
                && !change.clues.is_rewritten_by_checks
                && may_be_data(path)
                && matches!(suite.role(path), Role::Code)
        });
        let test_data =
            read_only_by_tests(suite, may_be_test_data.map(|(path, _)| resolve(context.root(), path)).collect())?;
        for (path, change) in changes {
            // A golden file that its test rewrote is included, or the test would be compared with its own output.
            if !change.clues.is_rewritten_by_checks
                || (has_changed_code && change.before.is_some() && matches!(suite.role(path), Role::Test))
            {
                versions.add(context, suite, path, change, &test_data)?;
            }
        }
        versions.rename_in_the_old_tests(context)?;
        Ok(versions)
    }

    /// Applies the work's renames to the old tests, so that following a rename does not count as changing a test.
    fn rename_in_the_old_tests(&mut self, context: &CheckContext) -> Result<()> {
        self.renames = Renames::of(&self.edits);
        for (file, content) in self.old_tests.iter_mut().filter(|_| !self.renames.is_empty()) {
            let text = String::from_utf8(content.bytes(&context.place.kept())?.unwrap_or_default()).ok();
            if let Some(renamed) = text.and_then(|text| self.renames.applied_to(&Source::parse(file, text)?)) {
                *content = FileContent::Text(renamed);
            }
        }
        Ok(())
    }

    fn add(
        &mut self,
        context: &CheckContext,
        suite: &TestConfig,
        path: &Path,
        change: &Change,
        test_data: &HashSet<PathBuf>,
    ) -> Result<()> {
        let (file, start) =
            (resolve(context.root(), path), change.before.clone().map_or(FileContent::Absent, FileContent::Stored));
        let texts = || -> Result<_> {
            let old = start.bytes(&context.place.kept())?.map(String::from_utf8).and_then(Result::ok);
            Ok((old, std::fs::read_to_string(&file).ok()))
        };
        let whole = || Some(start.clone());
        let role = if test_data.contains(&file) { Role::Test } else { suite.role(path) };
        if matches!(role, Role::Settings | Role::Mixed { is_settings: true, .. }) {
            self.settings_files.push(file.clone());
        }
        let is_its_own = language_of(path).is_some_and(|language| suite.language.is_none_or(|own| own == language))
            && (file.starts_with(&suite.root) || matches!(role, Role::Code | Role::Mixed { .. }));
        if is_its_own
            && context.credits(change)
            && let Ok((old, new)) = texts()
        {
            let is_of_the_product =
                matches!(role, Role::Mixed { .. }) || (matches!(role, Role::Code) && !holds_tests(&file));
            self.edits.extend(Edit::new(
                path.into(),
                old.unwrap_or_default(),
                new.unwrap_or_default(),
                !is_of_the_product,
            ));
        }
        let is_code =
            matches!(role, Role::Code | Role::Mixed { is_settings: false, .. }) && language_of(path).is_some();
        let (old_tests, old_settings, old_code) = match role {
            Role::Code => (None, None, whole()),
            Role::Test => (whole(), None, None),
            Role::Settings => (whole(), whole(), None),
            Role::TestWithHooks(without_new_hooks) => {
                let (old, new) = texts()?;
                let text = new.and_then(|new| without_new_hooks(&old.unwrap_or_default(), &new));
                (whole(), text.map(FileContent::Text), None)
            }
            Role::Mixed { splice, is_settings } => {
                let (old, new) = texts()?;
                self.new_sources.extend(new.clone().filter(|_| change.before.is_none() && context.credits(change)));
                let spliced = old.zip(new).and_then(|(old, new)| Some((splice(&new, &old)?, splice(&old, &new)?, new)));
                match spliced {
                    Some((old_tests, old_code, new)) => {
                        let old_code = (old_code != new).then_some(FileContent::Text(old_code));
                        (
                            Some(FileContent::Text(old_tests.clone())),
                            is_settings.then_some(FileContent::Text(old_tests)),
                            old_code,
                        )
                    }
                    None => (None, None, whole()),
                }
            }
        };
        let old_settings = old_settings.or_else(|| without_new_coverage_pragmas(texts().ok().filter(|_| is_code)?));
        if context.credits(change) {
            self.own_tests.extend(old_tests.as_ref().map(|_| file.clone()));
            self.old_code.extend(old_code.map(|body| (file.clone(), body)));
        }
        self.old_tests.extend(old_tests.map(|body| (file.clone(), body)));
        self.old_settings.extend(old_settings.map(|body| (file.clone(), body)));
        self.start.insert(file, start);
        Ok(())
    }
}

/// Returns the new text without its new coverage pragmas. They count as settings, since they hide code from a limit.
fn without_new_coverage_pragmas((old, new): (Option<String>, Option<String>)) -> Option<FileContent> {
    static PRAGMA: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)pragma:? *no (cover|branch)|(istanbul|c8|v8) ignore"));
    without_new_marks(&old.unwrap_or_default(), &new?, &PRAGMA).map(FileContent::Text)
}
