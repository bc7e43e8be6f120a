//! The results of a contract's checks: for a terminal, as Markdown, as JUnit XML and as JSON.

use std::fmt::Write;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;

use super::entry::Check;
use super::text::{markdown_text, plain};
use crate::record::CheckOutcome;
use crate::verify::Checked;

/// A terminal shows this many last lines of an output.
const LINES: usize = 20;

#[derive(Debug, Serialize)]
pub struct Detail<'a> {
    #[serde(flatten)]
    check: Check<'a>,
    kind: &'a str,
    expected: &'a str,
    found: &'a str,
    output: Option<&'a str>,
}

impl<'a> From<&'a Checked> for Detail<'a> {
    fn from(it: &'a Checked) -> Self {
        let (check, output) = (Check::from(&it.result), it.output.as_deref());
        Self { check, kind: &it.kind, expected: &it.expected, found: &it.found, output }
    }
}

fn duration(check: &Checked) -> Duration {
    Duration::from_millis(check.result.duration_ms.unwrap_or_default().unsigned_abs())
}

pub fn text(checks: &[Checked]) -> String {
    let mut text = String::new();
    for check in checks {
        let (outcome, dim) = (check.result.result, Style::new().dimmed());
        let colour = match outcome {
            CheckOutcome::Passed => AnsiColor::Green.on_default(),
            CheckOutcome::Failed => AnsiColor::Red.on_default(),
            CheckOutcome::Error => AnsiColor::Magenta.on_default(),
            CheckOutcome::Skipped => dim,
        };
        let (name, found, seconds) = (plain(&check.result.name), plain(&check.found), duration(check).as_secs_f64());
        let _ = write!(text, "{colour}{outcome:<8}{colour:#} {name}");
        let _ = match outcome {
            CheckOutcome::Passed if seconds >= 1.0 => writeln!(text, "  {dim}{found}, {seconds:.1}s{dim:#}"),
            CheckOutcome::Passed | CheckOutcome::Skipped => writeln!(text, "  {dim}{found}{dim:#}"),
            _ => writeln!(text, "\n         expected: {}\n         found:    {found}", plain(&check.expected)),
        };
        let lines: Vec<_> = check.output.iter().flat_map(|output| output.lines()).collect();
        for line in &lines[lines.len().saturating_sub(LINES)..] {
            let _ = writeln!(text, "         {dim}|{dim:#} {}", plain(line));
        }
    }
    text
}

pub fn markdown(checks: &[Checked]) -> String {
    let mut text = String::from("| check | result | expected | found |\n| --- | --- | --- | --- |\n");
    for check in checks {
        let [name, expected, found] = [&check.result.name, &check.expected, &check.found].map(|it| markdown_text(it));
        let _ = writeln!(text, "| {name} | {} | {expected} | {found} |", check.result.result);
    }
    for (check, output) in checks.iter().filter_map(|check| Some((check, check.output.as_ref()?))) {
        // Indented, and not fenced, so that nothing in it can end the block.
        let _ = writeln!(text, "\nEnd of the output of {}:\n", markdown_text(&check.result.name));
        text.extend(output.lines().map(|line| format!("    {}\n", plain(line))));
    }
    text
}

pub fn junit_suite(task: &str, checks: &[Checked]) -> TestSuite {
    let mut suite = TestSuite::new(task);
    for check in checks {
        let mut status = match check.result.result {
            CheckOutcome::Passed => TestCaseStatus::success(),
            CheckOutcome::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
            CheckOutcome::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
            CheckOutcome::Skipped => TestCaseStatus::skipped(),
        };
        status
            .set_message(&check.found)
            .set_description(format!("Expected: {}\nFound: {}", check.expected, check.found));
        let mut case = TestCase::new(&check.result.name, status);
        case.set_classname(task).set_time(duration(check));
        case.system_out = check.output.as_ref().map(Into::into);
        suite.add_test_case(case);
    }
    suite
}

pub fn junit(suite: TestSuite) -> anyhow::Result<String> {
    let mut report = quick_junit::Report::new("donewatch");
    report.add_test_suite(suite);
    Ok(report.to_string()?)
}
