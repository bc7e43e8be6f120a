//! The commands by which donewatch starts itself for a piece of work. They are not for people.

use std::path::PathBuf;

use anyhow::Result;

use super::exit::Exit;
use crate::check::serve_schema;
use crate::platform::reap_marked;
use crate::tree::hash_deferred;

#[derive(clap::Subcommand)]
pub enum Helper {
    /// Ends what a run or a check that was killed has left behind
    #[command(hide = true)]
    Reap { tag: String },
    /// Reads the files that a baseline did not wait for
    #[command(hide = true)]
    Hash { folder: PathBuf },
    /// Judges values by a schema, under a cap on memory and time
    #[command(hide = true)]
    FitSchema,
}

pub fn run(helper: Helper) -> Result<Exit> {
    match helper {
        Helper::Reap { tag } => reap_marked(&tag),
        Helper::Hash { folder } => hash_deferred(&folder)?,
        Helper::FitSchema => serve_schema()?,
    }
    Ok(Exit::SUCCESS)
}
