//! A project's tests, as a contract states them.

use std::path::Path;
use std::time::Duration;

use super::runners::{Role, TestRunner};
use crate::storage::config::{CommandLine, Patterns};
use crate::verify::versions::Confinement;

pub struct TestConfig<'a> {
    pub runner: Box<dyn TestRunner + 'a>,
    /// In place of the runner's usual command.
    pub run: Option<&'a CommandLine>,
    pub test_paths: Option<&'a Patterns>,
    pub generated: Option<&'a Patterns>,
    /// For each run.
    pub limit: Duration,
    /// Of the other versions.
    pub confinement: Confinement<'a>,
}

impl TestConfig<'_> {
    pub(super) fn role(&self, path: &Path) -> Role {
        match (self.runner.role(path), self.test_paths.map(|paths| paths.matches(path))) {
            (Role::Code | Role::Mixed { is_settings: false, .. }, Some(true)) => Role::Test,
            (Role::Test, Some(false)) => Role::Code,
            (role, _) => role,
        }
    }
}
