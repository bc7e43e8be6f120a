//! One thing that a check has found, as data that can be counted and recognised in a later verdict.

use serde::{Deserialize, Serialize};

use crate::core::record::sha256_hex;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// The check fails.
    Failure,
    /// The check could not be judged.
    Error,
    /// A person decides.
    Review,
    /// It changes no result.
    Note,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finding {
    pub id: String,
    pub rule: String,
    pub severity: Severity,
    /// The test that it is about, or else the check.
    pub subject: String,
    /// The test's file, package or target.
    pub place: Option<String>,
}

impl Finding {
    /// Two findings of one rule and subject have the same id only if they have the same `evidence`.
    pub fn new(rule: &str, severity: Severity, subject: String, evidence: &str) -> Self {
        let id = sha256_hex([rule, &subject, evidence].join("\0"))[..12].to_owned();
        Self { id, rule: rule.into(), severity, subject, place: None }
    }
}
