//! What donewatch needs of a client. A method has a default if not every client has the feature.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::facts::Facts;
use super::hooks::{Caller, Predecessor, Reply, WriteScope};
use super::launch::{ClientCommand, Conversation, Launch};
use super::payload::Payload;
use super::session::{Label, OpenSession};
use super::setup::{InstallMessage, InstallOptions, Scope, Setup, install_command};
use crate::core::record::{Envelope, Event, Measure, ProcessId, StartSource};
use crate::platform::Variables;
use crate::storage::journal::{Key, Store};

/// The attributes of one record of an OpenTelemetry export.
pub trait Attributes {
    fn text(&self, name: &str) -> Option<&str>;
    fn number(&self, name: &str) -> Option<f64>;
}

/// Takes a client's id for a session, and says whether that is the session which the caller looks for.
pub type IsWanted<'a> = &'a dyn Fn(&str) -> bool;

/// The part of a client that the hook uses.
/// It is a separate trait so that the hook's binary holds none of the rest, and starts faster.
pub trait Hooks: Sync {
    fn facts(&self) -> &'static Facts;

    /// Returns the client's own folder, as the environment names it.
    fn folder(&self) -> Option<PathBuf>;

    /// Makes the envelope for a payload, or returns `None` for an event that donewatch does not know.
    /// This is the privacy boundary: what is not picked here is not kept.
    fn envelope(&self, payload: &Payload, key: &Key) -> Option<Envelope>;

    /// Returns what the payload's tool can write, or `None` for a tool that only reads.
    fn write_scope<'a>(&self, payload: &Payload<'a>) -> Option<WriteScope<'a>>;

    fn leaves_a_shell_running(&self, payload: &Payload) -> bool;

    /// Whether `done:accept` works in this client.
    /// For that, it must list each prompt that its agent has scheduled, and let a hook keep a prompt from the model.
    fn can_take_an_acceptance(&self) -> bool {
        false
    }

    fn caller(&self, payload: &Payload) -> Caller;

    fn session_id<'a>(&self, payload: &Payload<'a>) -> Option<Cow<'a, str>> {
        payload.session_id()
    }

    /// Returns the prompt as the user typed it.
    fn prompt<'a>(&self, payload: &Payload<'a>) -> Option<Cow<'a, str>> {
        payload.prompt()
    }

    /// Whether this client sent a payload that came through the default client's hook entries.
    /// The payload was parsed with the default client's fields.
    fn has_sent(&self, _payload: &Payload) -> bool {
        false
    }

    /// Returns the variables that the session's checks should have, if the hook was given others.
    fn own_variables(&self, _payload: &Payload) -> Option<Variables> {
        None
    }

    /// Returns the id of the session whose tool started this client.
    fn parent_session(&self, _pid: u32) -> Option<String> {
        None
    }

    /// The text of the custom command or skill that a prompt or a tool call invokes.
    fn invoked_text(&self, _payload: &Payload) -> Option<String> {
        None
    }

    /// Whether to skip the event, because it tells nothing or another of donewatch's hooks gets it too.
    fn ignores(&self, _payload: &Payload, _event: Event) -> bool {
        false
    }

    /// Lets the client keep a note of a new session. The hook calls this at the session's first event.
    fn note_session(&self, _payload: &Payload) {}

    /// Returns what the hook prints for a reply, if anything.
    fn answer(&self, reply: Reply) -> Option<String> {
        reply.in_the_usual_form()
    }
}

/// A client is made of these parts, which several clients can share.
pub trait Client: Hooks {
    fn installer(&self) -> &dyn Installer;

    fn sessions(&self) -> &dyn Sessions;

    fn launcher(&self) -> &dyn Launcher;

    /// Returns the reader of the client's telemetry, or `None` if donewatch does not read it.
    fn usage(&self) -> Option<&dyn Usage> {
        None
    }
}

/// Puts the hook into a client's settings, and finds it there.
pub trait Installer {
    /// Adds the hook's entries. Each runs the hook with `--client NAME`, which only the default client may leave out.
    fn install(&self, options: &InstallOptions, say: &dyn Fn(InstallMessage)) -> Result<()>;

    /// Removes the hook's entries, and returns what to tell the user.
    fn uninstall(&self, scope: Scope) -> Result<String>;

    fn inspect(&self, project: &Path) -> Setup;

    /// Returns the seconds after which the client kills the Stop hook, or `None` if that hook is not installed.
    fn stop_timeout(&self, project: &Path) -> Option<u64>;

    /// Whether the client's settings hold a Stop hook that is not donewatch's, and so may send a turn back.
    fn has_other_stop_hook(&self, project: &Path) -> bool;

    /// Fails, with advice, where a run in `folder` would fire no hook.
    fn check_ready(&self, _command: &ClientCommand, _folder: &Path) -> Result<()> {
        Ok(())
    }
}

/// What a client reveals about its sessions, besides their events.
/// `home` is a folder that `Hooks::folder` has named, in this process or in a hook.
pub trait Sessions {
    /// Lists a label for each session that the client keeps. If a session has two, the later one is better.
    fn labels(&self, home: &Path) -> Vec<Label>;

    /// Whether the client keeps a conversation with this id that can be resumed in `folder`.
    fn can_resume(&self, client_id: &str, folder: &Path) -> bool;

    /// Returns the shell command by which a person resumes the session. `client_id` is quoted already.
    fn resume_command(&self, client_id: &str) -> String;

    fn session_of(&self, home: &Path, process: ProcessId, is_wanted: IsWanted) -> Option<OpenSession>;

    /// Returns the folder whose `<pid>.json` changes whenever the answer of `session_of` does.
    fn presence_folder(&self, _home: &Path) -> Option<PathBuf> {
        None
    }

    /// Lists the sessions of the client's running processes, even those that fire no hook.
    fn open_sessions(&self, _home: &Path) -> Vec<OpenSession> {
        Vec::new()
    }

    /// Returns the session that a new one may continue.
    /// It is called in the hook's environment, at the start of a session that is not a fresh one.
    fn predecessor(&self, _client_id: &str, _source: StartSource, _pid: u32) -> Option<Predecessor> {
        None
    }

    /// Shell scripts that set the variables of the session's own shell, in their order.
    fn variable_files(&self, _home: &Path, _is_wanted: IsWanted) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// Starts a client unattended, and reads what it prints.
pub trait Launcher {
    fn program(&self, launch: &Launch) -> Result<PathBuf> {
        Ok(launch.command.program.clone())
    }

    /// Adds the arguments that make the client run with the user's own, and read its prompt from standard input.
    fn add_arguments(&self, command: &mut Command, launch: &Launch, store: &Store) -> Result<()>;

    fn read_line(&self, conversation: &mut Conversation, line: &[u8]);

    /// Takes the client's exit code, after its last line has been read.
    fn read_exit(&self, _conversation: &mut Conversation, _code: i32) {}

    /// Whether the client's complaint, as it refuses to resume, says that it does not have the conversation.
    fn has_lost_the_conversation(&self, _complaint: &str) -> bool {
        false
    }
}

/// The launcher of a client that takes `--output-format stream-json` and the usual flags for a session.
pub struct StreamJson {
    pub read_line: fn(&mut Conversation, &[u8]),
    pub read_exit: fn(&mut Conversation, i32),
}

impl Launcher for StreamJson {
    fn add_arguments(&self, command: &mut Command, launch: &Launch, _store: &Store) -> Result<()> {
        command
            .args(["--output-format", "stream-json"])
            .args(launch.session_arguments())
            .args(&launch.command.arguments);
        Ok(())
    }

    fn read_line(&self, conversation: &mut Conversation, line: &[u8]) {
        (self.read_line)(conversation, line)
    }

    fn read_exit(&self, conversation: &mut Conversation, code: i32) {
        (self.read_exit)(conversation, code)
    }
}

/// Reads a client's OpenTelemetry export. Names come without `Facts::telemetry_prefix`.
pub trait Usage {
    fn measures_of_event(&self, name: &str, attributes: &dyn Attributes) -> Option<Vec<(Measure, f64)>>;

    fn measure_of_metric(&self, name: &str, attributes: &dyn Attributes) -> Option<Measure>;
}

/// Fails, with advice, unless the hook is installed. This is for a client to which a run cannot bring hooks.
pub fn require_installed(installer: &dyn Installer, facts: &Facts, project: &Path) -> Result<()> {
    let advice = || {
        format!(
            "donewatch's hook is not installed for {}: run {} first",
            facts.title,
            install_command(facts, Scope::User)
        )
    };
    installer.stop_timeout(project).map(drop).with_context(advice)
}
