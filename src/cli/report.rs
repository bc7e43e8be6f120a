//! `donewatch report`: what a period delivered.

use std::time::Duration;

use anyhow::Result;

use super::exit::Exit;
use super::output;
use super::session_argument::lenient_reader;
use crate::core::record::millis;
use crate::observe::sessions::{Filter, ask_hosts, host_name};
use crate::platform::local_zone;
use crate::storage::config::parse_duration;
use crate::view::{PeriodReport, SessionRow};

const NIGHT: Duration = Duration::from_secs(12 * 3_600);

/// Sum up recent work: what was delivered, what failed, and what it cost
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch report\n  donewatch report --since 7d --format html > report.html")]
pub struct Args {
    /// Go back this far [default: 12h; with --batch, the whole batch]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    since: Option<Duration>,
    #[command(flatten)]
    filter: Filter,
    /// Add the sessions of this machine, through ssh. It may be repeated
    #[arg(long = "host", value_name = "NAME", value_parser = host_name)]
    hosts: Vec<String>,
    /// Print the sessions for the report of another machine
    #[arg(long, hide = true)]
    entries: bool,
    /// Print the report in this format
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// Print JSON, as --format json does
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    #[value(alias = "md")]
    Markdown,
    Json,
    Html,
}

pub fn run(args: Args) -> Result<Exit> {
    let period = args.since.or(args.filter.batch.is_none().then_some(NIGHT));
    let since = period.map(|period| format!("--since={}s", period.as_secs().max(1)));
    let words = ["report".into(), "--entries".into()].into_iter().chain(args.filter.arguments()).chain(since);
    let elsewhere = ask_hosts(&args.hosts, &Vec::from_iter(words), SessionRow::can_be_read_from);
    let report = PeriodReport::gather(&lenient_reader(output::remark)?, period.map(millis), &args.filter, elsewhere)?;
    if args.entries {
        output::print_json(&report.entries())?;
        return Ok(Exit::SUCCESS);
    }
    match if args.json { Format::Json } else { args.format } {
        Format::Text => output::print(report.text(local_zone()))?,
        Format::Markdown => output::print(report.markdown(local_zone()))?,
        Format::Json => output::print_json(&report.json())?,
        Format::Html => output::print(report.html(local_zone())?)?,
    }
    Ok(Exit::SUCCESS)
}
