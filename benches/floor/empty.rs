//! The floor for the hook: a program that does nothing.

fn main() {}
