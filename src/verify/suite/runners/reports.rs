//! Reads the reports of RSpec, Minitest and dotnet, which write no JUnit XML by themselves.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::runner::TestRun;
use crate::core::words::pattern;
use crate::platform::files::read_json;
use crate::verify::check::read_text;
use crate::verify::suite::results::{TestOutcome, TestResults};
use crate::work::baseline::find;

pub fn of_rspec(run: &TestRun, _printed: &str) -> Result<TestResults> {
    let report: Value = read_json(run.report().as_ref()).ok().context("rspec wrote no report")?;
    let (mut results, text) = (TestResults::default(), |value: &Value| value.as_str().unwrap_or_default().to_owned());
    for example in report["examples"].as_array().into_iter().flatten() {
        let outcome = match example["status"].as_str() {
            Some("passed") => TestOutcome::Passed,
            Some("pending") => TestOutcome::Skipped,
            _ => TestOutcome::failed(&text(&example["exception"]["message"])),
        };
        results.add(text(&example["file_path"]).trim_start_matches("./"), &text(&example["full_description"]), outcome);
    }
    if report["summary"]["errors_outside_of_examples_count"].as_u64() > Some(0) {
        results.add("", "", TestOutcome::failed(&text(&report["messages"][0])));
    }
    Ok(results)
}

/// Reads the results from the `--verbose` output. A test's own output can come between its name and its result.
pub fn of_minitest(_run: &TestRun, printed: &str) -> Result<TestResults> {
    let (ended, mut results) =
        (pattern(r"(?m)^(\d+) (?:runs|tests), \d+ assertions").captures(printed), TestResults::default());
    let count: usize = ended.context("minitest ended early")?[1].parse()?;
    for line in pattern(r"(?ms)^([A-Z][^#\n]*)#(test_[^\n]*?) = .*?\d s = ([.FES])").captures_iter(printed) {
        let (_, [class, name, mark]) = line.extract();
        let said = printed.split_once(&format!(":\n{class}#{name}")).unwrap_or_default().1;
        results.add(
            class,
            name,
            match mark {
                "." => TestOutcome::Passed,
                "S" => TestOutcome::Skipped,
                _ => TestOutcome::failed(said.split("\n\n").next().unwrap_or_default()),
            },
        );
    }
    ensure!(results.tests.len() == count, "minitest's output does not name each of its {count} tests");
    Ok(results)
}

pub fn of_dotnet(run: &TestRun, _printed: &str) -> Result<TestResults> {
    let mut results = TestResults::default();
    for file in find(run.out, "*.trx")? {
        read_trx(&read_text(&file.path)?, &mut results)?;
    }
    ensure!(run.exit == Some(0) || !results.failed().is_empty(), "the tests do not build, or ended early");
    Ok(results)
}

fn read_trx(text: &str, results: &mut TestResults) -> Result<()> {
    let (name, outcome, message) =
        (pattern(r#"testName="([^"]*)""#), pattern(r#"outcome="(\w+)""#), pattern("(?s)<Message>(.*?)</Message>"));
    for result in text.split("<UnitTestResult ").skip(1) {
        let part = |part: &regex::Regex| {
            quick_xml::escape::unescape(part.captures(result).map_or("", |found| found.extract::<1>().1[0]))
                .map(String::from)
        };
        results.add(
            "dotnet",
            &part(&name)?,
            match &*part(&outcome)? {
                "Passed" => TestOutcome::Passed,
                "NotExecuted" | "Inconclusive" => TestOutcome::Skipped,
                _ => TestOutcome::failed(&part(&message)?),
            },
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trx_report_gives_each_tests_outcome() {
        let report = r#"<TestRun><Results>
            <UnitTestResult testName="Shop.Doubles(n: &quot;2&quot;)" outcome="Passed" />
            <UnitTestResult testName="Shop.Totals" outcome="Failed"><Output><ErrorInfo><Message>1 &lt; 2</Message></ErrorInfo></Output></UnitTestResult>
            <UnitTestResult testName="Shop.Later" outcome="NotExecuted" />
            </Results><ResultSummary outcome="Failed" /></TestRun>"#;
        let mut results = TestResults::default();
        read_trx(report, &mut results).unwrap();
        assert_eq!(
            (results.totals(), results.message(&results.failed()[0])),
            ("1 passed, 1 failed, 1 skipped".into(), "1 < 2")
        );
        assert_eq!(results.passed()[0].name, "Shop.Doubles(n: \"2\")");
    }
}
