//! The present moment, on both clocks.

use chrono::{FixedOffset, Offset, Utc};

use super::system;
use crate::record::Stamp;

pub fn now() -> Stamp {
    Stamp { wall: Utc::now().timestamp_millis(), boot: system::boot(), awake: system::awake() }
}

/// How far local time is from UTC now. chrono's own answer would load CoreFoundation at each start of the hook.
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
