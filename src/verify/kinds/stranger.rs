//! Tells whether the process that answers on this machine can be running the work's code.

use std::path::Path;

use crate::core::words::pattern;
use crate::platform::{
    Url, WorkTree, arguments_of, folder_of, identify, lineage, listener_on, now, resolve, started_at, top_of,
};
use crate::verify::check::CheckContext;
use crate::verify::source::language::needs_a_test;
use crate::work::tree::{CLOCK_TICK, last_change};

pub struct Stranger {
    pub words: String,
    /// Whether the process is a dev server, which may have loaded the new code without a restart.
    pub may_reload: bool,
}

pub fn stranger_at(url: &Url, context: &CheckContext) -> Option<Stranger> {
    let pid = listener_on(url.as_uri().port_u16().filter(|_| url.is_loopback())?)?;
    let (theirs, ours) = (WorkTree::around(&folder_of(pid)?)?, WorkTree::around(context.root())?);
    if top_of(&theirs.root) != top_of(&ours.root) {
        let words = format!(
            "from a process of another checkout, {}. Let the contract start a `[[service]]`",
            top_of(&theirs.root).display()
        );
        let is_a_clone =
            || top_of(&theirs.root).join(".git").exists() && top_of(&theirs.root).join(".donewatch").exists();
        return (theirs.repository == ours.repository || is_a_clone()).then_some(Stranger { words, may_reload: false });
    }
    let started = started_at(identify(pid)?, now().boot)?;
    let is_later =
        |path: &Path| needs_a_test(path) && last_change(&resolve(context.root(), path)) > started + CLOCK_TICK;
    let (path, _) = context.observation.files().find(|(path, _)| is_later(path))?;
    let reloads = pattern(r"\b(dev|watch|reload|-debug|nodemon|runserver|vite|rails|php)\b");
    let may_reload = lineage(pid)
        .take_while(|above| folder_of(*above).is_some_and(|folder| folder.starts_with(top_of(&ours.root))))
        .filter_map(arguments_of)
        .any(|words| reloads.is_match(&String::from_utf8_lossy(&words)));
    Some(Stranger {
        words: format!(
            "from a process that is older than the change of {}. Restart it, or let the contract start a `[[service]]`",
            path.display()
        ),
        may_reload,
    })
}
