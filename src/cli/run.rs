//! `donewatch run`: one task, from its prompt to a verified outcome.

use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::exit::Exit;
use super::unattended::Options;
use crate::clients::DEFAULT_CLIENT;
use crate::core::record::millis;
use crate::core::state::State;
use crate::platform::WorkTree;
use crate::storage::config::{decode_exactly, parse_duration};
use crate::unattended::run::{ContractChoice, Progress, RecoveryLimits, RunContract, RunRequest, start};

const MAX_LABEL: usize = 200;
const MAX_PROMPT: u64 = 10 << 20;

/// Run one task while you are away, and check the result
#[derive(clap::Args)]
#[command(after_help = "\
Exit codes:
  0 complete, 1 outcome_missing, 2 usage or contract error, 3 uncertain, 4 failed,
  5 stalled or past the deadline, 7 an earlier run is still going

Example:
  donewatch run --check 'cargo test' 'Fix the failing test' -- --permission-mode acceptEdits")]
pub struct Args {
    /// Tell the agent what to do. Pass - to read the prompt from standard input
    #[arg(allow_hyphen_values = true)]
    prompt: String,
    /// Use the contract .donewatch/NAME.toml. Arguments may follow the name, as in --task 'bugfix test=test_dates'
    #[arg(long, value_name = "NAME", group = "terms")]
    task: Option<String>,
    /// Use the contract in this file
    #[arg(long, value_name = "FILE", group = "terms")]
    contract: Option<PathBuf>,
    /// Check that this shell command exits 0. It may be repeated
    #[arg(long, value_name = "CMD", group = "terms")]
    check: Vec<String>,
    /// Give the run a name, which `status` and the alerts show
    #[arg(long, value_parser = label)]
    name: Option<String>,
    /// Group the run with others under this batch name, for `status --batch` and `report --batch`
    #[arg(long, value_parser = label)]
    batch: Option<String>,
    /// Retry up to this many times after a rate limit or a server error
    #[arg(long, value_name = "N", default_value_t = RecoveryLimits::USUAL.retries)]
    retries: u32,
    /// Wait this long before the first retry, and twice as long before each next one
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "1m")]
    backoff: Duration,
    /// Give the agent up to this many more tries after a failed check or a stall
    #[arg(long, value_name = "N", default_value_t = RecoveryLimits::USUAL.nudges)]
    nudges: u32,
    /// If this task was run before, do not start it again. Skip it if it is complete, and otherwise resume it
    #[arg(long)]
    skip_complete: bool,
    /// Allow the result `complete` even if no file changed. Use it for tasks such as a deployment
    #[arg(long)]
    no_change: bool,
    #[command(flatten)]
    options: Options,
}

fn label(text: &str) -> Result<String, String> {
    let fits = (1..=MAX_LABEL).contains(&text.trim().chars().count());
    fits.then(|| text.trim().to_owned()).ok_or(format!("write 1 to {MAX_LABEL} characters"))
}

fn read_prompt() -> Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_PROMPT + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_PROMPT, "the prompt is over the limit of 10 MiB: put its data in a file");
    decode_exactly(&bytes).map(String::from).context("the prompt is not UTF-8 text: save it as UTF-8")
}

pub fn run(args: Args) -> Result<Exit> {
    let prompt = if args.prompt == "-" { read_prompt()? } else { args.prompt };
    ensure!(!prompt.trim().is_empty(), "the prompt is empty: say what to do");
    let choice = match (args.task, args.contract) {
        (Some(task), _) => ContractChoice::Task(task),
        (_, Some(file)) => ContractChoice::File(file),
        _ if args.check.is_empty() => ContractChoice::Unstated,
        _ => ContractChoice::Commands(args.check),
    };
    let (console, client) = args.options.open(args.name.as_deref(), DEFAULT_CLIENT)?;
    let tree = WorkTree::current()?;
    let contract = RunContract::of(&choice, &prompt, &tree, &console.reader.store)?;
    if contract.is_none() {
        ensure!(!args.skip_complete, "--skip-complete needs a contract: pass --task, --contract or --check");
        console.tell("nothing will check this work, so it cannot end as complete: pass --task, --contract or --check");
    }
    let limits = RecoveryLimits { retries: args.retries, backoff: millis(args.backoff), nudges: args.nudges };
    let request = RunRequest {
        prompt,
        folder: std::env::current_dir()?,
        tree,
        identity: None,
        contract,
        name: args.name,
        batch: args.batch,
        limits,
        skips_complete: args.skip_complete,
        waives_change: args.no_change,
        shared_results: None,
    };
    let Some(outcome) = start(request, client, console.context())? else {
        console.tell("an earlier run of this task is still going");
        return Ok(State::Working.into());
    };
    console.report(&outcome)
}
