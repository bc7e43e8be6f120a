//! Each row of the state table, and the rules that end a state.

use super::*;
use crate::core::record::CheckOutcome::{Error, Failed, Passed, Skipped};
use crate::core::record::Event::*;
use crate::core::record::{
    BindingProblem, DEFAULT_TASK, ErrorClass, Notice, Policy, Prompt, StartSource, Verifier, Wakeup,
};

fn under(binding: Binding) -> Story {
    Story::prompted().record(Body::Binding(binding))
}

fn wakes_in(story: Story, span: Millis, recurring: bool) -> Story {
    let wakeup = Wakeup { due: Some(story.now.wall + span), recurring, prompt: None };
    story.event(Envelope { wakeups: Some(vec![wakeup]), ..stop_with(Tasks::default()) })
}

#[test]
fn every_row_of_the_table_is_reached() {
    let rate_limit = Envelope { error: Some(ErrorClass::RateLimit), ..Envelope::bare(StopFailure) };
    let problem = |problem| under(Binding { problem: Some(problem), ..task("export") }).stop();
    let passing = Verdict { checks: checks(&[Passed]), ..Verdict::default() };
    let verifier = |alive| Body::Verifier(Verifier { process: None, alive });
    let cases = [
        (1, "waiting_human/permission", asking().after(9 * HOUR)),
        (1, "waiting_human/question", Story::prompted().event(call(PermissionRequest, "AskUserQuestion"))),
        (1, "waiting_human/question", Story::prompted().on(Elicitation)),
        (1, "waiting_human/permission", Story::prompted().shows(Activity::Permission)),
        (2, "failed/rate_limit", Story::prompted().event(rate_limit).on(SessionEnd)),
        (3, "failed/crashed", asking().dies()),
        (3, "failed/crashed", Story::prompted().event(stop_with(SHELL)).dies()),
        (4, "waiting_human/interrupted", asking().on(Interrupt)),
        (4, "waiting_human/interrupted", Story::prompted().shows(Activity::Idle)),
        (5, "waiting_background/tasks", Story::prompted().event(stop_with(SHELL)).after(59 * MINUTE)),
        (5, "stalled/background", Story::prompted().event(stop_with(SHELL)).after(HOUR)),
        (5, "waiting_background/wakeup", wakes_in(Story::prompted(), 3 * HOUR, false).after(3 * HOUR)),
        (5, "stalled/background", wakes_in(Story::prompted(), HOUR, false).after(HOUR + 15 * MINUTE)),
        (6, "working", Story::prompted().shows(Activity::Busy).after(14 * MINUTE)),
        (6, "working", complete().shows(Activity::Busy)),
        (6, "stalled/silent", Story::prompted().after(15 * MINUTE)),
        (6, "stalled/tool", Story::prompted().event(call(PreToolUse, "Bash")).after(15 * MINUTE)),
        (7, "working/verifying", Story::bound().stop()),
        (7, "working/verifying", Story::bound().stop().record(verifier(true)).after(HOUR)),
        (8, "uncertain/not_approved", problem(BindingProblem::NotApproved)),
        (8, "uncertain/bad_contract", problem(BindingProblem::BadContract)),
        (8, "uncertain/bad_contract", Story::bound().stop().judged(&[])),
        (8, "uncertain/contract_changed", Story::bound().stop().verdict(Verdict { contract_changed: true, ..passing })),
        (8, "uncertain/contradictory", Story::bound().judged(&[Passed]).stop().after(MINUTE)),
        (8, "uncertain/contradictory", complete().line(&Line::UnknownVersion)),
        (8, "uncertain/contradictory", complete().line(&Line::Torn)),
        (9, "outcome_missing/check_failed", Story::bound().stop().judged(&[Passed, Error, Failed, Skipped])),
        (10, "complete/verified", complete().on(SessionEnd)),
        (10, "complete/verified", complete().dies()),
        (10, "complete/default_checks", under(task(DEFAULT_TASK)).stop().judged(&[Passed])),
        (11, "uncertain/no_prompt", Story::new().on(SessionStart).after(9 * HOUR)),
        (11, "uncertain/ended_mid_turn", Story::bound().on(SessionEnd).judged(&[Passed])),
        (11, "uncertain/outcome_unknown", Story::prompted().stop()),
        (11, "uncertain/no_changes", Story::bound().stop().verdict(Verdict { no_changes: true, ..Verdict::default() })),
        (11, "uncertain/check_error", Story::bound().stop().judged(&[Passed, Error])),
        (11, "uncertain/check_error", Story::bound().stop().judged(&[Passed, Skipped])),
        (11, "uncertain/check_error", Story::bound().stop().after(MINUTE)),
        (11, "uncertain/check_error", Story::bound().stop().record(verifier(true)).record(verifier(false))),
    ];
    for (index, (row, name, story)) in cases.into_iter().enumerate() {
        let status = story.status();
        assert_eq!((status.row, status.name().as_str()), (row, name), "case {index}");
    }
}

#[test]
fn a_dialog_ends_with_its_call_its_batch_a_prompt_or_the_status_file() {
    asking().event(call(PostToolUse, "Bash")).is("working");
    asking().event(call(PostToolUseFailure, "Bash")).is("working");
    asking().on(PostToolBatch).is("working");
    asking().on(UserPromptSubmit).is("working");
    asking().shows(Activity::Busy).is("working");
}

#[test]
fn a_dialog_outlasts_all_that_does_not_answer_it() {
    let others = [
        call(PostToolUse, "Read"),
        by_subagent(call(PreToolUse, "Bash")),
        by_subagent(call(PostToolUse, "Bash")),
        by_subagent(Envelope::bare(PostToolBatch)),
        by_subagent(Envelope::bare(SubagentStop)),
        Envelope::bare(SubagentStop),
        Envelope { prompt: Some(Prompt::TaskNotification), ..Envelope::bare(UserPromptSubmit) },
    ];
    for other in others {
        asking().event(other).is("waiting_human/permission");
    }
    asking().event(call(PreToolUse, "Bash")).event(call(PostToolUse, "Bash")).is("waiting_human/permission");
}

#[test]
fn a_subagents_dialog_outlasts_the_main_turn() {
    let story = Story::prompted().event(by_subagent(call(PermissionRequest, "Bash")));
    story.event(stop_with(SUBAGENT)).is("waiting_human/permission");
}

#[test]
fn a_wait_that_is_reported_twice_is_one_episode() {
    let reminder = notice(Notice::PermissionPrompt);
    assert_eq!(asking().shows(Activity::Permission).event(reminder).status(), asking().status());
}

#[test]
fn a_subagents_end_neither_completes_nor_revives_its_parent() {
    let end = || by_subagent(Envelope::bare(SubagentStop));
    Story::bound().event(end()).is("working");
    Story::prompted().stop().event(end()).is("uncertain/outcome_unknown");
    Story::prompted().on(SessionEnd).event(end()).is("uncertain/ended_mid_turn");
    Story::prompted().event(by_subagent(Envelope::bare(StopFailure))).is("working");
}

#[test]
fn silence_after_a_prompt_stalls_and_the_next_prompt_recovers() {
    Story::bound().after(HOUR).is("stalled/silent").on(UserPromptSubmit).is("working");
}

#[test]
fn a_lease_counts_awake_time_only() {
    let slept = Story::prompted().clock_jumps(8 * HOUR).is("working");
    slept.after(14 * MINUTE).is("working").after(MINUTE).is("stalled/silent");
    Story::prompted().event(stop_with(SHELL)).clock_jumps(8 * HOUR).is("waiting_background/tasks");
    Story::prompted().clock_jumps(-8 * HOUR).is("working").after(15 * MINUTE).is("stalled/silent");
}

#[test]
fn a_contract_sets_its_own_leases() {
    let policy = Policy { lease: Some(MINUTE), background_lease: Some(2 * HOUR), ..Policy::default() };
    let story = under(Binding { policy, ..task("export") }).after(MINUTE).is("stalled/silent");
    story.event(stop_with(SHELL)).after(90 * MINUTE).is("waiting_background/tasks");
}

#[test]
fn background_work_holds_back_a_verdict_until_a_stop_lists_none() {
    let story = Story::bound().event(stop_with(SHELL)).judged(&[Passed]).is("waiting_background/tasks");
    let story = story.on(Stop).is("waiting_background/tasks");
    story.stop().is("working/verifying").judged(&[Passed]).is("complete/verified");
}

#[test]
fn work_that_was_cut_short_is_never_complete() {
    let pending = || Story::bound().event(stop_with(SHELL));
    pending().shows(Activity::Idle).judged(&[Passed]).is("uncertain/ended_mid_turn");
    pending().on(SessionEnd).judged(&[Passed]).is("uncertain/ended_mid_turn");
}

#[test]
fn a_contract_can_waive_a_server_but_not_a_subagent() {
    let policy = Policy { ignores_background: true, ..Policy::default() };
    let story = || under(Binding { policy, ..task("export") });
    story().event(stop_with(SHELL)).judged(&[Passed]).is("complete/verified");
    story().event(stop_with(SUBAGENT)).judged(&[Passed]).is("waiting_background/tasks");
}

#[test]
fn a_recurring_wakeup_does_not_hold_back_a_verdict() {
    wakes_in(Story::bound(), HOUR, true).judged(&[Passed]).is("complete/verified");
    wakes_in(Story::bound(), HOUR, false).judged(&[Passed]).is("waiting_background/wakeup");
}

#[test]
fn compaction_and_resume_keep_the_binding() {
    let start = |source| Envelope { source: Some(source), ..Envelope::bare(SessionStart) };
    let compacted = Story::bound().on(PreCompact).event(start(StartSource::Compact)).is("working");
    let resumed = compacted.on(SessionEnd).event(start(StartSource::Resume)).on(UserPromptSubmit);
    resumed.stop().judged(&[Passed]).is("complete/verified");
}

#[test]
fn only_a_verdict_begun_after_a_lost_record_is_trusted() {
    let recovered = complete().line(&Line::Torn).judged(&[Passed]).is("complete/verified");
    let late = Verdict { follows: 3, checks: checks(&[Passed]), ..Verdict::default() };
    recovered.record(Body::Verdict(late)).is("uncertain/contradictory");
}

#[test]
fn a_typed_prompt_after_complete_is_new_work() {
    complete().on(UserPromptSubmit).is("working").stop().is("uncertain/outcome_unknown");
}

#[test]
fn failures_denials_and_compactions_are_notes_and_no_state() {
    let denied = Envelope { unattended: true, ..call(PermissionRequest, "Bash") };
    let failing = (0..3).fold(Story::prompted(), |story, _| story.event(call(PostToolUseFailure, "Bash")));
    let story = failing.on(PreCompact).event(denied).is("working");
    assert_eq!(
        story.status().notes,
        ["Bash denied once", "3 tool calls failed in a row", "the client compacted the conversation once"]
    );
}

#[test]
fn a_distant_wakeup_does_not_hide_a_task_that_has_stalled() {
    wakes_in(Story::prompted(), 9 * HOUR, false)
        .event(Envelope { wakeups: None, ..stop_with(SHELL) })
        .after(HOUR)
        .is("stalled/background");
}

#[test]
fn a_state_that_changes_with_no_new_record_is_a_new_episode() {
    let waiting = Story::prompted().event(stop_with(SHELL));
    assert_ne!(waiting.status().episode_token(), waiting.after(HOUR).status().episode_token());
    let mut unjudged = Story::bound().stop().after(MINUTE).is("uncertain/check_error");
    let before = unjudged.status().episode_token();
    unjudged.session.observe_contract(true);
    assert_ne!(unjudged.is("uncertain/contract_changed").status().episode_token(), before);
}

#[test]
fn with_no_prompt_hook_only_an_automatic_compaction_shows_a_first_turn() {
    Story::new().on(PreCompact).is("working").after(HOUR).is("stalled/silent");
    Story::new().event(Envelope { manual: true, ..Envelope::bare(PreCompact) }).is("uncertain/no_prompt");
    Story::new().event(by_subagent(Envelope::bare(PreCompact))).is("uncertain/no_prompt");
}

#[test]
fn a_stop_whose_binding_is_on_its_way_is_not_the_last_word() {
    Story::new().event(Envelope { binds: true, ..stop_with(Tasks::default()) }).is("working/verifying");
}
