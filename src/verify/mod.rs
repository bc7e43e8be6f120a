//! Binds a session to a contract, takes its baseline, and judges the work.
