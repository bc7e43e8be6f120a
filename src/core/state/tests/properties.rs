//! What holds for any journal at all.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use strum::VariantArray;

use super::*;
use crate::core::record::{
    BindingProblem, Doubt, Notice, Policy, ProcessId, Prompt, StartSource, Tag, Verifier, Wakeup,
};
use crate::core::state::status::State;

fn runner() -> TestRunner {
    TestRunner::new(Config {
        cases: 2_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })
}

fn rarely<T: std::fmt::Debug>(value: impl Strategy<Value = T>) -> impl Strategy<Value = Option<T>> {
    option::weighted(0.15, value)
}

fn seldom() -> impl Strategy<Value = bool> {
    proptest::bool::weighted(0.1)
}

fn any_span() -> impl Strategy<Value = Millis> {
    prop_oneof![20 => 0..2 * SECOND, 2 => -HOUR..9 * HOUR, 1 => select(&[Millis::MIN, -1, Millis::MAX])]
}

fn any_process() -> impl Strategy<Value = ProcessId> {
    (1..3_u32).prop_map(|pid| ProcessId { pid, start: 1, ns: 1 })
}

prop_compose! {
    fn any_event()(
        event in prop_oneof![2 => select(Event::VARIANTS), 1 => Just(Event::Stop)],
        agent in rarely((1..3_u32).prop_map(Tag)),
        tool in option::of(select(&["Bash", "Read", "AskUserQuestion"])),
        notice in select(&[Notice::PermissionPrompt, Notice::IdlePrompt, Notice::ElicitationResponse]),
        source in select(&[StartSource::Startup, StartSource::Resume, StartSource::Compact]),
        prompt in select(&[Prompt::TaskNotification, Prompt::Text(Tag(1)), Prompt::Text(Tag(2))]),
        tasks in option::weighted(0.9, (seldom(), seldom())),
        wakeup in rarely((option::of(any_span()), any::<bool>())),
        (continued, manual, binds, unattended) in (seldom(), seldom(), seldom(), seldom()),
        process in rarely(any_process()),
    ) -> Body {
        let tasks = tasks.map(|(shell, agent)| Tasks { shell: shell.into(), subagent: agent.into(), ..Tasks::default() });
        let wakeups = wakeup.into_iter().map(|(due, recurring)| Wakeup { due, recurring, prompt: Some(Tag(1)) });
        Body::Event(Envelope {
            event, agent, tasks, continued, manual, binds, unattended, process,
            tool: tool.map(|name| name.to_owned().into()),
            implies_task: manual,
            planning: binds,
            detached: continued,
            teammate: agent,
            notice: Some(notice),
            source: Some(source),
            prompt: Some(prompt),
            wakeups: Some(wakeups.collect()),
            ..Envelope::bare(event)
        })
    }
}

/// Generates a record's body. Its times and `follows` are relative to the record, until `write` makes them absolute.
fn any_body() -> impl Strategy<Value = Body> {
    use Activity::*;
    let presence = (seldom(), option::of(select(&[Busy, Shell, Idle, Permission, Question, Menu])), any_span())
        .prop_map(|(dead, activity, ago)| Presence {
            alive: !dead,
            activity,
            since: Stamp::from_wall(ago),
            reports_interrupts: ago % 2 == 0,
        });
    let binding = (0..2_u64, rarely(any_span()), seldom(), seldom()).prop_map(|(id, lease, waives, unapproved)| {
        let policy = Policy { lease, background_lease: lease, ignores_background: waives, budget: None };
        Binding { id, policy, problem: unapproved.then_some(BindingProblem::NotApproved), ..task("export") }
    });
    let verifier = (option::of(any_process()), any::<bool>()).prop_map(|(process, alive)| Verifier { process, alive });
    let not_passed = select(&[CheckOutcome::Failed, CheckOutcome::Skipped, CheckOutcome::Error]);
    let outcome = prop_oneof![5 => Just(CheckOutcome::Passed), 1 => not_passed];
    let doubt = rarely(select(&[Doubt::SharedTree, Doubt::UnstableTree, Doubt::VerifierFailed]));
    let verdict = (0..3_u64, vec(outcome, 0..3), seldom(), seldom(), seldom(), doubt).prop_map(
        |(follows, outcomes, no_changes, contract_changed, sent_back, doubt)| Verdict {
            awaits_other_hooks: false,
            follows,
            tree: None,
            doubt,
            checks: checks(&outcomes),
            no_changes,
            contract_changed,
            sent_back,
            accepted: false,
        },
    );
    prop_oneof![
        8 => any_event(),
        2 => presence.prop_map(Body::Presence),
        2 => binding.prop_map(Body::Binding),
        1 => verifier.prop_map(Body::Verifier),
        5 => verdict.prop_map(Body::Verdict),
    ]
}

#[derive(Debug, Clone)]
struct Step {
    /// The record's body, or `None` for a torn line.
    body: Option<Body>,
    pause: Millis,
    jump: Option<Millis>,
    reboots: bool,
}

fn any_journal() -> impl Strategy<Value = Vec<Step>> {
    let step = (option::weighted(0.98, any_body()), any_span(), rarely(any_span()), proptest::bool::weighted(0.02));
    vec(step.prop_map(|(body, pause, jump, reboots)| Step { body, pause, jump, reboots }), 1..30)
}

/// Calls `inspect` after each line of each random journal, with the lines so far, their status and the time.
pub fn for_random_journals(inspect: impl Fn(&[Line], &Status, Stamp)) {
    let outcome = runner().run(&any_journal(), |steps| {
        write(steps, &inspect);
        Ok(())
    });
    outcome.unwrap();
}

fn write(steps: Vec<Step>, inspect: impl Fn(&[Line], &Status, Stamp)) {
    let (mut story, mut lines) = (Story::new(), Vec::new());
    for Step { mut body, pause, jump, reboots } in steps {
        match &mut body {
            Some(Body::Verdict(verdict)) => verdict.follows = story.session.lines().saturating_sub(verdict.follows),
            Some(Body::Presence(presence)) => presence.since = story.now.plus(presence.since.wall.saturating_neg()),
            _ => {}
        }
        let line = body.map_or(Line::Torn, |body| Line::Record(Record::new(story.now, body)));
        fold::apply(&mut story.session, &line);
        story = story.after(pause).clock_jumps(jump.unwrap_or(0));
        story.now.boot += u32::from(reboots);
        lines.push(line);
        inspect(&lines, &story.status(), story.now);
    }
}

#[test]
fn any_journal_has_a_state_and_a_next_action() {
    for_random_journals(|lines, status, _| {
        assert!((1..=11).contains(&status.row) && status.episode <= lines.len() as u64, "{status:?}");
        assert!(!status.next_action.is_empty());
    });
}

/// Works out the answer from the lines alone, without the fold.
fn last_stop_has_a_passing_verdict(lines: &[Line]) -> bool {
    let body = |line: &Line| if let Line::Record(record) = line { Some(record.body.clone()) } else { None };
    let bodies: Vec<_> = lines.iter().map(body).collect();
    let last_event = |wanted: fn(&Envelope) -> bool| {
        bodies.iter().rposition(|body| matches!(body, Some(Body::Event(envelope)) if wanted(envelope)))
    };
    let Some(stop) = last_event(|it| it.event == Event::Stop && it.agent.is_none()) else { return false };
    let prompt = last_event(|it| it.event == Event::UserPromptSubmit);
    let work = last_event(|it| matches!(it.event, Event::PreToolUse | Event::PermissionRequest));
    let loss = bodies.iter().rposition(Option::is_none);
    let must_have_seen = stop.max(work.max(loss).unwrap_or(0)) as u64 + 1;
    let passes = |verdict: &Verdict| {
        let all_passed = verdict.checks.iter().all(|check| check.result == CheckOutcome::Passed);
        let is_sure = verdict.doubt.is_none() && !verdict.contract_changed;
        all_passed && !verdict.checks.is_empty() && is_sure && verdict.follows >= must_have_seen
    };
    prompt < Some(stop) && bodies.iter().any(|body| matches!(body, Some(Body::Verdict(verdict)) if passes(verdict)))
}

#[test]
fn complete_needs_a_passing_verdict_for_the_last_stop() {
    let completions = Cell::new(0);
    for_random_journals(|lines, status, _| {
        if status.state == State::Complete {
            completions.set(completions.get() + 1);
            assert!(last_stop_has_a_passing_verdict(lines));
        }
    });
    assert!(completions.get() > 100, "only {} journals got as far as complete", completions.get());
}
