#![allow(dead_code, unused_imports)]
mod claude;
mod config;
mod contract;
mod journal;
mod process;
mod record;
mod state;
