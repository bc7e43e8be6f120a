//! `install` and `uninstall`: the hook's entries in one of the client's settings files, and its exporter.

use std::env;

use anyhow::{Context, Result, ensure};

use super::facts::FACTS;
use super::hooks::{FIRST_WITH_INTERRUPT, client_version, dotted, registrations};
use super::settings::{
    EXTRAS, Exporter, exporter, settings_file, settings_files, status_line, users_line, users_own_exporter,
};
use crate::clients::programs::hook_program;
use crate::clients::settings::{HookLine, SettingsFile};
use crate::clients::setup::{InstallMessage, InstallOptions, Scope};
use crate::core::record::Event;
use crate::platform::Variables;
use crate::storage::config::{Settings, Telemetry};

/// The receiver's port if the user has an exporter of their own, since their collector may have the usual port.
const SPARE_PORT: u16 = 14318;

pub fn install(options: &InstallOptions, say: &dyn Fn(InstallMessage)) -> Result<()> {
    let file = settings_file(options.scope, &env::current_dir()?)?;
    let (name, program) = (file.name(), hook_program()?);
    let is_shared = options.scope == Scope::Project;
    // Shared settings leave out Interrupt, since a colleague's client may stop at an event that it does not know.
    let client = if options.minimal || is_shared { None } else { client_version(FACTS.name) };
    let mut wanted = registrations(options.minimal, client);
    if options.minimal && (options.telemetry || Settings::load().is_ok_and(|settings| settings.telemetry.is_some())) {
        // SessionStart is added because a hook starts the receiver,
        // and no core event precedes a session's first export.
        wanted.extend(registrations(false, None).into_iter().filter(|it| it.event == Event::SessionStart));
    }
    let wanted = Vec::from_iter(wanted.iter().map(|it| (it.event.to_string(), it.timeout)));
    say(InstallMessage::Result(file.install(
        &EXTRAS,
        &HookLine { program: program.clone(), client: None, is_shared },
        &wanted,
    )?));
    if options.telemetry {
        export_telemetry(&file, &name, say)?;
    }
    if options.status_line {
        let overruled = settings_files(&env::current_dir()?).into_iter().take_while(|it| it.path != file.path);
        let inherited = overruled.filter_map(|it| users_line(&it.value().ok()?)).last();
        file.edit(&EXTRAS, |text| status_line::set(text, &program.with_file_name("donewatch"), inherited.as_deref()))?;
        let place = if users_line(&file.value()?).is_some() { ", below your own" } else { "" };
        say(InstallMessage::Result(format!("The status line now shows the result of the checks{place}.")));
    }
    if !options.minimal && !is_shared && client < Some(FIRST_WITH_INTERRUPT) {
        let version = dotted(FIRST_WITH_INTERRUPT);
        say(InstallMessage::Remark(format!(
            "note: donewatch needs `claude` {version} or later to see you press Esc. Once that is on the PATH, run `donewatch install` again"
        )));
    }
    if file.value()?["disableAllHooks"] == true {
        say(InstallMessage::Remark(format!(
            "warning: no hook runs while `disableAllHooks` is true in {name}: remove that line"
        )));
    }
    if is_shared {
        say(InstallMessage::Remark(
            "note: these settings are safe to commit. They do nothing for a colleague who has not installed donewatch"
                .into(),
        ));
    }
    Ok(())
}

pub fn uninstall(scope: Scope) -> Result<String> {
    settings_file(scope, &env::current_dir()?)?.uninstall(&EXTRAS)
}

fn export_telemetry(file: &SettingsFile, name: &str, say: &dyn Fn(InstallMessage)) -> Result<()> {
    let (theirs, configured) = (users_own_exporter(&file.value()?), Settings::load()?.telemetry);
    let port = if theirs.is_some() { SPARE_PORT } else { Telemetry::USUAL_PORT };
    let receiver = configured.clone().unwrap_or(Telemetry::on_loopback(port));
    ensure!(
        receiver.listen.port() != 0,
        "the client needs a fixed port, and port 0 is not one: give `[telemetry] listen` a fixed port"
    );
    let token = receiver.token.as_ref().map(|token| token.read(&Variables::of_this_process())).transpose().ok();
    let token = token.context("the variable or file that `[telemetry] token` names is missing or empty")?;
    let exporter = Exporter { endpoint: receiver.endpoint(), token };
    if theirs.is_none() {
        file.edit(&EXTRAS, |text| exporter::set(text, Some(&exporter)))?;
    }
    if configured.is_none() {
        receiver.add_to_config()?;
    }
    let Exporter { endpoint, token } = exporter;
    if theirs.is_none() && token.is_some() {
        say(InstallMessage::Remark(format!("note: {name} now holds the receiver's token; keep the file private")));
    }
    say(InstallMessage::Result(match theirs {
        None => format!("New sessions send their tokens and cost to {endpoint}."),
        Some(variable) => format!(
            "You have set {variable}, so the client's telemetry is left as it is.\n\
             To see costs here, have your collector send a copy: add this exporter to its metrics and logs pipelines.\n\n  \
             exporters:\n    otlp_http/donewatch:\n      endpoint: {endpoint}"
        ),
    }));
    Ok(())
}
