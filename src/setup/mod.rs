//! A user's first steps: a contract to start from, a check of the installation, and a demo.

pub mod demo;
pub mod doctor;
pub mod recipes;
