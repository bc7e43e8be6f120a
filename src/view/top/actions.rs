//! What the keys set going. Each runs on a thread of its own, and ends with a remark.

use std::process::{Command, Stdio};
use std::sync::mpsc::Sender;
use std::thread;

use anyhow::{Context, Result, ensure};

use super::update::Update;
use crate::config::variable;
use crate::journal::JournalReader;
use crate::platform::{detach, is_alive, sibling, tmux};
use crate::record::SessionId;
use crate::sessions::SessionReader;

#[derive(Debug, PartialEq)]
pub enum Action {
    Acknowledge(SessionId),
    Verify(SessionId),
    GoTo(SessionId),
}

impl Action {
    pub fn start(self, reader: SessionReader, news: Sender<Update>) {
        thread::spawn(move || {
            let remark = match self {
                Self::Acknowledge(id) => acknowledge(&reader, id),
                Self::Verify(id) => verify(&reader, id),
                Self::GoTo(id) => go_to(&reader, id),
            };
            let _ = news.send(Update::Remark(remark.unwrap_or_else(|error| format!("{error:#}"))));
        });
    }
}

fn acknowledge(reader: &SessionReader, id: SessionId) -> Result<String> {
    let view = reader.acknowledge(&mut JournalReader::new(id))?;
    Ok(format!("Acknowledged {}: {}", id.short(), view.status.name()))
}

/// In a process of its own, so that the checks reach their verdict even if the view is closed.
fn verify(reader: &SessionReader, id: SessionId) -> Result<String> {
    let mut command = Command::new(sibling("donewatch")?);
    let ending = detach(command.args(["verify", "--session", &id.to_string()]), Stdio::null())?.wait()?;
    let short = id.short();
    ensure!(ending.code() != Some(2), "The checks cannot run: `donewatch verify --session {short}` says why");
    Ok(format!("Checked {short} again: {}", reader.read(&mut JournalReader::new(id))?.status.name()))
}

fn go_to(reader: &SessionReader, id: SessionId) -> Result<String> {
    let process = JournalReader::read(&reader.store, id)?.session.process();
    let alive = process.filter(|&(process, boot)| is_alive(process, boot) == Some(true));
    let (process, _) = alive.context("It has no process here: r shows how to resume it")?;
    let pane = tmux::pane_of(process.pid)?.context("It runs in no pane of this tmux server")?;
    // From outside, tmux would move whichever terminal was used last.
    if variable("TMUX").is_none() {
        return Ok(format!("tmux attach -t {pane}"));
    }
    tmux::switch_to(&pane)?;
    Ok(format!("Went to pane {pane}"))
}
