//! The command line of a headless client that brings donewatch's hooks along.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value, json};

use super::hooks::registrations;
use super::settings::{hook_program, stop_timeout};
use crate::config::files::{names_in, replace};
use crate::journal::Store;
use crate::process::MARK;
use crate::record::{Event, sha256_hex};

/// Marks the hook entries that a run brings. In its session all others stay silent, so each event is recorded once.
pub const OWN_HOOK: &str = "run";

/// With these the session could not be followed or resumed.
const RESERVED: [&str; 10] = [
    "--session-id",
    "--resume",
    "-r",
    "--continue",
    "-c",
    "--fork-session",
    "--no-session-persistence",
    "--output-format",
    "--input-format",
    "--bare",
];

/// The client shortens a longer name of a project's folder.
const LONGEST_FOLDER_NAME: usize = 200;

pub struct Client {
    pub program: PathBuf,
    arguments: Vec<OsString>,
}

/// One session of one client.
pub struct Launch {
    pub client: Client,
    pub client_id: String,
    pub folder: PathBuf,
    pub resumes: bool,
}

impl Client {
    pub fn new(program: PathBuf, arguments: Vec<OsString>) -> Result<Self> {
        let is_a_path = program.components().count() > 1;
        let client = Self { program: if is_a_path { path::absolute(program)? } else { program }, arguments };
        if let Some(flag) = RESERVED.iter().find(|flag| client.is_given(flag)) {
            bail!("donewatch must follow and resume the session itself: take {flag} out of the client's arguments");
        }
        Ok(client)
    }

    fn is_given(&self, flag: &str) -> bool {
        self.arguments.iter().any(|word| word.to_string_lossy().split('=').next() == Some(flag))
    }
}

impl Launch {
    /// Of this run alone. The client and all that it starts have it in their environment.
    pub fn tag(&self) -> String {
        format!("{}:{}", self.client_id, std::process::id())
    }

    /// The prompt goes to standard input, where it cannot be taken for a flag and has no limit of length.
    pub fn command(&self, store: &Store) -> Result<Command> {
        let mut command = Command::new(&self.client.program);
        command.current_dir(&self.folder).env(MARK, self.tag()).env("DONEWATCH_HOME", store.root());
        command.args(["-p", "--output-format", "stream-json", "--verbose"]);
        command.args([if self.resumes { "--resume" } else { "--session-id" }, &self.client_id]);
        let hooks = self.hooks()?;
        // Only the last `--settings` counts, and a merged copy would move the paths in the user's permission rules.
        if self.client.is_given("--settings") {
            command.arg("--plugin-dir").arg(as_plugin(store, &hooks)?);
        } else {
            command.args(["--settings", &hooks]);
        }
        command.args(&self.client.arguments);
        Ok(command)
    }

    fn hooks(&self) -> Result<String> {
        let program = hook_program()?;
        let program = program.to_str().context("the hook's path is not UTF-8, which JSON cannot hold")?;
        let line = format!("{} {OWN_HOOK}", shlex::try_quote(program)?);
        // No version is given, which leaves out Interrupt: it needs a keyboard, and an older client refuses it.
        // SessionStart would only delay the prompt, which follows at once and tells as much.
        let wanted = registrations(false, None).into_iter().filter(|it| it.event != Event::SessionStart);
        let entries = wanted.map(|it| {
            let raised = (it.event == Event::Stop).then(|| stop_timeout(&self.folder)).flatten();
            let entry = json!({"type": "command", "command": line, "timeout": it.timeout.max(raised.unwrap_or(0))});
            (it.event.to_string(), json!([{"hooks": [entry]}]))
        });
        Ok(json!({"hooks": entries.collect::<Map<String, Value>>()}).to_string())
    }
}

fn as_plugin(store: &Store, hooks: &str) -> Result<PathBuf> {
    let folder = store.root().join("plugins").join(&sha256_hex(hooks)[..16]);
    replace(&folder.join(".claude-plugin/plugin.json"), br#"{"name": "donewatch-run"}"#)?;
    replace(&folder.join("hooks/hooks.json"), hooks.as_bytes())?;
    Ok(folder)
}

/// Whether the client keeps a conversation of that id that began in `folder`. The transcript is not read.
pub fn began_in(config_dir: &Path, client_id: &str, folder: &Path) -> bool {
    let dash = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    let dashed: String = folder.to_string_lossy().encode_utf16().map(dash).collect();
    let projects = config_dir.join("projects");
    let has_it = |name: &String| projects.join(name).join(format!("{client_id}.jsonl")).exists();
    if dashed.len() <= LONGEST_FOLDER_NAME {
        return has_it(&dashed);
    }
    let start = &dashed[..LONGEST_FOLDER_NAME];
    names_in(&projects).unwrap_or_default().iter().filter(|name| name.starts_with(start)).any(has_it)
}

/// The client takes only a UUID.
pub fn client_id(mut bytes: [u8; 16]) -> String {
    (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x40, bytes[8] & 0x3f | 0x80);
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| const_hex::encode(&bytes[part])).join("-")
}
