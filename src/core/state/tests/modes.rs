//! Hosts, auto mode, usage limits, other hooks and teams.

use super::*;
use crate::core::record::{ErrorClass, StartSource};

const QUESTION: &str = "waiting_human/question";
const WAITS: &str = "waiting_background/tasks";

fn unattended(envelope: Envelope) -> Envelope {
    Envelope { unattended: true, ..envelope }
}

fn unattended_request() -> Story {
    let events = [Event::UserPromptSubmit, Event::PreToolUse, Event::PermissionRequest];
    events.into_iter().fold(Story::new(), |story, event| story.event(unattended(call(event, "Bash"))))
}

#[test]
fn an_unattended_session_waits_once_anything_shows_that_it_asks() {
    assert_eq!(unattended_request().is("working").status().notes, ["Bash denied once"]);
    let by_file = unattended_request().shows(Activity::Permission);
    let by_notice = unattended_request().event(unattended(notice(Notice::PermissionPrompt)));
    for story in [by_file, by_notice] {
        let status = story.is(ASKS).status();
        assert_eq!((status.tool.unwrap().to_string(), status.notes), ("Bash".into(), vec![]));
    }
    assert!(unattended_request().event(unattended(call(Event::PostToolUse, "Bash"))).status().notes.is_empty());
}

#[test]
fn a_dialog_in_a_turn_is_a_wait_unless_the_work_goes_on_behind_it() {
    let story = || Story::prompted().shows(Activity::Menu).is(QUESTION);
    story().event(notice(Notice::Other)).is(QUESTION).shows(Activity::Permission).is(ASKS);
    story().shows(Activity::Busy).is("working");
    story().event(call(Event::PreToolUse, "Read")).event(call(Event::PostToolUse, "Read")).is("working");
}

#[test]
fn another_sessions_need_of_input_is_no_wait_of_this_one() {
    Story::prompted().event(notice(Notice::AgentNeedsInput)).is(QUESTION);
    Story::prompted().shows(Activity::Busy).event(notice(Notice::AgentNeedsInput)).is("working");
    complete().event(notice(Notice::AgentNeedsInput)).is(VERIFIED);
}

#[test]
fn a_server_that_asks_after_a_permission_begins_a_new_wait_until_its_sign_in_is_over() {
    let accepted = Envelope { continued: true, ..Envelope::bare(Event::ElicitationResult) };
    let story = asking().on(Event::Elicitation).is(QUESTION).on(Event::ElicitationResult).is("working");
    let story = story.on(Event::Elicitation).event(accepted).event(notice(Notice::ElicitationResponse)).is(QUESTION);
    story.event(notice(Notice::ElicitationComplete)).is("working");
}

#[test]
fn a_limit_that_reset_during_sleep_waits_for_a_key() {
    let failure = Envelope { error: Some(ErrorClass::RateLimit), ..Envelope::bare(Event::StopFailure) };
    let limited = || Story::prompted().event(failure.clone()).shows(Activity::Idle).is("failed/rate_limit");
    let stale = limited().event(notice(Notice::QuotaAutoResumeStale)).after(HOUR).is(QUESTION);
    assert!(stale.status().next_action.contains("press Enter"));
    stale.shows(Activity::Busy).on(Event::UserPromptSubmit).is("working");
    limited().shows(Activity::Busy).event(notice(Notice::QuotaAutoResumeFired)).is("working");
}

#[test]
fn a_turn_that_ends_unannounced_is_the_users_doing_only_where_no_hook_would_tell_of_that() {
    let story = || Story::prompted().event(call(Event::PreToolUse, "Bash"));
    story().shows(Activity::Idle).is("waiting_human/interrupted");
    story().event(call(Event::PostToolUse, "Bash")).shows(Activity::Idle).is("uncertain/ended_mid_turn");
    let idle = Presence { alive: true, activity: Some(Activity::Idle), since: story().now, reports_interrupts: true };
    let halted = story().record(Body::Presence(idle)).is("uncertain/ended_mid_turn");
    halted.on(Event::Interrupt).is("waiting_human/interrupted");
}

#[test]
fn a_slow_clear_is_no_turn() {
    let busy = Presence { alive: true, activity: Some(Activity::Busy), since: Story::new().now, ..Presence::default() };
    let start = Envelope { source: Some(StartSource::Clear), ..Envelope::bare(Event::SessionStart) };
    let story = Story::new().after(SECOND).event(start).record(Body::Presence(busy));
    story.shows(Activity::Idle).is("uncertain/no_prompt");
}

fn of_teammate(event: Event, number: u32) -> Envelope {
    let teammate = (event == Event::TeammateIdle).then_some(Tag(number));
    Envelope { agent: Some(Tag(number)), teammate, ..Envelope::bare(event) }
}

fn with_one_teammate() -> Envelope {
    stop_with(Tasks { teammate: 1, ..Tasks::default() })
}

fn teammate_has_rested() -> Story {
    let story = Story::bound().event(of_teammate(Event::SubagentStart, 1)).event(with_one_teammate()).is(WAITS);
    let story = story.event(of_teammate(Event::TeammateIdle, 1)).shows(Activity::Idle).is(WAITS).shows(Activity::Busy);
    story.event(with_one_teammate()).judged(&[CheckOutcome::Passed]).is(VERIFIED)
}

#[test]
fn an_idle_teammate_holds_up_no_verdict_until_it_is_given_work() {
    teammate_has_rested().event(of_teammate(Event::SubagentStart, 1)).is(WAITS);
    let message = |to| Envelope { teammate: Some(Tag(to)), ..call(Event::PostToolUse, "SendMessage") };
    teammate_has_rested().event(message(1)).event(with_one_teammate()).is(WAITS);
    teammate_has_rested().event(message(2)).event(with_one_teammate()).is("working/verifying");
}

#[test]
fn a_teammate_that_was_ended_while_idle_does_not_excuse_a_new_one() {
    let story = teammate_has_rested().on(Event::UserPromptSubmit).event(of_teammate(Event::SubagentStart, 2));
    story.event(with_one_teammate()).is(WAITS);
}
