//! The messages that the other threads send to the thread that draws.

use std::sync::mpsc::Sender;

use ratatui::crossterm::event::Event;

use crate::core::record::SessionId;
use crate::view::detail::SessionDetail;
use crate::view::row::SessionRow;

pub enum Update {
    /// The sessions to list, and those of them that have changed.
    Sessions(Vec<SessionId>, Vec<SessionDetail>),
    /// All the sessions of another machine.
    Host(String, Vec<SessionRow>),
    /// An event from the terminal. No more input is read until the sender is dropped, so that a pager gets every key.
    Input(Event, Sender<()>),
    Remark(String),
    Pane(SessionId, Vec<String>),
    Page(String, Option<Sender<()>>),
    Copy(String),
    Quit,
}
