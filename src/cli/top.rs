//! `donewatch top`: the live view.

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};

use super::exit::Exit;
use super::status::lenient_reader;
use crate::view;

/// Watch the sessions live, those that need a person first
#[derive(clap::Args)]
#[command(after_help = "\
Keys:
  up, down, j, k  choose a session        t  go to its tmux pane
  enter           read all about it       a  acknowledge its state
  /               filter                  v  run its checks again
  q               quit                    r  show the command to resume it

Example:
  donewatch top")]
pub struct Args {}

pub fn run(_: Args) -> Result<Exit> {
    let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
    ensure!(has_terminal, "top needs a terminal: in a pipe or a script, use `donewatch status`");
    let mut warning = None;
    view::top(lenient_reader(|text| warning = Some(text))?, warning)?;
    Ok(Exit::SUCCESS)
}
