//! Decides what follows an attempt, and writes the line that tells the agent to go on. It has no I/O and no clock.

use crate::core::record::{ErrorClass, Halt, Intervention, Millis};
use crate::core::state::{Reason, State};
use crate::observe::sessions::SessionView;

/// The backoff doubles up to this limit. A longer `--backoff` stays as it is.
const LONGEST_BACKOFF: Millis = 60 * 60_000;

/// The longest rate limit is a weekly one, so a reset time further away than this is a mistake.
const LATEST_RESET: Millis = 8 * 24 * 60 * 60_000;

/// The retries and nudges that the whole run has left, and the wait before its next retry.
#[derive(Debug, Clone, Copy, Default)]
pub struct RecoveryLimits {
    pub retries: u32,
    pub backoff: Millis,
    pub nudges: u32,
}

impl RecoveryLimits {
    pub const USUAL: Self = Self { retries: 3, backoff: 60_000, nudges: 1 };

    /// Returns the next retry or nudge, and deducts it from the limits. Returns None if the session's state is final.
    pub(super) fn next(&mut self, view: &SessionView, resets_at: Option<Millis>) -> Option<Intervention> {
        let SessionView { status, session, at, .. } = view;
        // Resuming would give the agent more turns or budget than the user allowed.
        let has_met_its_limit =
            matches!(session.supervision.interventions().last(), Some((Intervention::Halt(Halt::Limit), _)));
        match (status.state, status.reason?) {
            _ if has_met_its_limit => None,
            (_, Reason::Api(after)) if after.is_temporary() => {
                self.retries = self.retries.checked_sub(1)?;
                let until_reset =
                    resets_at.filter(|_| after == ErrorClass::RateLimit).map(|it| it.saturating_sub(at.wall));
                let wait_ms = until_reset.filter(|wait| (1..LATEST_RESET).contains(wait)).unwrap_or(self.backoff);
                self.backoff = self.backoff.saturating_mul(2).min(LONGEST_BACKOFF).max(self.backoff);
                Some(Intervention::Retry { after, wait_ms })
            }
            (State::OutcomeMissing, _) if session.is_planning() => None,
            (State::OutcomeMissing | State::Stalled, _) => {
                self.nudges = self.nudges.checked_sub(1)?;
                Some(Intervention::Nudge)
            }
            _ => None,
        }
    }
}

/// Returns a one-line prompt that tells the agent to go on, which a person could also type.
/// It names no task, so that the work keeps its contract and its baseline.
pub(super) fn line_for(SessionView { status, session, .. }: &SessionView) -> String {
    let cause = match status.reason {
        Some(Reason::CheckFailed) => {
            let failed = session.verdict().into_iter().flat_map(|verdict| verdict.failed());
            let names: Vec<_> = failed.map(|name| format!("\"{}\"", name.replace(':', " "))).collect();
            return format!("These checks failed: {}. Fix the work; do not weaken them.", names.join(", "));
        }
        Some(Reason::Api(_)) => "An API error ended your last turn.",
        Some(Reason::Tool) => "A tool call hung; do not run it the same way again.",
        Some(Reason::Background) => "Background work never finished; do not wait for it again.",
        _ => "The work is not known to be finished.",
    };
    format!("{cause} Go on with the task from where you were.")
}
