//! What a piece of work has changed since it began.

pub mod baseline;
pub mod tree;
