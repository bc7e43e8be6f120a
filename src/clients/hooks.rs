//! What passes between a client and its hook, besides the envelope.

use std::borrow::Cow;

use super::payload::Payload;

/// Where a tool call can write.
pub enum WriteScope<'a> {
    File(Cow<'a, str>),
    AnyFile,
}

impl<'a> WriteScope<'a> {
    /// `editors` are tools, each with the field that names its file. A tool that is in neither list may write any.
    pub(super) fn of(payload: &Payload<'a>, editors: &[(&str, &str)], write_nothing: &str) -> Option<Self> {
        let tool = payload.text("tool_name").filter(|tool| write_nothing.split(' ').all(|it| it != tool))?;
        let field = editors.iter().find(|(editor, _)| *editor == tool);
        Some(field.and_then(|(_, field)| payload.tool_input(field)).map_or(Self::AnyFile, Self::File))
    }
}

/// The client that has started this hook.
pub struct Caller {
    pub pid: Option<u32>,
    /// It says that nobody sits at it.
    pub is_unattended: bool,
    /// A person can attach a terminal to it.
    pub is_detached: bool,
    /// For a teammate in a process of its own, the id of its lead's session.
    pub lead: Option<String>,
}

/// Which session a new one may go on from.
#[derive(Debug, Clone, PartialEq)]
pub enum Predecessor {
    /// By the client's id.
    Named(String),
    /// The one that its process had before.
    InProcess,
    /// The same, if that one ended at a plan.
    InProcessAtAPlan,
}

#[derive(Default)]
pub struct Reply {
    /// For the user.
    pub notice: Option<String>,
    /// For the agent, beside a prompt.
    pub context: Option<String>,
    /// For the agent, whose turn then goes on.
    pub send_back: Option<String>,
}
