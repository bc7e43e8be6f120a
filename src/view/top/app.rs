//! Holds the state of the live view, and applies each key press to it. It does no I/O.

use chrono::FixedOffset;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::widgets::TableState;

use super::actions::{Action, Verb};
use crate::core::record::{SessionId, Stamp};
use crate::core::state::{Reason, State};
use crate::observe::sessions::{Group, SessionView};
use crate::view::detail::SessionDetail;
use crate::view::row::SessionRow;

const PAGE: isize = 10;

#[derive(Debug, PartialEq)]
pub enum AppCommand {
    Act(Action),
    /// Hands the terminal to `donewatch review`, for the given session or else for all sessions.
    Review(Option<String>),
    Quit,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    List,
    Filtering,
    /// The user types why the work is accepted.
    Accepting,
    /// The user types an answer for a nudge, and after `--` the client's arguments.
    Nudging,
    /// One session's detail fills the screen, scrolled to this line.
    Reading(u16),
    Help,
}

pub struct Entry {
    pub row: SessionRow,
    /// The session's detail. It is `None` for a session on another machine.
    pub detail: Option<SessionDetail>,
}

/// The host and the session.
type EntryId = (Option<String>, Option<String>);

impl Entry {
    fn id(&self) -> EntryId {
        (self.row.host.clone(), self.row.session.clone())
    }

    /// Returns the key that groups sessions in the list: their project, and whether they are history.
    /// Sessions that have ended and been seen come last, whatever their project.
    pub fn section(&self) -> (bool, Option<String>) {
        (self.row.is_history(), self.row.project())
    }
}

pub struct App {
    /// The sessions, grouped by project, with those that need a person first. `None` until the first update arrives.
    pub sessions: Option<Vec<Entry>>,
    /// The session under the cursor. Until the user chooses one, the cursor is on the first in the list.
    chosen: Option<EntryId>,
    pub filter: String,
    /// The text that the user has typed while accepting or nudging.
    pub typed: String,
    pub mode: Mode,
    /// A message that the footer shows until the next key press.
    pub remark: Option<String>,
    pub zone: FixedOffset,
    pub now: Stamp,
    pub table: TableState,
    /// The last lines of one session's tmux pane.
    pub pane: Option<(SessionId, Vec<String>)>,
}

impl App {
    pub fn new(zone: FixedOffset, remark: Option<String>) -> Self {
        let (sessions, chosen, filter, typed, now, table) = Default::default();
        Self { sessions, chosen, filter, typed, mode: Mode::List, remark, zone, now, table, pane: None }
    }

    pub fn update(&mut self, listed: &[SessionId], changed: Vec<SessionDetail>) {
        let goes = |id| !listed.contains(&id) || changed.iter().any(|it| it.view.id == id);
        self.sessions.get_or_insert_default().retain(|it| !it.detail.as_ref().is_some_and(|it| goes(it.view.id)));
        self.add(changed.into_iter().map(|detail| Entry { row: (&detail.view).into(), detail: Some(detail) }));
    }

    pub fn update_host(&mut self, host: &str, rows: Vec<SessionRow>) {
        self.sessions.get_or_insert_default().retain(|it| it.row.host.as_deref() != Some(host));
        self.add(rows.into_iter().map(|row| Entry { row, detail: None }));
    }

    fn add(&mut self, entries: impl Iterator<Item = Entry>) {
        let sessions = self.sessions.get_or_insert_default();
        sessions.extend(entries);
        sessions.sort_by_cached_key(|it| (it.row.is_history(), it.row.rank(), it.id()));
        let sections: Vec<_> = sessions.iter().map(Entry::section).collect();
        sessions.sort_by_cached_key(|it| sections.iter().position(|section| *section == it.section()));
    }

    pub fn pass_time(&mut self, now: Stamp) {
        self.now = now;
        self.sessions.iter_mut().flatten().filter_map(|it| it.detail.as_mut()).for_each(|it| it.view.at = now);
    }

    /// Lists the sessions that match every word of the filter.
    pub fn visible(&self) -> Vec<&Entry> {
        let filter = self.filter.to_lowercase();
        let fits = |Entry { row, detail }: &&Entry| {
            let batch = detail.as_ref().and_then(|it| it.view.session.supervision.batch()).unwrap_or_default();
            let text = format!("{} {batch} {}", row.title(), row.state_name()).to_lowercase();
            let is_its_id = |word| row.session.as_ref().is_some_and(|id| id.starts_with(word));
            filter.split_whitespace().all(|word| text.contains(word) || is_its_id(word))
        };
        self.sessions.iter().flatten().filter(|it| filter.is_empty() || fits(it)).collect()
    }

    pub fn cursor(&self) -> usize {
        self.visible().iter().position(|it| Some(it.id()) == self.chosen).unwrap_or(0)
    }

    pub fn selected(&self) -> Option<&Entry> {
        self.visible().get(self.cursor()).copied()
    }

    /// Returns the selected session and its pid, if its terminal may show what it needs from the user.
    pub fn pane_to_read(&self) -> Option<(SessionId, u32)> {
        let SessionView { id, session, status, .. } = &self.selected()?.detail.as_ref()?.view;
        let asks =
            matches!(status.state, State::WaitingHuman | State::Failed | State::Stalled) || status.is_unchecked_turn();
        let has_a_terminal = session.is_open() && !session.is_detached() && !session.is_unattended();
        session.process().filter(|_| asks && has_a_terminal).map(|(process, _)| (*id, process.pid))
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<AppCommand> {
        self.remark = None;
        if key.modifiers.contains(KeyModifiers::CONTROL) {
            return (key.code == KeyCode::Char('c')).then_some(AppCommand::Quit);
        }
        if matches!(self.mode, Mode::Accepting | Mode::Nudging) {
            return self.type_answer(key.code).map(AppCommand::Act);
        }
        match (self.mode, key.code) {
            (Mode::Help, _) => self.mode = Mode::List,
            (Mode::Filtering, KeyCode::Char(letter)) => self.filter.push(letter),
            (Mode::Filtering, KeyCode::Backspace) => drop(self.filter.pop()),
            (Mode::Filtering | Mode::Reading(_), KeyCode::Enter) | (Mode::Reading(_), KeyCode::Esc) => {
                self.mode = Mode::List;
            }
            (_, KeyCode::Esc) => (self.mode, self.filter, self.chosen) = (Mode::List, String::new(), None),
            (_, KeyCode::Enter) => (self.chosen, self.mode) = (Some(self.selected()?.id()), Mode::Reading(0)),
            (_, KeyCode::Char('?')) => self.mode = Mode::Help,
            (_, KeyCode::Char('R')) => {
                let waits =
                    |entry: &&Entry| entry.detail.is_some() && entry.row.known_reason() == Some(Reason::NeedsReview);
                return Some(AppCommand::Review(
                    self.selected().filter(waits).and_then(|entry| entry.row.session.clone()),
                ));
            }
            (_, KeyCode::Char('/')) => self.mode = Mode::Filtering,
            (_, KeyCode::Char('q')) => return Some(AppCommand::Quit),
            (_, KeyCode::Up | KeyCode::Char('k')) => self.step(-1),
            (_, KeyCode::Down | KeyCode::Char('j')) => self.step(1),
            (_, KeyCode::PageUp) => self.step(-PAGE),
            (_, KeyCode::PageDown | KeyCode::Char(' ')) => self.step(PAGE),
            (_, KeyCode::Home | KeyCode::Char('g')) => self.step(i16::MIN.into()),
            (_, KeyCode::End | KeyCode::Char('G')) => self.step(i16::MAX.into()),
            (_, KeyCode::Char(letter)) => return self.act(letter).map(AppCommand::Act),
            _ => {}
        }
        None
    }

    fn step(&mut self, by: isize) {
        if let Mode::Reading(line) = &mut self.mode {
            *line = usize::from(*line).saturating_add_signed(by).try_into().unwrap_or(u16::MAX);
        } else {
            let visible = self.visible();
            let next = visible.get(self.cursor().saturating_add_signed(by)).or(visible.last());
            self.chosen = next.map(|it| it.id());
        }
    }

    /// Handles a key while the user types an answer.
    /// The answer goes to the chosen session, even if that has moved in the list.
    fn type_answer(&mut self, key: KeyCode) -> Option<Action> {
        match key {
            KeyCode::Char(letter) => self.typed.push(letter),
            KeyCode::Backspace => drop(self.typed.pop()),
            KeyCode::Esc => self.mode = Mode::List,
            KeyCode::Enter => {
                let verb = match self.mode {
                    Mode::Nudging => {
                        let typed = format!(" {}", self.typed);
                        let (answer, arguments) = typed.split_at(typed.find(" --").unwrap_or(typed.len()));
                        let client_arguments = shlex::split(arguments.strip_prefix(" -- ").unwrap_or(arguments))?;
                        Verb::Nudge { answer: answer.trim().into(), client_arguments }
                    }
                    _ => Verb::Accept { why: self.typed.clone() },
                };
                let (host, session) = self.chosen.clone()?;
                self.mode = Mode::List;
                return Some(Action { verb, host, session: session? });
            }
            _ => {}
        }
        None
    }

    fn act(&mut self, letter: char) -> Option<Action> {
        let entry @ Entry { row, detail } = self.selected()?;
        let (id, session) = (entry.id(), detail.as_ref().map(|it| &it.view.session));
        let (host, name) = (row.host.clone(), row.session.clone()?);
        let is_stuck = matches!(row.state, State::OutcomeMissing | State::Failed | State::Stalled);
        let outcome = match letter {
            'a' => Ok(Verb::Acknowledge),
            't' => Ok(Verb::GoTo),
            'd' => Ok(Verb::Diff),
            'v' | 'A' if row.task.is_none() => Err("This session has no contract, so there is nothing to check".into()),
            'v' if session.is_some_and(|it| it.verifier().is_some()) => Err("The checks are already running".into()),
            'v' if session.is_some_and(|it| !it.is_judgeable()) => {
                Err("The agent is still working, so there is nothing to check yet".into())
            }
            'v' => Ok(Verb::Verify),
            'f' if !is_stuck && (row.open || row.group != Group::NeedsYou) => {
                Err("This session has no failure to send back".into())
            }
            'f' if row.open => Ok(Verb::CopyFailure),
            'f' | 'A' => {
                (self.chosen, self.typed) = (Some(id), String::new());
                self.mode = if letter == 'A' { Mode::Accepting } else { Mode::Nudging };
                return None;
            }
            'r' if detail.is_none() => Ok(Verb::GoTo),
            'r' => Err(detail
                .as_ref()?
                .view
                .resume_command()
                .unwrap_or_else(|| "The client no longer has this conversation, so it cannot be resumed".into())),
            _ => return None,
        };
        // The session is about to move in the list, so pin the cursor to it.
        if matches!(outcome, Ok(Verb::Verify | Verb::CopyFailure | Verb::Diff)) {
            self.chosen = Some(id);
        }
        outcome.map(|verb| Action { verb, host, session: name }).map_err(|remark| self.remark = Some(remark)).ok()
    }
}
