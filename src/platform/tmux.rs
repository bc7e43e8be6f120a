//! Finds the tmux pane that a process runs in, and reads it, types into it or switches to it.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::group::{Ending, Job};
use super::identity::{lineage, variables_of};

const LIMIT: Duration = Duration::from_secs(5);

fn tmux(arguments: &[&str]) -> Result<String> {
    let mut command = Command::new("tmux");
    command.args(arguments);
    let mut output = Vec::new();
    let (ending, _) =
        Job::new(command, LIMIT).run(&mut |_, bytes| output.extend(bytes)).context("tmux cannot start")?;
    let output = String::from_utf8_lossy(&output).trim().to_owned();
    ensure!(ending != Ending::TimedOut, "tmux does not answer");
    ensure!(ending == Ending::Exited(0), "tmux: {output}");
    Ok(output)
}

/// Returns the id of the pane that the process runs in, such as `%3`.
pub fn pane_of(pid: u32) -> Result<Option<String>> {
    let listing = tmux(&["list-panes", "-a", "-F", "#{pane_pid} #{pane_id}"])?;
    let pane = |pid: u32| listing.lines().find_map(|line| line.strip_prefix(&format!("{pid} ")));
    Ok(lineage(pid).find_map(pane).map(str::to_owned))
}

/// Returns the title of the pane that the process runs in, on whichever tmux server that is.
pub fn title_around(pid: u32) -> Option<String> {
    ask_the_pane_of(pid, &["display-message", "-p", "#{pane_title}"])
}

/// Returns the last `count` non-empty lines that the process's pane shows.
pub fn end_of_pane(pid: u32, count: usize) -> Option<Vec<String>> {
    let screen = ask_the_pane_of(pid, &["capture-pane", "-p"])?;
    let lines = Vec::from_iter(screen.lines().map(str::trim_end).filter(|line| !line.is_empty()).map(String::from));
    Some(lines[lines.len().saturating_sub(count)..].to_vec())
}

/// Types a line into the process's pane, and presses Enter if `is_still_safe`. Returns whether it did both.
pub fn type_into_pane(pid: u32, line: &str, is_still_safe: impl Fn() -> bool) -> bool {
    // The trailing space is needed because tmux reads a `;` at the end of an argument as the start of another command.
    let is_typed = ask_the_pane_of(pid, &["send-keys", "-l", "--", &format!("{line} ")]).is_some();
    // A client treats an Enter that arrives together with the text as part of a paste.
    std::thread::sleep(Duration::from_millis(400));
    is_typed && is_still_safe() && ask_the_pane_of(pid, &["send-keys", "Enter"]).is_some()
}

fn ask_the_pane_of(pid: u32, question: &[&str]) -> Option<String> {
    let variables = variables_of(pid)?;
    let (server, pane) = variables.text("TMUX").zip(variables.text("TMUX_PANE"))?;
    tmux(&[&["-u", "-S", server.rsplitn(3, ',').last()?, question[0], "-t", &pane], &question[1..]].concat()).ok()
}

pub fn switch_to(pane: &str) -> Result<()> {
    tmux(&["select-window", "-t", pane, ";", "select-pane", "-t", pane])?;
    // If no terminal is attached, selecting is enough: the pane comes up at the next attach.
    if tmux(&["list-clients"])?.is_empty() { Ok(()) } else { tmux(&["switch-client", "-t", pane]).map(drop) }
}
