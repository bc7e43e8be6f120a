//! `junit`: no test failed, and enough ran.

use std::num::NonZeroU64;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::{Kind, Needs};
use crate::core::words::{counted, listed};
use crate::verify::check::{CheckContext, Judgement, TestReport, read_text, require};

/// The check passes when a JUnit XML report shows that enough tests ran and none failed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Junit {
    /// The report, or a glob: the tests of all matches count together.
    path: String,
    /// With false, the file may be older than the task. Default: true.
    fresh: Option<bool>,
    /// How many tests must have run. Skipped ones did not. Default: 1.
    min_tests: Option<NonZeroU64>,
}

impl Kind for Junit {
    fn expected(&self) -> String {
        format!("{} shows that at least {} ran, and that none failed", self.path, counted(self.least(), "test"))
    }

    fn judge(&self, context: &CheckContext) -> Result<Judgement> {
        let (mut ran, mut skipped, mut failures) = (0, 0, Vec::new());
        for output in context.outputs(&self.path, self.fresh.unwrap_or(true))? {
            let report = read_text(&output.path).and_then(|text| TestReport::parse(&text)).context(output.name)?;
            ran += report.ran;
            skipped += report.skipped;
            failures.extend(report.failures);
        }
        let found = format!("{} ran, {skipped} skipped", counted(ran, "test"));
        require!(failures.is_empty(), "{found}; failed: {}", listed(failures));
        require!(ran >= self.least(), "{found}");
        Ok(Judgement::passed(found))
    }

    fn needs(&self) -> Needs<'_> {
        Needs { output: Some(&self.path), all_files: true, ..Needs::default() }
    }
}

impl Junit {
    fn least(&self) -> u64 {
        self.min_tests.map_or(1, NonZeroU64::get)
    }
}
