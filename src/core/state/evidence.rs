//! The binding and the verdict. A verdict stands only while nothing has happened that could change the files.

use serde::{Deserialize, Serialize};

use super::parts::JournalPoint;
use super::status::Reason;
use crate::core::record::{Binding, Doubt, Millis, Stamp, Verdict, Verifier};

/// How a prompt chose its task.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Choice {
    Named,
    Implied,
}

/// Work that was `complete`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    pub task: Option<String>,
    pub reason: Reason,
    pub at: Stamp,
    /// The digest of the files that passed.
    pub tree: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Evidence {
    pub binding: Option<Binding>,
    /// The binding that was set aside when a prompt named a task, until a new binding says which task that is.
    pub suspended: Option<Binding>,
    pub expects_binding: bool,
    /// A prompt started a binder, which has not journaled its binding.
    pub unbound_choice: Option<Choice>,
    /// When the latest prompt was typed, and when the bound work began. These and the next two are in Unix time.
    prompted_at: Millis,
    pub bound_at: Millis,
    /// The start of work whose binder never finished, or whose prompt may be in a lost record.
    pub unbound_since: Option<Millis>,
    /// When a tool that can write was first called, after the last work that passed.
    pub unchecked_since: Option<Millis>,
    /// The bound work is finished, and a later turn has begun. This is set only where there is no prompt hook.
    pub is_used_up: bool,
    /// The bound work has passed, and no verdict has failed it since. A turn in between does not change that.
    pub has_passed: bool,
    pub verdict: Option<(Verdict, JournalPoint)>,
    /// The verdict that stood when the latest prompt was typed, with its binding's id.
    pub verdict_at_prompt: Option<(Verdict, u64)>,
    /// The last work that passed, kept until a file is known to have changed.
    pub last_pass: Option<Pass>,
    pub verifier: Option<(Verifier, JournalPoint)>,
    /// The point of the latest record that voids earlier verdicts.
    pub voided: JournalPoint,
    /// The line of the latest record that may have changed the files or the contract.
    pub disturbed: u64,
    /// The latest Stop or SessionEnd, at which the hook starts a verifier.
    pub requested: Option<JournalPoint>,
    first_request: Option<u64>,
    /// The names of the checks that last failed, and the line since which exactly those checks have been failing.
    pub failing: Option<(Vec<String>, u64)>,
    pub blocks: u32,
    pub contract_changed_now: Option<bool>,
    pub doubt_now: Option<Doubt>,
    pub observed_notes: Vec<String>,
    /// A record is missing or out of order, so the standing verdict may be out of date.
    pub contradicted: bool,
    lost_line: u64,
    pub unreadable: bool,
}

impl Evidence {
    pub fn void(&mut self, point: JournalPoint) {
        self.voided = point;
        self.verdict = None;
        self.verifier = None;
        self.requested = None;
    }

    pub fn request_verifier(&mut self, point: JournalPoint) {
        self.requested = Some(point);
        self.first_request.get_or_insert(point.line);
    }

    /// Handles a typed prompt. Delivered work gives up its binding, so that old edits never pass a new request.
    pub fn on_typed_prompt(&mut self, delivered: bool, names_task: bool) {
        self.verdict_at_prompt =
            self.verdict.as_ref().zip(self.binding.as_ref()).map(|(it, bound)| (it.0.clone(), bound.id));
        if delivered {
            (self.binding, self.suspended, self.has_passed) = (None, None, false);
        } else if names_task {
            self.suspended = self.binding.take().or(self.suspended.take());
        }
        self.blocks = 0;
        self.contradicted = false;
    }

    /// Notes that a prompt has started a binder.
    /// If the binder of a named task was killed, the task stays owed until a prompt names one again.
    pub fn expect_binder(&mut self, choice: Option<Choice>, point: JournalPoint) {
        if self.unbound_choice == Some(Choice::Implied) {
            self.unbound_since.get_or_insert(self.prompted_at);
        }
        self.prompted_at = point.at.wall;
        let owed = self.unbound_choice.filter(|choice| *choice == Choice::Named);
        self.unbound_choice = owed.or(choice).filter(|_| self.binding.is_none());
    }

    pub fn bind(&mut self, binding: Binding, point: JournalPoint) {
        let previous = self.binding.take().or(self.suspended.take());
        if previous.is_none_or(|previous| previous.id != binding.id) {
            (self.failing, self.bound_at) = (None, point.at.wall);
        }
        (self.binding, self.unbound_choice, self.unbound_since) = (Some(binding), None, None);
        (self.expects_binding, self.is_used_up, self.has_passed) = (false, false, false);
        // Under a minimal install the binding follows the Stop, whose verifier is still to come.
        let (requested, verifier) = (self.requested, self.verifier);
        self.void(point);
        (self.requested, self.verifier) = (requested.map(|_| point), verifier);
    }

    pub fn drop_task(&mut self, point: JournalPoint) {
        self.unbound_since = None;
        (self.binding, self.suspended, self.unbound_choice, self.failing) = (None, None, None, None);
        (self.expects_binding, self.is_used_up, self.has_passed, self.contradicted) = (false, false, false, false);
        self.void(point);
    }

    pub fn on_verifier(&mut self, verifier: Verifier, point: JournalPoint) {
        let is_the_current_one = self.verifier.is_some_and(|(current, _)| current.process == verifier.process);
        if verifier.alive || is_the_current_one {
            self.verifier = Some((verifier, point));
        }
        if verifier.alive {
            self.verdict = None;
        }
    }

    /// Takes a verdict from the journal. Returns whether it stands.
    pub fn on_verdict(&mut self, verdict: &Verdict, judgeable: bool, point: JournalPoint) -> bool {
        let follows_a_stop = self.first_request.is_some_and(|line| (line..point.line).contains(&verdict.follows));
        if !follows_a_stop && !verdict.accepted {
            self.contradicted = true;
            return false;
        }
        if verdict.follows < self.voided.line || !judgeable || self.binding.is_none() {
            return false;
        }
        let failed: Vec<String> = verdict.failed().map(str::to_owned).collect();
        self.has_passed &= failed.is_empty();
        if self.failing.as_ref().is_none_or(|(names, _)| *names != failed) {
            self.failing = Some((failed, point.line));
        }
        self.blocks = self.blocks.saturating_add(verdict.sent_back.into());
        self.contradicted = verdict.follows < self.lost_line;
        self.verifier = None;
        self.verdict = Some((verdict.clone(), point));
        true
    }

    /// Notes a lost record. It may have been a prompt, so only a verdict that began after it can be trusted.
    pub fn lose_a_record(&mut self, line: u64) {
        self.disturbed = line;
        self.contradicted |= self.binding.is_some();
        self.lost_line = line;
    }

    pub fn contract_changed(&self) -> bool {
        let at_verdict = self.verdict.as_ref().is_some_and(|(verdict, _)| verdict.contract_changed);
        self.contract_changed_now.unwrap_or(at_verdict)
    }
}
