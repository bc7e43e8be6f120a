//! A moment on two clocks: the wall clock for people, and awake time for leases.

use std::time::Duration;

use chrono::{DateTime, SecondsFormat};
use serde::{Deserialize, Serialize};

pub type Millis = i64;

pub fn millis(duration: Duration) -> Millis {
    Millis::try_from(duration.as_millis()).unwrap_or(Millis::MAX)
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// Unix time.
    pub wall: Millis,
    /// Identifies the boot, since awake times can be compared only within one boot.
    pub boot: u32,
    /// Time since boot, less the time asleep.
    pub awake: Millis,
}

impl Stamp {
    /// Makes a stamp for a machine that never sleeps, as in a replay file.
    pub fn from_wall(wall: Millis) -> Self {
        Self { wall, boot: 0, awake: wall }
    }

    /// Returns the awake time since `earlier`, never negative. After a reboot, only the time in this boot counts.
    pub fn awake_since(self, earlier: Stamp) -> Millis {
        let elapsed = if self.boot == earlier.boot { self.awake.saturating_sub(earlier.awake) } else { self.awake };
        elapsed.max(0)
    }

    pub fn wall_since(self, earlier: Stamp) -> Millis {
        self.wall.saturating_sub(earlier.wall).max(0)
    }

    pub fn plus(self, span: Millis) -> Self {
        Self { wall: self.wall.saturating_add(span), awake: self.awake.saturating_add(span), ..self }
    }

    /// Returns the moment at which the wall clock read `wall`. If the machine slept between this stamp and `now`,
    /// the result has the latest possible awake time, so that no lease runs out early.
    pub fn carried_to(self, wall: Millis, now: Stamp) -> Self {
        Self { wall, boot: now.boot, awake: self.plus(wall.saturating_sub(self.wall)).awake.min(now.awake) }
    }

    pub fn rfc3339(self) -> String {
        DateTime::from_timestamp_millis(self.wall).unwrap_or_default().to_rfc3339_opts(SecondsFormat::Millis, true)
    }
}
