//! Runs clients while nobody is there.

pub mod batch;
pub mod run;
