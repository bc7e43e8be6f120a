//! The results of a contract's checks: for a terminal, as Markdown, as JUnit XML and as JSON.
//! Markdown and JUnit XML are meant to leave the machine, so they hold nothing that a command printed.

use std::fmt::Write;
use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;

use super::session_json::Check;
use super::text::{markdown_text, plain};
use super::tone::{DIM, Tone};
use crate::core::record::{CheckOutcome, Doubt};
use crate::verify::check::Finding;
use crate::verify::task::CheckReport;

/// The number of lines from the end of a check's output that a terminal shows.
const LINES: usize = 20;

#[derive(Debug, Serialize)]
pub struct CheckDetail<'a> {
    #[serde(flatten)]
    check: Check<'a>,
    kind: &'a str,
    expected: &'a str,
    found: &'a str,
    findings: &'a [Finding],
    output: Option<&'a str>,
    notes: &'a [String],
    diff: Option<&'a str>,
}

impl<'a> From<&'a CheckReport> for CheckDetail<'a> {
    fn from(it: &'a CheckReport) -> Self {
        let (check, output) = (Check::from(&it.result), it.output.as_deref());
        Self {
            check,
            kind: &it.kind,
            expected: &it.expected,
            found: &it.found,
            findings: &it.findings,
            output,
            notes: &it.notes,
            diff: it.diff.as_deref(),
        }
    }
}

fn duration(check: &CheckReport) -> Duration {
    Duration::from_millis(check.result.duration_ms.unwrap_or_default().unsigned_abs())
}

/// Formats the checks briefly for a terminal. A check that passed takes one line.
pub fn text(checks: &[CheckReport]) -> String {
    let brief = |check: &CheckReport| {
        let (found, seconds) = (plain(&check.found), duration(check).as_secs_f64());
        match check.result.result {
            CheckOutcome::Passed if seconds >= 1.0 => format!(": {DIM}{found} ({seconds:.1}s){DIM:#}\n"),
            CheckOutcome::Passed | CheckOutcome::Skipped => format!(": {DIM}{found}{DIM:#}\n"),
            _ => format!("\n{}", expected_and_found(check)),
        }
    };
    checks.iter().map(|check| [head(check), brief(check), notes(check), tail(check), ids(check)].concat()).collect()
}

/// Formats the checks in full, with what each one expected. Checks that failed or had an error come first.
pub fn in_full(checks: &[CheckReport]) -> String {
    let mut checks: Vec<_> = checks.iter().collect();
    checks.sort_by_key(|check| !matches!(check.result.result, CheckOutcome::Failed | CheckOutcome::Error));
    let full = |check: &CheckReport| {
        let diff = check.diff.as_deref().map(|diff| styled_diff(diff, "         ")).unwrap_or_default();
        [head(check), "\n".into(), expected_and_found(check), notes(check), tail(check), diff].concat()
    };
    checks.into_iter().map(full).collect()
}

/// Returns the word for a check's result.
/// A check that needs a review is `review` here, but `error` with `needs_review` set in JSON.
fn word(check: &CheckReport) -> String {
    match check.result.doubt {
        Some(Doubt::NeedsReview) if check.is_overruled => "accepted".into(),
        Some(Doubt::NeedsReview) => "review".into(),
        _ => check.result.result.to_string(),
    }
}

/// Lists the id of each finding that needs a review.
fn ids(check: &CheckReport) -> String {
    let waiting = Vec::from_iter(check.reviews());
    // If there is only one finding, `found` already has its message.
    let about =
        |finding: &Finding| if waiting.len() > 1 { format!(" ({})", plain(&finding.message)) } else { String::new() };
    waiting.iter().map(|finding| format!("         finding:  {}{}\n", finding.id, about(finding))).collect()
}

/// Whether the text of these checks already includes this note of their session.
pub fn includes_note(checks: &[CheckReport], note: &str) -> bool {
    checks.iter().any(|check| check.found == note || check.notes.iter().any(|own| own == note))
}

fn notes(check: &CheckReport) -> String {
    check.notes.iter().map(|note| format!("         note:     {}\n", plain(note))).collect()
}

pub fn styled_diff(diff: &str, indent: &str) -> String {
    let styled = |line: &str| {
        let style = match line.as_bytes().first() {
            Some(b'+') => Tone::Done.style(),
            Some(b'-') => Tone::Wrong.style(),
            _ => DIM,
        };
        format!("{indent}{style}{}{style:#}\n", plain(&line.replace('\t', "    ")))
    };
    diff.lines().map(styled).collect()
}

fn head(check: &CheckReport) -> String {
    let outcome = word(check);
    let style = match check.result.result {
        CheckOutcome::Passed => Tone::Done.style(),
        CheckOutcome::Failed => Tone::Wrong.style(),
        CheckOutcome::Error => Tone::Doubtful.style(),
        CheckOutcome::Skipped => DIM,
    };
    format!("{style}{outcome:<8}{style:#} {}", plain(&check.result.name))
}

fn expected_and_found(check: &CheckReport) -> String {
    let known = [("expected:", &check.expected), ("found:", &check.found)].into_iter().filter(|it| !it.1.is_empty());
    known.map(|(name, text)| format!("         {name:<9} {}\n", plain(text))).collect()
}

fn tail(check: &CheckReport) -> String {
    let lines: Vec<_> = check.output.iter().flat_map(|output| output.lines()).collect();
    let last = &lines[lines.len().saturating_sub(LINES)..];
    last.iter().map(|line| format!("         {DIM}|{DIM:#} {}\n", plain(line))).collect()
}

pub fn markdown(checks: &[CheckReport]) -> String {
    let mut text = String::from("| check | result | expected | found |\n| --- | --- | --- | --- |\n");
    for check in checks {
        let found = check.notes.iter().fold(check.found.clone(), |found, note| format!("{found}; {note}"));
        let [name, expected, found] = [&check.result.name, &check.expected, &found].map(|it| markdown_text(it));
        let _ = writeln!(text, "| {name} | {} | {expected} | {found} |", word(check));
    }
    text
}

pub fn junit_suite(task: &str, checks: &[CheckReport]) -> TestSuite {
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
        suite.add_test_case(case);
    }
    suite
}

pub fn junit(suite: TestSuite) -> anyhow::Result<String> {
    let mut report = quick_junit::Report::new("donewatch");
    report.add_test_suite(suite);
    // XML cannot represent these two characters.
    Ok(report.to_string()?.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
}

/// Returns what the check has found, if `problem` is that check's. A problem begins with its check's name.
pub fn found_by<'a>(check: &str, problem: &'a str) -> Option<&'a str> {
    problem.strip_prefix(check)?.strip_prefix(": ")
}
