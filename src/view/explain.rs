//! Explains why a session is in its state: which row of the state table matched, and on what facts.

use super::text::{age, plain};
use crate::core::record::{Activity, CheckOutcome, ErrorClass, Millis, Stamp};
use crate::core::state::{Reason, Status};
use crate::observe::sessions::SessionView;

pub fn rule(status: &Status) -> &'static str {
    let Some(reason) = status.reason else {
        return "the agent is in the middle of a turn, and was active a moment ago";
    };
    match reason {
        Reason::Permission | Reason::Question => "the client is showing a dialog, and nobody has answered it",
        Reason::Api(ErrorClass::Unknown | ErrorClass::Other) => "an error ended the turn, before any check could run",
        Reason::Api(_) => "an API error ended the turn, before any check could run",
        Reason::Crashed => "the client died while the agent was working",
        Reason::Interrupted => "you interrupted the agent",
        Reason::Tasks | Reason::Wakeup => "the agent has stopped, but its background work has not finished",
        Reason::Background => "the background work has taken longer than `background_lease`",
        Reason::Silent | Reason::Tool => "the agent is in the middle of a turn, and has been silent for too long",
        Reason::Deadline => "`donewatch run` ended the session at its deadline",
        Reason::OverBudget => "the task has cost more than its budget",
        Reason::Verifying => "the checks are queued or running",
        Reason::NotApproved => "the contract is not approved",
        Reason::BadContract => "the contract is missing or has an error",
        Reason::ContractChanged => "the contract has an edit that is not approved",
        Reason::Contradictory => "some of the session's events are lost, out of order, or written by a newer donewatch",
        Reason::CheckFailed => "the agent stopped, but a check failed",
        Reason::Verified | Reason::DefaultChecks => "the agent stopped, and every check passed",
        Reason::Accepted => "a person has accepted the work, and no file has changed since",
        Reason::NoPrompt => "the session has had no prompt yet",
        Reason::EndedMidTurn => "the session or its background work was cut short",
        Reason::OutcomeUnknown => "the agent has stopped, and no contract says what to check",
        Reason::NoChanges => "the agent has stopped, and changed no file",
        Reason::CheckError => "a check could not run, or a file that donewatch needs is lost",
        Reason::UnstableTree => "the checks ran three times, and the files changed each time",
        Reason::NeedsReview => "the checks found a doubtful change, and only you know whether you wanted it",
        Reason::Unchecked => "the work changed source files that no project's tests cover",
        Reason::SharedTree => "the result depends on files that another session may have written",
        Reason::StaleVerdict => "the checks passed, but the work or the contract has changed since",
    }
}

pub fn evidence(view: &SessionView, last_hook: Option<&(String, Millis)>) -> Vec<String> {
    let (session, now) = (&view.session, view.at);
    let ago = |wall: Millis| format!("{} ago", age(now.wall_since(Stamp::from_wall(wall))));
    let hook = last_hook.map(|(hook, at)| format!("the client's last event was {hook}, {}", ago(*at)));
    let process = match (session.is_open(), session.process(), session.presence()) {
        (true, Some((process, _)), _) => format!("the client is running as process {}", process.pid),
        (true, None, _) => "the client's process is unknown, so the session counts as open".into(),
        (false, _, Some(presence)) if !presence.alive => "the client has exited".into(),
        (false, ..) => "the session has ended".into(),
    };
    let status_file = session.presence().filter(|_| session.is_open()).and_then(|presence| {
        let says = match presence.activity? {
            Activity::Busy => "busy",
            Activity::Shell => "running a background command",
            Activity::Idle => "idle",
            Activity::Permission => "waiting for permission",
            Activity::Question => "waiting for an answer",
            Activity::Menu => "in a menu or a dialog",
        };
        Some(format!("the client has been {says} for {}", age(now.wall_since(presence.since))))
    });
    let binding = view.task().map(|task| plain(&format!("the session uses the contract \"{task}\"")));
    let verdict = session.verdict().filter(|verdict| !verdict.checks.is_empty()).map(|verdict| {
        let passed = verdict.checks.iter().filter(|check| check.result == CheckOutcome::Passed).count();
        let when = verdict.checks.iter().filter_map(|check| check.at).max().map(|at| format!(" ({})", ago(at)));
        let rest =
            if verdict.accepted && passed < verdict.checks.len() { ", and a person accepted the rest" } else { "" };
        format!("{passed} of {} checks passed{}{rest}", verdict.checks.len(), when.unwrap_or_default())
    });
    let run = session.is_supervised().then(|| "`donewatch run` is still working on this session".into());
    [hook, Some(process), run, status_file, binding, verdict].into_iter().flatten().collect()
}
