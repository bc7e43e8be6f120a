//! The evidence for a piece of work, as Markdown for a pull request. It holds no prompt.

use super::checks;
use super::text::{age, markdown_text, plain};
use crate::core::record::{Millis, TYPED_TASK};
use crate::verify::contract::Arguments;
use crate::verify::kinds::Contract;
use crate::verify::task::VerdictReport;

pub struct Proof<'a> {
    /// As in `complete/verified`.
    pub state: String,
    pub commit: Option<String>,
    /// The files that were checked are not all in that commit.
    pub is_dirty: bool,
    /// Where the work began.
    pub base: Option<String>,
    pub contract: &'a Contract,
    pub arguments: &'a Arguments,
    pub report: &'a VerdictReport,
    /// The outputs that git does not track, each with the time since it was written.
    pub untracked_outputs: Vec<(String, Millis)>,
}

impl Proof<'_> {
    pub fn markdown(&self) -> String {
        let Self { state, contract, report, .. } = self;
        let dirty = if self.is_dirty { ", with changes that are not committed" } else { "" };
        let description =
            contract.description.as_ref().map(|text| format!(": {}", markdown_text(text))).unwrap_or_default();
        let facts = [
            self.commit.as_ref().map(|commit| format!("Commit: {commit}{dirty}")),
            Some(format!("Contract: {} (`{:.12}`){description}", markdown_text(&report.task), contract.frozen.hash())),
            report
                .accepted
                .as_ref()
                .map(|why| format!("**Accepted by a person, and not verified:** {}", markdown_text(why))),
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
            if proofs.is_empty() { proofs } else { format!("Tests that fail without this work:\n\n{proofs}") },
            // Indented, and not fenced, so that nothing in it can end the block.
            format!("To repeat it:\n\n    {}", Vec::from_iter(self.verify_line().lines().map(plain)).join("\n    ")),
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
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!("- {item}\n")).collect()
}
