//! Sessions that end, are ended, and come back.

use super::*;
use crate::core::record::CheckOutcome::Passed;
use crate::core::record::Event::*;
use crate::core::record::{Halt, Intervention, ProcessId, Run, StartSource};

const UNFINISHED: &str = "uncertain/ended_mid_turn";

fn from(pid: u32, event: Event) -> Envelope {
    Envelope { process: Some(ProcessId { pid, start: 1, ns: 1 }), ..call(event, "Bash") }
}

fn ended() -> Story {
    complete().event(from(1, SessionEnd))
}

#[test]
fn a_dialog_after_the_end_is_a_wait_unless_it_is_a_straggler() {
    ended().event(from(2, PermissionRequest)).is(ASKS);
    ended().event(call(PermissionRequest, "Bash")).is(ASKS);
    ended().after(MINUTE).event(from(1, PermissionRequest)).is(ASKS);
    ended().event(from(1, UserPromptSubmit)).event(from(1, PermissionRequest)).is(ASKS);
    ended().dies().presence(true, None).shows(Activity::Permission).is(ASKS);
    Story::prompted().dies().event(from(1, PermissionRequest)).is(ASKS);
}

#[test]
fn a_straggler_reopens_nothing_but_voids_the_verdict_if_it_starts_a_tool() {
    let cases = [
        (ended().event(from(1, PreToolUse)), "uncertain/check_error"),
        (ended().event(from(1, PermissionRequest)), "uncertain/check_error"),
        (ended().event(from(1, PostToolUse)), VERIFIED),
        (ended().presence(true, None).presence(true, None), VERIFIED),
        (ended().dies().shows(Activity::Idle), VERIFIED),
    ];
    for (index, (story, expected)) in cases.into_iter().enumerate() {
        assert_eq!((story.session.is_open(), story.status().name().as_str()), (false, expected), "case {index}");
    }
}

#[test]
fn only_another_process_or_a_resume_ends_a_dialog_and_cuts_the_work_short() {
    let resume = || Envelope { source: Some(StartSource::Resume), ..Envelope::bare(SessionStart) };
    let same = asking().event(from(1, Notification)).event(from(1, Notification)).on(Notification).is(ASKS);
    same.event(from(2, Notification)).is(UNFINISHED);
    asking().event(resume()).is(UNFINISHED);
    Story::bound().event(stop_with(SHELL)).event(resume()).judged(&[Passed]).is(UNFINISHED);
}

#[test]
fn work_that_a_run_ended_is_never_complete() {
    let cases = [(Halt::Deadline, "stalled/deadline"), (Halt::Signal, UNFINISHED), (Halt::Limit, UNFINISHED)];
    for (halt, expected) in cases {
        let halted = complete().record(Body::Intervention(Intervention::Halt(halt))).is(expected);
        halted.on(SessionEnd).judged(&[Passed]).is(expected);
    }
    let run = |alive| Body::Run(Run { alive, ..Run::default() });
    Story::bound().record(run(true)).is("working").record(run(false)).is("failed/crashed");
}
