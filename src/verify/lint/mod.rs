//! Detects and runs the project's linters and type checkers, and works out which of their findings are new.

mod comparison;
mod tools;

pub use comparison::Linter;
pub use tools::{REWRITING, Tool, others_named_in};
