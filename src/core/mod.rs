//! The records of a journal, and the state that follows from them. No I/O and no clock.

pub mod record;
pub mod state;
pub mod words;
