//! A user's first steps.

mod demo;
mod doctor;
mod help;
mod recipes;
