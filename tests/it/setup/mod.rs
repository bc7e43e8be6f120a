//! A user's first steps.

mod demo;
mod doctor;
mod first_run;
mod help;
mod manual;
mod recipes;
