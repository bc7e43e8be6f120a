//! Reads the present moment on both the wall clock and the awake clock.

use chrono::{FixedOffset, Offset, Utc};
use rustix::time::{ClockId, clock_gettime};

use super::system;
use crate::core::record::{Millis, Stamp};

pub fn now() -> Stamp {
    Stamp { wall: Utc::now().timestamp_millis(), boot: system::boot(), awake: system::awake() }
}

/// Returns the earliest time that a file made from now on can have. Linux stamps files by a clock that lags.
pub fn file_clock() -> Millis {
    #[cfg(target_os = "linux")]
    let clock = ClockId::RealtimeCoarse;
    #[cfg(not(target_os = "linux"))]
    let clock = ClockId::Realtime;
    let time = clock_gettime(clock);
    time.tv_sec * 1000 + time.tv_nsec / 1_000_000
}

/// Returns local time's current offset from UTC. Asking chrono would load CoreFoundation at each start of the hook.
pub fn local_zone() -> FixedOffset {
    let seconds = Utc::now().timestamp() as libc::time_t;
    // SAFETY: all zeroes are a valid `tm`, and both pointers are good for the length of the call.
    let offset = unsafe {
        let mut parts: libc::tm = std::mem::zeroed();
        libc::localtime_r(&raw const seconds, &raw mut parts);
        parts.tm_gmtoff
    };
    i32::try_from(offset).ok().and_then(FixedOffset::east_opt).unwrap_or(Utc.fix())
}
