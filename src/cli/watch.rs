//! `donewatch watch`: the watcher, in the foreground.

use anyhow::Result;

use super::exit::Exit;
use super::output;
use crate::journal::Store;
use crate::process::now;
use crate::route::{Routes, has_desktop};
use crate::watch::{Post, watch};

/// Run the watcher in the foreground; hooks start one by themselves
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch watch")]
pub struct Args {
    /// Started by a hook, which passes the lock as standard input
    #[arg(long, hide = true)]
    summoned: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let store = Store::locate()?;
    if args.summoned {
        watch(store.clone(), &Post::inherit(&store)?, &|_| ())?;
    } else {
        let routes = Routes::load().or_else(|error| Routes::last_good().map_err(|_| error))?.in_force(has_desktop());
        let post = Post::claim(&store)?;
        let sinks: Vec<_> = routes.iter().map(|route| route.kind).collect();
        let sinks = if sinks.is_empty() { "nobody: there is no route and no desktop".into() } else { sinks.join(", ") };
        output::remark(format_args!("Watching {}. Alerts go to {sinks}.", store.root().display()));
        watch(store, &post, &|line| output::remark(format_args!("{} {line}", now().rfc3339())))?;
    }
    Ok(Exit::SUCCESS)
}
