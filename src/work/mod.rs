//! What a piece of work has changed since it began.

pub mod author;
pub mod baseline;
pub mod tree;
