//! `donewatch gc`: removes old sessions on demand.

use std::time::Duration;

use anyhow::Result;

use super::exit::Exit;
use super::output;
use crate::alerts::watch::sweep;
use crate::core::words::counted;
use crate::observe::sessions::SessionReader;
use crate::storage::config::{Settings, TimeSpan, parse_duration};
use crate::view::plain;

/// Remove sessions that ended long ago. The watcher does this daily
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch gc --older-than 7d --dry-run")]
pub struct Args {
    /// Remove those that ended longer ago than this [default: `retention` in config.toml, else 30d]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    older_than: Option<Duration>,
    /// Also remove unfinished tasks that nobody has marked as seen
    #[arg(long)]
    force: bool,
    /// Print what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let retention = args.older_than.unwrap_or(Settings::load()?.retention());
    let swept = sweep(&SessionReader::locate()?, retention, args.force, args.dry_run)?;
    let verb = if args.dry_run { "Would remove" } else { "Removed" };
    output::print(format_args!(
        "{verb} {} older than {}.",
        counted(swept.removed as u64, "session"),
        TimeSpan(retention)
    ))?;
    if !swept.awaiting_inspection.is_empty() {
        output::print(match args.force {
            true => "They included these unfinished tasks, which nobody had looked at:",
            false => {
                "These unfinished tasks were kept. To remove them, mark each one as seen with `donewatch ack`, or pass --force:"
            }
        })?;
    }
    for it in &swept.awaiting_inspection {
        output::print(format_args!(
            "  {}  {}  {}",
            it.id.short(),
            it.status.name(),
            plain(it.task().unwrap_or_default())
        ))?;
    }
    Ok(Exit::SUCCESS)
}
