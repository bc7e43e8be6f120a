//! Whether the work meets its contract.

pub mod binding;
pub mod check;
pub mod contract;
pub mod judge;
pub mod kinds;
pub mod lint;
pub mod projects;
pub mod reading;
pub mod source;
pub mod suite;
pub mod task;
pub mod versions;
