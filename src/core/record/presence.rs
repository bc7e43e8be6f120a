//! What no hook reports: whether the client is alive, and what its status file says.

use serde::{Deserialize, Serialize};

use super::is_default;
use super::stamp::Stamp;

/// Identifies a process by its pid and its start time, since the system reuses pids.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: u32,
    /// The start time in the system's own unit: clock ticks since boot on Linux, Unix microseconds on macOS.
    pub start: u64,
    /// The PID namespace, since a pid means nothing in another one.
    pub ns: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Presence {
    pub alive: bool,
    /// What the status file says. `None` while the client starts, or if it has no status file.
    pub activity: Option<Activity>,
    pub since: Stamp,
    /// This version of the client fires a hook when its user ends a turn.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reports_interrupts: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Activity {
    Busy,
    /// No turn is under way, but a background command or monitor runs.
    Shell,
    Idle,
    Permission,
    Question,
    /// During a turn, this is a dialog of the client's own.
    /// Between turns, it is a menu that the user opened, which asks nothing.
    Menu,
}
