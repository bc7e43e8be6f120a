//! `donewatch completions`: tab completion for a shell.

use anyhow::Result;
use clap_complete::Shell;

use super::exit::Exit;
use super::{manual, output};

/// Print tab completion for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch completions fish > ~/.config/fish/completions/donewatch.fish")]
pub struct Args {
    /// The shell that will read it
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(args: Args) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut manual(), "donewatch", &mut script);
    output::print(String::from_utf8_lossy(&script).trim_end())?;
    Ok(Exit::SUCCESS)
}
