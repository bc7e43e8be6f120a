//! A session as `--json` gives it. Programs depend on these fields: add, but never rename or remove.

use serde::Serialize;

use crate::clients::DEFAULT_CLIENT;
use crate::core::record::{CheckOutcome, CheckResult, Doubt, Millis, SessionId, Stamp, Tool, Usage};
use crate::core::state::{Reason, State};
use crate::observe::sessions::{Group, SessionView};

#[derive(Debug, Serialize)]
pub struct SessionJson<'a, C = Check<'a>> {
    session: SessionId,
    client: &'a str,
    label: String,
    name: Option<&'a str>,
    project: Option<String>,
    branch: Option<&'a str>,
    state: State,
    reason: Option<Reason>,
    since: String,
    task: Option<&'a str>,
    checks: Vec<C>,
    usage: Option<Usage>,
    next_action: &'a str,
    notes: &'a [String],
    tool: Option<&'a Tool>,
    open: bool,
    seen: bool,
    group: Group,
    problem: Option<&'a str>,
    last_verdict: Option<LastVerdict<'a>>,
    client_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    continued_from: Option<SessionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    continued_in: Option<SessionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resets_at: Option<String>,
}

#[derive(Debug, Serialize)]
struct LastVerdict<'a> {
    state: State,
    reason: Reason,
    task: Option<&'a str>,
    at: String,
}

#[derive(Debug, Serialize)]
pub struct Check<'a> {
    name: &'a str,
    result: CheckOutcome,
    exit: Option<i32>,
    at: Option<String>,
    duration_ms: Option<Millis>,
    digest: Option<&'a str>,
    /// Whether the check waits for a person's review. If so, its `result` is `error`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    needs_review: bool,
}

impl<'a> From<&'a SessionView> for SessionJson<'a> {
    fn from(view: &'a SessionView) -> Self {
        let checks = view.session.verdict().into_iter().flat_map(|verdict| &verdict.checks);
        Self::with_checks(view, checks.map(Check::from).collect())
    }
}

impl<'a, C> SessionJson<'a, C> {
    pub(super) fn with_checks(view: &'a SessionView, checks: Vec<C>) -> Self {
        let SessionView { session, status, .. } = view;
        Self {
            session: view.id,
            client: session.client().unwrap_or(DEFAULT_CLIENT.facts().name),
            label: view.short_label(),
            name: view.name(),
            project: view.project(),
            branch: view.names.branch.as_deref(),
            state: status.state,
            reason: status.reason,
            since: status.since.rfc3339(),
            task: view.task(),
            checks,
            usage: session.meter.usage(),
            next_action: &status.next_action,
            notes: &status.notes,
            tool: status.tool.as_ref(),
            open: session.is_open(),
            seen: view.is_seen(),
            group: view.group(),
            problem: view.standing.problem.as_deref().filter(|_| {
                matches!(
                    status.reason,
                    Some(Reason::CheckFailed | Reason::NeedsReview | Reason::Unchecked | Reason::CheckError)
                )
            }),
            last_verdict: view.last_pass().map(|pass| LastVerdict {
                state: State::Complete,
                reason: pass.reason,
                task: pass.task.as_deref(),
                at: pass.at.rfc3339(),
            }),
            client_id: view.label.as_ref().map(|label| label.client_id.as_str()).filter(|id| !id.is_empty()),
            continued_from: session.continued_from(),
            continued_in: session.continued_in(),
            resets_at: session.usage_limit().and_then(|it| it.resets_at).map(|wall| Stamp::from_wall(wall).rfc3339()),
        }
    }
}

impl<'a> From<&'a CheckResult> for Check<'a> {
    fn from(check: &'a CheckResult) -> Self {
        Self {
            name: &check.name,
            result: check.result,
            exit: check.exit,
            at: check.at.map(|wall| Stamp::from_wall(wall).rfc3339()),
            duration_ms: check.duration_ms,
            digest: check.digest.as_deref(),
            needs_review: check.doubt == Some(Doubt::NeedsReview),
        }
    }
}
