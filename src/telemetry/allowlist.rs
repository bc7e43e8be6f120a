//! Picks the numbers that are kept out of an export. Session ids are hashed here, and all other text ends here.

use std::collections::BTreeMap;

use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::logs::v1::LogRecord;
use opentelemetry_proto::tonic::metrics::v1::{AggregationTemporality, NumberDataPoint, metric, number_data_point};
use opentelemetry_proto::tonic::resource::v1::Resource;
use prost::Message;

use crate::journal::Key;
use crate::record::{Cost, Measure, Millis, SampleId, SessionId, sha256_hex};

/// Where the client puts a conversation's text when a content switch is on.
const CONTENT: [&str; 7] =
    ["prompt", "prompt_text", "response", "system_prompt", "tool_parameters", "tool_input", "body"];

pub enum Amount {
    /// Of an event or a delta.
    Once(Vec<(Measure, u64)>),
    /// Of a cumulative sum, whose id holds its start.
    SoFar(Measure, u64),
}

#[derive(Default)]
pub struct Harvest {
    pub samples: BTreeMap<SessionId, Vec<(SampleId, Amount)>>,
    /// Wanted, but with no session or no temporality.
    pub rejected: i64,
    pub has_content: bool,
}

#[derive(Clone, Copy)]
struct Attributes<'a>(&'a [KeyValue]);

impl<'a> Attributes<'a> {
    fn of(resource: Option<&'a Resource>) -> Self {
        Self(resource.map_or(&[], |resource| &resource.attributes))
    }

    fn get(self, name: &str) -> Option<&'a Value> {
        self.0.iter().find(|attribute| attribute.key == name)?.value.as_ref()?.value.as_ref()
    }

    fn text(self, name: &str) -> Option<&'a str> {
        text(self.get(name)?)
    }

    /// The client sends some numbers as text.
    fn number(self, name: &str) -> Option<f64> {
        match self.get(name)? {
            Value::IntValue(number) => Some(*number as f64),
            Value::DoubleValue(number) => Some(*number),
            other => text(other)?.parse().ok(),
        }
    }
}

fn text(value: &Value) -> Option<&str> {
    match value {
        Value::StringValue(text) if !text.is_empty() => Some(text),
        Value::BoolValue(truth) => Some(if *truth { "true" } else { "false" }),
        _ => None,
    }
}

/// In the measure's own unit. What is negative, infinite or no number counts as nothing.
fn scaled(measure: Measure, value: f64) -> u64 {
    let unit = match measure {
        Measure::CostNanoUsd => Cost::PER_USD,
        Measure::ActiveMs => 1_000.0,
        _ => 1.0,
    };
    if value.is_finite() { (value * unit).round() as u64 } else { 0 }
}

fn event_name(record: &LogRecord) -> Option<&str> {
    let own = Some(record.event_name.as_str()).filter(|name| !name.is_empty());
    let body = || text(record.body.as_ref()?.value.as_ref()?);
    let name = Attributes(&record.attributes).text("event.name").or(own).or_else(body)?;
    Some(name.trim_start_matches("claude_code."))
}

fn measures_of_event(name: &str, attributes: Attributes) -> Option<Vec<(Measure, u64)>> {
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
    let found = wanted.filter_map(|(measure, name)| Some((measure, scaled(measure, attributes.number(name)?))));
    Some(found.chain([(counted, 1)]).collect())
}

fn measure_of_point(name: &str, point: &NumberDataPoint) -> Option<(Measure, u64)> {
    let measure = match (name.strip_prefix("claude_code.")?, Attributes(&point.attributes).text("type")) {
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
    };
    let value = match point.value? {
        number_data_point::Value::AsDouble(value) => value,
        number_data_point::Value::AsInt(value) => value as f64,
    };
    Some((measure, scaled(measure, value)))
}

/// The same in any batch, either encoding and any order of attributes.
fn sample_id(key: &Key, name: &str, nanos: u64, attributes: Attributes) -> SampleId {
    let mut parts: Vec<_> = attributes.0.iter().map(Message::encode_length_delimited_to_vec).collect();
    parts.sort_unstable();
    ((nanos / 1_000_000) as Millis, key.tag(&format!("{name} {nanos} {}", sha256_hex(parts.concat()))))
}

impl Harvest {
    pub fn of_logs(export: &ExportLogsServiceRequest, key: &Key) -> Self {
        let mut harvest = Self::default();
        for batch in &export.resource_logs {
            for record in batch.scope_logs.iter().flat_map(|scope| &scope.log_records) {
                let own = Attributes(&record.attributes);
                harvest.has_content |= CONTENT.iter().any(|name| own.text(name).is_some_and(|it| it != "<REDACTED>"));
                let Some(name) = event_name(record) else { continue };
                let Some(measures) = measures_of_event(name, own) else { continue };
                let nanos =
                    if record.time_unix_nano > 0 { record.time_unix_nano } else { record.observed_time_unix_nano };
                let sample = (sample_id(key, name, nanos, own), Amount::Once(measures));
                harvest.add(key, [own, Attributes::of(batch.resource.as_ref())], sample);
            }
        }
        harvest
    }

    pub fn of_metrics(export: &ExportMetricsServiceRequest, key: &Key) -> Self {
        let mut harvest = Self::default();
        for batch in &export.resource_metrics {
            for metric in batch.scope_metrics.iter().flat_map(|scope| &scope.metrics) {
                let Some(metric::Data::Sum(sum)) = &metric.data else { continue };
                for point in &sum.data_points {
                    let Some((measure, value)) = measure_of_point(&metric.name, point) else { continue };
                    let (nanos, amount) = match sum.aggregation_temporality() {
                        AggregationTemporality::Delta => (point.time_unix_nano, Amount::Once(vec![(measure, value)])),
                        AggregationTemporality::Cumulative => {
                            (point.start_time_unix_nano, Amount::SoFar(measure, value))
                        }
                        AggregationTemporality::Unspecified => {
                            harvest.rejected += 1;
                            continue;
                        }
                    };
                    let own = Attributes(&point.attributes);
                    let sample = (sample_id(key, &metric.name, nanos, own), amount);
                    harvest.add(key, [own, Attributes::of(batch.resource.as_ref())], sample);
                }
            }
        }
        harvest
    }

    fn add(&mut self, key: &Key, places: [Attributes; 2], sample: (SampleId, Amount)) {
        match places.into_iter().find_map(|attributes| attributes.text("session.id")) {
            Some(raw) => self.samples.entry(key.session(raw)).or_default().push(sample),
            None => self.rejected += 1,
        }
    }
}
