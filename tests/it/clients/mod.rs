//! Installing the hook in each client, and what it makes of their events.

mod copilot_and_opencode;
mod hook;
mod install;
mod modes;
mod other_clients;
mod plugin;
mod telemetry_install;
