//! Random interleavings of two sessions' work, held against a plain model of the rule for `complete`.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::sandbox::{Client, Sandbox};
use crate::support::work::{HOLD, VERIFIED, await_end_of, await_note, check, command, let_time_pass, src_changed};

const FILES: [&str; 4] = ["src/a", "src/b", "src/c", "tests/t"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Writer {
    Us,
    Neighbour,
    /// Somebody, while our checks run.
    Meanwhile,
}

#[derive(Debug, Clone, Copy)]
enum Step {
    Write {
        is_ours: bool,
        file: usize,
        by_name: bool,
    },
    Commit {
        is_ours: bool,
    },
    Stop,
    /// The file is written during the checks, whose verifier may then be killed.
    StopAndWrite {
        file: usize,
        kills: bool,
    },
}

fn any_step() -> impl Strategy<Value = Step> {
    let file = || prop_oneof![5 => 0..3_usize, 1 => Just(3)];
    prop_oneof![
        6 => (any::<bool>(), file(), any::<bool>()).prop_map(|(is_ours, file, by_name)| Step::Write { is_ours, file, by_name }),
        1 => any::<bool>().prop_map(|is_ours| Step::Commit { is_ours }),
        2 => Just(Step::Stop),
        2 => (file(), any::<bool>()).prop_map(|(file, kills)| Step::StopAndWrite { file, kills }),
    ]
}

/// Who has written each file since the task began. Every write adds a line, so none is undone.
#[derive(Default)]
struct Model(BTreeMap<usize, BTreeSet<Writer>>);

impl Model {
    fn note(&mut self, file: usize, writer: Writer) {
        self.0.entry(file).or_default().insert(writer);
    }

    fn writers(&self, folder: &str) -> Vec<&BTreeSet<Writer>> {
        self.0.iter().filter(|(file, _)| FILES[**file].starts_with(folder)).map(|(_, writers)| writers).collect()
    }

    fn allows_complete(&self) -> bool {
        self.writers("src").iter().any(|writers| writers.contains(&Writer::Us))
            && self
                .writers("tests")
                .iter()
                .all(|writers| !writers.contains(&Writer::Us) && writers.contains(&Writer::Neighbour))
    }

    fn demands_complete(&self) -> bool {
        self.writers("src").contains(&&[Writer::Us].into())
            && self.writers("tests").iter().all(|writers| **writers == [Writer::Neighbour].into())
    }
}

/// Ends our turn while a file is written. Returns whether the checks got as far as their command.
fn stop_and_write(ours: &Client, file: &str, kills: bool) -> bool {
    let sandbox = ours.sandbox;
    sandbox.sh("rm -f ~/go ~/verifier");
    ours.stop();
    let has_begun = || sandbox.root.join("home/verifier").exists();
    crate::support::sandbox::eventually("the checks hold or end", || {
        (has_begun() || ours.state() != "working/verifying").then_some(())
    });
    if has_begun() {
        let verifier = await_note(sandbox, "verifier");
        sandbox.sh(&format!(
            "echo meanwhile >> {file}; {}",
            if kills { format!("kill -9 {verifier}") } else { "touch ~/go".into() }
        ));
        await_end_of(&verifier);
    }
    sandbox.release("go");
    has_begun()
}

#[test]
fn complete_is_given_for_the_sessions_own_work_and_for_nothing_else() {
    let config = Config {
        cases: 24,
        max_shrink_iters: 20,
        rng_seed: RngSeed::Fixed(11),
        failure_persistence: None,
        ..Config::default()
    };
    let (passed, refused) = (Cell::new(0), Cell::new(0));
    let play = |steps: Vec<Step>| {
        let sandbox = Sandbox::with_repository(&FILES.map(|file| (file, "old\n")));
        let held = command("held", &format!("echo $PPID > ~/verifier; {HOLD}"));
        sandbox.contract("task", &(src_changed() + &check("unchanged", "paths = 'tests'") + &held));
        sandbox.release("go");
        let (clients, mut model) = ([sandbox.session("theirs"), sandbox.session("ours")], Model::default());
        let ours = &clients[1];
        ours.prompt("done:task");
        for step in steps.into_iter().chain([Step::Stop]) {
            let is_killed = match step {
                Step::Write { is_ours, file, by_name } => {
                    let client = &clients[usize::from(is_ours)];
                    if by_name {
                        client.edit(FILES[file], "line")
                    } else {
                        client.bash(&format!("echo line >> {}", FILES[file]))
                    }
                    model.note(file, if is_ours { Writer::Us } else { Writer::Neighbour });
                    continue;
                }
                Step::Commit { is_ours } => {
                    clients[usize::from(is_ours)].bash("git commit -qam all --allow-empty");
                    continue;
                }
                Step::Stop => ours.stop().code != 0,
                Step::StopAndWrite { file, kills } => {
                    let has_written = stop_and_write(ours, FILES[file], kills);
                    has_written.then(|| model.note(file, Writer::Meanwhile));
                    has_written && kills
                }
            };
            let state = ours.verdict();
            if state == VERIFIED {
                prop_assert!(!is_killed && model.allows_complete(), "{:?}", model.0);
                model = Model::default();
            } else {
                prop_assert!(is_killed || !model.demands_complete(), "{state}: {:?}", model.0);
            }
            let count = if state == VERIFIED { &passed } else { &refused };
            count.set(count.get() + 1);
            let_time_pass(&sandbox);
            ours.prompt("done:task");
        }
        Ok(())
    };
    TestRunner::new(config).run(&prop::collection::vec(any_step(), 3..12), play).unwrap();
    assert!(passed.get() >= 10 && refused.get() >= 10, "{passed:?} {refused:?}");
}
