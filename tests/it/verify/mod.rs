//! Contracts, their checks, and the verdict.

mod accept;
mod binding;
mod command;
mod confinement;
mod confinement_verdicts;
mod containment;
mod continuation;
mod contract_errors;
mod earned;
mod environment;
mod gate;
mod kinds;
mod large_inputs;
mod lint;
mod projects;
mod review;
mod reviewing;
mod running;
mod services;
mod standing;
mod table_values;
mod tables;
mod test_proof;
mod test_runners;
mod typed_task;
