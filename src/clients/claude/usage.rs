//! Picks the numbers that are kept from the client's OpenTelemetry export.

use crate::clients::interface::Attributes;
use crate::core::record::Measure;

pub fn measures_of_event(name: &str, attributes: &dyn Attributes) -> Option<Vec<(Measure, f64)>> {
    let counted = match name {
        "api_request" => Measure::Requests,
        "api_error" => Measure::ApiErrors,
        "user_prompt" => Measure::Prompts,
        "tool_result" if attributes.text("success") == Some("true") => Measure::ToolSuccesses,
        "tool_result" => Measure::ToolFailures,
        "tool_decision" if attributes.text("decision") == Some("accept") => Measure::ToolsAccepted,
        "tool_decision" => Measure::ToolsRejected,
        _ => return None,
    };
    let of_a_request = [
        (Measure::InputTokens, "input_tokens"),
        (Measure::OutputTokens, "output_tokens"),
        (Measure::CacheReadTokens, "cache_read_tokens"),
        (Measure::CacheCreationTokens, "cache_creation_tokens"),
        (Measure::CostNanoUsd, "cost_usd"),
    ];
    let wanted = of_a_request.into_iter().filter(|_| counted == Measure::Requests);
    let found = wanted.filter_map(|(measure, name)| Some((measure, attributes.number(name)?)));
    Some(found.chain([(counted, 1.0)]).collect())
}

pub fn measure_of_metric(name: &str, attributes: &dyn Attributes) -> Option<Measure> {
    Some(match (name, attributes.text("type")) {
        ("token.usage", Some("input")) => Measure::InputTokens,
        ("token.usage", Some("output")) => Measure::OutputTokens,
        ("token.usage", Some("cacheRead")) => Measure::CacheReadTokens,
        ("token.usage", Some("cacheCreation")) => Measure::CacheCreationTokens,
        ("cost.usage", _) => Measure::CostNanoUsd,
        ("session.count", _) => Measure::SessionStarts,
        ("lines_of_code.count", Some("added")) => Measure::LinesAdded,
        ("lines_of_code.count", Some("removed")) => Measure::LinesRemoved,
        ("commit.count", _) => Measure::Commits,
        ("active_time.total", _) => Measure::ActiveMs,
        _ => return None,
    })
}
