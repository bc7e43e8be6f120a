//! Tells `doctor` of the client's version, its settings, and the commands that it would start as donewatch's hook.

mod layers;
mod registration;

use std::path::Path;
use std::process::Command;

use layers::Layers;

use super::settings::{CONTENT_SWITCHES, ENDPOINT, OWNERSHIP_VARIABLE};
use crate::clients::claude::facts::FACTS;
use crate::clients::claude::hooks::{FIRST_WITH_INTERRUPT, NEWEST_TESTED, OLDEST, client_version, dotted};
use crate::clients::claude::plugin;
use crate::clients::setup::{Component, Diagnosis, HOOK, RegisteredHook, Setup};
use crate::core::record::Event;

pub fn inspect(project: &Path) -> Setup {
    let (layers, unreadable) = Layers::read(project);
    let written = layers.all.iter().filter_map(|layer| layer.value["env"].as_object()).flatten();
    let mut setup = Setup {
        diagnoses: [examine(&layers), unreadable, registration::examine(&layers)].into_iter().flatten().collect(),
        hooks: registered(&layers),
        variables: written.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned()))).collect(),
        hears_starts: layers.hears(Event::SessionStart),
        ..Setup::default()
    };
    let is_on =
        |name: &&str| setup.variable(name).is_some_and(|value| !["", "0", "false"].iter().any(|off| value == *off));
    setup.content_switches = CONTENT_SWITCHES.into_iter().filter(is_on).collect();
    setup.has_our_exporter = setup.own_variable(OWNERSHIP_VARIABLE).is_some();
    setup.export_endpoint = setup.variable(ENDPOINT).map(|it| it.to_string_lossy().into_owned());
    setup
}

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
    let fix = "put donewatch and donewatch-hook in one folder on the PATH".into();
    Ok(RegisteredHook { name: "the plugin's hook".into(), command, test_event: TEST_EVENT, fix })
}

const CLIENT: Component = Component("client");

pub fn examine(layers: &Layers) -> Vec<Diagnosis> {
    let Some(version) = client_version(FACTS.name) else {
        // This is only a warning, since an editor's extension brings a client of its own.
        let fix = "install Claude Code, or put it on the PATH so that its version can be checked";
        return vec![CLIENT.warning("no working `claude` is on the PATH", fix)];
    };
    let name = format!("Claude Code {}", dotted(version));
    let mut findings = vec![match version >= OLDEST {
        true if version > NEWEST_TESTED => CLIENT.warning(
            format!("{name} is newer than {}, the newest that donewatch was tested with", dotted(NEWEST_TESTED)),
            "if a state looks wrong, upgrade donewatch",
        ),
        true => CLIENT.ok(&name),
        false => CLIENT.broken(format!("{name} is older than {}", dotted(OLDEST)), "run `claude update`"),
    }];
    if version < FIRST_WITH_INTERRUPT {
        findings.extend(layers.entries_for(Event::Interrupt).map(|(layer, _)| {
            CLIENT.broken(
                format!(
                    "{} registers the Interrupt event, but {name} does not know it and stops at an error dialog",
                    layer.file.path.display()
                ),
                format!("run {} again, or `claude update`", layer.command("install", layers)),
            )
        }));
    } else if !layers.hears(Event::Interrupt) {
        findings.extend(layers.entries_for(Event::UserPromptSubmit).filter(|(_, entry)| !entry.is_shared).take(1).map(
            |(layer, _)| {
                CLIENT.warning(
                    format!("{name} can report when you press Esc, but its Interrupt event is not registered"),
                    format!("run {} again", layer.command("install", layers)),
                )
            },
        ));
    }
    findings
}
