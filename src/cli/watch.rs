//! `donewatch watch`: the watcher, in the foreground.

use anyhow::Result;

use super::exit::Exit;
use super::output;
use crate::alerts::route::Routes;
use crate::alerts::watch::{WatcherLock, watch};
use crate::platform::now;
use crate::storage::journal::{Store, has_desktop};

/// Run the watcher, which sends the alerts. It usually starts by itself
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch watch")]
pub struct Args {
    /// Started by a hook, which passes the lock as standard input
    #[arg(long, hide = true)]
    started_by_hook: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let store = Store::locate()?;
    if args.started_by_hook {
        watch(store.clone(), &WatcherLock::inherit(&store)?, &|_| ())?;
    } else {
        let routes = Routes::current_or_last_good()?.in_force(has_desktop());
        let watcher_lock = WatcherLock::claim(&store)?;
        let sinks: Vec<_> = routes.iter().map(|route| route.kind).collect();
        let sinks = if sinks.is_empty() { "nobody: there is no route and no desktop".into() } else { sinks.join(", ") };
        output::remark(format_args!("Watching {}. Alerts go to {sinks}.", store.root().display()));
        watch(store, &watcher_lock, &|line| output::remark(format_args!("{} {line}", now().rfc3339())))?;
    }
    Ok(Exit::SUCCESS)
}
