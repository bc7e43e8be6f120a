//! Runs the action behind each key. An action is a donewatch command, run here or on the session's machine.

use std::process::{Command, Stdio};
use std::sync::mpsc::Sender;
use std::thread;

use anyhow::{Result, ensure};

use super::update::Update;
use crate::platform::{donewatch_on, in_own_session, sibling};

#[derive(Debug, Clone, PartialEq)]
pub enum Verb {
    Acknowledge,
    Verify,
    GoTo,
    Accept { why: String },
    Diff,
    CopyFailure,
    Nudge { answer: String, client_arguments: Vec<String> },
}

#[derive(Debug, PartialEq)]
pub struct Action {
    pub verb: Verb,
    pub host: Option<String>,
    pub session: String,
}

impl Action {
    /// Runs the action on a new thread, which sends the result or the error as an `Update`.
    pub fn start(self, news: Sender<Update>, keys: Sender<()>) {
        let keys = (self.verb == Verb::Diff).then_some(keys);
        thread::spawn(move || news.send(self.run(keys).unwrap_or_else(|error| Update::Remark(format!("{error:#}")))));
    }

    fn arguments(&self) -> Vec<String> {
        let (before, after): (&[&str], Vec<String>) = match &self.verb {
            Verb::Acknowledge => (&["ack"], Vec::new()),
            Verb::Verify => (&["verify", "--session"], Vec::new()),
            Verb::GoTo => (&["next"], Vec::new()),
            Verb::Accept { why } => (&["accept"], vec![format!("--why={why}")]),
            Verb::Diff => (&["show", "--diff"], Vec::new()),
            Verb::CopyFailure => (&["show", "--failure"], Vec::new()),
            Verb::Nudge { answer, client_arguments } => {
                // The leading space keeps an answer that begins with a dash from being read as a flag.
                let answer = (!answer.is_empty()).then(|| format!(" {answer}"));
                (&["nudge"], answer.into_iter().chain(["--".into()]).chain(client_arguments.clone()).collect())
            }
        };
        before.iter().map(|word| word.to_string()).chain([self.session.clone()]).chain(after).collect()
    }

    /// Runs the command in a process of its own, so that checks and nudges finish even if the view is closed.
    fn run(&self, keys: Option<Sender<()>>) -> Result<Update> {
        let mut command = match &self.host {
            Some(host) => donewatch_on(host, &self.arguments(), None),
            None => Command::new(sibling("donewatch")?),
        };
        command.args(self.arguments().iter().filter(|_| self.host.is_none())).stdin(Stdio::null());
        let ran = in_own_session(&mut command).output()?;
        let [said, complaint] = [ran.stdout, ran.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let last = |text: &str| text.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned();
        ensure!(matches!(ran.status.code(), Some(0 | 1 | 3..=7)), "{}", last(&complaint));
        Ok(match (&self.verb, &self.host) {
            (Verb::Diff, _) => Update::Page(said, keys),
            (Verb::CopyFailure, _) => Update::Copy(said),
            (Verb::Verify, _) => Update::Remark(format!("Checked {:.8} again: {}", self.session, last(&said))),
            (Verb::GoTo, Some(host)) => Update::Remark(format!("On {host}: {}", last(&said))),
            _ => Update::Remark(last(&said)),
        })
    }
}
