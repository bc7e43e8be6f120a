//! The user's `config.toml`. Every key is optional, and so is the file.

use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::de::Deserializer;

use super::{Flaw, Source, Span, Telemetry, config_file};
use crate::state::Leases;

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    lease: Option<Span>,
    background_lease: Option<Span>,
    max_verifiers: Option<NonZeroU32>,
    retention: Option<Span>,
    pub telemetry: Option<Telemetry>,
    /// The routes are read by the code that knows their sinks.
    #[serde(rename = "route")]
    _route: IgnoredAny,
}

impl Settings {
    pub fn load() -> Result<Self> {
        match Source::read(&config_file()?)? {
            Some(source) => Self::parse(&source).map_err(|flaw| source.blame(flaw)),
            None => Ok(Self::default()),
        }
    }

    pub fn parse(source: &Source) -> Result<Self, Flaw> {
        Ok(Self::deserialize(Deserializer::from(source.toml()?))?)
    }

    pub fn leases(&self) -> Leases {
        let default = Leases::default();
        Leases {
            turn: self.lease.map_or(default.turn, Span::millis),
            background: self.background_lease.map_or(default.background, Span::millis),
        }
    }

    pub fn retention(&self) -> Duration {
        self.retention.unwrap_or(Span::seconds(30 * 86_400)).0
    }

    /// How many sessions may run commands of their contracts at once.
    pub fn max_verifiers(&self) -> u32 {
        self.max_verifiers.map_or(4, NonZeroU32::get)
    }
}
