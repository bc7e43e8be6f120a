//! Checks that each event reaches the hook, and only once.

use super::layers::{Layer, Layers, SETTINGS};
use crate::clients::claude::hooks::{CORE, FIRST_WITH_INTERRUPT, OF_TEAMS, Registration, registrations};
use crate::clients::setup::{Component, Diagnosis, Scope};
use crate::core::record::Event;
use crate::core::words::listed_if_any;

const EVENTS: Component = Component("events");

pub fn examine(layers: &Layers) -> Vec<Diagnosis> {
    let all = registrations(false, Some(FIRST_WITH_INTERRUPT));
    let mut findings = Vec::from_iter(switched_off(layers));
    findings.push(coverage(layers, &all));
    findings.extend(doubled(layers, &all));
    findings.extend(layers.all.iter().filter_map(|layer| short_timeouts(layers, layer, &all)));
    findings
}

/// Reports `disableAllHooks`. The local file can overrule the project's, but neither can overrule the user's.
fn switched_off(layers: &Layers) -> Option<Diagnosis> {
    let switch = |layer: &Layer| layer.value["disableAllHooks"].as_bool();
    let users = layers.all.iter().find(|layer| layer.file.scope == Scope::User && switch(layer) == Some(true));
    let layer = users.or_else(|| layers.all.iter().rfind(|layer| switch(layer).is_some()))?;
    let found = format!("`disableAllHooks` is true in {}, so no hook runs", layer.file.path.display());
    switch(layer)?.then(|| SETTINGS.broken(found, "remove that line"))
}

fn coverage(layers: &Layers, all: &[Registration]) -> Diagnosis {
    let in_use = || layers.all.iter().filter(|layer| !layer.entries.is_empty());
    let files = in_use().map(|layer| layer.file.path.display().to_string());
    let Some(places) = listed_if_any(files.chain(layers.plugin().map(|id| format!("the plugin {id}")))) else {
        return EVENTS.broken("no settings file registers the hook, and the plugin is off", "run `donewatch install`");
    };
    let (heard, unheard): (Vec<_>, Vec<_>) = all.iter().map(|it| it.event).partition(|event| layers.hears(*event));
    let is_minimal = heard.iter().all(|event| CORE.contains(event));
    // Interrupt never counts as missing here, since whether it belongs depends on the client's version.
    let missing = unheard.iter().filter(|event| CORE.contains(event) || !(is_minimal || **event == Event::Interrupt));
    let only_teams_suffer = missing.clone().all(|event| OF_TEAMS.contains(event));
    let diagnose = if only_teams_suffer { Component::warning } else { Component::broken };
    match (listed_if_any(missing), in_use().next()) {
        (Some(missing), Some(layer)) => diagnose(
            EVENTS,
            format!("these events are missing from {places}, or limited by a matcher: {missing}"),
            format!("run {} again", layer.command("install", layers)),
        ),
        _ => EVENTS.ok(format!(
            "the hook is registered for {} events{} in {places}",
            heard.len(),
            if is_minimal { " (minimal)" } else { "" }
        )),
    }
}

/// Reports an event that two different commands record.
/// The client runs equal commands once, and the plugin's hook and a project's entries give way by themselves.
fn doubled(layers: &Layers, all: &[Registration]) -> Option<Diagnosis> {
    all.iter().find_map(|Registration { event, .. }| {
        let mut entries = layers.entries_for(*event).filter(|(_, entry)| !entry.is_shared);
        let (first, one) = entries.next()?;
        let (second, other) =
            entries.find(|(_, it)| (&it.program, &it.shell_line) != (&one.program, &one.shell_line))?;
        let verb = if first.file.path == second.file.path { "install" } else { "uninstall" };
        let [one, other] = [(first, one), (second, other)]
            .map(|(layer, entry)| format!("{} in {}", entry.program.display(), layer.file.path.display()));
        Some(EVENTS.broken(
            format!("{event} is recorded twice: by {one}, and by {other}"),
            format!("run {}", second.command(verb, layers)),
        ))
    })
}

fn short_timeouts(layers: &Layers, layer: &Layer, all: &[Registration]) -> Option<Diagnosis> {
    let short = layer.entries.iter().filter_map(|entry| {
        let usual = all.iter().find(|it| entry.event.parse() == Ok(it.event))?.timeout;
        (entry.timeout < usual).then(|| format!("{} after {}s, not {usual}s", entry.event, entry.timeout))
    });
    Some(EVENTS.warning(
        format!("{} gives the hook too short a timeout: {}", layer.file.path.display(), listed_if_any(short)?),
        format!("run {} again", layer.command("install", layers)),
    ))
}
