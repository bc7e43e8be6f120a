//! What passes between a client and its hook, besides the envelope.

use std::borrow::Cow;

/// Where a tool call can write.
pub enum WriteScope<'a> {
    File(Cow<'a, str>),
    AnyFile,
}

/// The client that has started this hook.
pub struct Caller {
    pub pid: Option<u32>,
    /// Nobody sees a dialog.
    pub is_unattended: bool,
}

#[derive(Default)]
pub struct Reply {
    /// For the user.
    pub notice: Option<String>,
    /// For the agent, whose turn then goes on.
    pub send_back: Option<String>,
}
