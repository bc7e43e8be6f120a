//! What a person is shown.

mod hosts;
mod looking;
mod names;
mod status_line;
mod top;
