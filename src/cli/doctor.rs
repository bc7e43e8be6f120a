//! `donewatch doctor`: checks every step from the client's hook to the alert.

use std::io::{self, IsTerminal};

use anstyle::{AnsiColor, Style};
use anyhow::Result;

use super::exit::Exit;
use super::output;
use crate::clients::{Client, Diagnosis, Health, client_help, client_named};
use crate::setup::doctor::examine;
use crate::view::plain;

/// Check the installation, and say how to fix each problem
#[derive(clap::Args)]
#[command(after_help = "\
Exit codes:
  0 nothing is broken (warnings are allowed), 1 something is broken

Example:
  donewatch doctor
  donewatch doctor --send-test --json")]
pub struct Args {
    /// Also send a test alert through each route, and ask whether the desktop showed it
    #[arg(long)]
    send_test: bool,
    #[arg(long, help = client_help("Check this client, instead of all that have the hook"), value_parser = client_named)]
    client: Option<&'static dyn Client>,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let ask = if args.json { |_: &str| None } else { ask };
    let findings = examine(args.client, args.send_test.then_some(ask))?;
    let count = |health| findings.iter().filter(|finding| finding.result == health).count();
    let (broken, warnings) = (count(Health::Broken), count(Health::Warning));
    if args.json {
        output::print_json(&findings)?;
    } else {
        findings.iter().try_for_each(|finding| output::print(text(finding)))?;
        output::print(match (broken, warnings) {
            (0, 0) => "\nAll is well.",
            (0, _) => "\nNothing is broken, but read the warnings.",
            _ => "\nFix the first line that is marked broken, and run `donewatch doctor` again.",
        })?;
    }
    Ok(if broken == 0 { Exit::SUCCESS } else { Exit::UNMET })
}

fn ask(question: &str) -> Option<bool> {
    (io::stdin().is_terminal() && io::stdout().is_terminal())
        .then(|| output::remark(format_args!("{question} [y/n]")))?;
    let answer = io::stdin().lines().next()?.ok()?;
    answer.trim().to_lowercase().chars().next().filter(|letter| "yn".contains(*letter)).map(|letter| letter == 'y')
}

fn text(Diagnosis { check, result, found, fix }: &Diagnosis) -> String {
    let colour = match result {
        Health::Ok => AnsiColor::Green.on_default(),
        Health::Warning => AnsiColor::Yellow.on_default(),
        Health::Broken => AnsiColor::Red.on_default(),
    };
    let (bold, next_line) = (Style::new().bold(), format!("\n{:20}", ""));
    let found = found.lines().map(plain).collect::<Vec<_>>().join(&next_line);
    let fix = fix.as_ref().map(|fix| format!("{next_line}{bold}fix:{bold:#} {}", plain(fix))).unwrap_or_default();
    format!("{colour}{result:<8}{colour:#} {check:<10} {found}{fix}")
}
