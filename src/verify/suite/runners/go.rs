//! `go test -json`, which prints one event to a line.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use serde::Deserialize;

use super::names::{any_of, file_name, usual_role};
use super::runner::{Invocation, KnownRunner, Role, TestRun, TestRunner};
use crate::core::words::pattern;
use crate::verify::suite::results::{TestOutcome, TestResults};

pub const RUNNER: KnownRunner = KnownRunner {
    name: "go",
    program: "go",
    manifests: &["go.mod"],
    rank_in: |root| (root.join("go.mod").exists() || root.join("go.work").exists()).then_some(0),
    open: |_| Box::new(Go),
};

struct Go;

#[derive(Deserialize, Default)]
#[serde(rename_all = "PascalCase", default)]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
}

/// Renamed and not removed, since Go refuses an import that is not used.
fn without_new_main(old: &str, new: &str) -> Option<String> {
    let main = pattern(r"(?m)^func TestMain\((?:.*\}$|(?s:.*?)^\})");
    let text_of = |file| main.find(file).map(|it| it.as_str());
    (text_of(new)? != text_of(old).unwrap_or_default())
        .then(|| new.replacen("func TestMain(", "func unusedTestMain(", 1))
}

/// `./...` stops at each nested module, also at those of a workspace.
fn all_packages(folder: &Path) -> Vec<String> {
    let workspace = std::fs::read_to_string(folder.join("go.work")).unwrap_or("use .".into());
    let member = pattern(r#"(?m)^\s*(?:use\s+\(?\s*)?"?(\.|\.?[\w/][^\s"()]*)"?\s*\)?\s*(?://.*)?$"#);
    let members = member.captures_iter(&workspace).filter(|it| folder.join(&it[1]).join("go.mod").exists());
    let packages: Vec<_> = members.map(|it| format!("./{}/...", it[1].trim_end_matches('/'))).collect();
    if packages.is_empty() { vec!["./...".into()] } else { packages }
}

impl TestRunner for Go {
    fn name(&self) -> String {
        "go test".into()
    }

    fn role(&self, path: &Path) -> Role {
        match file_name(path) {
            name if name.ends_with("_test.go") => Role::TestWithHooks(without_new_main),
            _ => usual_role(path),
        }
    }

    fn suite_of(&self, path: &Path) -> String {
        let package = path.parent().filter(|_| file_name(path).ends_with("_test.go")).unwrap_or(path);
        format!("./{}", package.display()).trim_end_matches('/').into()
    }

    fn command(&self, run: &TestRun) -> Result<Invocation> {
        let mut arguments = vec!["-json".to_owned()];
        let names = any_of(run.names().filter_map(|name| name.split('/').next()));
        // A result from Go's cache shows neither that a test is flaky, nor what the sandbox refuses it.
        if names.is_some() || run.folder != run.original {
            arguments.push("-count=1".into());
        }
        arguments.extend(names.map(|names| format!("-run=^{names}$")));
        if run.stated.is_none() {
            arguments.extend(if run.only.is_empty() { all_packages(run.folder) } else { run.suites() });
        }
        Ok(Invocation::of(format!("{} \"$@\" 2>&1", run.program("go test")), arguments))
    }

    fn read(&self, run: &TestRun, printed: &str) -> Result<TestResults> {
        let manifest = std::fs::read_to_string(run.folder.join("go.mod")).unwrap_or_default();
        let module =
            pattern(r#"(?m)^module\s+"?([^\s"]+)"#).captures(&manifest).map_or(String::new(), |it| it[1].into());
        let (mut endings, mut said) = (IndexMap::new(), HashMap::<_, String>::new());
        // Compilers speak outside any package: in plain lines, or in events of their own since Go 1.24.
        let mut of_the_build = String::new();
        for line in printed.lines() {
            let event = serde_json::from_str(line).unwrap_or(Event { output: format!("{line}\n"), ..Event::default() });
            if event.package.is_empty() {
                of_the_build += &event.output;
                continue;
            }
            let inner = event.package.strip_prefix(&module).filter(|it| it.is_empty() || it.starts_with('/'));
            let id = (inner.map_or(event.package.clone(), |inner| format!(".{inner}")), event.test);
            *said.entry(id.clone()).or_default() += &event.output;
            if ["start", "run", "pass", "fail", "skip"].contains(&event.action.as_str()) {
                endings.insert(id, event.action);
            }
        }
        ensure!(!endings.is_empty() || of_the_build.contains("matched no packages"), "the tests do not build");
        let mut results = TestResults::default();
        for (id @ (package, test), ending) in endings.iter().filter(|((_, test), _)| !test.is_empty()) {
            // Go calls a test passed in which the process exited with 0.
            let has_ended = ["--- PASS", "--- FAIL", "--- SKIP"].iter().any(|mark| said[id].contains(mark));
            let outcome = match ending.as_str() {
                "pass" if has_ended => TestOutcome::Passed,
                "skip" => TestOutcome::Skipped,
                _ => TestOutcome::failed(&said[id]),
            };
            // A panic or an exit takes the tests after it along.
            if !has_ended || (ending == "fail" && said[id].contains("\npanic: ")) {
                results.add(package, "", outcome.clone());
            }
            results.add(package, test, outcome);
        }
        for (id @ (package, _), _) in endings.iter().filter(|((_, test), ending)| test.is_empty() && *ending == "fail")
        {
            if !results.failed().iter().any(|failed| failed.suite == *package) {
                results.add(package, "", TestOutcome::failed(&format!("{of_the_build}{}", said[id])));
            }
        }
        Ok(results)
    }
}
