//! Why a session is in its state: the row of the state table, and the facts that it was applied to.

use super::text::{age, plain};
use crate::core::record::{Activity, CheckOutcome, Millis, Stamp};
use crate::core::state::{Reason, Status};
use crate::observe::sessions::SessionView;

pub fn rule(status: &Status) -> &'static str {
    let Some(reason) = status.reason else {
        return "the agent is in the middle of a turn, and was active a moment ago";
    };
    match reason {
        Reason::Permission | Reason::Question => "a dialog opened, and nothing has closed it",
        Reason::Api(_) => "an API error ended the turn, before any check could run",
        Reason::Crashed => "the client died with work under way",
        Reason::Interrupted => "you ended the turn",
        Reason::Tasks | Reason::Wakeup => "the turn is over, but work is pending",
        Reason::Background => "the background work has taken longer than `background_lease`",
        Reason::Silent | Reason::Tool => "the agent is in the middle of a turn, and has been silent for too long",
        Reason::Deadline => "its run ended it at the deadline",
        Reason::OverBudget => "the task has passed its budget",
        Reason::Verifying => "the checks are queued or running",
        Reason::NotApproved => "the contract is not approved",
        Reason::BadContract => "the contract cannot run",
        Reason::ContractChanged => "the contract has an edit that is not approved",
        Reason::Contradictory => "a record is lost, out of place, or from a newer donewatch",
        Reason::CheckFailed => "the agent stopped, but a check failed",
        Reason::Verified | Reason::DefaultChecks => "the agent stopped, and every check passed",
        Reason::Accepted => "a person has accepted the files as they stand",
        Reason::NoPrompt => "nothing has been asked yet",
        Reason::EndedMidTurn => "the turn, the session or its background work ended before the work was done",
        Reason::OutcomeUnknown => "the turn is over, and there is no contract",
        Reason::NoChanges => "the turn is over, and nothing changed",
        Reason::CheckError => "a check could not run, or a file that donewatch needs is lost",
        Reason::UnstableTree => "the checks ran three times, and the files changed each time",
        Reason::NeedsReview => "only a person can tell whether a change was intended",
        Reason::Unchecked => "the work changed source files that no project's tests cover",
        Reason::SharedTree => "the result depends on files that another session may have written",
        Reason::StaleVerdict => "the checks passed, but the work or the contract has changed since",
    }
}

pub fn evidence(view: &SessionView, last_hook: Option<&(String, Millis)>) -> Vec<String> {
    let (session, now) = (&view.session, view.at);
    let ago = |wall: Millis| format!("{} ago", age(now.wall_since(Stamp::from_wall(wall))));
    let hook = last_hook.map(|(hook, at)| format!("the last hook was {hook}, {}", ago(*at)));
    let process = match (session.is_open(), session.process(), session.presence()) {
        (true, Some((process, _)), _) => format!("it is open, in process {}", process.pid),
        (true, None, _) => "it counts as open: no hook named its process".into(),
        (false, _, Some(presence)) if !presence.alive => "its process is gone".into(),
        (false, ..) => "it has ended".into(),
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
        Some(format!("its status file says that it is {says}, since {}", ago(presence.since.wall)))
    });
    let binding = view.task().map(|task| plain(&format!("its contract is {task}")));
    let verdict = session.verdict().filter(|verdict| !verdict.checks.is_empty()).map(|verdict| {
        let passed = verdict.checks.iter().filter(|check| check.result == CheckOutcome::Passed).count();
        let when = verdict.checks.iter().filter_map(|check| check.at).max().map(|at| format!(", {}", ago(at)));
        let rest =
            if verdict.accepted && passed < verdict.checks.len() { ", and a person accepted the rest" } else { "" };
        format!("{passed} of {} checks passed{}{rest}", verdict.checks.len(), when.unwrap_or_default())
    });
    let run = session.is_supervised().then(|| "`donewatch run` is handling it".into());
    [hook, Some(process), run, status_file, binding, verdict].into_iter().flatten().collect()
}
