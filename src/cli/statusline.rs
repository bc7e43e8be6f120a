//! `donewatch statusline`: prints a session's verdict for the client's status line.

use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anstream::adapter::strip_str;
use anyhow::Result;
use serde_json::{Value, json};

use super::exit::Exit;
use super::session_argument::lenient_reader;
use crate::clients::Payload;
use crate::core::record::sha256_hex;
use crate::observe::sessions::Group;
use crate::platform::WorkTree;
use crate::platform::files::{keep_the_newest, read_json, write_json};
use crate::storage::config::variable;
use crate::storage::journal::{Flag, JournalReader, Store};
use crate::verify::contract::{ContractFolders, approved_at, choose_task, load};
use crate::verify::kinds::Contract;
use crate::view::{plain, status_line};
use crate::work::tree::FileStamp;

const MAX_INPUT: u64 = 1 << 20;

/// Print a session's result for the client's status line
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch install --statusline   # has the client run donewatch statusline")]
pub struct Args {
    /// First run this shell command with the same input, and print its output
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    after: Option<String>,
    /// The key that `install` has added. With one, the user's own line had no timer
    #[arg(long, hide = true)]
    added: Option<String>,
}

/// Prints the status line. An error is printed in its place, since the client shows nothing of a command that fails.
pub fn run(args: Args) -> Result<Exit> {
    let mut input = Vec::new();
    if !io::stdin().is_terminal() {
        io::stdin().take(MAX_INPUT).read_to_end(&mut input)?;
    }
    let theirs = args
        .after
        .and_then(
            |line| if args.added.is_some() { users_line_if_due(&line, &input) } else { users_line(&line, &input) },
        )
        .unwrap_or_default();
    let ours = own_line(&input).unwrap_or_else(|error| plain(&format!("donewatch: {error:#}")));
    // The client reads through a pipe but still shows colour, so only `NO_COLOR` turns it off.
    let ours = if variable("NO_COLOR").is_some() { strip_str(&ours).to_string() } else { ours };
    let _ = writeln!(io::stdout(), "{}", format!("{}\n{ours}", theirs.trim_end()).trim_start_matches('\n'));
    Ok(Exit::SUCCESS)
}

/// Runs the user's own status line only if the client's input has changed, and otherwise returns its last output.
/// The client also calls on donewatch's timer, which must not make the user's command run more often.
fn users_line_if_due(line: &str, input: &[u8]) -> Option<String> {
    const MAX_SESSIONS: usize = 64;
    let mut sent: Value = serde_json::from_slice(input).unwrap_or_default();
    sent.pointer_mut("/cost/total_duration_ms").map(Value::take);
    let transcript = sent["transcript_path"].as_str().and_then(|path| FileStamp::at(path.as_ref()));
    let news = sha256_hex(json!([line, sent, transcript]).to_string());
    let Ok(store) = Store::locate() else { return users_line(line, input) };
    let folder = store.root().join("status-lines");
    let file = folder.join(&sha256_hex(sent["session_id"].to_string())[..16]);
    let kept = read_json::<(String, String)>(&file).ok().filter(|(known, _)| *known == news);
    kept.map(|(_, printed)| printed).or_else(|| {
        let printed = users_line(line, input)?;
        let _ = write_json(&file, &(&news, &printed)).and_then(|()| keep_the_newest(&folder, MAX_SESSIONS));
        Some(printed)
    })
}

fn users_line(line: &str, input: &[u8]) -> Option<String> {
    let mut child =
        Command::new("/bin/sh").args(["-c", line]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?;
    let _ = child.stdin.take()?.write_all(input);
    Some(String::from_utf8_lossy(&child.wait_with_output().ok()?.stdout).into_owned())
}

fn own_line(input: &[u8]) -> Result<String> {
    let reader = lenient_reader(drop)?;
    let (payload, _) = Payload::parse(input, &["session_id", "cwd"]);
    let id = reader.store.key()?.zip(payload.session_id()).map(|(key, id)| key.session(&id));
    let (mut own, others): (Vec<_>, Vec<_>) =
        reader.current_states()?.into_iter().partition(|view| Some(view.id) == id);
    let own = own.pop().map(Ok).or_else(|| Some(reader.read(&mut JournalReader::new(id?)))).transpose()?;
    let is_free =
        own.as_ref().is_none_or(|view| view.task().is_none() && !reader.store.has_flag(view.id, Flag::NoTask));
    let coming = payload.cwd().filter(|_| is_free).and_then(|cwd| {
        let tree = WorkTree::around(Path::new(&*cwd))?;
        let folders = ContractFolders::of(&tree);
        let Contract { frozen, .. } = load(&folders, &choose_task(&[], &folders)?.task.task).ok()??;
        Some((frozen.task.clone(), approved_at(&reader.store, &tree, &frozen).is_some()))
    });
    Ok(status_line(own.as_ref(), coming, others.iter().filter(|view| view.group() == Group::NeedsYou).count()))
}
