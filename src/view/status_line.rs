//! One-line summaries: a session's verdict for the client's status line, and a count of the sessions in each group.

use std::collections::BTreeMap;

use super::checks::found_by;
use super::text::plain;
use super::tone::{DIM, Tone, paint};
use crate::core::state::{Reason, State};
use crate::observe::sessions::{Group, SessionView};

/// The most characters of a check's finding that the status line shows.
const MAX_PROBLEM: usize = 100;

/// `coming` is the contract that a prompt would get if it named none, and whether that is approved.
pub fn status_line(own: Option<&SessionView>, coming: Option<(String, bool)>, others_in_need: usize) -> String {
    let verb = if others_in_need == 1 { "other needs" } else { "others need" };
    let others = (others_in_need > 0).then(|| Tone::Asking.paint(format_args!("{others_in_need} {verb} you")));
    let without_a_task = match coming {
        Some((task, true)) => format!("contract {}", plain(&task)),
        Some((task, false)) => format!("the contract {} is not approved: run `donewatch allow`", plain(&task)),
        None => "no contract".into(),
    };
    let (verdict, detail) = own.and_then(verdict).unwrap_or_else(|| (paint(DIM, without_a_task), None));
    // The client cuts off the end of a long line, so the detail comes last.
    let parts = [verdict].into_iter().chain(others).chain(detail.map(|it| paint(DIM, plain(&it))));
    format!("{} {}", paint(DIM, "donewatch:"), Vec::from_iter(parts).join(" · "))
}

/// Returns the session's verdict in words, and any detail. It is `None` if the session has no task and no trouble.
fn verdict(view: &SessionView) -> Option<(String, Option<String>)> {
    let SessionView { status, session, .. } = view;
    let task = view.task().map_or("no contract".into(), plain);
    let found = || {
        let found = found_by(session.verdict()?.failed().next()?, view.standing.problem.as_ref()?)?;
        Some(found.chars().take(MAX_PROBLEM).collect())
    };
    let (words, detail) = match (status.state, status.reason, view.last_pass()) {
        (_, _, Some(pass)) => {
            let word = if pass.reason == Reason::Accepted { "You accepted the work" } else { "Checks passed" };
            return Some((Tone::Done.paint(format_args!("✓ {word}, and nothing has changed since")), None));
        }
        (_, Some(Reason::Verifying), _) => (format!("checking {task}…"), view.standing.progress.clone()),
        (_, Some(Reason::Accepted), _) => (format!("✓ {task} accepted"), None),
        (State::Complete, ..) => (format!("✓ {task} complete"), None),
        (State::OutcomeMissing, ..) => {
            let failed =
                session.verdict().into_iter().flat_map(|it| it.failed()).map(|it| format!("\"{}\"", plain(it)));
            (format!("✗ failed {}", Vec::from_iter(failed).join(", ")), found())
        }
        (_, Some(Reason::NoChanges), _) => ("nothing changed".into(), None),
        (_, Some(Reason::NeedsReview), _) => {
            let problem = view.standing.problem.as_ref().map(|problem| problem.chars().take(MAX_PROBLEM).collect());
            ("? needs a review: type done:accept, or run `donewatch review`".into(), problem)
        }
        (State::Uncertain | State::Failed | State::Stalled, ..) if Tone::from(status) != Tone::Idle => {
            (format!("? {}", status.name()), Some(status.next_action.clone()))
        }
        // The client's own screen already shows the remaining states.
        _ => return view.task().map(|_| (paint(DIM, format!("contract {task}")), None)),
    };
    Some((Tone::from(status).paint(words), detail))
}

/// Counts the sessions in each group, as in "2 need you, 5 working". Empty groups and past sessions are left out.
pub fn tally(groups: impl IntoIterator<Item = Group>) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    groups.into_iter().for_each(|group| *counts.entry(group).or_default() += 1);
    let phrase = |(group, count)| {
        let (tone, words) = match group {
            Group::NeedsYou => (Tone::Asking, if count == 1 { "needs you" } else { "need you" }),
            Group::Uncertain => (Tone::Doubtful, "uncertain"),
            Group::Working => (Tone::Busy, "working"),
            Group::Idle => (Tone::Idle, "idle"),
            Group::Done => (Tone::Done, "done"),
            Group::Past => return None,
        };
        Some(tone.paint(format_args!("{count} {words}")))
    };
    let phrases: Vec<_> = counts.into_iter().filter_map(phrase).collect();
    if phrases.is_empty() { "no open sessions".into() } else { phrases.join(", ") }
}
