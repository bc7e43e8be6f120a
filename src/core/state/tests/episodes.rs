//! When a state began, when it is a new one, and how long a turn took. Alerts depend on these.

use super::*;
use crate::core::record::CheckOutcome::{Failed, Passed};
use crate::core::record::Event::*;
use crate::core::record::{ErrorClass, Prompt};

fn failure(class: ErrorClass) -> Envelope {
    Envelope { error: Some(class), ..Envelope::bare(StopFailure) }
}

#[test]
fn a_stall_begins_at_the_end_of_its_lease_a_crash_at_the_last_sign_of_life_and_a_pass_at_its_verdict() {
    let start = Story::new().now;
    let stalled = Story::new().event(call(PreToolUse, "Bash")).after(HOUR).is("stalled/tool").status();
    assert_eq!((stalled.since, stalled.tool.unwrap().to_string()), (start.plus(15 * MINUTE), "Bash".into()));
    assert_eq!(Story::prompted().after(HOUR).dies().status().since, start);
    let stopped = Story::bound().stop();
    assert_eq!(stopped.clone().judged(&[Passed]).status().since, stopped.now);
}

#[test]
fn a_failure_is_news_only_if_it_differs_or_belongs_to_other_work() {
    let limited = || Story::prompted().event(failure(ErrorClass::RateLimit));
    let missing = || Story::bound().stop().judged(&[Failed, Passed]);
    let bound_again = |id| missing().on(UserPromptSubmit).record(Body::Binding(Binding { id, ..task("export") }));
    let cases = [
        (limited(), limited().event(failure(ErrorClass::RateLimit)), false),
        (limited(), limited().event(failure(ErrorClass::BillingError)), true),
        (missing(), missing().stop().judged(&[Failed, Passed]), false),
        (missing(), missing().stop().judged(&[Passed, Failed]), true),
        (missing(), bound_again(0).stop().judged(&[Failed, Passed]), false),
        (missing(), bound_again(9).stop().judged(&[Failed, Passed]), true),
    ];
    for (index, (before, after, is_news)) in cases.into_iter().enumerate() {
        assert_eq!(before.status().episode != after.status().episode, is_news, "case {index}");
    }
}

#[test]
fn a_turn_lasts_from_the_request_through_its_background_work_and_blocks() {
    let notified = Envelope { prompt: Some(Prompt::TaskNotification), ..Envelope::bare(UserPromptSubmit) };
    let asks = || call(PermissionRequest, "Bash");
    let (long, unannounced) = (|| Story::prompted().after(HOUR), || Story::new().event(asks()).after(HOUR));
    let blocked = Envelope { continued: true, ..stop_with(Tasks::default()) };
    let cases = [
        (long().stop(), Some(true)),
        (long().on(UserPromptSubmit).stop(), Some(true)),
        (long().stop().on(UserPromptSubmit).stop(), Some(false)),
        (long().event(stop_with(SHELL)).event(notified.clone()).stop(), Some(true)),
        (long().event(stop_with(SHELL)).on(UserPromptSubmit).stop(), Some(false)),
        (long().stop().event(notified).stop(), Some(false)),
        (long().stop().event(asks()).stop(), Some(true)),
        (long().stop().event(blocked), Some(true)),
        (long().stop().stop(), None),
        (long(), None),
        (unannounced().event(asks()).stop(), Some(true)),
        (unannounced().stop().event(asks()).stop(), Some(false)),
        (unannounced().event(stop_with(SHELL)).event(asks()).stop(), Some(true)),
    ];
    for (index, (story, is_long)) in cases.into_iter().enumerate() {
        assert_eq!(story.session.last_turn_took().map(|took| took > MINUTE), is_long, "case {index}");
    }
}
