//! The client's version, and whether the registered events suit it.

use super::finding::{Finding, Link};
use super::setup::Setup;
use crate::claude::hooks::{FIRST_WITH_INTERRUPT, OLDEST, client_version, dotted};
use crate::record::Event;

const CLIENT: Link = Link("client");

pub fn examine(setup: &Setup) -> Vec<Finding> {
    let Some(version) = client_version("claude") else {
        // An editor's extension brings a client of its own.
        let fix = "install Claude Code, or put it on the PATH so that its version can be checked";
        return vec![CLIENT.warning("no `claude` on the PATH tells its version", fix)];
    };
    let name = format!("Claude Code {}", dotted(version));
    let mut findings = vec![match version >= OLDEST {
        true => CLIENT.ok(&name),
        false => CLIENT.broken(format!("{name} is older than {}", dotted(OLDEST)), "run `claude update`"),
    }];
    if version < FIRST_WITH_INTERRUPT {
        findings.extend(setup.entries_for(Event::Interrupt).map(|(layer, _)| {
            CLIENT.broken(
                format!("{} registers Interrupt, at which {name} stops with a dialog", layer.file.path.display()),
                format!("run {} again, or `claude update`", layer.command("install", setup)),
            )
        }));
    } else if !setup.hears(Event::Interrupt) {
        findings.extend(setup.entries_for(Event::UserPromptSubmit).take(1).map(|(layer, _)| {
            CLIENT.warning(
                format!("{name} can report Esc, but Interrupt is not registered"),
                format!("run {} again", layer.command("install", setup)),
            )
        }));
    }
    findings
}
