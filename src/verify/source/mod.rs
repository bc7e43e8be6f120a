//! Reads source files, manifests and test scripts. This module runs nothing.

pub mod doc_examples;
pub mod language;
pub mod manifest;
pub mod rust;
pub mod scripts;
pub mod syntax;
pub mod test_file;
