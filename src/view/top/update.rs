//! What the other threads tell the one that draws.

use ratatui::crossterm::event::Event;

use crate::record::SessionId;
use crate::view::detail::SessionDetail;

pub enum Update {
    /// The sessions to list, and those of them that have changed.
    Sessions(Vec<SessionId>, Vec<SessionDetail>),
    Input(Event),
    Remark(String),
    Quit,
}
