//! Reads JSON, TOML and YAML into the values that a JSON Schema judges.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_saphyr::{Error, NonFiniteFloatPolicy};

use crate::storage::config::decode_exactly;
use crate::verify::check::judgement::Unmet;
use crate::verify::check::require;

/// The most parser events that the aliases of one YAML file may expand to. A list or a map counts twice.
const MAX_REPEATED: usize = 2_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Format {
    Json,
    /// One JSON value on each line.
    #[serde(alias = "ndjson")]
    #[strum(to_string = "JSON Lines")]
    Jsonl,
    Toml,
    #[serde(alias = "yml")]
    Yaml,
    /// Not parsed, whatever its extension.
    Text,
}

impl Format {
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        match path.as_ref().extension()?.to_ascii_lowercase().to_str()? {
            "json" => Some(Self::Json),
            "jsonl" | "ndjson" => Some(Self::Jsonl),
            "toml" => Some(Self::Toml),
            "yaml" | "yml" => Some(Self::Yaml),
            _ => None,
        }
    }

    /// Parses the text into at least one value. A YAML file may hold several.
    pub fn parse(self, text: &str) -> Result<Vec<Value>> {
        let parsed = match self {
            Self::Json | Self::Jsonl => {
                serde_json::from_str(text).map(|value| vec![value]).map_err(|it| it.to_string())
            }
            Self::Toml => parse_toml(text).map(|value| vec![value]),
            Self::Yaml => parse_yaml(text)?,
            Self::Text => Ok(vec![text.into()]),
        };
        let values = parsed.map_err(|cause| self.unreadable(cause))?;
        require!(!values.is_empty(), "holds no data");
        Ok(values)
    }

    pub fn parse_bytes(self, bytes: &[u8]) -> Result<Vec<Value>> {
        self.parse(&decode_exactly(bytes).ok_or_else(|| Unmet(format!("not UTF-8 text, as {self} must be")))?)
    }

    /// Turns a parser's error into a failure of the check, unless the file only exceeds what `Value` can hold.
    /// That is no fault of the file, and serde_json shows it only in its message.
    pub fn unreadable(self, cause: impl ToString) -> anyhow::Error {
        let cause = cause.to_string();
        if ["recursion limit exceeded", "number out of range"].iter().any(|it| cause.contains(it)) {
            return anyhow!("this {self} is over a limit of depth, or of the size of a number: {cause}");
        }
        Unmet(format!("not valid {self}: {cause}")).into()
    }
}

/// Converts a JSON error. An I/O error does not fail the check, since it says nothing about the file's content.
pub fn json_error(error: serde_json::Error) -> anyhow::Error {
    if error.is_io() { error.into() } else { Format::Json.unreadable(error) }
}

/// Parses YAML within limits, since aliases can expand far beyond the size of the file.
/// The outer error is for an exceeded limit, which is no fault of the file. The inner one is for invalid YAML.
fn parse_yaml(text: &str) -> Result<Result<Vec<Value>, String>> {
    let most = 4 * text.len() + MAX_REPEATED;
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_REPEATED },
        budget: serde_saphyr::budget! {
            max_events: most,
            max_nodes: most,
            max_aliases: most,
            max_anchors: most,
            max_documents: most,
            max_merge_keys: most,
            max_recorded_anchor_events: most,
            max_total_scalar_bytes: text.len() + (64 << 20),
            enforce_alias_anchor_ratio: false,
        },
    };
    let parsed = serde_saphyr::from_multiple_with_options(text, options);
    if let Err(error) = &parsed
        && (error.budget_breach().is_some() || matches!(error.original_error(), Error::AliasReplayLimitExceeded { .. }))
    {
        bail!("this YAML is over a limit of depth, or of what its aliases repeat: {error}");
    }
    Ok(parsed.map_err(|error| error.to_string()))
}

fn parse_toml(text: &str) -> Result<Value, String> {
    text.parse().map(|table| from_toml(toml::Value::Table(table))).map_err(|error: toml::de::Error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        format!("{} at line {}", error.message(), before.filter(|&byte| byte == b'\n').count() + 1)
    })
}

/// Converts TOML to JSON. A date becomes its text, whereas serde would wrap it in a table.
fn from_toml(value: toml::Value) -> Value {
    match value {
        toml::Value::Datetime(date) => date.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(from_toml).collect(),
        toml::Value::Table(table) => table.into_iter().map(|(key, value)| (key, from_toml(value))).collect(),
        plain => serde_json::json!(plain),
    }
}
