//! `donewatch top`: the live view.

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};

use super::exit::Exit;
use super::session_argument::lenient_reader;
use crate::observe::sessions::host_name;
use crate::view;

/// Watch your sessions live. Those that need you come first
#[derive(clap::Args)]
#[command(after_help = format!("Keys:\n{}\n\nExample:\n  donewatch top\n  donewatch top --host build1 --host build2", textwrap::indent(view::KEYS, "  ")))]
pub struct Args {
    /// Add the sessions of this machine, through ssh. It may be repeated
    #[arg(long = "host", value_name = "NAME", value_parser = host_name)]
    hosts: Vec<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
    ensure!(has_terminal, "top needs a terminal: in a pipe or a script, use `donewatch status`");
    let mut warning = None;
    view::top(lenient_reader(|text| warning = Some(text))?, args.hosts, warning)?;
    Ok(Exit::SUCCESS)
}
