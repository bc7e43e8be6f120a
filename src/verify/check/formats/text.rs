//! Reads files as text within limits of size, and shortens text for findings.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::rc::Rc;

use anyhow::{Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::storage::config::decode;

const MAX_FILE_MIB: u64 = 64;
const MAX_ROW_MIB: usize = 8;

/// Reads a whole file into memory. A file over `MAX_FILE_MIB` is an error.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let size = fs_err::metadata(path)?.len();
    ensure!(size <= MAX_FILE_MIB << 20, "over the limit of {MAX_FILE_MIB} MiB: check it with a `command`");
    Ok(fs_err::read(path)?)
}

pub fn read_text(path: &Path) -> Result<String> {
    Ok(decode(&read_bytes(path)?).replace("\r\n", "\n").replace('\r', "\n"))
}

/// Streams a file of any size, without its byte-order mark. UTF-16 is converted to UTF-8.
pub fn stream(path: &Path) -> io::Result<impl BufRead + use<>> {
    let file = fs_err::File::open(path)?;
    Ok(BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file)))
}

pub fn is_blank(path: &Path) -> io::Result<bool> {
    let first = stream(path)?.bytes().find(|byte| !byte.as_ref().is_ok_and(u8::is_ascii_whitespace));
    Ok(first.transpose()?.is_none())
}

/// Stops a parser from gathering one endless row in memory.
#[derive(Clone, Default)]
pub struct RowLimit(Rc<Cell<usize>>);

impl RowLimit {
    pub fn guard<R: Read>(&self, reader: R) -> impl Read + use<R> {
        Guarded(reader, self.clone())
    }

    pub fn next_row(&self) {
        self.0.set(0);
    }
}

struct Guarded<R>(R, RowLimit);

impl<R: Read> Read for Guarded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(reader, RowLimit(used)) = self;
        if used.get() > MAX_ROW_MIB << 20 {
            let message = format!("a row is over the limit of {MAX_ROW_MIB} MiB: look for a quote that is not closed");
            return Err(io::Error::other(message));
        }
        reader.read(buffer).inspect(|count| used.set(used.get() + count))
    }
}

/// Returns the first 80 characters of a text, with `...` if there are more.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
