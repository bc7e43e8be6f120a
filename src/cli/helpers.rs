//! The hidden commands that donewatch runs in a child process of its own. They are not for people.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::clients::play_turn;
use crate::core::record::SessionId;
use crate::platform::{Policy, Service, SparedDaemons, reap_marked, remove_abandoned_folder, run_confined};
use crate::storage::journal::Store;
use crate::verify::check::serve_schema;
use crate::verify::judge::{Trigger, Verification};
use crate::work::tree::hash_deferred;

#[derive(clap::Subcommand)]
pub enum Helper {
    /// Ends what a run or a check that was killed has left behind
    #[command(hide = true)]
    Reap {
        tag: String,
        #[command(flatten)]
        spared: SparedDaemons,
    },
    /// Removes the temporary folder of a process that was killed
    #[command(hide = true)]
    RemoveTemporary { folder: PathBuf },
    /// Runs a command that may change only the writable folders
    #[command(hide = true)]
    Confine {
        #[arg(long)]
        log: PathBuf,
        #[arg(long)]
        writable: Vec<PathBuf>,
        #[arg(long)]
        reach: Vec<Service>,
        #[arg(last = true)]
        command: Vec<OsString>,
    },
    /// Checks a session again whose files have changed since its verdict
    #[command(hide = true)]
    CheckAgain {
        #[arg(value_parser = |text: &str| text.parse::<SessionId>().map_err(|()| "no session"))]
        id: SessionId,
        /// Where it works, for one that has no task folder yet
        folder: Option<PathBuf>,
    },
    /// Runs an agent's command, and fires the hook in its place
    #[command(hide = true)]
    PlayTurn {
        session: String,
        #[arg(last = true)]
        command: Vec<OsString>,
    },
    /// Reads the files that a baseline did not wait for
    #[command(hide = true)]
    Hash { folder: PathBuf },
    /// Judges values by a schema, under a cap on memory and time
    #[command(hide = true)]
    FitSchema,
}

pub fn run(helper: Helper) -> Result<ExitCode> {
    match helper {
        Helper::Reap { tag, spared } => reap_marked(&tag, &spared),
        Helper::RemoveTemporary { folder } => remove_abandoned_folder(&folder),
        Helper::Confine { log, writable, reach, command } => {
            return Ok(run_confined(&Policy { writable, reach }, &log, &command)?.into());
        }
        Helper::CheckAgain { id, folder } => {
            drop(Verification::new(&Store::locate()?, id, folder.as_deref(), Trigger::Outdated).run()?)
        }
        Helper::PlayTurn { session, command } => play_turn(&session, &command)?,
        Helper::Hash { folder } => hash_deferred(&folder)?,
        Helper::FitSchema => serve_schema()?,
    }
    Ok(ExitCode::SUCCESS)
}
