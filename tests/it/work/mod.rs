//! Which changes count as the work of a session.

mod baseline;
mod false_done;
mod false_done_turns;
mod one_tree;
mod rule_model;
mod shared_tree;
