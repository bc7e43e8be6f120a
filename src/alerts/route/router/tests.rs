use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::alerts::route::dry_run::{DryRun, PlannedAlert};
use crate::alerts::route::routes::{Routes, parse_routes};
use crate::core::record::SendError;
use crate::core::state::Leases;
use crate::observe::replay::StepReader;
use crate::storage::config::SourceFile;

const COMMAND: &str = "route = [{ sink = 'command', run = 'true' }]";
const DAY: i64 = 86_400;

fn line(second: i64, kind: &str, body: Value) -> String {
    json!({"at": Stamp::from_wall(second * 1000).rfc3339(), kind: body}).to_string()
}

fn hook(second: i64, session: &str, event: &str, mut fields: Value) -> String {
    (fields["session_id"], fields["hook_event_name"]) = (session.into(), event.into());
    line(second, "hook", fields)
}

fn prompt(second: i64, session: &str) -> String {
    hook(second, session, "UserPromptSubmit", json!({"prompt": "go"}))
}

fn stop(second: i64, session: &str) -> String {
    hook(second, session, "Stop", json!({"background_tasks": [], "session_crons": []}))
}

fn bash(second: i64, session: &str, event: &str) -> String {
    hook(second, session, event, json!({"tool_name": "Bash"}))
}

fn limit(second: i64, session: &str) -> String {
    hook(second, session, "StopFailure", json!({"error": "rate_limit"}))
}

fn verdict(second: i64, session: &str, result: &str, check: &str) -> String {
    line(second, "verdict", json!({"session": session, "task": "t", "checks": [{"name": check, "result": result}]}))
}

fn planned(config: &str, lines: &[String]) -> Vec<PlannedAlert> {
    let written = parse_routes(&SourceFile { origin: String::new(), text: config.into() }).unwrap();
    let mut dry_run = DryRun::new(Routes { written, ..Routes::default() }.in_force(true), Leases::default());
    let text = lines.join("\n");
    let mut reader = StepReader::new(text.as_bytes());
    while let Some(step) = reader.next_step().unwrap() {
        dry_run.play(&step);
    }
    dry_run.finish(Stamp::from_wall(DAY * 1000))
}

/// Lists the alerts that would be sent, each as in "00:00:11 a+b failed/rate_limit".
fn sent(config: &str, lines: &[String]) -> Vec<String> {
    let shown = |PlannedAlert { at, message, .. }: PlannedAlert| {
        let alerts = [&message.alert].into_iter().chain(&message.others);
        let names: Vec<_> = alerts.filter_map(|alert| alert.label.clone()).collect();
        format!("{} {} {}", &at[11..19], names.join("+"), message.alert.state_name())
    };
    planned(config, lines).into_iter().map(shown).collect()
}

#[test]
fn one_wait_seen_twice_is_one_alert_and_the_next_wait_is_another() {
    let reminder = hook(7, "a", "Notification", json!({"notification_type": "permission_prompt"}));
    let ask = |second| bash(second, "a", "PermissionRequest");
    let lines = [prompt(0, "a"), ask(1), reminder, bash(20, "a", "PostToolUse"), ask(30)];
    assert_eq!(sent(COMMAND, &lines), ["00:00:01 a waiting_human/permission", "00:00:30 a waiting_human/permission"]);
}

#[test]
fn by_default_a_dialog_answered_within_ten_seconds_alerts_nobody() {
    let ask = |second| bash(second, "a", "PermissionRequest");
    let lines = [prompt(0, "a"), ask(1), bash(10, "a", "PostToolUse"), ask(20)];
    assert_eq!(sent("", &lines), ["00:00:30 a waiting_human/permission"]);
}

#[test]
fn by_default_only_a_turn_of_over_two_minutes_announces_its_end() {
    let lines = [
        vec![prompt(0, "short"), prompt(0, "long"), prompt(0, "bound")],
        vec![stop(119, "short"), stop(121, "long"), stop(130, "bound"), verdict(130, "bound", "passed", "tests")],
    ];
    let titles: Vec<_> = planned("", &lines.concat()).iter().map(|alert| alert.message.title()).collect();
    assert!(
        matches!(&titles[..], [long, bound] if long.ends_with("no checks ran") && bound.ends_with("verified")),
        "{titles:?}"
    );
}

#[test]
fn a_route_with_a_longer_after_escalates() {
    let config = "route = [{ sink = 'desktop' }, { sink = 'desktop', after = '10m', owner = 'lead' }]";
    let alerts = planned(config, &[prompt(0, "a"), bash(5, "a", "PermissionRequest")]);
    let [first, second] = &alerts[..] else { panic!("{} alerts", alerts.len()) };
    assert_eq!((&second.at[11..19], second.message.alert.owner.as_str()), ("00:10:05", "lead"));
    assert_ne!(first.message.alert.id, second.message.alert.id);
}

#[test]
fn silence_alerts_at_the_end_of_the_lease() {
    assert_eq!(sent(COMMAND, &[prompt(0, "a")]), ["00:15:00 a stalled/silent"]);
}

#[test]
fn a_missing_outcome_alerts_again_only_when_other_checks_fail() {
    let turn = |second, check| [prompt(second, "a"), stop(second + 1, "a"), verdict(second + 2, "a", "failed", check)];
    let alerts = sent(COMMAND, &[turn(0, "tests"), turn(10, "tests"), turn(20, "lint")].concat());
    assert_eq!(alerts, ["00:00:02 a outcome_missing/check_failed", "00:00:22 a outcome_missing/check_failed"]);
}

#[test]
fn a_burst_of_errors_is_one_alert_and_an_error_after_progress_is_another() {
    let lines =
        [prompt(0, "a"), limit(1, "a"), limit(2, "a"), limit(3, "a"), bash(9, "a", "PreToolUse"), limit(10, "a")];
    assert_eq!(sent(COMMAND, &lines), ["00:00:01 a failed/rate_limit", "00:00:10 a failed/rate_limit"]);
}

#[test]
fn one_rate_limit_is_one_message_for_a_person_and_one_per_session_for_a_program() {
    let lines = [limit(0, "a"), limit(1, "b"), limit(60, "c"), limit(3600, "d")];
    assert_eq!(sent("", &lines), ["00:00:02 a+b failed/rate_limit", "01:00:02 d failed/rate_limit"]);
    assert_eq!(sent(COMMAND, &lines).len(), 4);
}

#[test]
fn an_interrupt_and_a_dev_server_alert_nobody() {
    let serving = hook(2, "b", "Stop", json!({"background_tasks": [{"type": "shell"}]}));
    let lines = [prompt(0, "a"), prompt(0, "b"), hook(1, "a", "Interrupt", json!({})), serving];
    assert_eq!(sent(COMMAND, &lines), [""; 0]);
}

#[test]
fn overdue_background_work_of_a_bound_session_alerts() {
    let waiting = hook(4, "a", "Stop", json!({"background_tasks": [{"type": "shell"}]}));
    let lines = [prompt(0, "a"), stop(1, "a"), verdict(1, "a", "error", "tests"), prompt(3, "a"), waiting];
    assert_eq!(sent(COMMAND, &lines), ["01:00:04 a stalled/background"]);
}

#[test]
fn complete_is_routed_only_once_the_client_is_idle() {
    let config = "route = [{ sink = 'desktop', states = ['complete'] }]";
    let client = |second, status| line(second, "client", json!({"session": "a", "status": status}));
    let done = [stop(5, "a"), verdict(5, "a", "passed", "tests")];
    let blocked = [&[prompt(0, "a"), client(0, "busy")], &done[..]].concat();
    assert_eq!(sent(config, &blocked), [""; 0]);
    assert_eq!(sent(config, &[&blocked[..], &[client(6, "idle")]].concat()), ["00:00:06 a complete/verified"]);
    assert_eq!(sent(config, &done), ["00:00:08 a complete/verified"]);
}

#[test]
fn retries_are_bounded_and_heed_the_server() {
    let pauses = |failure: SendFailure| {
        let tries =
            std::iter::successors(Some(outcome_of(Err(failure), None)), |it| Some(outcome_of(Err(failure), Some(*it))));
        let pause = |outcome| if let DeliveryOutcome::Failed { retry_in, .. } = outcome { retry_in } else { None };
        tries.take(50).map_while(pause).collect::<Vec<_>>()
    };
    assert_eq!(pauses(SendError::Status(503).into()), BACKOFF);
    assert_eq!(pauses(SendError::Status(404).into()), [0; 0]);
    assert_eq!(
        pauses(SendFailure { cause: SendError::Status(429), retry_after: Some(9_000) })[..4],
        [9_000, 9_000, 9_000, 15_000]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_alert_repeats_and_a_wait_at_the_end_is_always_told(steps in prop::collection::vec((0..2_usize, 0..7, 1..2000_i64), 0..30)) {
        let mut second = 0;
        let mut lines = Vec::new();
        for (session, step, pause) in steps {
            second += pause;
            let session = ["a", "b"][session];
            lines.push(match step {
                0 => prompt(second, session),
                1 => stop(second, session),
                2 => limit(second, session),
                3 => verdict(second, session, "failed", "tests"),
                4 => bash(second, session, "PreToolUse"),
                5 => bash(second, session, "PostToolUse"),
                _ => bash(second, session, "PermissionRequest"),
            });
        }
        lines.extend([prompt(second + 1, "a"), bash(second + 2, "a", "PermissionRequest")]);
        let alerts: Vec<_> = planned(COMMAND, &lines).into_iter().map(|alert| alert.message.alert).collect();
        let ids: std::collections::HashSet<_> = alerts.iter().map(|alert| &alert.id).collect();
        prop_assert_eq!(ids.len(), alerts.len());
        let asked = Stamp::from_wall((second + 2) * 1000).rfc3339();
        prop_assert!(alerts.iter().any(|alert| alert.since == asked && alert.state == State::WaitingHuman));
    }
}
