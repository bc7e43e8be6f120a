//! The project's linters and type checkers: how to know, call and read each, and what is new in what they find.

mod comparison;
mod tools;

pub use comparison::Linter;
pub use tools::{REWRITING, Tool, others_named_in};
