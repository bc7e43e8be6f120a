//! One line of the doctor's report.

use serde::Serialize;

use crate::verify::first_few;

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
pub struct Finding {
    pub check: &'static str,
    pub result: Health,
    pub found: String,
    pub fix: Option<String>,
}

/// A link of the chain, by the name that its findings have.
#[derive(Clone, Copy)]
pub struct Link(pub &'static str);

impl Link {
    pub fn ok(self, found: impl Into<String>) -> Finding {
        Finding { check: self.0, result: Health::Ok, found: found.into(), fix: None }
    }

    pub fn warning(self, found: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding { result: Health::Warning, fix: Some(fix.into()), ..self.ok(found) }
    }

    pub fn broken(self, found: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding { result: Health::Broken, ..self.warning(found, fix) }
    }
}

/// None where there is nothing to tell of.
pub fn listed(items: impl IntoIterator<Item = impl ToString>) -> Option<String> {
    let mut items = items.into_iter().peekable();
    items.peek().is_some().then(|| first_few(items, 6))
}

/// For a command that the user will paste.
pub fn quoted(path: &std::path::Path) -> String {
    shlex::try_quote(&path.to_string_lossy()).map(String::from).unwrap_or_default()
}
