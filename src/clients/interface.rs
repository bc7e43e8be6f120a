//! What donewatch needs of a client. A method with a default is for what not every client has.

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

/// Of one record of an OpenTelemetry export.
pub trait Attributes {
    fn text(&self, name: &str) -> Option<&str>;
    fn number(&self, name: &str) -> Option<f64>;
}

/// Whether the client's id of a session is that of the one that is looked for.
pub type IsWanted<'a> = &'a dyn Fn(&str) -> bool;

/// The part that the hook uses. It is a trait of its own so that the hook's binary holds none of the rest, and starts faster.
pub trait Hooks: Sync {
    fn facts(&self) -> &'static Facts;

    /// Its own folder, as the environment names it.
    fn folder(&self) -> Option<PathBuf>;

    /// The privacy boundary: what is not picked here is not kept. None for an event that donewatch does not know.
    fn envelope(&self, payload: &Payload, key: &Key) -> Option<Envelope>;

    /// None for a tool that only reads.
    fn write_scope<'a>(&self, payload: &Payload<'a>) -> Option<WriteScope<'a>>;

    fn leaves_a_shell_running(&self, payload: &Payload) -> bool;

    /// Whether it lists each prompt that its agent has scheduled, and lets a hook keep a prompt from the model.
    fn can_take_an_acceptance(&self) -> bool {
        false
    }

    fn caller(&self, payload: &Payload) -> Caller;

    fn session_id<'a>(&self, payload: &Payload<'a>) -> Option<Cow<'a, str>> {
        payload.session_id()
    }

    /// As the user typed it.
    fn prompt<'a>(&self, payload: &Payload<'a>) -> Option<Cow<'a, str>> {
        payload.prompt()
    }

    /// Whether it has sent a payload that came through the first client's entries. The payload has that client's fields.
    fn has_sent(&self, _payload: &Payload) -> bool {
        false
    }

    /// Those that the session's checks should have, where the hook was given others.
    fn own_variables(&self, _payload: &Payload) -> Option<Variables> {
        None
    }

    /// The id of the session whose tool has started this client.
    fn parent_session(&self, _pid: u32) -> Option<String> {
        None
    }

    /// The text of the custom command or skill that a prompt or a tool call invokes.
    fn invoked_text(&self, _payload: &Payload) -> Option<String> {
        None
    }

    /// For an event that tells nothing, or that another of donewatch's hooks gets too.
    fn ignores(&self, _payload: &Payload, _event: Event) -> bool {
        false
    }

    /// At the first event of a session.
    fn note_session(&self, _payload: &Payload) {}

    /// What the hook prints. None for nothing.
    fn answer(&self, reply: Reply) -> Option<String> {
        reply.in_the_usual_form()
    }
}

/// A client is made of these parts, which several clients can share.
pub trait Client: Hooks {
    fn installer(&self) -> &dyn Installer;

    fn sessions(&self) -> &dyn Sessions;

    fn launcher(&self) -> &dyn Launcher;

    /// None if donewatch does not read its telemetry.
    fn usage(&self) -> Option<&dyn Usage> {
        None
    }
}

/// Puts the hook into a client's settings, and finds it there.
pub trait Installer {
    /// Each entry runs the hook with `--client NAME`, which only the first client may leave out.
    fn install(&self, options: &InstallOptions, say: &dyn Fn(InstallMessage)) -> Result<()>;

    /// Returns what to tell the user.
    fn uninstall(&self, scope: Scope) -> Result<String>;

    fn inspect(&self, project: &Path) -> Setup;

    /// After how many seconds the client ends the hook at a stop. None where that hook is not installed.
    fn stop_timeout(&self, project: &Path) -> Option<u64>;

    /// Whether its settings hold a hook at a stop that is not donewatch's, and so may send a turn back.
    fn has_other_stop_hook(&self, project: &Path) -> bool;

    /// Fails, with advice, where a run in `folder` would fire no hook.
    fn check_ready(&self, _command: &ClientCommand, _folder: &Path) -> Result<()> {
        Ok(())
    }
}

/// What a client tells of its sessions, besides their events.
/// `home` is a folder that `Hooks::folder` has named, in this process or in a hook.
pub trait Sessions {
    /// Of all the sessions that it keeps. The later of two for one session is the better.
    fn labels(&self, home: &Path) -> Vec<Label>;

    /// Whether it keeps a conversation of that id that began in `folder`.
    fn can_resume(&self, client_id: &str, folder: &Path) -> bool;

    /// For a person's shell. The id is quoted already.
    fn resume_command(&self, client_id: &str) -> String;

    fn session_of(&self, home: &Path, process: ProcessId, is_wanted: IsWanted) -> Option<OpenSession>;

    /// The folder whose `<pid>.json` changes with what `session_of` says.
    fn presence_folder(&self, _home: &Path) -> Option<PathBuf> {
        None
    }

    /// Of its living processes, even those that fire no hook.
    fn open_sessions(&self, _home: &Path) -> Vec<OpenSession> {
        Vec::new()
    }

    /// Asked in the hook's environment, at the start of a session that is no fresh one.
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

    /// Makes it run with the user's arguments, and read its prompt from standard input.
    fn add_arguments(&self, command: &mut Command, launch: &Launch, store: &Store) -> Result<()>;

    fn read_line(&self, conversation: &mut Conversation, line: &[u8]);

    /// After its last line.
    fn read_exit(&self, _conversation: &mut Conversation, _code: i32) {}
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

/// For a client to which a run cannot bring hooks.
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
