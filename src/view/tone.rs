//! Maps each state to a tone. Every view takes its colours from here, so that a colour always means the same thing.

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
    /// The turn ended normally, but the promised result is missing.
    Missing,
    Doubtful,
    Done,
    /// Nothing is unusual: it is the user's turn, and they know it.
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

    /// Returns the character for a cell of a timeline. Each tone has its own, so a timeline is readable without colour.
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
