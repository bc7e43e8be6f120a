//! The commands that the client would start as donewatch's hook.

use std::process::Command;

use super::layers::Layers;
use crate::clients::claude::plugin;
use crate::clients::diagnosis::{Diagnosis, HOOK};
use crate::clients::setup::RegisteredHook;

const TEST_EVENT: &str = r#"{"session_id":"doctor","hook_event_name":"SessionStart","source":"startup"}"#;

pub fn registered(layers: &Layers) -> Vec<Result<RegisteredHook, Diagnosis>> {
    let mut entries: Vec<_> = layers.entries().collect();
    entries.sort_by_key(|(_, entry)| (&entry.program, &entry.shell_line));
    entries.dedup_by_key(|(_, entry)| (&entry.program, &entry.shell_line));
    let stored = entries
        .into_iter()
        .map(|(layer, entry)| entry.to_try(layer.file.scope, &layer.command("install", layers), TEST_EVENT));
    stored.chain(layers.plugin().map(of_plugin)).collect()
}

fn of_plugin(id: &str) -> Result<RegisteredHook, Diagnosis> {
    let launcher = plugin::root(id).map(|root| root.join(plugin::LAUNCHER)).filter(|launcher| launcher.exists());
    let command = Command::new(launcher.ok_or_else(|| {
        HOOK.broken(format!("the plugin {id} is on, but not installed"), "install it with `claude plugin install`")
    })?);
    let fix = "put both binaries in one folder on the PATH".into();
    Ok(RegisteredHook { name: "the plugin's hook".into(), command, test_event: TEST_EVENT, fix })
}
