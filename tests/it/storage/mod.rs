//! What is stored, for how long, and what never is.

mod faults;
mod log;
mod privacy;
mod retention;
mod secrets;
mod stored;
