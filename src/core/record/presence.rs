//! What no hook says: whether the client lives, and what its status file reads.

use serde::{Deserialize, Serialize};

use super::is_default;
use super::stamp::Stamp;

/// A pid is reused; a pid with its start time is not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: u32,
    /// In the system's own unit: clock ticks since boot on Linux, Unix microseconds on macOS.
    pub start: u64,
    /// The PID namespace, since a pid means nothing in another one.
    pub ns: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Presence {
    pub alive: bool,
    /// None while the client starts, or where it has no status file.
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
    /// No turn, but a background command or monitor runs.
    Shell,
    Idle,
    Permission,
    Question,
    /// In a turn, a dialog of the client's own. Between turns, a menu that the user opened, which asks nothing.
    Menu,
}
