//! One line of the doctor's report.

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Health {
    Ok,
    /// Something went wrong earlier, or could be better.
    Warning,
    /// Events, verdicts or alerts are being lost now, or others can read what is private.
    Broken,
}

/// Programs depend on these fields.
#[derive(Debug, Serialize)]
pub struct Diagnosis {
    pub check: &'static str,
    pub result: Health,
    pub found: String,
    pub fix: Option<String>,
}

/// A part of the set-up, by the name that `doctor` gives it.
#[derive(Clone, Copy)]
pub struct Component(pub &'static str);

impl Component {
    pub fn ok(self, found: impl Into<String>) -> Diagnosis {
        Diagnosis { check: self.0, result: Health::Ok, found: found.into(), fix: None }
    }

    pub fn warning(self, found: impl Into<String>, fix: impl Into<String>) -> Diagnosis {
        Diagnosis { result: Health::Warning, fix: Some(fix.into()), ..self.ok(found) }
    }

    pub fn broken(self, found: impl Into<String>, fix: impl Into<String>) -> Diagnosis {
        Diagnosis { result: Health::Broken, ..self.warning(found, fix) }
    }
}

pub const HOOK: Component = Component("hook");
