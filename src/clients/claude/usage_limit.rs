//! Tells a subscription's usage limit from the API's rate limit. Only the message shows the difference, as in
//! "You've hit your weekly limit · resets Dec 31, 5:30am (Asia/Kolkata)".

use chrono::{DateTime, FixedOffset, NaiveTime};

use crate::core::record::{Millis, UsageLimit};

/// The number of days that are searched for the reset. The longest limit is a monthly one.
const MAX_DAYS: usize = 33;

/// Parses the message of a usage limit. `now` must be in the local zone, in which the client gives the time.
pub fn usage_limit(message: &str, now: DateTime<FixedOffset>) -> Option<UsageLimit> {
    let is_one =
        ["hit your", "usage limit", "out of usage", "out of extra usage"].iter().any(|it| message.contains(it));
    is_one.then(|| UsageLimit { resets_at: reset_time(message, now) })
}

fn reset_time(message: &str, now: DateTime<FixedOffset>) -> Option<Millis> {
    let when = message.split_once("resets ")?.1.split(['(', '·']).next()?.trim();
    let (day, clock) = when.rsplit_once(' ').unwrap_or(("", when));
    let (digits, half) = clock.split_at_checked(clock.len().checked_sub(2)?)?;
    let minutes = if digits.contains(':') { "" } else { ":00" };
    let clock = NaiveTime::parse_from_str(&format!("{digits}{minutes}{half}"), "%I:%M%p").ok()?;
    let day = day.split(',').next()?.trim_end_matches(" at");
    let days = now.date_naive().iter_days().take(MAX_DAYS);
    let named = days.filter(|it| day.is_empty() || it.format("%b %-d").to_string() == day);
    let times = named.filter_map(|it| it.and_time(clock).and_local_timezone(now.timezone()).single());
    // The message has no seconds, so a reset within the current minute would otherwise seem to be past.
    times.map(|it| it.timestamp_millis() + 60_000).find(|end| *end > now.timestamp_millis()).map(|end| end - 60_000)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reset_is_the_next_time_that_fits_the_message() {
        let at = |text: &str| DateTime::parse_from_rfc3339(&format!("{text}+05:30")).unwrap();
        let limit = |message: &str| usage_limit(message, at("2026-12-29T23:48:20")).map(|it| it.resets_at);
        for (when, want) in [
            ("1:48am", "2026-12-30T01:48:00"),
            ("11:48pm", "2026-12-29T23:48:00"),
            ("12pm", "2026-12-30T12:00:00"),
            ("Dec 31, 5am", "2026-12-31T05:00:00"),
            ("Jan 3, 2027, 5:30pm", "2027-01-03T17:30:00"),
            ("Jan 3 at 5pm", "2027-01-03T17:00:00"),
        ] {
            let message = format!("You've hit your weekly limit · resets {when} (Asia/Kolkata)");
            assert_eq!(limit(&message), Some(Some(at(want).timestamp_millis())), "{when}");
        }
        assert_eq!(limit("You've hit your limit · resets é"), Some(None));
        assert_eq!(limit("API Error: Request rejected (429) · Too many requests"), None);
    }
}
