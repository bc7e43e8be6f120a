//! What a state means at a glance. Every view takes its colours from here, so that colour means one thing.

use anstyle::{AnsiColor, Style};
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::core::state::{Reason, State, Status};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, Serialize, Deserialize)]
#[strum(serialize_all = "snake_case")]
pub enum Tone {
    Busy,
    Asking,
    Wrong,
    /// The turn went well, and its result is not there.
    Missing,
    Doubtful,
    Done,
    /// What is ordinary: it is the user's turn, and they know.
    Idle,
}

impl Tone {
    pub fn of(state: State, reason: Option<Reason>) -> Self {
        match (state, reason) {
            (_, Some(Reason::OutcomeUnknown | Reason::NoChanges | Reason::NoPrompt | Reason::Interrupted)) => {
                Self::Idle
            }
            (State::WaitingHuman, _) => Self::Asking,
            (State::Failed, _) => Self::Wrong,
            (State::OutcomeMissing, _) => Self::Missing,
            (State::Stalled | State::Uncertain, _) => Self::Doubtful,
            (State::Working | State::WaitingBackground, _) => Self::Busy,
            (State::Complete, _) => Self::Done,
        }
    }

    pub fn colour(self) -> Option<AnsiColor> {
        match self {
            Self::Busy => Some(AnsiColor::Cyan),
            Self::Asking => Some(AnsiColor::Yellow),
            Self::Wrong | Self::Missing => Some(AnsiColor::Red),
            Self::Doubtful => Some(AnsiColor::Magenta),
            Self::Done => Some(AnsiColor::Green),
            Self::Idle => None,
        }
    }

    pub fn style(self) -> Style {
        Style::new().fg_color(self.colour().map(Into::into))
    }

    pub fn paint(self, text: impl std::fmt::Display) -> String {
        paint(self.style(), text)
    }

    /// A cell of a timeline. Each differs from the rest without colour too.
    pub fn glyph(self) -> &'static str {
        match self {
            Self::Busy => "━",
            Self::Asking => "■",
            Self::Wrong => "×",
            Self::Missing => "□",
            Self::Doubtful => "~",
            Self::Done => "═",
            Self::Idle => "·",
        }
    }
}

impl From<&Status> for Tone {
    fn from(status: &Status) -> Self {
        Self::of(status.state, status.reason)
    }
}

pub fn paint(style: Style, text: impl std::fmt::Display) -> String {
    format!("{style}{text}{style:#}")
}
