//! Tracks which dialogs are open. No hook fires on approval and a permission request names no call,
//! so a dialog stays open until something proves that it has closed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::parts::JournalPoint;
use crate::core::record::{Envelope, Event, Millis, Tag, Tool};

/// The status file and a hook can be this far apart, in either order.
pub(super) const RACE: Millis = 300;

/// Two reports of a dialog this close together are one dialog.
const ECHO: Millis = 1_000;

/// A subagent's tag, or `None` for the main agent.
type Agent = Option<Tag>;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Kind {
    Permission,
    Question,
    /// A usage limit has reset, and the client waits for a key.
    Resume,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Owner {
    Call(Agent, Option<Tool>),
    Elicitation(Agent),
    /// The dialog is known only from a notification or the status file.
    Unknown,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Dialog {
    pub kind: Kind,
    pub opened: JournalPoint,
    owner: Owner,
}

impl Dialog {
    pub fn tool(&self) -> Option<&Tool> {
        match &self.owner {
            Owner::Call(_, tool) => tool.as_ref(),
            _ => None,
        }
    }

    fn belongs_to(&self, agent: Agent) -> bool {
        matches!(self.owner, Owner::Call(owner, _) | Owner::Elicitation(owner) if owner == agent)
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Dialogs {
    open: Vec<Dialog>,
    #[serde(with = "super::pairs")]
    calls: BTreeMap<(Agent, Option<Tool>), u32>,
    /// When a dialog was last closed, in Unix time.
    pub closed_at: Millis,
    answered_at: Option<Millis>,
    /// A call of the main agent has ended, and its batch has not.
    is_in_a_batch: bool,
}

impl Dialogs {
    pub fn oldest(&self) -> Option<&Dialog> {
        self.open.first()
    }

    /// A tool that the main agent waits for.
    pub fn running_tool(&self) -> Option<&Option<Tool>> {
        self.calls.keys().find(|(agent, _)| agent.is_none()).map(|(_, tool)| tool)
    }

    pub fn awaits_end_of_batch(&self) -> bool {
        self.is_in_a_batch && self.running_tool().is_none()
    }

    /// The main agent has presented a plan, and the work on it has not begun.
    pub fn presents_a_plan(&self) -> bool {
        self.calls.keys().any(|(agent, tool)| agent.is_none() && tool.as_ref().is_some_and(Tool::presents_a_plan))
    }

    pub fn call_started(&mut self, agent: Agent, tool: Option<Tool>) {
        *self.calls.entry((agent, tool)).or_default() += 1;
    }

    /// Notes the end of a tool call. Returns whether the call had asked for a permission.
    pub fn call_ended(&mut self, agent: Agent, tool: &Option<Tool>, mid_turn: bool, point: JournalPoint) -> bool {
        self.is_in_a_batch |= agent.is_none();
        let call = (agent, tool.clone());
        if let Some(count @ 2..) = self.calls.get_mut(&call) {
            *count -= 1;
            return false;
        }
        self.calls.remove(&call);
        let owner = Owner::Call(call.0, call.1);
        let had_asked = self.close(point, |dialog| dialog.owner == owner);
        self.close_unowned(agent, mid_turn, point);
        had_asked
    }

    /// Ends all of an agent's calls and dialogs, because its batch or turn is over.
    pub fn agent_rested(&mut self, agent: Agent, mid_turn: bool, point: JournalPoint) {
        self.is_in_a_batch &= agent.is_some();
        self.calls.retain(|(caller, _), _| *caller != agent);
        self.close(point, |dialog| dialog.belongs_to(agent));
        self.close_unowned(agent, mid_turn, point);
    }

    /// Handles a Stop that lists no agent at work.
    /// If tool events are heard, only a subagent's own events close its dialog.
    pub fn all_rested(&mut self, hears_tools: bool, point: JournalPoint) {
        self.is_in_a_batch = false;
        self.calls.clear();
        self.close(point, |dialog| !hears_tools || dialog.belongs_to(None) || dialog.owner == Owner::Unknown);
    }

    fn close_unowned(&mut self, agent: Agent, mid_turn: bool, point: JournalPoint) {
        let could_be_the_main_agents = agent.is_some() && mid_turn;
        if self.calls.is_empty() && !could_be_the_main_agents {
            self.close(point, |dialog| dialog.owner == Owner::Unknown);
        }
    }

    pub fn announce(&mut self, envelope: &Envelope, hears_tools: bool, point: JournalPoint) {
        let agent = envelope.agent;
        let (kind, owner) = match (envelope.event, &envelope.tool) {
            (Event::Elicitation, _) => (Kind::Question, Owner::Elicitation(agent)),
            (_, Some(tool)) if tool.asks_a_question() => (Kind::Question, Owner::Call(agent, Some(tool.clone()))),
            (_, tool) => (Kind::Permission, Owner::Call(agent, tool.clone())),
        };
        let echo = self.open.iter().find(|it| it.owner == Owner::Unknown && point.at.wall_since(it.opened.at) < ECHO);
        let opened = echo.map_or(point, |dialog| dialog.opened);
        // Without tool events nothing else closes an agent's previous dialog, and an agent asks one thing at a time.
        let asks_in_turn = !hears_tools && !self.calls.keys().any(|(caller, _)| *caller == agent);
        // An MCP server asks only during a call, so if the agent has just one call, that call has its permission.
        let own_calls: u32 =
            self.calls.iter().filter(|((caller, _), _)| *caller == agent).map(|(_, count)| count).sum();
        let is_granted = envelope.event == Event::Elicitation && own_calls == 1;
        self.open.retain(|it| match &it.owner {
            Owner::Unknown => false,
            Owner::Call(caller, _) => it.owner != owner && !((asks_in_turn || is_granted) && *caller == agent),
            // Several servers can ask at once.
            Owner::Elicitation(_) => true,
        });
        self.open.push(Dialog { kind, opened, owner });
    }

    /// Opens a dialog for a notification, unless one is open already or was answered as the notification fired.
    /// Returns whether it opened one.
    pub fn remind(&mut self, kind: Kind, point: JournalPoint) -> bool {
        let just_answered = self.answered_at.is_some_and(|wall| point.at.wall.abs_diff(wall) < ECHO.unsigned_abs());
        !just_answered && self.open_unowned(kind, point)
    }

    pub fn open_unowned(&mut self, kind: Kind, opened: JournalPoint) -> bool {
        let none_known = self.open.is_empty();
        if none_known {
            self.open.push(Dialog { kind, opened, owner: Owner::Unknown });
        }
        none_known
    }

    pub fn elicitation_answered(&mut self, agent: Agent, point: JournalPoint) {
        let oldest = self.open.iter().find(|it| it.owner == Owner::Elicitation(agent)).map(|it| it.opened.line);
        self.close(point, |dialog| dialog.owner == Owner::Elicitation(agent) && Some(dialog.opened.line) == oldest);
        self.question_answered(point);
    }

    pub fn question_answered(&mut self, point: JournalPoint) {
        self.close(point, |dialog| dialog.owner == Owner::Unknown && dialog.kind == Kind::Question);
    }

    /// Closes the dialogs that opened before `wall`, because the status file stopped saying `waiting` at `point`.
    pub fn answered_before(&mut self, wall: Millis, point: JournalPoint) {
        if self.close(point, |dialog| dialog.opened.at.wall < wall) {
            self.answered_at = Some(point.at.wall);
        }
    }

    /// Drops older dialogs of other kinds: the client shows one of this kind, so they must have been answered.
    pub fn shows(&mut self, kind: Kind, point: JournalPoint) {
        self.open.retain(|dialog| dialog.kind == kind || dialog.opened.at.wall >= point.at.wall.saturating_sub(RACE));
    }

    pub fn close_dialogs(&mut self, point: JournalPoint) {
        self.close(point, |_| true);
    }

    pub fn close_all(&mut self, point: JournalPoint) {
        self.calls.clear();
        self.close_dialogs(point);
    }

    fn close(&mut self, point: JournalPoint, is_closed: impl Fn(&Dialog) -> bool) -> bool {
        let before = self.open.len();
        self.open.retain(|dialog| !is_closed(dialog));
        let closed_one = self.open.len() < before;
        if closed_one {
            self.closed_at = point.at.wall;
        }
        closed_one
    }
}
