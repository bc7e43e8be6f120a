//! Standard output and error. Colour is dropped for a pipe, and a pipe that closed is no error.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use serde::Serialize;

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

/// A line for the person, and not for whatever reads the output.
pub fn remark(text: impl Display) {
    let _ = writeln!(anstream::stderr(), "{text}");
}
