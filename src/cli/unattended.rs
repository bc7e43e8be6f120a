//! What `run` and `nudge` share: the client, the progress line, and where the outcome goes.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use fs_err::File;
use indicatif::ProgressBar;

use super::exit::Exit;
use super::output;
use crate::clients::{AgentCommand, Client, ClientCommand, chosen_client, client_help, client_named};
use crate::observe::sessions::{SessionReader, SessionView};
use crate::storage::config::{parse_duration, variable};
use crate::unattended::batch::GivenClient;
use crate::unattended::run::{Cutoff, Handover, Progress, RunContext, RunOutcome};
use crate::view::plain;

#[derive(clap::Args)]
pub struct Options {
    /// End the client and the checks after this long, such as 45m
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    deadline: Option<Duration>,
    #[arg(long, value_name = "NAME", help = client_help("Start this client. Give its name, its path, or a wrapper script"))]
    client: Option<PathBuf>,
    #[arg(long, help = client_help("Use this only if --client is a wrapper script, to name the client that the script starts"), value_parser = client_named)]
    agent: Option<&'static dyn Client>,
    /// Start any other agent with this command, such as 'aider --yes --message {prompt}'
    #[arg(long, value_name = "LINE", conflicts_with_all = ["agent", "client"], value_parser = |line: &str| AgentCommand::try_from(line.to_owned()))]
    agent_command: Option<AgentCommand>,
    /// Print the outcome as JSON
    #[arg(long)]
    pub json: bool,
    /// Also write the outcome to this file as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also add the outcome to this file as Markdown [default: GITHUB_STEP_SUMMARY]
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// Pass these to the client, such as --model or --allowedTools
    #[arg(last = true, value_name = "CLIENT_ARGS")]
    client_args: Vec<OsString>,
}

pub struct Console {
    pub reader: SessionReader,
    client: &'static dyn Client,
    cutoff: Cutoff,
    spinner: ProgressBar,
    /// The name that prefixes each progress message, since the runs of a batch share a terminal.
    speaker: String,
    json: bool,
    junit: Option<File>,
    summary: Option<File>,
}

impl Options {
    pub fn given_client(&self) -> Result<GivenClient> {
        let agent = chosen_client(self.agent, self.client.as_deref())?;
        Ok(GivenClient { agent, program: self.client.clone(), arguments: self.client_args.clone() })
    }

    /// Opens the output files before the run starts, so that a bad path is reported before the work is paid for.
    pub fn open(self, name: Option<&str>, usual: &'static dyn Client) -> Result<(Console, ClientCommand)> {
        let agent = chosen_client(self.agent, self.client.as_deref())?.unwrap_or(usual);
        let facts = agent.facts();
        let (agent, client) = match self.agent_command {
            Some(command) => command.with(self.client_args)?,
            None => (agent, ClientCommand::new(facts, self.client.unwrap_or(facts.name.into()), self.client_args)?),
        };
        let summary = self.summary.or(variable("GITHUB_STEP_SUMMARY").map(PathBuf::from));
        let console = Console {
            reader: SessionReader::locate()?,
            junit: self.junit.map(File::create).transpose()?,
            summary: summary.map(|path| File::options().append(true).create(true).open(path)).transpose()?,
            cutoff: Cutoff::after(self.deadline)?,
            spinner: output::spinner(),
            speaker: plain(name.unwrap_or("donewatch")),
            json: self.json,
            client: agent,
        };
        Ok((console, client))
    }
}

impl Console {
    pub fn context(&self) -> RunContext<'_> {
        RunContext {
            reader: &self.reader,
            cutoff: &self.cutoff,
            progress: self,
            client: self.client,
            reporter: None,
            may_spend: &|_| true,
            deliver: &|_| Ok(Handover::Done),
            checkout: None,
        }
    }

    pub fn report(self, outcome: &RunOutcome) -> Result<Exit> {
        self.spinner.finish_and_clear();
        if self.json {
            output::print_json(&outcome.json()?)?;
        } else {
            output::print(outcome.text())?;
        }
        if let Some(mut file) = self.junit {
            file.write_all(outcome.junit()?.as_bytes())?;
        }
        if let Some(mut file) = self.summary {
            file.write_all(outcome.markdown().as_bytes())?;
        }
        self.cutoff.pass_on()?;
        Ok(outcome.state().into())
    }
}

impl Progress for Console {
    fn show(&self, SessionView { id, status, .. }: &SessionView) {
        let tool = status.tool.as_ref().map(|tool| format!(" ({tool})")).unwrap_or_default();
        self.spinner.set_message(format!("{} {}{tool}", id.short(), status.name()));
    }

    fn tell(&self, news: &str) {
        self.spinner.suspend(|| output::remark(format_args!("{}: {}", self.speaker, plain(news))));
    }
}
