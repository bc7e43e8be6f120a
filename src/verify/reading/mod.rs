//! Finds what a reviewer would see by reading the changed source: code that is fitted to its tests, tests that check
//! nothing, renames, and changed functions. This module runs nothing.

mod changed_functions;
mod edit;
mod fitted;
mod hollow;
mod renames;
mod tricks;

pub use changed_functions::{Reversal, reversals};
pub use edit::{Edit, Remark};
pub use fitted::suspects_in;
pub use hollow::{emptied_tests, never_collected, only_reads_the_source};
pub use renames::Renames;
pub use tricks::tricks;
