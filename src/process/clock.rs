//! The present moment, on both clocks.

use super::system;
use crate::record::Stamp;

pub fn now() -> Stamp {
    Stamp { wall: chrono::Utc::now().timestamp_millis(), boot: system::boot(), awake: system::awake() }
}
