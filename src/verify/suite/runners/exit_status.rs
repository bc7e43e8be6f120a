//! Runs a command that gives no report, only an exit status. The whole command counts as one test.

use std::path::Path;

use anyhow::Result;

use super::names::usual_role;
use super::package::test_script;
use super::runner::{Invocation, Role, TestRun, TestRunner};
use crate::core::words::pattern;
use crate::storage::config::CommandLine;
use crate::verify::source::manifest::splice_json;
use crate::verify::source::scripts::{JUSTFILES, MAKEFILES, text_of};
use crate::verify::suite::results::{TestOutcome, TestResults};

pub struct ExitStatus(pub CommandLine);

/// Returns the command that runs the project's `test` target or script.
pub fn test_command(folder: &Path) -> Option<CommandLine> {
    let has = |files: [&str; 3], rule: &str| {
        files.iter().map(|name| text_of(folder, name)).any(|text| !text.is_empty() && pattern(rule).is_match(&text))
    };
    let commands = [
        (has(JUSTFILES, r"(?m)^@?test(\s[^:\n]*)?:"), "just test"),
        (has(MAKEFILES, r"(?m)^\.PHONY\s*:(.*\s)?test(\s|$)"), "make test"),
        // Make does nothing, and succeeds, if `test` is also a folder and is not marked phony.
        (has(MAKEFILES, r"(?m)^test\s*:"), "make -B test"),
    ];
    let line = commands
        .into_iter()
        .find(|(is_there, _)| *is_there)
        .map(|(_, line)| line.split(' ').map(String::from).collect());
    line.map(CommandLine::of_words).or_else(|| test_script(folder))
}

impl TestRunner for ExitStatus {
    fn name(&self) -> String {
        format!("`{}`", self.0)
    }

    fn role(&self, path: &Path) -> Role {
        match path.to_str().unwrap_or_default() {
            "package.json" => {
                Role::Mixed { splice: |code, tests| splice_json(code, tests, &["scripts"]), is_settings: true }
            }
            name if MAKEFILES.contains(&name) || JUSTFILES.contains(&name) => Role::Settings,
            _ => usual_role(path),
        }
    }

    fn can_narrow(&self) -> bool {
        false
    }

    fn command(&self, _run: &TestRun) -> Result<Invocation> {
        let mut invocation = Invocation::of(format!("exec 2>&1; {}", self.0), Vec::new());
        invocation.env.extend([("CI".into(), "true".into()), ("PYTHONDONTWRITEBYTECODE".into(), "1".into())]);
        Ok(invocation)
    }

    fn read(&self, run: &TestRun, printed: &str) -> Result<TestResults> {
        let mut results = TestResults::default();
        let outcome = if run.exit == Some(0) { TestOutcome::Passed } else { TestOutcome::failed_with_end_of(printed) };
        results.add("", &self.0.to_string(), outcome);
        Ok(results)
    }
}
