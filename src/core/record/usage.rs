//! What a session consumed, by the client's own export. This is an allowlist: it holds numbers and nothing else.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::EnumCount;

use super::id::Tag;
use super::is_default;
use super::stamp::Millis;

/// Billionths of a dollar, so that sums are exact.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Cost(pub u64);

impl Cost {
    pub const PER_USD: f64 = 1e9;

    pub fn usd(self) -> f64 {
        self.0 as f64 / Self::PER_USD
    }
}

/// Formats an amount as in `$1.20`. An amount above zero never shows as `$0.00`.
pub fn dollars(usd: f64) -> String {
    if usd > 0.0 && usd < 0.005 { "<$0.01".into() } else { format!("${usd:.2}") }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, EnumCount)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    InputTokens,
    OutputTokens,
    CacheReadTokens,
    CacheCreationTokens,
    CostNanoUsd,
    Requests,
    ApiErrors,
    SessionStarts,
    Prompts,
    ToolSuccesses,
    ToolFailures,
    ToolsAccepted,
    ToolsRejected,
    LinesAdded,
    LinesRemoved,
    Commits,
    ActiveMs,
    #[serde(other)]
    Other,
}

/// The source of a usage record. Each source reports tokens and cost.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Signal {
    Logs,
    Metrics,
    /// The result that the client of a run prints when it ends.
    Result,
}

/// Identifies a log record, a data point or a cumulative series by its Unix time and a hash.
pub type SampleId = (Millis, Tag);

/// What one export added to one session.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Consumption {
    pub signal: Signal,
    pub added: BTreeMap<Measure, u64>,
    /// When the export's latest API request ended, in Unix time. Only logs report this.
    #[serde(default, skip_serializing_if = "is_default")]
    pub last_request: Option<Millis>,
    /// The samples that were counted, so that a later watcher recognises a repeat.
    #[serde(default, skip_serializing_if = "is_default")]
    pub samples: Vec<SampleId>,
    /// The cumulative series that the export advanced, and how far.
    #[serde(default, skip_serializing_if = "is_default")]
    pub series: Vec<(SampleId, u64)>,
}

/// A session's totals. Programs depend on these fields: add, but never rename or remove.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_creation_tokens: u64,
    pub cost_usd: f64,
    /// The number of API requests. `None` unless logs have arrived, since only they count requests.
    pub requests: Option<u64>,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        [self.input_tokens, self.output_tokens, self.cache_read_tokens, self.cache_creation_tokens]
            .into_iter()
            .fold(0, u64::saturating_add)
    }
}
