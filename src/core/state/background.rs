//! Work that outlives a turn: background tasks, teammates and scheduled wake-ups.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::core::record::{Binding, Envelope, Event, Millis, ProcessId, Prompt, Stamp, Tag, Tasks, Wakeup};

/// A wake-up may fire this much before the time that the client gave for it.
const EARLY: Millis = 5_000;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Background {
    /// The tasks that still run. A teammate counts only while it is at work.
    pub tasks: Tasks,
    pub team: Team,
    /// The commands whose end no event will report. `tasks` does not count them.
    pub shells: Vec<ProcessId>,
    jobs: Vec<Tag>,
    /// The jobs that were already running at the latest typed prompt.
    earlier_jobs: Vec<Tag>,
    wakeups: Vec<Wakeup>,
    /// The last Stop had no list of tasks.
    pub unlisted: bool,
    /// The number of background commands that tool calls have started, and whose end no prompt has reported.
    begun_shells: u32,
    /// Awaited work was stopped, and no turn has reached its Stop since.
    pub cut_short: bool,
}

impl Background {
    /// Takes over the background work that a Stop lists. If a list is absent, what was known before still holds.
    pub fn on_stop(&mut self, envelope: &Envelope) {
        self.shells.clone_from(&envelope.shells);
        self.shells.sort_by_key(|shell| shell.pid);
        self.unlisted = envelope.tasks.is_none();
        if let Some(tasks) = envelope.tasks {
            if !tasks.has_agents() && !envelope.counts_agents {
                self.team = Team::default();
            }
            self.team.listed = tasks.teammate;
            let shell = tasks.shell.saturating_sub(self.shells.len() as u32);
            self.tasks = Tasks { shell, teammate: self.team.at_work(), ..tasks };
            self.jobs.clone_from(&envelope.jobs);
            self.begun_shells = 0;
        } else if envelope.counts_agents {
            self.tasks.shell = self.begun_shells;
        }
        if envelope.counts_agents {
            self.count_agents();
        }
        if let Some(wakeups) = &envelope.wakeups {
            self.wakeups.clone_from(wakeups);
        }
        self.cut_short = false;
    }

    pub fn count_agents(&mut self) {
        self.tasks.subagent = self.team.started.len() as u32;
    }

    /// Counts background commands as they start and end, for clients whose Stop cannot list them.
    pub fn follow_unlisted_shells(&mut self, envelope: &Envelope) {
        self.begun_shells += u32::from(envelope.target.is_some_and(|target| target.in_background));
        self.begun_shells =
            self.begun_shells.saturating_sub((envelope.prompt == Some(Prompt::TaskNotification)).into());
    }

    pub fn on_typed_prompt(&mut self) {
        self.earlier_jobs.clone_from(&self.jobs);
    }

    /// Takes over the jobs and servers that were found among the processes. Returns whether anything changed.
    pub fn on_jobs(&mut self, envelope: &Envelope) -> bool {
        let servers = envelope.tasks.unwrap_or_default().server;
        let new_servers = servers.saturating_sub(self.tasks.server).min(self.tasks.shell);
        let is_news = new_servers > 0 || self.shells != envelope.shells;
        self.tasks.shell -= new_servers;
        self.tasks.server += new_servers;
        self.shells.clone_from(&envelope.shells);
        is_news
    }

    pub fn any(&self) -> bool {
        self.tasks.any() || !self.shells.is_empty()
    }

    pub fn forget(&mut self) {
        (self.tasks, self.team, self.shells, self.begun_shells) = Default::default();
        self.wakeups.clear();
    }

    /// Returns the tasks that the session waits for. A contract waits for no server, and can waive every command and
    /// monitor. The default contract waives them too, if all of them were started before the latest request.
    pub fn awaited(&self, binding: Option<&Binding>) -> Tasks {
        let all = Tasks { shell: self.tasks.shell + self.shells.len() as u32, ..self.tasks };
        let Some(binding) = binding else { return all };
        let earlier = self.jobs.iter().filter(|job| self.earlier_jobs.contains(job)).count() as u32;
        let are_all_earlier = self.shells.is_empty() && all.shell + all.monitor <= earlier;
        if binding.policy.ignores_background || (binding.is_default() && are_all_earlier) {
            Tasks { shell: 0, monitor: 0, server: 0, ..all }
        } else {
            Tasks { server: 0, ..all }
        }
    }

    /// Returns the earliest awaited wake-up. A recurring wake-up never ends, so a contract does not wait for one.
    pub fn next_wakeup(&self, under_contract: bool) -> Option<&Wakeup> {
        let awaited = self.wakeups.iter().filter(|wakeup| !(under_contract && wakeup.recurring));
        awaited.min_by_key(|wakeup| wakeup.due.unwrap_or(Millis::MAX))
    }

    /// Whether a prompt's text matches a wake-up that is due. Nothing else marks a prompt as a wake-up.
    pub fn is_due(&self, text: Tag, now: Stamp) -> bool {
        let has_come = |wakeup: &Wakeup| wakeup.due.is_none_or(|due| now.wall >= due.saturating_sub(EARLY));
        self.wakeups.iter().any(|wakeup| wakeup.prompt == Some(text) && has_come(wakeup))
    }

    pub fn has_wakeups(&self) -> bool {
        !self.wakeups.is_empty()
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Team {
    /// The number of teammates that the last Stop listed.
    pub listed: u32,
    /// The idle teammates, each with its name if that is known.
    idle: BTreeMap<Tag, Option<Tag>>,
    /// The agents that have started. These include subagents, since their start looks the same as a teammate's.
    started: BTreeSet<Tag>,
}

impl Team {
    /// Updates the team from an event. Returns whether an idle teammate was given work.
    pub fn follow(&mut self, envelope: &Envelope) -> bool {
        let idle_before = self.idle.len();
        match (envelope.event, envelope.agent) {
            (Event::SubagentStart, Some(agent)) => {
                self.started.insert(agent);
                self.idle.remove(&agent);
            }
            (Event::PreToolUse, Some(agent)) => _ = self.idle.remove(&agent),
            (Event::SubagentStop, Some(agent)) => _ = self.started.remove(&agent),
            (event @ (Event::TeammateIdle | Event::StopFailure | Event::Interrupt), Some(agent)) => {
                let is_a_member = self.started.remove(&agent) || event == Event::TeammateIdle;
                self.idle.extend(is_a_member.then_some((agent, envelope.teammate)));
            }
            // The lead can stop before the teammate has read its message.
            (Event::PostToolUse, _) if envelope.teammate.is_some() => {
                self.idle.retain(|_, name| *name != envelope.teammate);
            }
            _ => {}
        }
        self.listed > 0 && self.idle.len() < idle_before
    }

    /// Counts the teammates at work. A teammate that was ended while idle stays in `idle`,
    /// so the listed minus the idle can be too few, and `started` is the lower bound.
    pub fn at_work(&self) -> u32 {
        let listed = self.listed as usize;
        listed.saturating_sub(self.idle.len()).max(self.started.len()).min(listed) as u32
    }

    pub fn nobody_works(&mut self) {
        self.idle.extend(std::mem::take(&mut self.started).into_iter().map(|agent| (agent, None)));
    }
}
