//! The client's version, and whether the registered events suit it.

use super::layers::Layers;
use crate::clients::claude::facts::FACTS;
use crate::clients::claude::hooks::{FIRST_WITH_INTERRUPT, NEWEST_TESTED, OLDEST, client_version, dotted};
use crate::clients::diagnosis::{Component, Diagnosis};
use crate::core::record::Event;

const CLIENT: Component = Component("client");

pub fn examine(layers: &Layers) -> Vec<Diagnosis> {
    let Some(version) = client_version(FACTS.name) else {
        // An editor's extension brings a client of its own.
        let fix = "install Claude Code, or put it on the PATH so that its version can be checked";
        return vec![CLIENT.warning("no `claude` on the PATH tells its version", fix)];
    };
    let name = format!("Claude Code {}", dotted(version));
    let mut findings = vec![match version >= OLDEST {
        true if version > NEWEST_TESTED => CLIENT.warning(
            format!("{name} is newer than {}, the newest that donewatch was tested with", dotted(NEWEST_TESTED)),
            "nothing, unless a state looks wrong: then upgrade donewatch, or try `tests/e2e/run --client latest`",
        ),
        true => CLIENT.ok(&name),
        false => CLIENT.broken(format!("{name} is older than {}", dotted(OLDEST)), "run `claude update`"),
    }];
    if version < FIRST_WITH_INTERRUPT {
        findings.extend(layers.entries_for(Event::Interrupt).map(|(layer, _)| {
            CLIENT.broken(
                format!("{} registers Interrupt, at which {name} stops with a dialog", layer.file.path.display()),
                format!("run {} again, or `claude update`", layer.command("install", layers)),
            )
        }));
    } else if !layers.hears(Event::Interrupt) {
        findings.extend(layers.entries_for(Event::UserPromptSubmit).filter(|(_, entry)| !entry.is_shared).take(1).map(
            |(layer, _)| {
                CLIENT.warning(
                    format!("{name} can report Esc, but Interrupt is not registered"),
                    format!("run {} again", layer.command("install", layers)),
                )
            },
        ));
    }
    findings
}
