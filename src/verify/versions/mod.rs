//! Runs any command on another version of the files, in a copy where it can make no lasting change.

mod builds;
mod cargo;
mod copy;
mod executor;
mod go;
mod layout;
mod version;

pub use builds::{build_folder, remove_unused_builds};
pub use copy::remove_abandoned_copies;
pub use executor::{Checkout, Confinement, Executor, try_confinement};
pub use version::{FileContent, Version, without};
