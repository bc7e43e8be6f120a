//! `donewatch statusline`: the verdict, inside the session.

use std::io::{self, IsTerminal, Read, Write};
use std::process::{Command, Stdio};

use anstream::adapter::strip_str;
use anyhow::Result;

use super::exit::Exit;
use super::session_argument::lenient_reader;
use crate::clients::Payload;
use crate::observe::sessions::Group;
use crate::storage::config::variable;
use crate::storage::journal::JournalReader;
use crate::view::{plain, status_line};

const MAX_INPUT: u64 = 1 << 20;

/// Print a session's verdict for the client's status line, from the JSON that the client sends
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch install --statusline   # has the client run donewatch statusline")]
pub struct Args {
    /// First run this shell line with the same input, and print what it prints
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    after: Option<String>,
    /// Tells `uninstall` which key to take out
    #[arg(long, hide = true)]
    added: Option<String>,
}

/// The client shows nothing of a command that fails, so trouble is a line like any other.
pub fn run(args: Args) -> Result<Exit> {
    let mut input = Vec::new();
    if !io::stdin().is_terminal() {
        io::stdin().take(MAX_INPUT).read_to_end(&mut input)?;
    }
    let theirs = args.after.and_then(|line| users_line(&line, &input)).unwrap_or_default();
    let ours = own_line(&input).unwrap_or_else(|error| plain(&format!("donewatch: {error:#}")));
    // The client reads through a pipe, and shows colour all the same.
    let ours = if variable("NO_COLOR").is_some() { strip_str(&ours).to_string() } else { ours };
    let _ = writeln!(io::stdout(), "{}", format!("{}\n{ours}", theirs.trim_end()).trim_start_matches('\n'));
    Ok(Exit::SUCCESS)
}

fn users_line(line: &str, input: &[u8]) -> Option<String> {
    let mut child =
        Command::new("/bin/sh").args(["-c", line]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?;
    let _ = child.stdin.take()?.write_all(input);
    Some(String::from_utf8_lossy(&child.wait_with_output().ok()?.stdout).into_owned())
}

fn own_line(input: &[u8]) -> Result<String> {
    let reader = lenient_reader(drop)?;
    let id = reader
        .store
        .key()?
        .zip(Payload::parse(input, &["session_id"]).0.session_id())
        .map(|(key, id)| key.session(&id));
    let (mut own, others): (Vec<_>, Vec<_>) =
        reader.current_states()?.into_iter().partition(|view| Some(view.id) == id);
    let own = own.pop().map(Ok).or_else(|| Some(reader.read(&mut JournalReader::new(id?)))).transpose()?;
    Ok(status_line(own.as_ref(), others.iter().filter(|view| view.group() == Group::NeedsYou).count()))
}
