//! Standard output and error. Colour is dropped for a pipe, and a pipe that closed is no error.

use std::error::Error;
use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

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

/// Only an excerpt of a file has several lines. A name in any other message cannot start one.
pub fn complain(error: &anyhow::Error) {
    let shown = |cause: &(dyn Error + 'static)| match cause.downcast_ref() {
        Some(Excerpt(text)) => Vec::from_iter(text.lines().map(plain)).join("\n"),
        None => plain(&cause.to_string()),
    };
    remark(format_args!("error: {}", Vec::from_iter(error.chain().map(shown)).join(": ")));
}

/// A line for the person, and not for whatever reads the output.
pub fn remark(text: impl Display) {
    let _ = writeln!(anstream::stderr(), "{text}");
}
