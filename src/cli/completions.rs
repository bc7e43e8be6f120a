//! `donewatch completions`: tab completion for a shell. The script asks donewatch, so it knows the sessions.

use anyhow::{Context, Result};
use clap_complete::Shell;
use clap_complete::env::Shells;

use super::exit::Exit;
use super::output;

/// The environment variable that the completion script sets when it asks donewatch for candidates.
pub const VARIABLE: &str = "DONEWATCH_COMPLETE";

/// Print tab completion for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch completions fish > ~/.config/fish/completions/donewatch.fish")]
pub struct Args {
    /// Name the shell that will read it
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(Args { shell }: Args) -> Result<Exit> {
    let (shells, mut script) = (Shells::builtins(), Vec::new());
    let completer = shells.completer(&shell.to_string()).context("there is no completion for that shell")?;
    completer.write_registration(VARIABLE, "donewatch", "donewatch", "donewatch", &mut script)?;
    // When the script is a file in zsh's fpath, zsh calls the script itself as the completion function.
    if shell == Shell::Zsh {
        script.extend(b"[[ $funcstack[1] != _donewatch ]] || _clap_dynamic_completer_donewatch \"$@\"");
    }
    output::print(String::from_utf8_lossy(&script).trim())?;
    Ok(Exit::SUCCESS)
}
