//! The next safe action for each state. None of them approves, retries or restarts by itself.

use std::fmt::Display;
use std::time::Duration;

use super::dialogs::Kind;
use super::parts::EventCounts;
use super::session::{Session, Turn};
use super::status::{Reason, Status};
use crate::core::record::{CheckOutcome, Conclusion, Doubt, ErrorClass, Millis, SessionId, Stamp, TYPED_TASK};
use crate::core::words::{counted, times};

const REPEATED_FAILURES: u32 = 3;
const NUDGE: &str = "donewatch nudge";

pub(super) fn next_action(status: &Status, id: SessionId, session: &Session, now: Stamp) -> String {
    let (id, task) = (id.short(), session.binding().and_then(|binding| binding.task.as_deref()));
    let tool = status.tool.as_ref().map_or_else(|| "a tool".to_owned(), ToString::to_string);
    let Some(reason) = status.reason else { return "the agent is working".into() };
    if let Some(next) = session.moved_to() {
        return format!("the conversation continues as session {}", next.short());
    }
    let (verify, nudge) = (format!("`donewatch verify --session {id}`"), format!("`{NUDGE} {id}`"));
    let show = format!("`donewatch show {id}`");
    match reason {
        _ if session.is_supervised() && !status.is_still_going() => {
            "`donewatch run` is still working on this session, so wait".into()
        }
        Reason::Permission => format!("approve or deny {tool} in the session"),
        Reason::Question if session.dialog().is_some_and(|dialog| dialog.kind == Kind::Resume) => {
            "your usage limit has reset: press Enter in the session".into()
        }
        Reason::Question => "answer the agent's question in the session".into(),
        Reason::Interrupted => "your turn: you interrupted the agent".into(),
        Reason::Api(class) => match session.usage_limit().map(|limit| limit.resets_at) {
            None => after_api_error(class).into(),
            Some(None) => "your plan's usage limit is reached: wait for its reset, or add usage".into(),
            Some(Some(reset)) if reset <= now.wall => {
                "your plan's usage limit has reset: tell the agent to continue".into()
            }
            Some(Some(reset)) => {
                format!("your plan's usage limit resets in {}: wait, or add usage", time_until(reset, now))
            }
        },
        Reason::Crashed => format!("the client died: resume the session with {nudge}"),
        Reason::Tasks => format!("wait for {} to finish", pending_work(session, now)),
        Reason::Wakeup => format!("wait for {}", pending_work(session, now)),
        Reason::Deadline => format!("the run reached its deadline: look at the work, then resume it with {nudge}"),
        Reason::Background | Reason::Silent | Reason::Tool if !session.is_open() => {
            format!("the session stalled and was ended: look at the work, then resume it with {nudge}")
        }
        Reason::Background => format!(
            "the agent has waited too long for {}: look at the session before you restart anything",
            pending_work(session, now)
        ),
        Reason::Silent => "the agent has gone silent: open the session, and tell the agent to continue".into(),
        Reason::Tool => format!("{tool} may be hanging: look at the session, and interrupt it if so"),
        Reason::Verifying => "the checks are running".into(),
        Reason::NotApproved if task == Some(TYPED_TASK) => {
            "your prompt's command is not approved. Run `donewatch allow --command WORDS`, and send the prompt again"
                .into()
        }
        Reason::NotApproved => {
            format!("the contract is not approved: read it, then run `donewatch allow {}`", task.unwrap_or_default())
        }
        Reason::BadContract => match task {
            Some(TYPED_TASK) => {
                "your prompt's command has an unclosed quote. Correct it, and send the prompt again".into()
            }
            Some(task) => format!("the contract has an error: run `donewatch allow {task}` to see it"),
            None => "the prompt names an unknown contract: run `donewatch contracts` to list the known ones".into(),
        },
        Reason::ContractChanged => {
            format!(
                "the contract was edited or deleted: revert that, or approve the edit with `donewatch allow {}`",
                task.unwrap_or_default()
            )
        }
        Reason::Contradictory => format!("some of the session's events are lost or out of order: run {verify}"),
        Reason::CheckFailed if session.is_planning() => {
            "your turn: the agent is in plan mode, so the work is still to do".into()
        }
        Reason::CheckFailed => format!("{} failed: ask the agent for a fix", checks(session, CheckOutcome::Failed)),
        Reason::Verified => "the checks passed: the work is ready to ship".into(),
        Reason::DefaultChecks if session.supervision.batch().is_some() => {
            "the default checks passed: the work is ready to ship".into()
        }
        Reason::DefaultChecks => "the default checks passed: read the diff, and commit it".into(),
        Reason::Accepted => "a person accepted the work, so it is ready to ship".into(),
        Reason::NoPrompt => "the session has had no prompt yet".into(),
        Reason::EndedMidTurn if session.is_open() && session.turn == Turn::Cut => {
            "the turn ended early: see why in the session, then tell the agent to continue".into()
        }
        Reason::EndedMidTurn => format!("the work was cut short: resume it with {nudge}"),
        Reason::OutcomeUnknown if !session.is_open() => "nothing checked this work: review it yourself".into(),
        Reason::NoChanges if session.supervision.had_the_last_turn => {
            format!("the agent changed nothing. Read its reply with {show}, then answer with `{NUDGE} {id} \"ANSWER\"`")
        }
        Reason::NoChanges if session.verdict().is_some_and(|verdict| !verdict.checks.is_empty()) => {
            "your turn: the checks pass, but the agent changed nothing".into()
        }
        Reason::OutcomeUnknown | Reason::NoChanges => "your turn: no checks ran".into(),
        Reason::CheckError
        | Reason::UnstableTree
        | Reason::SharedTree
        | Reason::StaleVerdict
        | Reason::NeedsReview
        | Reason::Unchecked => match (session.conclusion(), session.verdict()) {
            (Conclusion::Doubted(doubt), _) => in_doubt(doubt, &id, &show, &verify),
            (_, Some(_)) => format!("{} could not run: {show} says why", checks(session, CheckOutcome::Error)),
            (_, None) => format!("the checks did not finish: run {verify}"),
        },
        Reason::OverBudget => over_budget(session),
    }
}

pub(super) fn over_budget(session: &Session) -> String {
    format!(
        "decide whether the agent should continue ({})",
        session.meter.budget_note(session.policy()).unwrap_or_default()
    )
}

fn in_doubt(doubt: Doubt, id: &str, show: &str, verify: &str) -> String {
    let unverifiable = |cause| format!("{cause}, so this work cannot be checked: review it yourself");
    match doubt {
        Doubt::NeedsReview => format!("run `donewatch review {id}` to accept the work or send it back"),
        Doubt::Unchecked => format!("some changed files belong to no project with tests: {show} says what to add"),
        Doubt::SharedTree => {
            "another session wrote in this folder: review the work, and give each session a worktree".into()
        }
        Doubt::UnstableTree => {
            format!("files kept changing during the checks: stop what writes them, then run {verify}")
        }
        Doubt::WorkChanged => format!("the files have changed since the checks passed: run {verify}"),
        Doubt::NewContract => format!("the contract has changed since the checks passed: run {verify}"),
        Doubt::UnreadableTree => format!("some files of the repository could not be read: {show} says why"),
        Doubt::TaskFolderLost => unverifiable("donewatch's files for this session are missing"),
        Doubt::KeyLost => unverifiable("the key file in donewatch's state folder was lost"),
        Doubt::UnwritableState => {
            "the state folder cannot be written, so events may be lost: run `donewatch doctor`".into()
        }
        Doubt::UnfinishedBinding => unverifiable("the files were not recorded before the agent began"),
        Doubt::VerifierFailed => format!("donewatch could not run the checks: {show} says why"),
    }
}

fn after_api_error(class: ErrorClass) -> &'static str {
    match class {
        ErrorClass::RateLimit => "the API's rate limit is reached: wait for it to reset, then retry",
        ErrorClass::ServerError => "the API had a server error: wait a little, then retry",
        ErrorClass::AuthenticationFailed => "log in again or fix the API key",
        ErrorClass::Overloaded => "the API is overloaded: retry later, or choose another model",
        ErrorClass::OauthOrgNotAllowed => "log in with an account that your organisation allows, or ask its admin",
        ErrorClass::AccountOnHold => "the account is on hold: read the message in the session, and contact support",
        ErrorClass::VerificationRequired => "verify the account, as the message in the session says",
        ErrorClass::CloudCredentialError => "renew the cloud provider's credentials",
        ErrorClass::BillingError => "check the account's billing",
        ErrorClass::ModelNotFound => "choose a model that exists",
        ErrorClass::MaxOutputTokens => "the reply was too long: ask the agent to continue in smaller steps",
        ErrorClass::InvalidRequest => "read the error in the session. If the prompt is too long, run /compact",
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
        Some(due) if due > now.wall => format!("the agent's scheduled wake-up in {}", time_until(due, now)),
        Some(_) => "the agent's scheduled wake-up, which is overdue".into(),
        None => "the agent's scheduled wake-up".into(),
    }
}

/// Formats the time until `wall`, rounded up to whole minutes.
fn time_until(wall: Millis, now: Stamp) -> impl Display {
    humantime::format_duration(Duration::from_secs(wall.abs_diff(now.wall).div_ceil(60_000) * 60))
}

/// Lists the facts that are worth a remark beside the state, but are not states themselves.
pub(super) fn notes(session: &Session) -> Vec<String> {
    let EventCounts { failures_in_a_row: failures, compactions, subagent_errors, torn_lines, .. } = session.counts;
    let blocks = session.blocks();
    let unlisted = session.background.unlisted && session.turn == Turn::Stopped;
    let remarks = [
        session.meter.budget_note(session.policy()),
        session
            .continued_in()
            .filter(|_| !session.is_open() && session.moved_to().is_none())
            .map(|it| format!("the conversation continues as session {}", it.short())),
        (failures >= REPEATED_FAILURES).then(|| format!("{failures} tool calls failed in a row")),
        (compactions > 0).then(|| format!("the client compacted the conversation {}", times(compactions))),
        (subagent_errors > 0).then(|| format!("a subagent hit an API error {}", times(subagent_errors))),
        (blocks > 0).then(|| format!("donewatch sent a failed check back to the agent {}", times(blocks))),
        unlisted.then(|| "the client did not list its background work".into()),
        (torn_lines > 0).then(|| format!("damaged journal lines skipped: {torn_lines}")),
        session
            .evidence
            .unreadable
            .then(|| "a newer donewatch wrote to this session's journal: upgrade donewatch".into()),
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

impl Status {
    /// Whether the next action is to resume the session, which not every agent can do.
    pub fn suggests_resuming(&self) -> bool {
        self.next_action.contains(NUDGE)
    }
}
