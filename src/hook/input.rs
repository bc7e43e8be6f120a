//! Reads the payload, without counting on the client to close the pipe or even to write.

use std::io;
use std::time::{Duration, Instant};

use crate::clients::Payload;
use crate::platform::stdin;

const MAX_BYTES: usize = 64 << 20;
const CHUNK: usize = 64 << 10;
const SILENCE: Duration = Duration::from_secs(3);
/// The limit on the whole read, which is below the usual timeout that the hook is installed with.
const DEADLINE: Duration = Duration::from_secs(10);
/// A long payload is tested for completeness only after its writer has paused this long, and not at every chunk.
const PAUSE: Duration = Duration::from_millis(20);

pub struct Input {
    pub bytes: Vec<u8>,
    pub is_oversized: bool,
}

pub fn read() -> io::Result<Input> {
    let started = Instant::now();
    let mut input = Input { bytes: Vec::new(), is_oversized: false };
    let bytes = &mut input.bytes;
    while started.elapsed() < DEADLINE && stdin::is_ready(SILENCE) {
        bytes.reserve(CHUNK);
        if !stdin::read_more(bytes)? {
            break;
        }
        // Input beyond the limit is read and dropped, so that the client's write does not fail.
        input.is_oversized |= bytes.len() > MAX_BYTES;
        bytes.truncate(MAX_BYTES);
        let may_be_whole = !input.is_oversized && bytes.trim_ascii_end().ends_with(b"}");
        if may_be_whole && (bytes.len() < CHUNK || !stdin::is_ready(PAUSE)) && is_whole(bytes) {
            break;
        }
    }
    Ok(input)
}

fn is_whole(bytes: &[u8]) -> bool {
    !Payload::parse(bytes, &[]).1.is_err_and(|error| error.is_eof())
}
