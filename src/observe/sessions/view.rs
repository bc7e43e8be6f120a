//! One session at one moment, and the order in which several are listed.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::clients::{Label, client_named, client_of};
use crate::core::record::{Body, Millis, SessionId, Stamp};
use crate::core::state::{Leases, Pass, Reason, Session, State, Status, budget_alarm, classify};
use crate::core::words::plain;
use crate::verify::judge::Standing;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Names {
    pub title: Option<String>,
    pub branch: Option<String>,
    /// The top of its work tree.
    pub top: Option<PathBuf>,
    pub repository: Option<PathBuf>,
}

/// What a session asks of a person. Lists show the groups in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Group {
    NeedsYou,
    Uncertain,
    Working,
    Idle,
    Done,
    /// The session is over, and is either unchecked or acknowledged.
    #[serde(other)]
    Past,
}

/// Returns the repository's folder name, without a `.git` ending. A `.bare` repository takes its parent folder's name.
pub fn project_name(repository: &Path) -> Option<String> {
    let name = repository.iter().rev().find(|name| *name != ".bare")?.to_string_lossy();
    Some(name.strip_suffix(".git").unwrap_or(&name).to_owned())
}

#[derive(Debug, Clone)]
pub struct SessionView {
    pub id: SessionId,
    pub at: Stamp,
    pub session: Session,
    pub status: Status,
    pub label: Option<Label>,
    /// These are empty until `add_names` is called.
    pub names: Names,
    pub standing: Standing,
    /// The records that observation added to the journal's. They are already folded into `session`.
    pub observed: Vec<Body>,
}

impl SessionView {
    pub fn new(id: SessionId, session: Session, at: Stamp, leases: Leases) -> Self {
        let (label, names, standing, observed) = Default::default();
        Self { id, at, status: classify(id, &session, at, leases), session, label, names, standing, observed }
    }

    pub fn task(&self) -> Option<&str> {
        self.session.binding()?.task.as_deref()
    }

    /// Returns the name of the session's folder, as the client reports it.
    pub fn folder_name(&self) -> Option<&str> {
        self.label.as_ref().map(|label| label.project.as_str()).filter(|project| !project.is_empty())
    }

    /// Returns the repository's name, even for a session in a worktree, or else the name of the session's folder.
    pub fn project(&self) -> Option<String> {
        self.names.repository.as_deref().and_then(project_name).or(self.folder_name().map(str::to_owned))
    }

    /// Returns the name that a person has given the run or the session.
    pub fn name(&self) -> Option<&str> {
        self.session.supervision.run_name().or(self.names.title.as_deref())
    }

    /// Returns the value of `label` in the JSON.
    pub fn short_label(&self) -> String {
        self.session
            .supervision
            .run_name()
            .or(self.folder_name())
            .or(self.task())
            .map_or_else(|| self.id.short(), str::to_owned)
    }

    /// False for what the user already knows: their interrupt, a session not yet begun, or a dev server left running.
    /// Also false for a state that a run may yet put right, and for a conversation that continues in another session.
    pub fn is_worth_an_alert(&self) -> bool {
        match self.status.reason {
            Some(Reason::OverBudget) => true,
            _ if self.session.moved_to().is_some() => false,
            _ if self.session.is_supervised() && !self.status.is_still_going() => false,
            Some(Reason::Interrupted | Reason::NoPrompt) => false,
            Some(Reason::Background) => self.session.is_unattended() || self.session.binding().is_some(),
            _ => true,
        }
    }

    /// Whether the session is complete, or was complete until something changed.
    pub fn has_passed(&self) -> bool {
        self.status.state == State::Complete || self.status.reason == Some(Reason::StaleVerdict)
    }

    pub fn needs_checking_again(&self) -> bool {
        self.has_passed() && self.standing.is_outdated && self.session.is_judgeable()
    }

    pub fn before_it_went_stale(&self, leases: Leases) -> Option<Self> {
        let mut earlier = (self.status.reason == Some(Reason::StaleVerdict)).then(|| self.clone())?;
        earlier.session.observe_doubt(None, Vec::new());
        earlier.advance(self.at, leases);
        Some(earlier)
    }

    pub fn needs_a_person(&self) -> bool {
        (State::NEED_A_PERSON.contains(&self.status.alerts_as()) || self.is_a_run_with_no_result())
            && self.is_worth_an_alert()
    }

    /// Whether a run's agent changed nothing. Often it has asked a question that nobody was there to read.
    pub fn is_a_run_with_no_result(&self) -> bool {
        self.status.reason == Some(Reason::NoChanges) && self.session.supervision.had_the_last_turn
    }

    pub fn is_acknowledged(&self) -> bool {
        self.session.alerts.is_acknowledged(self.status.episode_token())
    }

    /// Whether a person has seen the state. Also true if there is nothing to see yet, or if the person caused it.
    pub fn is_seen(&self) -> bool {
        let is_own_doing =
            matches!(self.status.reason, Some(Reason::NoPrompt | Reason::Interrupted | Reason::Accepted));
        is_own_doing
            || self.group() == Group::Working
            || self.session.moved_to().is_some()
            || self.session.alerts.is_seen(self.status.episode_token())
    }

    pub fn group(&self) -> Group {
        let SessionView { session, status, .. } = self;
        let is_ordinary = status.is_unchecked_turn() || status.reason == Some(Reason::NoPrompt) || self.is_history();
        match status.state {
            _ if status.is_still_going() || session.is_supervised() => Group::Working,
            State::Complete => Group::Done,
            _ if self.needs_a_person() && !self.is_acknowledged() => Group::NeedsYou,
            State::Uncertain if !is_ordinary && !self.is_acknowledged() => Group::Uncertain,
            _ if session.is_open() => Group::Idle,
            _ => Group::Past,
        }
    }

    /// Whether the session stays in the list after it is over, however many others end after it.
    pub fn stays_listed(&self) -> bool {
        let is_unjudged =
            matches!(self.status.reason, Some(Reason::CheckError | Reason::SharedTree | Reason::UnstableTree));
        matches!(self.group(), Group::NeedsYou | Group::Working) || (is_unjudged && self.group() == Group::Uncertain)
    }

    /// Returns the pass of earlier work, if the latest turn changed no file.
    pub fn last_pass(&self) -> Option<&Pass> {
        self.session.last_pass().filter(|_| self.status.is_unchecked_turn())
    }

    /// Returns a shell command that resumes the session, or `None` if the client has no trace of it.
    pub fn resume_command(&self) -> Option<String> {
        if let Some(attach) = self.attach_command() {
            return Some(attach);
        }
        let label = self.label.as_ref()?;
        // A word that would be altered for display is refused, since the copied command would be wrong.
        let quoted = |word: &str| shlex::try_quote(word).ok().filter(|it| plain(it) == *it).map(String::from);
        let id = quoted(&label.client_id).filter(|id| !id.starts_with('-') && !label.client_id.is_empty())?;
        let resume = label
            .in_its_home(&client_named(label.client).ok()?.sessions().resume_command(&id))
            .filter(|it| plain(it) == *it)?;
        Some(match label.folder.as_ref().and_then(|folder| quoted(folder.to_str()?)) {
            Some(folder) => format!("cd {folder} && {resume}"),
            None => resume,
        })
    }

    /// Returns the session as an alert about its budget describes it, if it is over budget.
    pub fn over_budget(&self) -> Option<Self> {
        budget_alarm(&self.session, &self.status).map(|status| Self { status, ..self.clone() })
    }

    /// Whether the session's state can change with no hook to say so.
    pub fn needs_watching(&self) -> bool {
        self.status.is_still_going()
            || self.session.is_supervised()
            || (self.session.is_open() && self.session.process().is_some())
    }

    /// Whether the session's client or its shells must be polled.
    pub fn needs_polling(&self) -> bool {
        (client_of(&self.session).facts().is_polled && self.session.is_in_a_turn())
            || !self.session.silent_shells().is_empty()
    }

    /// Classifies the session again at `now`, with no new events.
    pub fn advance(&mut self, now: Stamp, leases: Leases) {
        (self.at, self.status) = (now, classify(self.id, &self.session, now, leases));
        self.add_directions();
    }

    /// Returns the command that opens the session, if it runs with no terminal.
    pub fn attach_command(&self) -> Option<String> {
        let label = self
            .label
            .as_ref()
            .filter(|_| self.session.is_open() && (self.session.is_unattended() || self.session.is_detached()))?;
        label.in_its_home(label.attach.as_ref().filter(|_| !self.session.is_headless())?)
    }

    /// Says how to reach a session that has no terminal. The text is appended to the next action.
    fn directions(&self) -> Option<String> {
        let is_hosted = self.session.is_unattended() && self.status.state == State::WaitingHuman;
        let attach = self.attach_command().filter(|_| self.needs_a_person()).map(|it| format!(": `{it}`"));
        attach.or_else(|| is_hosted.then(|| ", in the app that started it".into()))
    }

    pub(super) fn add_directions(&mut self) {
        if self.last_pass().is_some() {
            self.status.next_action = "your turn: the checks passed earlier, and no file has changed since".into();
        }
        if self.status.suggests_resuming() && !self.can_be_resumed() {
            self.status.next_action =
                "the agent did not finish. Run its batch again, or repeat its `donewatch run` with --skip-complete"
                    .into();
        }
        self.status.next_action.extend(self.directions());
    }

    /// False for an agent that was started with `--agent-command`, which keeps no conversation.
    pub fn can_be_resumed(&self) -> bool {
        self.session.client().and_then(|name| client_named(name).ok()).is_none_or(|client| client.facts().can_resume)
    }

    /// Returns the next action without the directions, which may hold the client's names for the session or its folder.
    pub fn unlabelled_next_action(&self) -> &str {
        let action = &self.status.next_action;
        self.directions().and_then(|directions| action.strip_suffix(&directions)).unwrap_or(action)
    }

    /// Returns how long it is until time alone changes the state, if that is within `limit`.
    pub fn changes_in(&self, leases: Leases, limit: Millis) -> Option<Millis> {
        let is_same = |span| {
            let later = classify(self.id, &self.session, self.at.plus(span), leases);
            (later.state, later.reason, later.episode) == (self.status.state, self.status.reason, self.status.episode)
        };
        // A state can change and then change back, so the near future is tried first.
        let mut different = (0..).map(|power| limit.min(1 << (3 * power))).take(14).find(|span| !is_same(*span))?;
        let mut same = 0;
        while different - same > 1 {
            let middle = Millis::midpoint(same, different);
            *if is_same(middle) { &mut same } else { &mut different } = middle;
        }
        Some(different)
    }

    /// Whether the session is over, with nothing wrong.
    pub fn is_history(&self) -> bool {
        let status = &self.status;
        !self.session.is_live()
            && (status.state == State::Complete
                || (status.is_unchecked_turn() && (!self.is_a_run_with_no_result() || self.is_acknowledged()))
                || self.session.moved_to().is_some()
                || status.reason == Some(Reason::NoPrompt))
    }

    /// Returns the sort key, lowest first. At equal urgency, open sessions come first, with the longest wait at the
    /// top, and then ended ones, with the latest at the top.
    pub fn rank(&self) -> impl Ord + use<> {
        let (is_open, since) = (self.session.is_open(), self.status.since.wall);
        let urgency = (!self.is_history()).then(|| self.status.urgency());
        (self.is_history(), urgency, !is_open, if is_open { since } else { since.saturating_neg() }, self.id)
    }
}

pub fn sort_by_need(views: &mut [SessionView]) {
    views.sort_by_key(SessionView::rank);
}
