//! Adds and removes the variables that make the client export its telemetry to donewatch.

use std::env;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::clients::settings::{Document, value_of};

/// This variable holds the endpoint that donewatch set, then the names of the variables that the user had set before.
pub const OWNERSHIP_VARIABLE: &str = "DONEWATCH_TELEMETRY";
const ENABLE: &str = "CLAUDE_CODE_ENABLE_TELEMETRY";
pub const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const HEADERS: &str = "OTEL_EXPORTER_OTLP_HEADERS";

pub const CONTENT_SWITCHES: [&str; 7] = [
    "OTEL_LOG_USER_PROMPTS",
    "OTEL_LOG_ASSISTANT_RESPONSES",
    "OTEL_LOG_SYSTEM_PROMPTS",
    "OTEL_LOG_TOOL_DETAILS",
    "OTEL_LOG_TOOL_CONTENT",
    "OTEL_LOG_RAW_API_BODIES",
    "OTEL_LOG_MANAGED_SETTINGS",
];

#[derive(Default)]
pub struct Exporter {
    pub endpoint: String,
    pub token: Option<String>,
}

impl Exporter {
    fn variables(&self) -> impl Iterator<Item = (&'static str, Option<String>)> {
        let fixed = [
            (ENABLE, "1"),
            ("OTEL_METRICS_EXPORTER", "otlp"),
            ("OTEL_LOGS_EXPORTER", "otlp"),
            ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf"),
            (ENDPOINT, &self.endpoint),
        ];
        let all = fixed.into_iter().chain(CONTENT_SWITCHES.map(|switch| (switch, "0")));
        let headers = self.token.as_ref().map(|token| format!("Authorization=Bearer {token}"));
        all.map(|(name, value)| (name, Some(value.to_owned()))).chain([(HEADERS, headers)])
    }
}

/// Lists the variables that the user had set before.
/// Returns `None` unless donewatch set the exporter, and the endpoint is unchanged.
fn receipt(settings: &Value) -> Option<Vec<&str>> {
    let mut words = settings["env"][OWNERSHIP_VARIABLE].as_str()?.split(' ');
    (settings["env"][ENDPOINT] == words.next()?).then(|| words.collect())
}

pub(super) fn has_receipt(settings: &Value) -> bool {
    !settings["env"][OWNERSHIP_VARIABLE].is_null()
}

/// Returns the name of a variable, in the settings or in this shell, by which the user has chosen where telemetry goes.
pub fn users_own_exporter(settings: &Value) -> Option<String> {
    if receipt(settings).is_some() {
        return None;
    }
    let decides = |(name, value): &(String, String)| match name.as_str() {
        _ if value.is_empty() => false,
        ENABLE => matches!(value.as_str(), "0" | "false"),
        name => name.starts_with("OTEL_EXPORTER_") || (name.starts_with("OTEL_") && name.ends_with("_EXPORTER")),
    };
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let written = settings["env"].as_object().into_iter().flatten().map(|(name, value)| (name.clone(), text(value)));
    // A shell inside a session has inherited the variables that donewatch set, so it is ignored.
    let shell = env::vars_os().filter(|_| env::var_os(OWNERSHIP_VARIABLE).is_none());
    let shell = shell.filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    written.chain(shell).find(decides).map(|(name, _)| name)
}

/// Writes the exporter's variables, or removes them if `wanted` is `None`. A variable that the user set never changes.
pub fn set(text: &str, wanted: Option<&Exporter>) -> Result<String> {
    let (settings, document) = (value_of(text)?, Document::parse(text)?);
    if wanted.is_none() && !has_receipt(&settings) {
        return Ok(text.to_owned());
    }
    let variables = document.object().object_value_or_create("env").context("its \"env\" is not an object")?;
    let put = |name: &str, value: Option<String>| match (variables.get(name), value) {
        (Some(property), Some(value)) => property.set_value(value.into()),
        (Some(property), None) => property.remove(),
        (None, Some(value)) => drop(variables.append(name, value.into())),
        (None, None) => {}
    };
    let (receipt, nothing, mut theirs) = (receipt(&settings), Exporter::default(), Vec::new());
    for (name, value) in wanted.unwrap_or(&nothing).variables() {
        let is_set = !matches!(&settings["env"][name], Value::Null) && settings["env"][name] != "";
        if receipt.as_ref().map_or(is_set, |theirs| theirs.contains(&name)) {
            theirs.push(name);
        } else {
            put(name, value.filter(|_| wanted.is_some()));
        }
    }
    put(OWNERSHIP_VARIABLE, wanted.map(|wanted| [&[wanted.endpoint.as_str()], &theirs[..]].concat().join(" ")));
    if variables.properties().is_empty() {
        document.object().get("env").into_iter().for_each(|property| property.remove());
    }
    document.text()
}
