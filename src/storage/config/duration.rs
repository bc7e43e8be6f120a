//! Durations as people write them: "90s", "15m", "1h 30m".

use std::time::Duration;
use std::{fmt, str};

use schemars::JsonSchema;
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer};

use crate::core::record::{Millis, millis};

const LONGEST: Duration = Duration::from_secs(100 * 366 * 86_400);

/// Letter case is ignored, so "5M" is five minutes and not five months.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let text = text.trim();
    if text != "0" && text.parse::<f64>().is_ok() {
        return Err(format!("the duration has no unit: write \"{text}s\" or \"{text}m\""));
    }
    match humantime::parse_duration(&text.to_lowercase()) {
        Ok(duration) if duration <= LONGEST => Ok(duration),
        Ok(_) => Err("the duration is over 100 years: write a shorter one".into()),
        Err(error) => Err(format!("not a duration ({error}): write one like \"90s\", \"15m\" or \"2h\"")),
    }
}

/// A duration with its unit, such as "90s", "15m" or "2h".
#[derive(Debug, Clone, Copy, Default, PartialEq, JsonSchema)]
#[schemars(rename = "Duration")]
pub struct TimeSpan(#[schemars(with = "String")] pub Duration);

impl TimeSpan {
    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub fn millis(self) -> Millis {
        millis(self.0)
    }
}

impl fmt::Display for TimeSpan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

impl<'de> Deserialize<'de> for TimeSpan {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl Visitor<'_> for TimeSpan {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a duration such as \"90s\"")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self, E> {
        parse_duration(text).map(Self).map_err(E::custom)
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Self, E> {
        self.visit_str(&number.to_string())
    }
}
