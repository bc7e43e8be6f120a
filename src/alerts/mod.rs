//! Who is told what, and when.

pub mod board;
pub mod route;
pub mod watch;
