//! A dialog stays open until something proves that this very one is over.

use super::*;
use crate::core::record::Event::*;
use crate::core::record::Notice::{ElicitationDialog, ElicitationResponse, PermissionPrompt};

const QUESTION: &str = "waiting_human/question";

fn reminded(story: Story) -> Story {
    story.event(notice(PermissionPrompt)).is(ASKS)
}

#[test]
fn a_dialog_of_no_known_owner_lasts_while_anyone_could_be_asking() {
    reminded(Story::prompted()).event(call(PostToolUse, "Bash")).is("working");
    for event in [PostToolUse, SubagentStop] {
        let of_a_subagent = || by_subagent(call(event, "Bash"));
        reminded(Story::prompted()).event(of_a_subagent()).is(ASKS);
        reminded(Story::prompted().event(stop_with(SUBAGENT))).event(of_a_subagent()).is("waiting_background/tasks");
    }
    let two_calls = reminded(Story::prompted().event(call(PreToolUse, "Bash")).event(call(PreToolUse, "Read")));
    two_calls.event(call(PostToolUse, "Read")).is(ASKS).event(call(PostToolUse, "Bash")).is("working");
    reminded(Story::prompted().event(by_subagent(call(PreToolUse, "Bash")))).on(PostToolBatch).is(ASKS);
}

#[test]
fn the_answer_to_a_question_closes_no_other_dialog() {
    let cases = [
        (Envelope::bare(Elicitation), Envelope::bare(ElicitationResult), "working"),
        (notice(ElicitationDialog), notice(ElicitationResponse), "working"),
        (by_subagent(Envelope::bare(Elicitation)), Envelope::bare(ElicitationResult), QUESTION),
        (call(PermissionRequest, "AskUserQuestion"), notice(ElicitationResponse), QUESTION),
        (notice(PermissionPrompt), notice(ElicitationResponse), ASKS),
    ];
    for (dialog, answer, expected) in cases {
        let asked = Story::prompted().event(dialog);
        assert!(asked.status().name().starts_with("waiting_human"));
        asked.event(answer).is(expected);
    }
}

#[test]
fn a_second_dialog_does_not_take_the_first_along() {
    let edit = |event| call(event, "Edit");
    asking().event(by_subagent(edit(PermissionRequest))).event(by_subagent(edit(PostToolUse))).is(ASKS);
    asking().event(edit(PreToolUse)).event(edit(PermissionRequest)).event(edit(PostToolUse)).is(ASKS);
    let unstarted = Story::prompted().event(call(PermissionRequest, "Bash")).event(edit(PermissionRequest));
    unstarted.event(edit(PostToolUse)).is(ASKS);
    let request = || call(PermissionRequest, "Bash");
    Story::new().event(by_subagent(request())).event(request()).on(PostToolBatch).is(ASKS);
    let two_servers = Story::prompted().on(Elicitation).on(Elicitation);
    two_servers.on(ElicitationResult).is(QUESTION).on(ElicitationResult).is("working");
    let twice = asking().event(call(PreToolUse, "Bash")).event(call(PermissionRequest, "Bash"));
    twice.event(call(PostToolUse, "Bash")).is(ASKS).event(call(PostToolUse, "Bash")).is("working");
}

#[test]
fn a_stop_closes_a_subagents_dialog_only_if_nothing_else_can_and_it_lists_nothing_that_could_ask() {
    let request = || by_subagent(call(PermissionRequest, "Bash"));
    Story::prompted().event(request()).stop().is(ASKS);
    let story = || Story::new().event(request());
    story().event(stop_with(SHELL)).is("waiting_background/tasks");
    story().event(stop_with(Tasks { other: 1, ..Tasks::default() })).is(ASKS);
    story().on(Stop).is(ASKS);
}

#[test]
fn a_notification_is_a_new_wait_unless_it_crossed_the_answer() {
    let answered = || asking().shows(Activity::Permission).shows(Activity::Busy);
    answered().at_once().event(notice(PermissionPrompt)).is("working");
    reminded(answered());
    reminded(answered().after(MINUTE));
    reminded(Story::prompted().shows(Activity::Busy).at_once());
}

/// Each episode gives one alert, so a new wait that is mistaken for the previous one is never reported.
#[test]
fn a_request_is_a_new_episode_unless_the_status_file_has_just_shown_it() {
    let shown = || Story::prompted().shows(Activity::Permission);
    let without_tool_events = Story::new().event(call(PermissionRequest, "Edit"));
    let cases = [
        (shown().at_once(), false),
        (shown(), true),
        (shown().after(MINUTE), true),
        (asking(), true),
        (without_tool_events.at_once(), true),
    ];
    for (index, (story, is_new)) in cases.into_iter().enumerate() {
        let (before, after) = (story.status(), story.event(call(PermissionRequest, "Bash")).status());
        assert_eq!(after.episode_token() != before.episode_token(), is_new, "case {index}");
        assert_eq!(after.tool.unwrap().to_string(), "Bash", "case {index}");
    }
}
