//! `go test -json`, which prints one event to a line.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use serde::Deserialize;

use super::names::{any_of, file_name, usual_role};
use super::runner::{Invocation, KnownRunner, Role, TestRun, TestRunner};
use crate::core::words::pattern;
use crate::verify::source::language::Language;
use crate::verify::source::scripts::words_of;
use crate::verify::suite::results::{TestOutcome, TestResults};

const CALL: &str = "go test";

pub const RUNNER: KnownRunner = KnownRunner {
    name: "go",
    program: "go",
    language: Language::Go,
    manifests: &["go.mod"],
    runs_nested_packages: false,
    call: CALL,
    is_in: |candidate| candidate.has("go.mod"),
    open: |_, _| Box::new(Go),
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

/// Disables a new or changed `TestMain`. It is renamed rather than removed, since Go rejects an unused import.
fn without_new_main(old: &str, new: &str) -> Option<String> {
    let main = pattern(r"(?m)^func TestMain\((?:.*\}$|(?s:.*?)^\})");
    let text_of = |file| main.find(file).map(|it| it.as_str());
    (text_of(new)? != text_of(old).unwrap_or_default())
        .then(|| new.replacen("func TestMain(", "func unusedTestMain(", 1))
}

impl TestRunner for Go {
    fn name(&self) -> String {
        "go test".into()
    }

    fn role(&self, path: &Path) -> Role {
        match file_name(path) {
            name if name.ends_with("_test.go") => Role::TestWithHooks(without_new_main),
            name if name.ends_with(".go") => usual_role(&path.with_file_name("code.go")),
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
        // Go's test cache is turned off, since it knows neither what a child process reads nor that a test is flaky.
        arguments.push("-count=1".into());
        arguments.extend(names.map(|names| format!("-run=^{names}$")));
        let program = run.program(CALL, CALL);
        // A call from a script keeps its flags but loses its package list, so that all the module's packages run.
        let flags = words_of(&program)
            .into_iter()
            .filter(|word| run.stated.is_some() || !(word.starts_with("./") || *word == "."));
        if run.stated.is_none() {
            arguments.extend(if run.only.is_empty() { vec!["./...".into()] } else { run.suites() });
        }
        Ok(Invocation::of(format!("{} \"$@\" 2>&1", Vec::from_iter(flags).join(" ")), arguments))
    }

    fn prints_its_report(&self) -> bool {
        true
    }

    fn read(&self, run: &TestRun, printed: &str) -> Result<TestResults> {
        let manifest = std::fs::read_to_string(run.folder.join("go.mod")).unwrap_or_default();
        let module =
            pattern(r#"(?m)^module\s+"?([^\s"]+)"#).captures(&manifest).map_or(String::new(), |it| it[1].into());
        let (mut endings, mut said) = (IndexMap::new(), HashMap::<_, String>::new());
        // Compiler output belongs to no package. It comes as plain lines or, since Go 1.24, as events of its own.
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
            // Go reports a test as passed if the process exited with 0 in the middle of it.
            let has_ended = ["--- PASS", "--- FAIL", "--- SKIP"].iter().any(|mark| said[id].contains(mark));
            let outcome = match ending.as_str() {
                "pass" if has_ended => TestOutcome::Passed,
                "skip" => TestOutcome::Skipped,
                _ => TestOutcome::failed(&said[id]),
            };
            // A panic or an exit keeps the later tests from running, so the package fails too.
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
