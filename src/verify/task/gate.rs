//! Decides when a failure goes back to the agent: at its Stop under `on_missing = "block"`, else with the next prompt.

use std::path::Path;
use std::time::Duration;

use super::bound::predecessors;
use super::folder::TaskFolder;
use super::report::VerdictReport;
use crate::clients::CLIENTS;
use crate::core::record::{Conclusion, SessionId};
use crate::core::state::Session;
use crate::storage::config::TimeSpan;
use crate::storage::journal::{JournalReader, Store};
use crate::verify::contract::OnMissing;
use crate::verify::kinds::Contract;

/// Returns whether the gate sends this report back to the agent. Only a failure goes back, since the agent cannot be
/// asked to fix a check that could not run. Nothing goes back while the agent may only plan.
pub fn sends_back(contract: &Contract, session: &Session, report: &VerdictReport) -> bool {
    contract.on_missing == OnMissing::Block
        && session.is_open()
        && !session.is_planning()
        && session.blocks() < contract.max_blocks
        && report.verdict().conclusion() == Conclusion::Failed
        && report.for_the_agent().next().is_some()
}

/// Returns the text that tells the agent which checks failed after the last turn. Call it once the prompt is bound.
pub fn context_for_prompt(store: &Store, id: SessionId) -> Option<String> {
    let session = JournalReader::read(store, id).ok()?.session;
    let (binding, earlier) =
        (session.binding().filter(|_| session.prompt_was_typed())?, predecessors(store, id, &session).ok()?);
    let of_earlier = earlier.iter().filter(|(.., it)| it.binding().is_some_and(|it| it.id == binding.id));
    let mut verdicts = of_earlier.filter_map(|(old, _, it)| Some((*old, it.verdict()?)));
    let (judged, verdict) = session.verdict_at_prompt().map(|it| (id, it)).or_else(|| verdicts.next())?;
    let contract = TaskFolder::of(store, id).task(binding).filter(|_| binding.problem.is_none())?.contract().ok()?;
    let is_wanted = contract.tell_agent && contract.on_missing == OnMissing::Report;
    TaskFolder::of(store, judged)
        .report(verdict)
        .filter(|report| {
            is_wanted && verdict.conclusion() == Conclusion::Failed && report.for_the_agent().next().is_some()
        })
        .map(|it| it.context())
}

/// Returns a warning if a gate's checks may take longer than the client waits.
/// The client lets a turn end once its Stop hook has timed out, so a slower gate has no effect.
pub fn timeout_mismatch(contract: &Contract, project: &Path) -> Option<String> {
    let limits = contract.needs().map(|needs| needs.time_limit);
    let needed = limits.fold(Duration::ZERO, Duration::saturating_add);
    let allowed = Duration::from_secs(
        (contract.on_missing == OnMissing::Block)
            .then(|| CLIENTS.iter().filter_map(|client| client.installer().stop_timeout(project)).min())??,
    );
    (needed > allowed).then(|| {
        format!(
            "on_missing = \"block\" makes the client wait for the checks of \"{}\", which may take {} in all. The client waits only {}. \
             Remove `on_missing`, or keep a `tests` check's `timeout` at 10m or less.",
contract.frozen.task,
            TimeSpan(needed),
            TimeSpan(allowed)
        )
    })
}
