//! The evidence for a piece of work, as Markdown for a pull request. It holds no prompt.

use indexmap::IndexMap;

use super::checks;
use super::text::{age, markdown_text, plain};
use crate::core::record::{Millis, TYPED_TASK};
use crate::core::state::{Reason, State};
use crate::core::words::state_name;
use crate::verify::check::{Excerpt, Finding, Severity};
use crate::verify::contract::Arguments;
use crate::verify::kinds::Contract;
use crate::verify::task::VerdictReport;

/// The most bytes of excerpts in a proof. GitHub limits the body of a pull request to 65,536 characters.
const MAX_EXCERPTS: usize = 32 << 10;

pub struct Proof {
    pub state: State,
    pub reason: Option<Reason>,
    pub commit: Option<String>,
    /// The files that were checked but are not in `commit`.
    pub uncommitted: Vec<String>,
    /// The commit at which the work began.
    pub base: Option<String>,
    pub contract: Contract,
    pub arguments: Arguments,
    pub report: VerdictReport,
    /// The accepted findings come from `--accept`, as they do in CI, and not from this machine's memory.
    pub is_accepted_by_flags: bool,
    /// The outputs that git does not track, each with the time since it was written.
    pub untracked_outputs: Vec<(String, Millis)>,
}

impl Proof {
    pub fn markdown(&self) -> String {
        let (Self { contract, report, .. }, state) = (self, state_name(self.state, self.reason));
        let dirty = if !self.uncommitted.is_empty() { ", with changes that are not committed" } else { "" };
        let description =
            contract.description.as_ref().map(|text| format!(": {}", markdown_text(text))).unwrap_or_default();
        let facts = [
            self.commit.as_ref().map(|commit| format!("Commit: {commit}{dirty}")),
            Some(format!("Contract: {} (`{:.12}`){description}", markdown_text(&report.task), contract.frozen.hash())),
            self.base.as_ref().map(|base| format!("The checks cover all changes since {base:.12}.")),
            report.accepted.as_ref().map(|why| match why.is_empty() {
                true => "**A person accepted this work. The table shows what the checks found.**".into(),
                false => format!("**A person accepted this work, with this reason:** {}", markdown_text(why)),
            }),
        ];
        let outputs = self
            .untracked_outputs
            .iter()
            .map(|(name, since)| format!("Not in git: {}, written {} ago", markdown_text(name), age(*since)));
        let proofs = list(report.proofs().iter().map(|test| markdown_text(test)));
        let blocks = [
            format!("### donewatch: `{state}`\n"),
            list(facts.into_iter().flatten().chain(outputs)),
            if report.checks.is_empty() { "No check has run.\n".into() } else { checks::markdown(&report.checks) },
            if proofs.is_empty() {
                proofs
            } else {
                format!("These tests fail without this work, and pass with it:\n\n{proofs}")
            },
            accepted(report),
            reviews(report),
            advice_for_ci(report, self.is_accepted_by_flags),
            // The command is indented rather than fenced, so that nothing in it can end the code block.
            format!(
                "To run these checks again:\n\n    {}",
                Vec::from_iter(self.verify_line().lines().map(plain)).join("\n    ")
            ),
        ];
        Vec::from_iter(blocks.into_iter().filter(|block| !block.is_empty())).join("\n")
    }

    fn verify_line(&self) -> String {
        let frozen = &self.contract.frozen;
        let mut words = vec!["donewatch".to_owned(), "verify".into()];
        if frozen.is_of_the_command_line() || frozen.task == TYPED_TASK {
            let lines = self.contract.needs().filter_map(|needs| needs.command);
            words.extend(lines.flat_map(|line| ["--check".into(), line]));
        } else {
            words.push(frozen.task.clone());
            words.extend(self.arguments.iter().map(|(key, value)| format!("{}={value}", key.to_lowercase())));
        }
        words.extend(self.base.iter().flat_map(|base| ["--base".into(), format!("{base:.12}")]));
        let with_the_whole_work = self.report.reviews().filter(|_| self.report.accepted.is_some());
        let accepted = self.report.accepted_findings().chain(with_the_whole_work);
        words.extend(accepted.flat_map(|finding| ["--accept".into(), finding.id.clone()]));
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!("- {item}\n")).collect()
}

fn accepted(report: &VerdictReport) -> String {
    let line = |finding: &Finding| {
        let words = finding
            .accepted
            .as_deref()
            .filter(|words| !words.is_empty())
            .map(|words| format!(" ({})", markdown_text(words)));
        format!("`{}` {}{}", finding.id, markdown_text(&finding.message), words.unwrap_or_default())
    };
    let lines = list(report.accepted_findings().map(line));
    if lines.is_empty() { lines } else { format!("A person accepted these findings, one by one:\n\n{lines}") }
}

/// Lists the findings that need a review. Findings with the same excerpt are grouped, and it is shown once.
fn reviews(report: &VerdictReport) -> String {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    report.reviews().for_each(|finding| {
        groups.entry(finding.excerpt.as_ref().map(|excerpt| &excerpt.text)).or_default().push(finding)
    });
    let mut room = MAX_EXCERPTS;
    let group = |(text, findings): (Option<&String>, Vec<&Finding>)| {
        let shown = text.filter(|text| !text.is_empty()).map(|text| {
            let (part, rest) = text.split_at(text.floor_char_boundary(room));
            room -= part.len();
            format!(
                "\n{}{}",
                fenced(part),
                if rest.is_empty() { "" } else { "\nThe rest is in the diff of the pull request.\n" }
            )
        });
        list(findings.iter().map(|finding| format!("`{}` {}", finding.id, markdown_text(&finding.message))))
            + &shown.unwrap_or_default()
            + "\n"
    };
    let groups = String::from_iter(groups.into_iter().map(group));
    let lead = if report.accepted.is_some() {
        "Accepting the work also accepted these findings"
    } else {
        "These findings need a review"
    };
    if groups.is_empty() { groups } else { format!("{lead}:\n\n{}\n", groups.trim_end()) }
}

/// CI does not know what was accepted on this machine, so its comment must name every finding.
fn advice_for_ci(report: &VerdictReport, is_accepted_by_flags: bool) -> String {
    let accepted_here = report.accepted_findings().filter(|_| !is_accepted_by_flags);
    let ids = Vec::from_iter(accepted_here.chain(report.reviews()).map(|finding| &*finding.id));
    if ids.is_empty() {
        return String::new();
    }
    format!(
        "If this repository runs donewatch in CI, accept the findings there too. Post this comment on the pull request, and then run the job again:\n\n    /donewatch accept {}\n",
        ids.join(" ")
    )
}

/// Wraps a diff in a fence that is longer than any run of backticks in it, so that nothing in it can end the block.
fn fenced(text: &str) -> String {
    let fence = "`".repeat(text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!(
        "{fence}diff\n{}{fence}\n",
        String::from_iter(text.lines().map(|line| plain(&line.replace('\t', "    ")) + "\n"))
    )
}

/// Formats every finding except notes as a GitHub workflow command, which annotates the lines of a pull request.
pub fn annotations(report: &VerdictReport) -> String {
    let escaped = |text: &str| plain(text).replace('%', "%25");
    let line = |finding: &Finding| {
        let (level, advice) = match finding.severity {
            Severity::Note => return None,
            Severity::Review => ("warning", format!(". To accept it, comment: /donewatch accept {}", finding.id)),
            Severity::Failure | Severity::Error => ("error", String::new()),
        };
        let place = finding.excerpt.as_ref().map(|Excerpt { file, line, .. }| {
            format!("file={},line={line},", escaped(file).replace(':', "%3A").replace(',', "%2C"))
        });
        Some(format!("::{level} {}title=donewatch::{}{advice}\n", place.unwrap_or_default(), escaped(&finding.message)))
    };
    report.checks.iter().flat_map(|check| &check.findings).filter_map(line).collect()
}
