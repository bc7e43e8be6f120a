//! What the status file adds to the hooks, and how long it must say so.

use super::*;
use crate::core::record::Activity::{Busy, Idle, Menu, Permission, Shell};
use crate::core::record::CheckOutcome::Passed;
use crate::core::record::Event::*;

const INTERRUPTED: &str = "waiting_human/interrupted";
const BACKGROUND: &str = "waiting_background/tasks";

fn unattended(envelope: Envelope) -> Envelope {
    Envelope { unattended: true, ..envelope }
}

#[test]
fn a_wait_that_only_the_file_shows_is_a_wait_between_turns_too() {
    complete().shows(Permission).is(ASKS).shows(Idle).is(INTERRUPTED);
    Story::prompted().event(stop_with(SUBAGENT)).shows(Permission).is(ASKS).shows(Busy).is(BACKGROUND);
}

#[test]
fn a_file_that_still_says_waiting_after_an_answer_shows_the_next_dialog() {
    let shown = || asking().shows(Permission);
    shown().event(call(PostToolUse, "Bash")).at_once().is("working").after(SECOND).is(ASKS);
    shown().event(stop_with(SUBAGENT)).is(ASKS);
    shown().stop().is("uncertain/outcome_unknown");
}

#[test]
fn the_file_overrules_a_hook_only_with_a_later_value_that_has_lasted() {
    asking().at_once().shows(Busy).at_once().is(ASKS).after(SECOND).is("working");
    asking().shows(Permission).shows(Menu).is(ASKS);
    Story::prompted().shows(Busy).after(-SECOND).event(call(PermissionRequest, "Bash")).after(HOUR).is(ASKS);
    Story::prompted().shows(Idle).at_once().is("working").after(SECOND).is(INTERRUPTED);
    let headless = || Story::new().event(unattended(Envelope::bare(UserPromptSubmit)));
    headless().at_once().shows(Idle).is("working").shows(Busy).shows(Idle).is(INTERRUPTED);
}

#[test]
fn with_no_prompt_hook_a_busy_period_that_nothing_explains_is_a_turn_and_voids_the_verdict() {
    let episode = |story: Story| story.shows(Busy).shows(Idle);
    let compacting = || judged_unprompted(Passed).event(Envelope { manual: true, ..Envelope::bare(PreCompact) });
    episode(judged_unprompted(Passed)).is(INTERRUPTED);
    episode(Story::new().on(SessionStart)).is(INTERRUPTED);
    episode(Story::new().on(SessionStart).at_once()).is("uncertain/no_prompt");
    episode(episode(compacting().shows(Idle)).is(VERIFIED)).is(INTERRUPTED);
    episode(complete()).is(VERIFIED);
    episode(Story::new().stop().at_once()).is("uncertain/outcome_unknown");
    judged_unprompted(Passed).shows(Busy).at_once().shows(Idle).is(VERIFIED);
    Story::new().event(stop_with(SUBAGENT)).shows(Busy).is(BACKGROUND);
}

#[test]
fn busy_after_a_stop_is_work_unless_a_task_explains_it() {
    Story::prompted().event(stop_with(SHELL)).shows(Busy).is("working");
    Story::prompted().event(unattended(stop_with(SHELL))).shows(Busy).is(BACKGROUND);
    complete().presence(false, Some(Busy)).is("failed/crashed");
}

#[test]
fn a_shell_in_the_file_is_awaited_where_the_stop_had_no_list() {
    Story::bound().on(Stop).shows(Shell).judged(&[Passed]).is(BACKGROUND);
    Story::bound().stop().shows(Shell).judged(&[Passed]).is(VERIFIED);
}

#[test]
fn tools_and_turning_busy_renew_the_lease_and_notifications_do_not() {
    let quiet = || Story::prompted().after(14 * MINUTE);
    quiet().event(call(PostToolUse, "Bash")).after(14 * MINUTE).is("working");
    quiet().shows(Busy).after(14 * MINUTE).is("working").after(MINUTE).is("stalled/silent");
    quiet().event(notice(Notice::IdlePrompt)).after(MINUTE).is("stalled/silent");
}
