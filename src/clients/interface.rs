//! What donewatch needs of a client. A method with a default is for what not every client has.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::facts::Facts;
use super::hooks::{Caller, Predecessor, Reply, WriteScope};
use super::launch::{ClientCommand, Conversation, Launch};
use super::payload::Payload;
use super::session::{Label, OpenSession};
use super::setup::{InstallMessage, InstallOptions, Scope, Setup};
use crate::core::record::{Envelope, Event, Measure, ProcessId, StartSource};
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

    fn caller(&self, payload: &Payload) -> Caller;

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
    fn answer(&self, Reply { notice, context, send_back }: Reply) -> Option<String> {
        let blocks = send_back.into_iter().flat_map(|reason| [("decision", "block".into()), ("reason", reason)]);
        let fields = notice.map(|text| ("systemMessage", text)).into_iter().chain(blocks);
        let context = context.map(|text| json!({"hookEventName": Event::UserPromptSubmit, "additionalContext": text}));
        let fields = fields.map(|(name, text)| (name, text.into())).chain(context.map(|it| ("hookSpecificOutput", it)));
        let answer: Map<_, _> = fields.map(|(name, value)| (name.to_owned(), value)).collect();
        (!answer.is_empty()).then(|| Value::Object(answer).to_string())
    }
}

/// `home` is a folder that `Hooks::folder` has named, in this process or in a hook.
pub trait Client: Hooks {
    /// Asked in the hook's environment, at the start of a session that is no fresh one.
    fn predecessor(&self, _client_id: &str, _source: StartSource, _pid: u32) -> Option<Predecessor> {
        None
    }

    /// Shell scripts that set the variables of the session's own shell, in their order.
    fn variable_files(&self, _home: &Path, _is_wanted: IsWanted) -> Vec<PathBuf> {
        Vec::new()
    }

    // Setting up

    /// Each entry runs the hook with `--client NAME`, which only the first client may leave out.
    fn install(&self, options: &InstallOptions, say: &dyn Fn(InstallMessage)) -> Result<()>;

    /// Returns what to tell the user.
    fn uninstall(&self, scope: Scope) -> Result<String>;

    fn inspect(&self, project: &Path) -> Setup;

    /// After how many seconds it ends the hook at a stop. None where that hook is not installed.
    fn stop_timeout(&self, project: &Path) -> Option<u64>;

    // Presence and labels

    /// The folder whose `<pid>.json` changes with what `session_of` says.
    fn presence_folder(&self, _home: &Path) -> Option<PathBuf> {
        None
    }

    fn session_of(&self, _home: &Path, _process: ProcessId, _is_wanted: IsWanted) -> Option<OpenSession> {
        None
    }

    /// Of its living processes, even those that fire no hook.
    fn open_sessions(&self, _home: &Path) -> Vec<OpenSession> {
        Vec::new()
    }

    /// Of all the sessions that it keeps. The later of two for one session is the better.
    fn labels(&self, home: &Path) -> Vec<Label>;

    // Launch and resume

    /// Fails, with advice, where a session in `folder` would fire no hook.
    fn check_ready(&self, _command: &ClientCommand, _folder: &Path) -> Result<()> {
        Ok(())
    }

    /// Makes it run unattended with the user's arguments, and read its prompt from standard input.
    fn add_launch_arguments(&self, command: &mut Command, launch: &Launch, store: &Store) -> Result<()>;

    fn read_output_line(&self, conversation: &mut Conversation, line: &[u8]);

    /// After its last line.
    fn read_exit(&self, _conversation: &mut Conversation, _code: i32) {}

    /// Whether it keeps a conversation of that id that began in `folder`.
    fn can_resume(&self, client_id: &str, folder: &Path) -> bool;

    /// For a person's shell. The id is quoted already.
    fn resume_command(&self, client_id: &str) -> String;

    // Telemetry: names come without `Facts::telemetry_prefix`

    fn measures_of_event(&self, _name: &str, _attributes: &dyn Attributes) -> Option<Vec<(Measure, f64)>> {
        None
    }

    fn measure_of_metric(&self, _name: &str, _attributes: &dyn Attributes) -> Option<Measure> {
        None
    }
}
