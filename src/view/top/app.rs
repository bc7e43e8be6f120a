//! What the live view remembers, and what each key does to that. No I/O.

use chrono::FixedOffset;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::widgets::TableState;

use super::actions::Action;
use crate::record::{SessionId, Stamp};
use crate::view::detail::SessionDetail;
use crate::view::detail_text::title;
use crate::view::tally::Group;

const PAGE: isize = 10;

#[derive(Debug, PartialEq)]
pub enum AppCommand {
    Act(Action),
    Quit,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    List,
    Filtering,
    /// One session fills the screen, from this line of its detail.
    Reading(u16),
}

pub struct App {
    /// Those that need a person first. None until the first news.
    pub sessions: Option<Vec<SessionDetail>>,
    /// Until one is chosen, the cursor is on whichever comes first.
    chosen: Option<SessionId>,
    pub filter: String,
    pub mode: Mode,
    /// It stands until the next key.
    pub remark: Option<String>,
    pub zone: FixedOffset,
    pub table: TableState,
}

impl App {
    pub fn new(zone: FixedOffset, remark: Option<String>) -> Self {
        let table = TableState::new();
        Self { sessions: None, chosen: None, filter: String::new(), mode: Mode::List, remark, zone, table }
    }

    pub fn update(&mut self, listed: &[SessionId], changed: Vec<SessionDetail>) {
        let sessions = self.sessions.get_or_insert_default();
        let stays = |id| listed.contains(&id) && changed.iter().all(|it| it.view.id != id);
        sessions.retain(|it| stays(it.view.id));
        sessions.extend(changed);
        sessions.sort_by_cached_key(|it| (Group::of(&it.view), it.view.rank()));
    }

    pub fn pass_time(&mut self, now: Stamp) {
        self.sessions.iter_mut().flatten().for_each(|it| it.view.at = now);
    }

    /// Those in which each word of the filter occurs.
    pub fn visible(&self) -> Vec<&SessionDetail> {
        let filter = self.filter.to_lowercase();
        let fits = |SessionDetail { view, .. }: &&SessionDetail| {
            let (task, batch) = (view.task().unwrap_or_default(), view.session.supervision.batch().unwrap_or_default());
            let text = format!("{} {task} {batch} {}", title(view), view.status.name()).to_lowercase();
            filter.split_whitespace().all(|word| text.contains(word) || view.id.to_string().starts_with(word))
        };
        self.sessions.iter().flatten().filter(fits).collect()
    }

    pub fn cursor(&self) -> usize {
        self.visible().iter().position(|it| Some(it.view.id) == self.chosen).unwrap_or(0)
    }

    pub fn selected(&self) -> Option<&SessionDetail> {
        self.visible().get(self.cursor()).copied()
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<AppCommand> {
        self.remark = None;
        if key.modifiers.contains(KeyModifiers::CONTROL) {
            return (key.code == KeyCode::Char('c')).then_some(AppCommand::Quit);
        }
        match (self.mode, key.code) {
            (Mode::Filtering, KeyCode::Char(letter)) => self.filter.push(letter),
            (Mode::Filtering, KeyCode::Backspace) => drop(self.filter.pop()),
            (Mode::Filtering | Mode::Reading(_), KeyCode::Enter) | (Mode::Reading(_), KeyCode::Esc) => {
                self.mode = Mode::List;
            }
            (_, KeyCode::Esc) => (self.mode, self.filter, self.chosen) = (Mode::List, String::new(), None),
            (_, KeyCode::Enter) => {
                self.chosen = Some(self.selected()?.view.id);
                self.mode = Mode::Reading(0);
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
            self.chosen = next.map(|it| it.view.id);
        }
    }

    fn act(&mut self, letter: char) -> Option<Action> {
        let detail = self.selected()?;
        let (id, session) = (detail.view.id, &detail.view.session);
        let remark = match letter {
            'a' => return Some(Action::Acknowledge(id)),
            't' => return Some(Action::GoTo(id)),
            'v' if !session.has_usable_contract() => "It has no contract to check".into(),
            'v' if session.verifier().is_some() => "Its checks are running".into(),
            'v' if !session.is_judgeable() => "Its turn has not reached a Stop, so there is nothing to check".into(),
            'v' => {
                // It is about to move down the list.
                self.chosen = Some(id);
                return Some(Action::Verify(id));
            }
            'r' => detail.resume_command().unwrap_or_else(|| "The client has no record of it to resume".into()),
            _ => return None,
        };
        self.remark = Some(remark);
        None
    }
}
