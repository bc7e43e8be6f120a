//! Where things live: the files that people write, and the state folder.

pub mod config;
pub mod journal;
