//! `donewatch report`: what a period delivered.

use std::time::Duration;

use anyhow::Result;

use super::exit::Exit;
use super::output;
use super::session_argument::lenient_reader;
use crate::core::record::millis;
use crate::observe::sessions::Filter;
use crate::platform::local_zone;
use crate::storage::config::parse_duration;
use crate::view::PeriodReport;

const NIGHT: Duration = Duration::from_secs(12 * 3_600);

/// Sum up a period: outcomes, failing checks, waits and cost
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch report\n  donewatch report --since 7d --format html > report.html")]
pub struct Args {
    /// Go back this far [default: 12h; with --batch, the whole batch]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    since: Option<Duration>,
    #[command(flatten)]
    filter: Filter,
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
    let report = PeriodReport::gather(&lenient_reader(output::remark)?, period.map(millis), &args.filter)?;
    match if args.json { Format::Json } else { args.format } {
        Format::Text => output::print(report.text(local_zone()))?,
        Format::Markdown => output::print(report.markdown(local_zone()))?,
        Format::Json => output::print_json(&report.json())?,
        Format::Html => output::print(report.html(local_zone())?)?,
    }
    Ok(Exit::SUCCESS)
}
