//! When checks may run, which verdict counts, and when a binding has done its work.

use super::*;
use crate::core::record::CheckOutcome::{Failed, Passed};
use crate::core::record::Event::*;
use crate::core::record::{Prompt, Wakeup};

fn pass_begun_at(follows: u64) -> Body {
    Body::Verdict(Verdict { follows, checks: checks(&[Passed]), ..Verdict::default() })
}

#[test]
fn whatever_could_change_the_files_voids_the_verdict_that_stands_and_the_one_that_is_coming() {
    let events = [
        Envelope { prompt: Some(Prompt::TaskNotification), ..Envelope::bare(UserPromptSubmit) },
        stop_with(Tasks::default()),
        call(PreToolUse, "Edit"),
        call(PostToolUse, "Edit"),
        by_subagent(call(PreToolUse, "Edit")),
        by_subagent(call(PermissionRequest, "Edit")),
        notice(Notice::PermissionPrompt),
        Envelope::bare(StopFailure),
        Envelope::bare(Interrupt),
    ];
    for event in events {
        let follows = complete().session.lines();
        let Story { session, .. } = complete().event(event.clone()).record(pass_begun_at(follows));
        assert_eq!(session.verdict(), None, "{event:?}");
        assert!(session.moved_on_since(follows).is_some(), "{event:?}");
        assert!(session.moved_on_since(follows + 1).is_none(), "{event:?}");
    }
}

#[test]
fn a_verdict_needs_a_contract_and_a_turn_that_is_over() {
    for story in [Story::prompted().stop(), Story::bound().stop().on(UserPromptSubmit)] {
        assert_eq!(story.judged(&[Passed]).session.verdict(), None);
    }
}

#[test]
fn a_line_that_cannot_be_read_still_has_its_number() {
    let stop = Story::bound().stop();
    let follows = stop.session.lines();
    assert_eq!(stop.clone().line(&Line::UnknownVersion).session.lines(), follows + 1);
    stop.line(&Line::Torn).record(pass_begun_at(follows)).is("uncertain/contradictory");
}

#[test]
fn checks_run_only_on_a_session_at_rest() {
    let cases = [
        (Story::bound().stop(), true),
        (Story::bound().on(SessionEnd), true),
        (Story::bound(), false),
        (Story::bound().event(stop_with(SHELL)), false),
        (Story::bound().stop().event(by_subagent(call(PermissionRequest, "Bash"))), false),
        (Story::bound().on(StopFailure).on(SessionEnd), false),
    ];
    for (index, (story, expected)) in cases.into_iter().enumerate() {
        assert_eq!(story.session.is_judgeable(), expected, "case {index}");
    }
}

/// Otherwise the edits for one request would pass the checks of the next.
#[test]
fn with_no_prompt_hook_a_binding_is_spent_by_any_new_turn_after_a_pass() {
    let beginnings = [stop_with(Tasks::default()), call(PermissionRequest, "Bash"), Envelope::bare(StopFailure)];
    for beginning in beginnings {
        let is_spent = |story: Story| story.event(beginning.clone()).stop().session.binding_is_used_up();
        assert!(is_spent(judged_unprompted(Passed)), "{beginning:?}");
        let idle = Story::new().stop().record(Body::Binding(task("default")));
        assert!(is_spent(idle.verdict(Verdict { no_changes: true, ..Verdict::default() })), "{beginning:?}");
        assert!(!is_spent(judged_unprompted(Failed)) && !is_spent(complete()), "{beginning:?}");
    }
    let after_a_block = Envelope { continued: true, ..stop_with(Tasks::default()) };
    assert!(!judged_unprompted(Passed).event(after_a_block).session.binding_is_used_up());
}

#[test]
fn what_comes_between_a_pass_and_the_next_request_does_not_let_old_edits_pass_it() {
    let notified = || Envelope { prompt: Some(Prompt::TaskNotification), ..Envelope::bare(UserPromptSubmit) };
    let failure = || Envelope::bare(StopFailure);
    for between in [notified(), by_subagent(call(PreToolUse, "Read")), Envelope::bare(Interrupt), failure()] {
        assert_eq!(complete().event(between.clone()).on(UserPromptSubmit).session.binding(), None, "{between:?}");
    }
    let overturned = complete().event(notified()).stop().judged(&[Failed]);
    assert!(overturned.on(UserPromptSubmit).session.binding().is_some());
}

#[test]
fn a_pass_of_work_that_never_came_to_rest_delivers_nothing() {
    for story in [Story::bound(), Story::bound().event(stop_with(SHELL))] {
        assert!(story.on(SessionEnd).judged(&[Passed]).on(UserPromptSubmit).session.binding().is_some());
    }
    let cut_short = Story::bound().event(stop_with(SHELL)).shows(Activity::Idle).judged(&[Passed]);
    assert!(cut_short.on(UserPromptSubmit).session.binding().is_some());
}

#[test]
fn a_prompt_is_new_work_unless_it_is_the_text_of_a_wakeup_that_is_due() {
    for (text, wait, is_new_work) in [(Tag(1), HOUR, false), (Tag(2), HOUR, true), (Tag(1), MINUTE, true)] {
        let story = Story::bound();
        let wakeup = Wakeup { due: Some(story.now.wall + HOUR), recurring: true, prompt: Some(Tag(1)) };
        let story = story.event(Envelope { wakeups: Some(vec![wakeup]), ..stop_with(Tasks::default()) });
        let prompt = Envelope { prompt: Some(Prompt::Text(text)), ..Envelope::bare(UserPromptSubmit) };
        let story = story.judged(&[Passed]).is(VERIFIED).after(wait).event(prompt);
        assert_eq!(story.session.binding().is_none(), is_new_work, "{text:?} after {wait} ms");
    }
}
