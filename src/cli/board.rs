//! `donewatch board`: tasks and asks on a shared board, with the flags, output and exit codes of `qwen board`.

use std::convert::Infallible;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;
use std::time::Duration;

use crate::alerts::board::{
    Ask, AskId, AskState, Board, Error, NewAsk, NewTask, Result, Task, TaskId, check_actor_name, check_board_name,
    find_home, one_line, printable,
};
use crate::platform::{Variables, WorkTree};

const EXIT_DECLINED: u8 = 2;
const EXIT_EXPIRED: u8 = 3;
const EXIT_STILL_OPEN: u8 = 4;

/// Keep a to-do list that people and agents on this machine share
#[derive(clap::Args)]
#[command(after_help = "Example:\n  donewatch board show --board team")]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
    /// Use this board. It must be named
    #[arg(long, global = true, value_name = "NAME")]
    board: Option<String>,
    /// Act under this name. All commands but `show` need it
    #[arg(long = "as", global = true, value_name = "NAME")]
    actor: Option<String>,
    /// Print one line of JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Print the board. With --as, print only that actor's tasks and asks
    #[command(after_help = "Example:\n  donewatch board show --board team --as dana")]
    Show,
    /// Add a pending task
    #[command(after_help = "Example:\n  donewatch board task \"Fix the date parser\" --board team --as lead")]
    Task {
        /// Say what is to be done
        #[arg(allow_negative_numbers = true)]
        subject: String,
        /// Offer it to this actor. Anyone may still claim it
        #[arg(long, value_name = "NAME")]
        owner: Option<String>,
    },
    /// Start on a task and become its owner
    #[command(after_help = "Example:\n  donewatch board claim \"$task\" --board team --as dana")]
    Claim {
        /// Give the task's id, or the start of it
        id: String,
    },
    /// Claim the oldest pending task. Those that are offered to you come first
    #[command(after_help = "Example:\n  donewatch board next --board team --as dana")]
    Next,
    /// Complete a task that you have claimed
    #[command(after_help = "Example:\n  donewatch board done \"$task\" --note \"Tests pass\" --board team --as dana")]
    Done {
        /// Give the task's id, or the start of it
        id: String,
        /// Leave this note on the task
        #[arg(long, value_name = "TEXT", allow_negative_numbers = true)]
        note: Option<String>,
    },
    /// Put a question to another actor
    #[command(
        after_help = "Example:\n  donewatch board ask lead \"Drop the old index?\" --wait --board team --as dana"
    )]
    Ask(Question),
    /// Answer an open ask that is addressed to you
    #[command(after_help = "Example:\n  donewatch board answer \"$ask\" \"Yes, drop it\" --board team --as lead")]
    Answer {
        /// Give the ask's id, or the start of it
        id: String,
        /// Give your answer
        #[arg(allow_negative_numbers = true)]
        answer: String,
    },
    /// Turn down an open ask that is addressed to you
    #[command(after_help = "Example:\n  donewatch board decline \"$ask\" \"Not my table\" --board team --as lead")]
    Decline {
        /// Give the ask's id, or the start of it
        id: String,
        /// Say why you will not answer
        #[arg(allow_negative_numbers = true)]
        reason: String,
    },
    /// Delete everyone's old completed tasks and settled asks
    #[command(after_help = "Example:\n  donewatch board prune --older-than 30 --board team --as lead")]
    Prune {
        /// Delete what was settled at least this many days ago
        #[arg(long, value_name = "DAYS", default_value = "7", value_parser = number, allow_negative_numbers = true)]
        older_than: f64,
    },
}

#[derive(clap::Args)]
struct Question {
    /// Name who should answer
    to: String,
    /// Say what you want to know
    #[arg(allow_negative_numbers = true)]
    question: String,
    /// Name the task that it concerns, by its id
    #[arg(long, value_name = "TASK")]
    about: Option<String>,
    /// Let the ask be answered for this many seconds
    #[arg(long, value_name = "SECONDS", default_value = "900", value_parser = number, allow_negative_numbers = true)]
    ttl: f64,
    /// Wait for the reply. The exit code is 0 if answered, 2 if declined, 3 if expired and 4 if still open
    #[arg(long)]
    wait: bool,
    /// Let --wait wait for this many seconds
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = number, allow_negative_numbers = true)]
    timeout: f64,
}

pub fn run(args: Args) -> ExitCode {
    args.execute().unwrap_or_else(|error| {
        complain(&error.to_string());
        ExitCode::FAILURE
    })
}

impl Args {
    fn execute(&self) -> Result<ExitCode> {
        let name = required("--board", &self.board)?;
        check_board_name(name)?;
        let board = Board::open(&find_home(&Variables::of_this_process())?, name)?;
        match &self.verb {
            Verb::Show => {
                let actor = if self.actor.is_some() { Some(self.actor()?) } else { None };
                let snapshot = board.show(actor)?;
                print(&if self.json { snapshot.to_json() } else { snapshot.to_text() })?;
            }
            Verb::Task { subject, owner } => {
                let task =
                    board.create_task(NewTask { subject, created_by: self.actor()?, owner: owner.as_deref() })?;
                self.print_task(&task, subject)?;
            }
            Verb::Claim { id } => {
                let actor = self.actor()?;
                self.print_task(&board.claim(&board.task_id(id)?, actor)?, &format!("claimed by {actor}"))?;
            }
            Verb::Next => {
                let here = WorkTree::current()?.repository_names();
                let (_, task) = board
                    .claim_next(self.actor()?, |task| here.is_empty() || task.is_for(&here))?
                    .ok_or(Error::Invalid("No task is pending.".into()))?;
                self.print_task(&task, &task.subject)?;
            }
            Verb::Done { id, note } => {
                let actor = self.actor()?;
                self.print_task(&board.done(&board.task_id(id)?, actor, note.as_deref())?, "completed")?;
            }
            Verb::Ask(question) => return self.ask(&board, question),
            Verb::Answer { id, answer } => {
                let actor = self.actor()?;
                self.print_ask(&board.answer(&board.ask_id(id)?, actor, answer)?, "answered")?;
            }
            Verb::Decline { id, reason } => {
                let actor = self.actor()?;
                self.print_ask(&board.decline(&board.ask_id(id)?, actor, reason)?, "declined")?;
            }
            Verb::Prune { older_than } => {
                self.actor()?;
                let pruned = board.prune(at_least(0.0, "--older-than", *older_than)?)?;
                print(&if self.json { pruned.to_json() } else { pruned.to_text() })?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn ask(&self, board: &Board, Question { to, question, about, ttl, wait, timeout }: &Question) -> Result<ExitCode> {
        let timeout = wait.then(|| at_least(0.0, "--timeout", *timeout)).transpose()?;
        let from = self.actor()?;
        let ttl_seconds = at_least(0.001, "--ttl", *ttl)?;
        let about: Option<TaskId> =
            about.as_deref().filter(|id| !id.is_empty()).map(|id| board.task_id(id)).transpose()?;
        let ask = board.create_ask(NewAsk { from, to, question, about: about.as_ref(), ttl_seconds })?;
        match timeout {
            Some(seconds) => self.wait(board, &ask.id, Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)),
            None => self.print_ask(&ask, &format!("-> {to}")).map(|()| ExitCode::SUCCESS),
        }
    }

    fn wait(&self, board: &Board, id: &AskId, patience: Duration) -> Result<ExitCode> {
        let ask = board.wait_for_reply(id, patience)?;
        let code = match ask.state {
            AskState::Answered => ExitCode::SUCCESS,
            AskState::Declined => EXIT_DECLINED.into(),
            AskState::Timeout => EXIT_EXPIRED.into(),
            AskState::Open => {
                complain(&format!("{id} is still open."));
                return Ok(EXIT_STILL_OPEN.into());
            }
        };
        let text = ask.answer.as_deref().map_or_else(|| ask.state.to_string(), printable);
        print(&if self.json { ask.to_json() } else { text })?;
        Ok(code)
    }

    fn actor(&self) -> Result<&str> {
        let actor = required("--as", &self.actor)?;
        check_actor_name(actor)?;
        Ok(actor)
    }

    fn print_task(&self, task: &Task, remark: &str) -> Result<()> {
        print(&if self.json { task.to_json() } else { format!("{} {}", task.id, printable(remark)) })
    }

    fn print_ask(&self, ask: &Ask, remark: &str) -> Result<()> {
        print(&if self.json { ask.to_json() } else { format!("{} {remark}", ask.id) })
    }
}

fn required<'a>(flag: &str, name: &'a Option<String>) -> Result<&'a str> {
    name.as_deref().filter(|name| !name.is_empty()).ok_or_else(|| Error::Invalid(format!("Pass {flag} <name>.")))
}

/// Parses a number, or returns NaN, so that [`at_least`] gives a word the same message as a number out of range.
fn number(text: &str) -> Result<f64, Infallible> {
    Ok(text.trim().parse().unwrap_or(f64::NAN))
}

fn at_least(minimum: f64, flag: &str, value: f64) -> Result<f64> {
    if value.is_finite() && value >= minimum {
        return Ok(value);
    }
    Err(Error::Invalid(format!("{flag} must be a finite number >= {minimum}.")))
}

/// Prints a line. A closed pipe, as after `head`, is not an error.
fn print(output: &str) -> Result<()> {
    match writeln!(io::stdout(), "{output}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn complain(message: &str) {
    let _ = writeln!(io::stderr(), "{}", one_line(message));
}
