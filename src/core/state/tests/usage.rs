//! What usage says of a session, and what it never does.

use super::*;
use crate::core::record::CheckOutcome::Passed;
use crate::core::record::Event::*;
use crate::core::record::{Consumption, Cost, Measure, Policy, Signal};

impl Story {
    /// Records the usage of a request that ended `ago` milliseconds earlier.
    fn spends(self, cents: u64, ago: Millis) -> Self {
        let (added, last_request) = ([(Measure::CostNanoUsd, cents * 10_000_000)].into(), Some(self.now.wall - ago));
        self.record(Body::Usage(Consumption {
            signal: Signal::Logs,
            added,
            last_request,
            samples: vec![],
            series: vec![],
        }))
    }

    fn under_a_dollar(self, id: u64) -> Self {
        let policy = Policy { budget: Some(Cost(1_000_000_000)), ..Policy::default() };
        self.record(Body::Binding(Binding { id, policy, ..task("export") }))
    }

    fn is_over_budget(&self) -> bool {
        crate::core::state::budget_alarm(&self.session, &self.status()).is_some()
    }
}

#[test]
fn a_request_is_a_sign_of_life_from_when_it_was_made() {
    let stalled = Story::prompted().after(20 * MINUTE).is("stalled/silent");
    stalled.clone().spends(1, 5 * MINUTE).after(9 * MINUTE).is("working").after(MINUTE).is("stalled/silent");
    stalled.clone().spends(1, HOUR).is("stalled/silent");
    stalled.spends(1, -HOUR).is("working").after(15 * MINUTE).is("stalled/silent");
}

#[test]
fn a_request_begins_no_turn_and_ends_no_wait() {
    let asking = Story::prompted().event(call(PermissionRequest, "Bash"));
    let complete = Story::bound().stop().judged(&[Passed]);
    for story in
        [asking, complete, Story::prompted().stop(), Story::prompted().dies(), Story::prompted().on(SessionEnd)]
    {
        assert_eq!(story.status(), story.clone().spends(1, 0).status());
    }
}

#[test]
fn a_task_that_is_bound_at_its_first_stop_is_charged_for_that_turn_and_no_earlier_one() {
    let first = Story::new().spends(101, 0).stop().under_a_dollar(1);
    assert!(first.is_over_budget());
    let second = first.judged(&[Passed]).spends(60, 0).stop().under_a_dollar(2);
    assert!(!second.is_over_budget());
    assert!(second.spends(41, 3 * SECOND / 2).is_over_budget());
}
