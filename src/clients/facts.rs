//! A client's program, variables and payload fields, by name.

pub struct Facts {
    /// What `--client` takes. It is also the name of its program.
    pub name: &'static str,
    /// For people.
    pub title: &'static str,
    /// The fields that are picked out of a hook's payload, and out of its `tool_input`.
    pub payload_fields: &'static [&'static str],
    /// Any of these shows that a program runs inside one of its sessions.
    pub session_variables: &'static [&'static str],
    /// The starts of the variables that hold its own login or name one session. No check or sink gets them.
    pub private_prefixes: &'static [&'static str],
    /// The same for its providers' keys, which a project may use itself. Checks get them, and sinks do not.
    pub provider_prefixes: &'static [&'static str],
    /// Clients that agree in these share a rate limit.
    pub account_variables: &'static [&'static str],
    /// The variable that names its own folder.
    pub folder_variable: &'static str,
    /// Its folder in a project, and the file that it writes there by itself.
    pub project_folder: &'static str,
    pub local_settings_file: Option<&'static str>,
    /// With these, a run could not follow or resume the session.
    pub reserved_flags: &'static [&'static str],
    /// Of the names in its OpenTelemetry export.
    pub telemetry_prefix: &'static str,
    /// The attribute that names the session there.
    pub session_attribute: &'static str,
    /// The attributes that can hold the text of a conversation.
    pub content_attributes: &'static [&'static str],
    /// A turn or a background command can end with no hook, and no file that can be watched.
    pub is_polled: bool,
    pub reports: Reports,
    /// Else each launch begins anew, and must be told the task again.
    pub can_resume: bool,
    /// Else a run relies on the installed ones.
    pub run_brings_hooks: bool,
    /// Else it names each session itself, and a run's id for the session is an alias.
    pub takes_session_id: bool,
    /// In the name of the branch that it makes for a subagent's worktree.
    pub subagent_branch: Option<&'static str>,
}

/// What its output in a run tells of what the work has consumed.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Reports {
    Nothing,
    Tokens,
    TokensAndCost,
}
