//! What each hook event does to a session.

use super::dialogs::Kind;
use super::evidence::Choice;
use super::session::{End, Session, Turn};
use crate::record::{Envelope, ErrorClass, Event, Millis, Notice, Prompt, StartSource};

/// Hooks of a closing client can land after its SessionEnd.
const STRAGGLER: Millis = 2_000;

impl Session {
    pub(super) fn on_event(&mut self, envelope: &Envelope) {
        self.follow_process(envelope);
        if !self.is_open() && !matches!(envelope.event, Event::Stop | Event::StopFailure | Event::SessionEnd) {
            return self.on_straggler(envelope);
        }
        if !matches!(envelope.event, Event::Notification | Event::SessionEnd) {
            self.life = self.head;
        }
        self.tally.count(envelope);
        let (agent, mark) = (envelope.agent, self.head);
        match envelope.event {
            Event::SessionStart => {}
            Event::UserPromptSubmit => self.on_prompt(envelope),
            Event::PreToolUse => {
                self.on_work(envelope);
                self.dialogs.call_started(agent, envelope.tool.clone());
            }
            Event::PostToolUse | Event::PostToolUseFailure => {
                // Its start was lost, or came before the hooks were installed.
                if agent.is_none() && matches!(self.turn, Turn::NotStarted | Turn::Stopped) {
                    self.start_turn(mark);
                }
                self.dialogs.call_ended(agent, &envelope.tool, self.turn == Turn::Running, mark);
            }
            Event::PostToolBatch | Event::SubagentStop => self.close_calls(envelope),
            Event::PermissionRequest | Event::Elicitation => {
                self.on_work(envelope);
                if !self.unattended {
                    self.dialogs.announce(envelope, self.hears_prompts, mark);
                }
            }
            Event::ElicitationResult => self.dialogs.elicitation_answered(agent, mark),
            Event::Notification => self.on_notice(envelope.notice),
            Event::PreCompact => {
                self.compacting_by_hand = envelope.manual;
                if !envelope.manual && agent.is_none() && self.turn == Turn::NotStarted {
                    self.start_turn(mark);
                }
            }
            Event::Stop | Event::StopFailure | Event::Interrupt if agent.is_some() => self.close_calls(envelope),
            Event::Stop => self.on_stop(envelope),
            Event::StopFailure => self.on_failure(envelope.error.unwrap_or_default()),
            Event::Interrupt => self.abort_turn(Turn::Interrupted),
            Event::SessionEnd => self.on_end(),
        }
    }

    /// Reopens a session that was resumed, which under a minimal install no event announces.
    fn follow_process(&mut self, envelope: &Envelope) {
        let seen = envelope.process.map(|process| (process, self.head.at.boot));
        let is_new_process = seen.is_some() && self.process.is_some() && seen != self.process;
        let is_resumed = envelope.event == Event::SessionStart && envelope.source == Some(StartSource::Resume);
        let is_active = match (self.end, envelope.event) {
            (None, _) | (_, Event::SessionEnd) => false,
            (Some(End::Died(_)), _) | (_, Event::SessionStart | Event::UserPromptSubmit) => true,
            (Some(End::Announced(end)), Event::PermissionRequest | Event::Elicitation | Event::Stop) => {
                seen.is_none() || self.head.at.awake_since(end.at) > STRAGGLER
            }
            _ => false,
        };
        if is_new_process || is_resumed || is_active {
            self.reopen();
        }
        self.process = seen.or(self.process.filter(|_| !is_resumed));
        self.unattended = envelope.unattended;
    }

    pub(super) fn reopen(&mut self) {
        if self.turn == Turn::Running {
            self.set_turn(Turn::Cut, self.head);
        }
        self.background.cut_short |= self.awaits_background();
        self.background.forget();
        self.dialogs.close_all(self.head);
        self.supervision.halted = None;
        self.end = None;
        self.presence = None;
    }

    /// A late event revives nothing, but a late tool may have written files.
    fn on_straggler(&mut self, envelope: &Envelope) {
        if matches!(envelope.event, Event::PreToolUse | Event::PermissionRequest) {
            self.evidence.void(self.head);
        }
    }

    fn on_prompt(&mut self, envelope: &Envelope) {
        self.hears_prompts = true;
        self.prompt_was_typed = match envelope.prompt {
            Some(Prompt::TaskNotification) => false,
            Some(Prompt::Text(text)) => !self.background.is_due(text, self.head.at),
            None => true,
        };
        if self.turn != Turn::Running && (self.prompt_was_typed || !self.background.tasks.any()) {
            self.work_began = None;
        }
        if self.prompt_was_typed {
            self.failing_since = None;
            self.dialogs.close_dialogs(self.head);
            // A run's prompts all belong to one piece of work.
            self.evidence.new_request(self.is_delivered() && !self.is_supervised(), envelope.binds);
            let implied = envelope.implies_task.then_some(Choice::Implied);
            self.evidence.expect_binder(envelope.binds.then_some(Choice::Named).or(implied));
        }
        self.start_turn(self.head);
    }

    /// A tool or a dialog. Of the main agent, it proves a turn; of any agent, it voids the verdict.
    fn on_work(&mut self, envelope: &Envelope) {
        if envelope.agent.is_none() {
            self.start_unannounced_turn(self.head);
        } else {
            self.evidence.void(self.head);
        }
    }

    pub(super) fn start_unannounced_turn(&mut self, mark: super::Mark) {
        self.evidence.spent |= !self.hears_prompts && self.is_delivered();
        if self.turn != Turn::Running && !self.hears_prompts && !self.background.tasks.any() {
            self.work_began = None;
        }
        self.failing_since = None;
        self.start_turn(mark);
    }

    fn on_notice(&mut self, notice: Option<Notice>) {
        let kind = match notice {
            Some(Notice::PermissionPrompt) => Kind::Permission,
            Some(Notice::ElicitationDialog) => Kind::Question,
            Some(Notice::ElicitationResponse) => return self.dialogs.question_answered(self.head),
            _ => return,
        };
        if !self.unattended && self.dialogs.remind(kind, self.head) {
            if self.background.tasks.subagent == 0 {
                self.start_unannounced_turn(self.head);
            }
            self.evidence.void(self.head);
        }
    }

    fn close_calls(&mut self, envelope: &Envelope) {
        // A compaction fires a SubagentStop of its own, which must not be taken for the main agent's.
        if envelope.agent.is_some() || envelope.event != Event::SubagentStop {
            self.dialogs.agent_rested(envelope.agent, self.turn == Turn::Running, self.head);
        }
    }

    fn on_stop(&mut self, envelope: &Envelope) {
        if !self.hears_prompts {
            let is_new_request = !envelope.continued;
            self.evidence.spent = (self.evidence.spent || self.is_delivered()) && is_new_request;
            if is_new_request {
                self.evidence.blocks = 0;
            }
            self.evidence.expects_binding = envelope.binds;
        }
        if self.turn != Turn::Running && !envelope.continued {
            self.work_began = None;
        }
        self.failing_since = None;
        self.set_turn(Turn::Stopped, self.head);
        self.background.on_stop(envelope);
        if envelope.tasks.is_some_and(|tasks| tasks.subagent == 0 && tasks.other == 0) {
            self.dialogs.all_rested(self.hears_prompts, self.head);
        } else {
            self.dialogs.agent_rested(None, false, self.head);
        }
        self.evidence.void(self.head);
        self.evidence.request(self.head);
    }

    fn on_failure(&mut self, class: ErrorClass) {
        self.failing_since = self.failing_since.filter(|(earlier, _)| *earlier == class).or(Some((class, self.head)));
        self.abort_turn(Turn::Failed(class));
    }

    fn abort_turn(&mut self, turn: Turn) {
        self.evidence.spent |= !self.hears_prompts && self.is_delivered();
        self.set_turn(turn, self.head);
        self.dialogs.agent_rested(None, false, self.head);
        self.evidence.void(self.head);
    }

    fn on_end(&mut self) {
        if !matches!(self.end, Some(End::Announced(_))) {
            self.end = Some(End::Announced(self.head));
            self.dialogs.close_all(self.head);
            self.evidence.request(self.head);
        }
    }
}
