use serde_json::{Value, json};

use super::*;
use crate::core::state::fold;
use crate::observe::replay::{Action, StepReader};
use crate::view::time_range::TimeRange;

const MINUTE: Millis = 60_000;

fn hook(minute: Millis, event: &str) -> Value {
    let hook = json!({"session_id": "s", "hook_event_name": event, "tool_name": "Bash", "background_tasks": []});
    json!({"at": Stamp::from_wall(minute * MINUTE).rfc3339(), "hook": hook})
}

fn client(minute: Millis, status: &str) -> Value {
    json!({"at": Stamp::from_wall(minute * MINUTE).rfc3339(), "client": {"session": "s", "status": status}})
}

fn lines(file: &[Value]) -> Vec<Line> {
    let text: String = file.iter().map(|line| format!("{line}\n")).collect();
    let (mut reader, mut lines) = (StepReader::new(text.as_bytes()), Vec::new());
    while let Some(Action::Append(records)) = reader.next_step().unwrap().map(|step| step.action) {
        lines.extend(records.into_iter().map(Line::Record));
    }
    lines
}

fn episodes(lines: &[Line], now: Stamp) -> Vec<Episode> {
    let (mut session, mut timeline) = (Session::default(), Timeline::new(Leases::default()));
    for line in lines {
        fold::apply(&mut session, line);
        timeline.follow(line, &session);
    }
    timeline.episodes(&SessionView::new(crate::core::record::SessionId(0), session, now, Leases::default()))
}

/// Lists each episode whose time counts, with its length in minutes.
fn told(lines: &[Line], now: Millis) -> String {
    let episodes = episodes(lines, Stamp::from_wall(now * MINUTE));
    let parts = TimeRange::new(&episodes, 0, now * MINUTE).parts();
    parts.map(|(episode, _, length)| format!("{} {}", episode.name(), length / MINUTE)).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_stall_is_an_episode_though_no_record_tells_of_it() {
    let journal = lines(&[hook(0, "UserPromptSubmit"), hook(1, "PreToolUse"), hook(40, "PostToolUse")]);
    assert_eq!(told(&journal, 60), "working 16, stalled/tool 24, working 15, stalled/silent 5");
}

#[test]
fn a_wait_ends_where_the_status_file_says_that_it_was_answered() {
    let asked = [hook(0, "UserPromptSubmit"), hook(2, "PermissionRequest"), client(2, "waiting"), client(9, "busy")];
    assert_eq!(told(&lines(&asked), 10), "working 2, waiting_human/permission 7, working 1");
}

#[test]
fn a_state_that_time_brings_and_takes_between_two_records_is_kept() {
    let blocked = [hook(0, "UserPromptSubmit"), client(0, "busy"), hook(1, "Stop"), hook(30, "SessionEnd")];
    assert_eq!(told(&lines(&blocked), 60), "working 16, stalled/silent 14");
}

#[test]
fn the_time_between_an_end_and_a_resume_does_not_count() {
    let events =
        [(0, "UserPromptSubmit"), (3, "Stop"), (4, "SessionEnd"), (50, "UserPromptSubmit"), (52, "SessionEnd")];
    let journal = lines(&events.map(|(minute, event)| hook(minute, event)));
    assert_eq!(told(&journal, 600), "working 3, uncertain/outcome_unknown 1, working 2");
}

#[test]
fn a_wait_does_not_go_on_while_the_machine_is_off() {
    let mut journal = lines(&[hook(0, "UserPromptSubmit"), hook(2, "PermissionRequest"), hook(500, "SessionEnd")]);
    if let Some(Line::Record(last)) = journal.last_mut() {
        last.at.boot = 1;
    }
    assert_eq!(told(&journal, 600), "working 2");
}

#[test]
fn many_events_of_one_state_are_one_episode() {
    let events = (0..1_000).map(|minute| hook(minute, ["PreToolUse", "PostToolUse"][minute as usize % 2]));
    assert_eq!(told(&lines(&events.collect::<Vec<_>>()), 1_000), "working 1000");
}

#[test]
fn any_journal_gives_episodes_in_order_that_end_in_its_state_and_fill_a_bar() {
    crate::core::state::for_random_journals(|lines, sighted, now| {
        let episodes = episodes(lines, now);
        assert!(episodes.is_sorted_by(|a, b| a.from < b.from), "{episodes:#?}");
        assert!(episodes.last().is_none_or(|last| last.name() == sighted.name()), "{episodes:#?}");
        assert_eq!(TimeRange::new(&episodes, 0, now.wall).bar(7).iter().map(|run| run.1).sum::<usize>(), 7);
    });
}
