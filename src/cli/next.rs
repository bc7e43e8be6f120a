//! `donewatch next`: goes to the session that has waited longest.

use anyhow::Result;

use super::exit::Exit;
use super::session_argument::lenient_reader;
use super::{output, session_argument};
use crate::view::{SessionRow, plain};

/// Go to the tmux pane of the session that has waited longest
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch next\n  tmux bind-key g run-shell -b 'donewatch next >/dev/null'")]
pub struct Args {
    #[arg(help = session_argument::HELP, add = session_argument::candidates())]
    session: Option<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    let reader = lenient_reader(output::remark)?;
    let Some(id) = args.session.map_or_else(|| reader.next_in_line(), |name| reader.find(&name).map(Some))? else {
        output::print("No session needs you.")?;
        return Ok(Exit::SUCCESS);
    };
    let (view, way) = reader.go_to(id)?;
    let (title, state) = (SessionRow::from(&view).title(), view.status.name());
    output::print(match way {
        Some(way) => format!("{title} is {state}: {}\n{}", plain(&view.status.next_action), plain(&way)),
        None => format!("Went to {title}, which is {state}"),
    })?;
    Ok(Exit::SUCCESS)
}
