//! The commands that the client would start as donewatch's hook.

use std::process::Command;

use super::layers::{Layer, Layers};
use crate::client::claude::plugin;
use crate::client::claude::settings::Installed;
use crate::client::diagnosis::{Diagnosis, HOOK};
use crate::client::hook_program::HOOK_PROGRAM;
use crate::client::setup::{RegisteredHook, Scope};
use crate::platform::sibling;

const TEST_EVENT: &str = r#"{"session_id":"doctor","hook_event_name":"SessionStart","source":"startup"}"#;

pub fn registered(layers: &Layers) -> Vec<Result<RegisteredHook, Diagnosis>> {
    let mut entries: Vec<_> = layers.entries().collect();
    entries.sort_by_key(|(_, entry)| (&entry.program, &entry.shell_line));
    entries.dedup_by_key(|(_, entry)| (&entry.program, &entry.shell_line));
    let stored = entries.into_iter().map(|(layer, entry)| of_settings(layers, layer, entry));
    stored.chain(layers.plugin().map(of_plugin)).collect()
}

fn of_settings(layers: &Layers, layer: &Layer, entry: &Installed) -> Result<RegisteredHook, Diagnosis> {
    let name = entry.program.display().to_string();
    let fix = format!("install both binaries in one folder, and run {} again", layer.command("install", layers));
    let command = match (layer.file.scope, &entry.shell_line, entry.file()) {
        (Scope::User, None, _) => Command::new(&entry.program),
        (Scope::User, Some(line), _) => {
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", line]);
            shell
        }
        (_, _, None) => return Err(HOOK.broken(format!("{name}: there is no such file"), fix)),
        (_, _, Some(file)) if sibling(HOOK_PROGRAM).is_ok_and(|own| own == file) => Command::new(file),
        _ => {
            return Err(
                HOOK.warning(format!("{name} was not tried: a project names it, and it is not this donewatch's"), fix)
            );
        }
    };
    Ok(RegisteredHook { name, command, test_event: TEST_EVENT, fix })
}

fn of_plugin(id: &str) -> Result<RegisteredHook, Diagnosis> {
    let launcher = plugin::root(id).map(|root| root.join(plugin::LAUNCHER)).filter(|launcher| launcher.exists());
    let command = Command::new(launcher.ok_or_else(|| {
        HOOK.broken(format!("the plugin {id} is on, but not installed"), "install it with `claude plugin install`")
    })?);
    let fix = "put both binaries in one folder on the PATH".into();
    Ok(RegisteredHook { name: "the plugin's hook".into(), command, test_event: TEST_EVENT, fix })
}
