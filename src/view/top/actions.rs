//! What the keys set going. Each runs on a thread of its own, and ends with a remark.

use std::process::{Command, Stdio};
use std::sync::mpsc::Sender;
use std::thread;

use anyhow::{Context, Result, ensure};

use super::News;
use crate::config::variable;
use crate::journal::Follower;
use crate::process::{detach, is_alive, sibling, tmux};
use crate::record::SessionId;
use crate::survey::Survey;

#[derive(Debug, PartialEq)]
pub enum Action {
    Acknowledge(SessionId),
    Verify(SessionId),
    GoTo(SessionId),
}

impl Action {
    pub fn start(self, survey: Survey, news: Sender<News>) {
        thread::spawn(move || {
            let remark = match self {
                Self::Acknowledge(id) => acknowledge(&survey, id),
                Self::Verify(id) => verify(&survey, id),
                Self::GoTo(id) => go_to(&survey, id),
            };
            let _ = news.send(News::Remark(remark.unwrap_or_else(|error| format!("{error:#}"))));
        });
    }
}

fn acknowledge(survey: &Survey, id: SessionId) -> Result<String> {
    let sighting = survey.acknowledge(&mut Follower::new(id))?;
    Ok(format!("Acknowledged {}: {}", id.short(), sighting.status.name()))
}

/// In a process of its own, so that the checks reach their verdict even if the view is closed.
fn verify(survey: &Survey, id: SessionId) -> Result<String> {
    let mut command = Command::new(sibling("donewatch")?);
    let ending = detach(command.args(["verify", "--session", &id.to_string()]), Stdio::null())?.wait()?;
    let short = id.short();
    ensure!(ending.code() != Some(2), "The checks cannot run: `donewatch verify --session {short}` says why");
    Ok(format!("Checked {short} again: {}", survey.look(&mut Follower::new(id))?.status.name()))
}

fn go_to(survey: &Survey, id: SessionId) -> Result<String> {
    let process = Follower::read(&survey.store, id)?.session.process();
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
