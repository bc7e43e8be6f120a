//! Writes to standard output and standard error.
//! Colour is dropped for a pipe, a closed pipe is not an error, and progress is shown only on a terminal.

use std::error::Error;
use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::core::words::plain;
use crate::storage::config::Excerpt;

/// Prints the text and a newline.
pub fn print(text: impl Display) -> io::Result<()> {
    match anstream::stdout().lock().write_all(format!("{text}\n").as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    print(serde_json::to_string_pretty(value)?)
}

/// Prints an error with its causes.
/// Only an excerpt of a file keeps its line breaks, so that a name in any other message cannot start a new line.
pub fn complain(error: &anyhow::Error) {
    let shown = |cause: &(dyn Error + 'static)| match cause.downcast_ref() {
        Some(Excerpt(text)) => Vec::from_iter(text.lines().map(plain)).join("\n"),
        None => plain(&cause.to_string()),
    };
    remark(format_args!("error: {}", Vec::from_iter(error.chain().map(shown)).join(": ")));
}

/// Prints a line to standard error, for the person rather than for a program that reads the output.
pub fn remark(text: impl Display) {
    let _ = writeln!(anstream::stderr(), "{text}");
}

pub fn spinner() -> ProgressBar {
    spinner_among(&MultiProgress::new())
}

pub fn spinner_among(others: &MultiProgress) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}").expect("the template is valid");
    let spinner = others.add(ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear));
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(120));
    }
    spinner
}

/// Asks a question on the terminal. Anything but a yes is a no.
pub fn confirm(question: &str) -> io::Result<bool> {
    Ok(matches!(&*ask(&format!("{question} [y/N]"))?.to_lowercase(), "y" | "yes"))
}

pub fn ask(question: &str) -> io::Result<String> {
    write!(anstream::stderr(), "{question} ")?;
    Ok(io::stdin().lines().next().transpose()?.unwrap_or_default().trim().into())
}
