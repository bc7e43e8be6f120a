//! `donewatch demo`: shows what donewatch does, and needs no client, key or network.

use anstyle::Style;
use anyhow::Result;

use super::exit::Exit;
use super::output;

/// Watch donewatch catch an agent that says "done" too early
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch demo")]
pub struct Args {}

pub fn run(_: Args) -> Result<Exit> {
    let bold = Style::new().bold();
    crate::setup::demo::play(&|line| drop(output::print(format_args!("\n{bold}{line}{bold:#}"))))?;
    Ok(Exit::SUCCESS)
}
