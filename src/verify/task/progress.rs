//! Records which check is running, for the lists and the status line.

use std::io;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::folder::TaskFolder;
use super::report::VerdictReport;
use crate::core::record::{CheckOutcome, Millis};
use crate::platform::files::{read_json, write_json};
use crate::platform::now;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Progress {
    check: String,
    /// When the check began, in Unix time.
    pub began: Millis,
    /// How long the check took in the last verdict.
    usual: Option<Millis>,
}

impl Progress {
    pub fn of(check: &str, earlier: &VerdictReport) -> Self {
        let same = earlier
            .checks
            .iter()
            .map(|report| &report.result)
            .find(|result| result.name == check && result.result != CheckOutcome::Skipped);
        Self { check: check.into(), began: now().wall, usual: same.and_then(|result| result.duration_ms) }
    }

    /// Describes the progress, as in `"tests" for 22s, usually 40s`.
    pub fn in_words(&self, at: Millis) -> String {
        let seconds =
            |span: Millis| humantime::format_duration(Duration::from_secs(span.max(0).unsigned_abs().div_ceil(1000)));
        let usual = self.usual.map(|usual| format!(", usually {}", seconds(usual))).unwrap_or_default();
        format!("\"{}\" for {}{usual}", self.check, seconds(at - self.began))
    }
}

impl TaskFolder {
    pub fn save_progress(&self, progress: &Progress) -> io::Result<()> {
        write_json(&self.file("progress.json"), progress)
    }

    pub fn progress(&self) -> Option<Progress> {
        read_json(&self.file("progress.json")).ok()
    }
}
