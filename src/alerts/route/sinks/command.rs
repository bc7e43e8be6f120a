//! `command`: a program of the user's, with the alert as one line of JSON on its standard input.

use std::time::Duration;

use serde::Deserialize;

use super::{Audience, Need, SendFailure, Sink};
use crate::alerts::route::alert::Message;
use crate::clients::{is_private_variable, is_provider_variable};
use crate::core::record::SendError;
use crate::platform::{Ending, Job};
use crate::storage::config::{CommandLine, config_file};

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

    fn send(&self, message: &Message, timeout: Duration) -> Result<(), SendFailure> {
        let mut command = self.run.command();
        let variables = message.variables.clone().without(is_private_variable).without(is_provider_variable);
        command
            .env_clear()
            .envs(variables.0)
            .current_dir(config_file().map_err(|_| SendError::CannotStart)?.with_file_name(""));
        run(Job { input: [message.json(), b"\n".to_vec()].concat(), ..Job::new(command, timeout) })
    }
}

pub(super) fn run(job: Job) -> Result<(), SendFailure> {
    let (ending, _) = job.run(&mut |_, _| ()).map_err(|_| SendError::CannotStart)?;
    Err(SendFailure::from(match ending {
        Ending::Exited(0) => return Ok(()),
        Ending::Exited(code) => SendError::Exit(code),
        Ending::Signalled(signal) => SendError::Exit(128 + signal),
        Ending::TimedOut | Ending::Cancelled => SendError::TimedOut,
    }))
}
