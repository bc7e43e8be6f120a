//! `donewatch man`: a man page for each command.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::exit::Exit;
use super::{manual, output};
use crate::view::plain;

/// Write the man pages
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch man ~/.local/share/man/man1")]
pub struct Args {
    /// Write them in this folder, which is made if need be
    #[arg(value_hint = clap::ValueHint::DirPath)]
    folder: PathBuf,
}

pub fn run(Args { folder }: Args) -> Result<Exit> {
    let name = plain(&folder.to_string_lossy());
    fs_err::create_dir_all(&folder)?;
    clap_mangen::generate_to(manual(), &folder).with_context(|| format!("cannot write in {name}"))?;
    output::print(format_args!("Wrote the man pages in {name}."))?;
    Ok(Exit::SUCCESS)
}
