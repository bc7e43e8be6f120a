//! `command`: a program of the user's, with the alert as one line of JSON on its standard input.

use std::time::Duration;

use serde::Deserialize;

use super::{Audience, Failure, Message, Need, Sink};
use crate::claude::environment::scrub;
use crate::config::{CommandLine, config_file};
use crate::process::{Ending, Job};
use crate::record::Hitch;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Command {
    run: CommandLine,
}

impl Sink for Command {
    fn audience(&self) -> Audience {
        Audience::Program
    }

    fn target(&self) -> String {
        self.run.to_string()
    }

    fn is_private(&self) -> bool {
        true
    }

    fn needs(&self) -> Vec<Need<'_>> {
        self.run.programs().into_iter().map(Need::Program).collect()
    }

    fn send(&self, message: &Message, timeout: Duration) -> Result<(), Failure> {
        let mut command = self.run.command();
        scrub(&mut command).current_dir(config_file().map_err(|_| Hitch::CannotStart)?.with_file_name(""));
        run(Job { input: [message.json(), b"\n".to_vec()].concat(), ..Job::new(command, timeout) })
    }
}

pub(super) fn run(job: Job) -> Result<(), Failure> {
    let (ending, _) = job.run(&mut |_, _| ()).map_err(|_| Hitch::CannotStart)?;
    Err(Failure::from(match ending {
        Ending::Exited(0) => return Ok(()),
        Ending::Exited(code) => Hitch::Exit(code),
        Ending::Signalled(signal) => Hitch::Exit(128 + signal),
        Ending::TimedOut | Ending::Cancelled => Hitch::TimedOut,
    }))
}
