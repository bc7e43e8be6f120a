//! The next safe action for each state. None of them approves, retries or restarts by itself.

use std::fmt::Display;
use std::time::Duration;

use super::dialogs::Kind;
use super::parts::EventCounts;
use super::session::{Session, Turn};
use super::status::{Reason, Status};
use crate::core::record::{CheckOutcome, Conclusion, Doubt, ErrorClass, Millis, Stamp, TYPED_TASK};
use crate::core::words::{counted, times};

const REPEATED_FAILURES: u32 = 3;

pub(super) fn next_action(status: &Status, session: &Session, now: Stamp) -> String {
    let task = session.binding().and_then(|binding| binding.task.as_deref());
    let tool = status.tool.as_ref().map_or_else(|| "a tool".to_owned(), ToString::to_string);
    let Some(reason) = status.reason else { return "nothing: it is working".into() };
    if let Some(next) = session.moved_to() {
        return format!("nothing: it goes on as session {}", next.short());
    }
    match reason {
        _ if session.is_supervised() && !status.is_still_going() => "nothing: its run is still in charge".into(),
        Reason::Permission => format!("approve or deny {tool} in the session"),
        Reason::Question if session.dialog().is_some_and(|dialog| dialog.kind == Kind::Resume) => {
            "its usage limit has reset: press Enter in the session".into()
        }
        Reason::Question => "answer its question in the session".into(),
        Reason::Interrupted => "your turn: you interrupted it".into(),
        Reason::Api(class) => match session.usage_limit().map(|limit| limit.resets_at) {
            None => after_api_error(class).into(),
            Some(None) => "your plan's usage limit is reached: wait for its reset, or add usage".into(),
            Some(Some(reset)) if reset <= now.wall => "your plan's usage limit has reset: tell it to go on".into(),
            Some(Some(reset)) => {
                format!("your plan's usage limit resets in {}: wait, or add usage", time_until(reset, now))
            }
        },
        Reason::Crashed => "resume the session: its process is gone".into(),
        Reason::Tasks => format!("wait for {}; do not restart it", pending_work(session, now)),
        Reason::Wakeup => format!("wait for {}", pending_work(session, now)),
        Reason::Deadline => "look at the work, then nudge it: its run ended it at the deadline".into(),
        Reason::Background | Reason::Silent | Reason::Tool if !session.is_open() => {
            "look at the work, then nudge it: its run ended it".into()
        }
        Reason::Background => format!("look at {}; do not restart it", pending_work(session, now)),
        Reason::Silent => "look at the session, then nudge it once".into(),
        Reason::Tool => format!("see whether {tool} hangs, then nudge it once"),
        Reason::Verifying => "nothing: the checks are running".into(),
        Reason::NotApproved if task == Some(TYPED_TASK) => {
            "approve the command with `donewatch allow --command`, and type it again".into()
        }
        Reason::NotApproved => {
            format!("read the contract, then run `donewatch allow {}` and prompt again", task.unwrap_or_default())
        }
        Reason::BadContract => match task {
            Some(TYPED_TASK) => "type the command again, with its quotes closed".into(),
            Some(task) => format!("fix the contract: `donewatch allow {task}` shows the error"),
            None => "name a task that has a contract in .donewatch/".into(),
        },
        Reason::ContractChanged => {
            format!("review the edit to contract {}: revert it, or `donewatch allow` it", task.unwrap_or_default())
        }
        Reason::Contradictory => "check the work again with `donewatch verify --session`".into(),
        Reason::CheckFailed if session.is_planning() => {
            "it may only plan, so the work is still to do: your turn".into()
        }
        Reason::CheckFailed => format!("it failed {}: ask it for a fix", checks(session, CheckOutcome::Failed)),
        Reason::Verified => "close the task: its checks passed".into(),
        Reason::DefaultChecks => "review the work: the default checks passed".into(),
        Reason::Accepted => "nothing: a person accepted the work".into(),
        Reason::NoPrompt => "nothing: it has had no prompt".into(),
        Reason::EndedMidTurn if session.is_open() && session.turn == Turn::Cut => {
            "see in the session why its turn ended early, then tell it to go on".into()
        }
        Reason::EndedMidTurn => "resume it: the work was cut short".into(),
        Reason::OutcomeUnknown if !session.is_open() => "review the work (unchecked)".into(),
        Reason::NoChanges if session.supervision.had_the_last_turn => {
            "it changed nothing: read its last words with `donewatch show`, and answer with `donewatch nudge`".into()
        }
        Reason::NoChanges if session.verdict().is_some_and(|verdict| !verdict.checks.is_empty()) => {
            "your turn: it changed nothing, so its passing checks prove nothing".into()
        }
        Reason::OutcomeUnknown | Reason::NoChanges => "your turn (unchecked)".into(),
        Reason::CheckError
        | Reason::UnstableTree
        | Reason::SharedTree
        | Reason::StaleVerdict
        | Reason::NeedsReview
        | Reason::Unchecked => match (session.conclusion(), session.verdict()) {
            (Conclusion::Doubted(doubt), _) => in_doubt(doubt).into(),
            (_, Some(_)) => {
                format!("see why {} could not run, then verify again", checks(session, CheckOutcome::Error))
            }
            (_, None) => "the checks did not finish: run `donewatch verify --session`".into(),
        },
        Reason::OverBudget => over_budget(session),
    }
}

pub(super) fn over_budget(session: &Session) -> String {
    format!(
        "decide whether the work should go on ({})",
        session.meter.budget_note(session.policy()).unwrap_or_default()
    )
}

fn in_doubt(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::NeedsReview => "run `donewatch review` to accept it or send it back",
        Doubt::Unchecked => "no test covers some of the work: `donewatch show` names the folder, and the line to add",
        Doubt::SharedTree => "another session wrote in this folder: review the work, and give each a worktree",
        Doubt::UnstableTree => "the files kept changing: stop what writes them, then `donewatch verify --session`",
        Doubt::WorkChanged => "its work has changed since it passed: run `donewatch verify --session`",
        Doubt::NewContract => "a new text of its contract is approved: run `donewatch verify --session`",
        Doubt::UnreadableTree => "the work tree could not be read whole: `donewatch show` says why",
        Doubt::TaskFolderLost => "its task folder is lost: review the work, and name the task in a new prompt",
        Doubt::KeyLost => "the state folder's key was lost: review the work, and name the task in a new prompt",
        Doubt::UnwritableState => "the state folder cannot be written, so events may be lost: run `donewatch doctor`",
        Doubt::UnfinishedBinding => "its baseline was never taken: review the work, and name the task in a new prompt",
        Doubt::VerifierFailed => "the verifier failed: `donewatch show` says why",
    }
}

fn after_api_error(class: ErrorClass) -> &'static str {
    match class {
        ErrorClass::RateLimit => "wait for the limit to reset, then retry",
        ErrorClass::ServerError => "back off, then retry",
        ErrorClass::AuthenticationFailed => "log in again or fix the API key",
        ErrorClass::Overloaded => "the API is overloaded: back off and retry, or choose another model",
        ErrorClass::OauthOrgNotAllowed => "log in with an account that your organisation allows, or ask its admin",
        ErrorClass::AccountOnHold => "the account is on hold: read the message in the session, and contact support",
        ErrorClass::VerificationRequired => "verify the account, as the message in the session says",
        ErrorClass::CloudCredentialError => "renew the cloud provider's credentials",
        ErrorClass::BillingError => "check the account's billing",
        ErrorClass::ModelNotFound => "choose a model that exists",
        ErrorClass::MaxOutputTokens => "ask it to go on in smaller steps",
        ErrorClass::InvalidRequest => "read the error in the session; /compact if the prompt is too long",
        ErrorClass::Unknown | ErrorClass::Other => "read the error in the session",
    }
}

fn checks(session: &Session, outcome: CheckOutcome) -> String {
    let all = session.verdict().into_iter().flat_map(|verdict| &verdict.checks);
    let names: Vec<_> = all.filter(|check| check.result == outcome).map(|it| format!("\"{}\"", it.name)).collect();
    format!("the check{} {}", if names.len() == 1 { "" } else { "s" }, names.join(", ")).trim_end().into()
}

fn pending_work(session: &Session, now: Stamp) -> String {
    if session.awaits_tasks() {
        let tasks = session.awaited_tasks();
        let kinds = [
            (tasks.shell + tasks.server, "command"),
            (tasks.subagent, "subagent"),
            (tasks.monitor, "monitor"),
            (tasks.other, "task"),
        ];
        let kinds = kinds.map(|(count, kind)| (count, format!("background {kind}"))).into_iter();
        let running = kinds.chain([(tasks.teammate, "teammate".into())]).filter(|(count, _)| *count > 0);
        let named = running.map(|(count, kind)| counted(count.into(), &kind));
        return named.collect::<Vec<_>>().join(" and ");
    }
    match session.background.next_wakeup(session.has_usable_contract()).and_then(|wakeup| wakeup.due) {
        Some(due) if due > now.wall => format!("its wake-up in {}", time_until(due, now)),
        Some(_) => "its overdue wake-up".into(),
        None => "its wake-up".into(),
    }
}

/// In whole minutes.
fn time_until(wall: Millis, now: Stamp) -> impl Display {
    humantime::format_duration(Duration::from_secs(wall.abs_diff(now.wall).div_ceil(60_000) * 60))
}

/// Things worth a remark that are never a state.
pub(super) fn notes(session: &Session) -> Vec<String> {
    let EventCounts { failures_in_a_row: failures, compactions, subagent_errors, torn_lines, .. } = session.counts;
    let blocks = session.blocks();
    let unlisted = session.background.unlisted && session.turn == Turn::Stopped;
    let remarks = [
        session.meter.budget_note(session.policy()),
        session
            .continued_in()
            .filter(|_| !session.is_open() && session.moved_to().is_none())
            .map(|it| format!("it goes on as session {}", it.short())),
        (failures >= REPEATED_FAILURES).then(|| format!("{failures} tool calls failed in a row")),
        (compactions > 0).then(|| format!("compacted {}", times(compactions))),
        (subagent_errors > 0).then(|| format!("a subagent hit an API error {}", times(subagent_errors))),
        (blocks > 0).then(|| format!("the gate sent the work back {}", times(blocks))),
        unlisted.then(|| "the client did not list its background work".into()),
        (torn_lines > 0).then(|| format!("damaged journal lines skipped: {torn_lines}")),
        session.evidence.unreadable.then(|| "the journal has records of a newer donewatch: upgrade".into()),
    ];
    let observed = session.evidence.observed_notes.iter().cloned();
    session
        .counts
        .denials()
        .chain(observed)
        .chain(remarks.into_iter().flatten())
        .chain(session.alerts.failed_deliveries())
        .collect()
}
