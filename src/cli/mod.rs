//! The command line: one thin file per command, which gathers input, calls the library and prints.

mod accept;
mod ack;
mod allow;
mod batch;
mod board;
mod completions;
mod contracts;
mod demo;
mod doctor;
mod exit;
mod gc;
mod help;
mod helpers;
mod hook_request;
mod init;
mod install;
mod man;
mod next;
mod nudge;
mod output;
mod pr;
mod proof;
#[cfg(test)]
mod reference;
mod replay;
mod report;
mod review;
mod run;
mod session_argument;
mod setup;
mod show;
mod status;
mod statusline;
mod top;
mod unattended;
mod verify;
mod wait;
mod watch;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use clap_complete::CompleteEnv;
use exit::Exit;

use crate::alerts::watch::replace_a_killed_watcher;
use crate::clients::upgrade_copied_programs;
use crate::storage::journal::{Store, start_log};

#[derive(Parser)]
#[command(
    name = "donewatch",
    version,
    about = "Tells you which coding-agent sessions need you, and which are really done",
    after_help = "\
Example:
  donewatch setup    # in your repository; then use your agent as usual
  donewatch top      # see which session needs you
  donewatch help pr  # read about one command"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// `help.rs` has the order in which the help lists them.

#[derive(Subcommand)]
enum Command {
    Setup(setup::Args),
    Demo(demo::Args),
    Install(install::Install),
    Doctor(doctor::Args),
    Status(status::Args),
    Top(top::Args),
    Next(next::Args),
    Show(show::Args),
    Report(report::Args),
    Wait(wait::Args),
    Ack(ack::Args),
    Review(review::Args),
    Accept(accept::Args),
    Init(init::Args),
    Contracts(contracts::Args),
    Allow(allow::Args),
    Verify(verify::Args),
    Run(run::Args),
    Batch(batch::Args),
    Nudge(nudge::Args),
    Proof(proof::Args),
    Pr(pr::Args),
    Board(board::Args),
    Replay(replay::Args),
    Watch(watch::Args),
    Gc(gc::Args),
    Statusline(statusline::Args),
    Completions(completions::Args),
    Man(man::Args),
    Uninstall(install::Uninstall),
    HookRequest(hook_request::Args),
    #[command(flatten)]
    Helper(helpers::Helper),
}

impl Command {
    fn run(self) -> Result<ExitCode> {
        let is_upkeep = matches!(
            self,
            Self::HookRequest(_)
                | Self::Helper(_)
                | Self::Watch(_)
                | Self::Uninstall(_)
                | Self::Demo(_)
                | Self::Replay(_)
                | Self::Completions(_)
                | Self::Man(_)
        );
        if !is_upkeep {
            let _ = upgrade_copied_programs();
            // An alert that is due must not wait for the next hook.
            let _ = Store::locate().and_then(|store| replace_a_killed_watcher(&store));
        }
        let exit: Exit = match self {
            Self::Setup(args) => setup::run(args)?,
            Self::Install(args) => install::install(args)?,
            Self::Uninstall(args) => install::uninstall(args)?,
            Self::Doctor(args) => doctor::run(args)?,
            Self::Completions(args) => completions::run(args)?,
            Self::Man(args) => man::run(args)?,
            Self::Init(args) => init::run(args)?,
            Self::Allow(args) => allow::run(args)?,
            Self::Verify(args) => verify::run(args)?,
            Self::HookRequest(args) => hook_request::run(args)?,
            Self::Status(args) => status::run(args)?,
            Self::Top(args) => top::run(args)?,
            Self::Show(args) => show::run(args)?,
            Self::Report(args) => report::run(args)?,
            Self::Wait(args) => wait::run(args)?,
            Self::Run(args) => run::run(args)?,
            Self::Batch(args) => batch::run(args)?,
            Self::Proof(args) => proof::run(args)?,
            Self::Pr(args) => pr::run(args)?,
            Self::Review(args) => review::run(args)?,
            Self::Nudge(args) => nudge::run(args)?,
            Self::Helper(helper) => return helpers::run(helper),
            Self::Next(args) => next::run(args)?,
            Self::Accept(args) => accept::run(args)?,
            Self::Contracts(args) => contracts::run(args)?,
            Self::Statusline(args) => statusline::run(args)?,
            Self::Ack(args) => ack::run(args)?,
            Self::Watch(args) => watch::run(args)?,
            Self::Gc(args) => gc::run(args)?,
            Self::Demo(args) => demo::run(args)?,
            Self::Replay(args) => replay::run(args)?,
            Self::Board(args) => return Ok(board::run(args)),
        };
        Ok(exit.into())
    }
}

/// Builds the command line without its hidden commands, which completions would otherwise offer.
fn manual() -> clap::Command {
    let all = Cli::command();
    let top = clap::Command::new("donewatch").version(env!("CARGO_PKG_VERSION"));
    top.about(all.get_about().cloned().unwrap_or_default())
        .after_help(all.get_after_help().cloned().unwrap_or_default())
        .subcommand_required(true)
        .subcommands(all.get_subcommands().filter(|command| !command.is_hide_set()).cloned())
}

/// The `donewatch` binary.
pub fn main() -> ExitCode {
    CompleteEnv::with_factory(manual).var(completions::VARIABLE).complete();
    start_log();
    match help::grouped(Cli::command())
        .try_get_matches()
        .and_then(|mut matches| Cli::from_arg_matches_mut(&mut matches))
    {
        Ok(cli) => cli.command.run().unwrap_or_else(|error| {
            output::complain(&error);
            Exit::BAD_CALL.into()
        }),
        Err(usage) => {
            let _ = usage.print();
            // A usage error of `board` exits 1, because to its callers 2 means that an ask was declined.
            let is_board = std::env::args_os().nth(1).is_some_and(|command| command == "board");
            match (usage.use_stderr(), is_board) {
                (false, _) => Exit::SUCCESS.into(),
                (true, true) => Exit::UNMET.into(),
                (true, false) => Exit::BAD_CALL.into(),
            }
        }
    }
}
