//! The end of an output of any length, in bounded memory.

#[derive(Debug, Default)]
pub struct Tail {
    bytes: Vec<u8>,
}

impl Tail {
    const KEPT: usize = 4_000;

    pub fn push(&mut self, chunk: &[u8]) {
        self.bytes.extend_from_slice(&chunk[chunk.len().saturating_sub(Self::KEPT)..]);
        self.bytes.drain(..self.bytes.len().saturating_sub(Self::KEPT));
    }

    /// Without colour codes, and without what the cut left of a character.
    pub fn text(&self) -> String {
        let text = String::from_utf8_lossy(&self.bytes);
        let plain = anstream::adapter::strip_str(text.trim_start_matches(char::REPLACEMENT_CHARACTER)).to_string();
        plain.trim_end().to_owned()
    }
}
