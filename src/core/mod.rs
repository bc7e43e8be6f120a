//! The records of a journal, and the state that they come to. No I/O and no clock.

pub mod record;
pub mod state;
pub mod words;
