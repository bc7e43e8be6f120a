//! Adds, finds and removes donewatch's own hook entries.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject};
use jsonc_parser::json;
use serde_json::Value;

use super::document::{Document, value_of};
use crate::clients::programs::{HOOK_PROGRAM, hook_program};
use crate::clients::setup::{Diagnosis, HOOK, RegisteredHook, SHARED_HOOK_ARGUMENT, Scope};
use crate::platform::on_path;
use crate::storage::config::home_dir;

/// The timeout, in seconds, that the client gives a hook that names none.
const CLIENT_TIMEOUT: u64 = 600;

/// What an entry runs.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct HookLine {
    pub program: PathBuf,
    /// The value of `--client`, or `None` for the default client.
    pub client: Option<String>,
    /// The entry is in a project's settings, so it also runs for people who have donewatch elsewhere, or not at all.
    pub is_shared: bool,
}

/// The client's name for an event, and the timeout in the client's unit.
pub type Wanted = (String, u64);

/// An entry of donewatch's, as found in a settings file.
#[derive(Debug, Clone, PartialEq)]
pub struct Installed {
    pub event: String,
    pub program: PathBuf,
    pub client: Option<String>,
    pub timeout: u64,
    /// The command line, where the client gives it to a shell.
    pub shell_line: Option<String>,
    /// The entry is a shared line, which does nothing where donewatch is missing.
    pub is_shared: bool,
    /// The entry gets every occurrence of its event, because no matcher limits it.
    pub hears_all: bool,
}

impl Installed {
    /// Returns the file that the entry starts, if that exists and can be found without a shell.
    pub fn file(&self) -> Option<PathBuf> {
        let in_home = ["~", "$HOME", "${HOME}"].into_iter().find_map(|home| self.program.strip_prefix(home).ok());
        match in_home.filter(|_| self.shell_line.is_some()) {
            Some(rest) => home_dir().ok()?.join(rest).canonicalize().ok(),
            None if self.program == Path::new(HOOK_PROGRAM) => on_path(HOOK_PROGRAM).next()?.canonicalize().ok(),
            None if self.is_shared && !self.program.exists() => on_path(HOOK_PROGRAM).next()?.canonicalize().ok(),
            None => self.program.canonicalize().ok(),
        }
    }

    /// Returns the hook for `doctor` to try, or why it is not tried.
    /// `doctor` runs nothing that a repository brought. `install` is the command that repairs the entry.
    pub fn to_try(&self, scope: Scope, install: &str, test_event: &'static str) -> Result<RegisteredHook, Diagnosis> {
        let name = self.program.display().to_string();
        let fix = format!("install donewatch and donewatch-hook in one folder, and run {install} again");
        let command = match (scope, &self.shell_line, self.file()) {
            (Scope::Project, ..) if !self.is_shared && self.program.is_absolute() && self.program.exists() => {
                let found =
                    format!("the project's settings run {name}, which fails for a colleague who lacks that file");
                return Err(HOOK.warning(found, format!("run {install} again")));
            }
            (Scope::User, None, _) => Command::new(&self.program),
            (Scope::User, Some(line), _) => {
                let mut shell = Command::new("/bin/sh");
                shell.args(["-c", line]);
                shell
            }
            (_, _, None) => return Err(HOOK.broken(format!("{name}: there is no such file"), fix)),
            (_, _, Some(file)) if hook_program().is_ok_and(|own| own.canonicalize().is_ok_and(|own| own == file)) => {
                Command::new(file)
            }
            _ => {
                let found = format!("{name} was not tried: a project names it, and it is not this donewatch's");
                return Err(HOOK.warning(found, fix));
            }
        };
        Ok(RegisteredHook { name, command, test_event, fix })
    }
}

/// Whether a group has no matcher that limits it to some occurrences of its event.
fn hears_all(group: &Value) -> bool {
    matches!(group["matcher"].as_str(), None | Some("" | "*"))
}

/// Parses an entry that runs the hook and nothing else. A user's script that wraps the hook is left to the user.
fn own_line(entry: &Value) -> Option<HookLine> {
    let command = entry["command"].as_str()?;
    let words = if entry["args"].is_array() { vec![command.to_owned()] } else { shlex::split(command)? };
    let (program, client, is_shared) = match &words[..] {
        [program] => (program, None, false),
        [program, flag, client] if flag == "--client" => (program, Some(client), false),
        [_, _, program, rest @ ..] => (program, rest.iter().skip_while(|word| *word != "--client").nth(1), true),
        _ => return None,
    };
    let line = HookLine { program: program.into(), client: client.cloned(), is_shared };
    let is_ours = !is_shared || shell_line(&line).is_ok_and(|ours| ours == command);
    Some(line).filter(|line| is_ours && line.program.ends_with(HOOK_PROGRAM))
}

/// Builds an entry's command. A shared line tries the installer's path, then the PATH, and else reads its input and
/// succeeds, since some clients deny a tool whose hook fails. It uses no variable, which some clients would expand.
pub fn shell_line(HookLine { program, client, is_shared }: &HookLine) -> Result<String> {
    let program = shlex::try_quote(program.to_str().context("the hook's path is not UTF-8, which JSON cannot hold")?)?;
    let arguments = client.as_ref().map(|name| format!(" --client {name}")).unwrap_or_default();
    let attempt = |hook: &str| format!("command -v {hook} >/dev/null && exec {hook}{arguments} {SHARED_HOOK_ARGUMENT}");
    Ok(match is_shared {
        true => format!("{}; {}; cat >/dev/null", attempt(&program), attempt(HOOK_PROGRAM)),
        false => format!("{program}{arguments}"),
    })
}

pub fn installed(settings: &Value) -> Vec<Installed> {
    let mut found = Vec::new();
    for (event, groups) in settings["hooks"].as_object().into_iter().flatten() {
        for group in groups.as_array().into_iter().flatten() {
            found.extend(group["hooks"].as_array().into_iter().flatten().filter_map(|entry| {
                let HookLine { program, client, is_shared } = own_line(entry)?;
                Some(Installed {
                    event: event.clone(),
                    program,
                    client,
                    is_shared,
                    timeout: entry["timeout"].as_f64().map_or(CLIENT_TIMEOUT, |seconds| seconds as u64),
                    shell_line: entry["command"].as_str().filter(|_| !entry["args"].is_array()).map(str::to_owned),
                    hears_all: hears_all(group),
                })
            }));
        }
    }
    found
}

/// Builds an entry. With `args` the default client starts no shell, but other clients ignore `args` and always use
/// one, so a path that needs quoting is written for the shell.
fn entry(line: &HookLine, timeout: u64) -> Result<CstInputValue> {
    let quoted = shell_line(line)?;
    Ok(match line.program == Path::new(&quoted) {
        true => json!({ "type": "command", "command": quoted, "args": [], "timeout": timeout }),
        false => json!({ "type": "command", "command": quoted, "timeout": timeout }),
    })
}

fn node_value(node: &CstNode) -> Value {
    node.to_serde_value().unwrap_or_default()
}

/// Leaves exactly one entry for each of `wanted`. An entry that exists already keeps its place.
pub fn set(text: &str, line: &HookLine, wanted: &[Wanted]) -> Result<String> {
    let document = Document::parse(text)?;
    let root = document.object();
    let hooks_keys =
        root.properties().iter().filter_map(|it| it.name()?.decoded_value().ok()).filter(|it| it == "hooks").count();
    ensure!(hooks_keys <= 1, "it has \"hooks\" twice");
    let mut missing = wanted.to_vec();
    if let Some(hooks) = root.object_value("hooks") {
        let had_events = !hooks.properties().is_empty();
        revise(&hooks, line, &mut missing)?;
        if had_events && wanted.is_empty() && hooks.properties().is_empty() {
            root.get("hooks").into_iter().for_each(|property| property.remove());
        }
    }
    for (event, timeout) in missing {
        let hooks = root.object_value_or_create("hooks").context("its \"hooks\" is not an object")?;
        let groups = hooks.array_value_or_create(&event);
        let entry = entry(line, timeout)?;
        groups.with_context(|| format!("its \"hooks.{event}\" is not a list"))?.append(json!({ "hooks": [entry] }));
    }
    document.text()
}

/// Updates the entries that are still wanted. Removes the rest, and any group or event that this leaves empty.
fn revise(hooks: &CstObject, line: &HookLine, missing: &mut Vec<Wanted>) -> Result<()> {
    for property in hooks.properties() {
        let (Some(name), Some(groups)) = (property.name(), property.array_value()) else { continue };
        let event = name.decoded_value().unwrap_or_default();
        let had_groups = !groups.elements().is_empty();
        for group in groups.elements().iter().filter_map(CstNode::as_object) {
            let Some(entries) = group.array_value("hooks").filter(|it| !it.elements().is_empty()) else { continue };
            let hears_all = hears_all(&node_value(&group.clone().into()));
            revise_entries(&entries, line, missing, hears_all.then_some(&event))?;
            if entries.elements().is_empty() {
                group.remove();
            }
        }
        if had_groups && groups.elements().is_empty() {
            property.remove();
        }
    }
    Ok(())
}

fn revise_entries(
    entries: &CstArray,
    line: &HookLine,
    missing: &mut Vec<Wanted>,
    event: Option<&String>,
) -> Result<()> {
    for object in entries.elements().iter().filter_map(CstNode::as_object) {
        let current = node_value(&object.clone().into());
        let Some(current_line) = own_line(&current) else { continue };
        let Some(index) = missing.iter().position(|wanted| Some(&wanted.0) == event) else {
            object.remove();
            continue;
        };
        // A user may have raised the timeout for a slow gate.
        let (least, current_timeout) = (missing.remove(index).1, current["timeout"].as_u64().unwrap_or(0));
        if current_line != *line || current_timeout < least {
            object.replace_with(entry(line, least.max(current_timeout))?);
        }
    }
    Ok(())
}

/// Whether two texts mean the same settings, given that an empty list of hooks or variables means none.
pub fn mean_the_same(a: &str, b: &str) -> bool {
    let meaning = |text| {
        let mut settings = value_of(text).ok()?;
        let root = settings.as_object_mut()?;
        if let Some(Value::Object(hooks)) = root.get_mut("hooks") {
            hooks.retain(|_, groups| groups.as_array().is_none_or(|groups| !groups.is_empty()));
        }
        root.retain(|key, value| {
            !["hooks", "env"].contains(&key.as_str()) || value.as_object().is_none_or(|keys| !keys.is_empty())
        });
        Some(settings)
    };
    meaning(a).is_some_and(|settings| Some(settings) == meaning(b))
}

pub fn has_other_hook(settings: &Value, event: &str) -> bool {
    let groups = settings["hooks"][event].as_array().into_iter().flatten();
    groups
        .filter_map(|group| group["hooks"].as_array())
        .flatten()
        .any(|entry| own_line(entry).is_none() && entry["async"] != true)
}
