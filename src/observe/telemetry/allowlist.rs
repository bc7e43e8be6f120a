//! Picks the numbers to keep from an export. Session ids are hashed here, and all other text is dropped.

use std::collections::BTreeMap;

use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::logs::v1::LogRecord;
use opentelemetry_proto::tonic::metrics::v1::{AggregationTemporality, NumberDataPoint, metric, number_data_point};
use opentelemetry_proto::tonic::resource::v1::Resource;
use prost::Message;

use crate::clients::{Attributes, CLIENTS, Client, DEFAULT_CLIENT};
use crate::core::record::{Cost, Measure, Millis, SampleId, SessionId, sha256_hex};
use crate::storage::journal::Key;

pub enum Amount {
    /// The amounts of an event or a delta, which count once.
    Once(Vec<(Measure, u64)>),
    /// The running total of a cumulative sum. The sample's id holds the time at which the sum started.
    SoFar(Measure, u64),
}

#[derive(Default)]
pub struct UsageSamples {
    pub samples: BTreeMap<SessionId, Vec<(SampleId, Amount)>>,
    /// The number of wanted samples that had no session or no temporality.
    pub rejected: i64,
    pub has_content: bool,
}

#[derive(Clone, Copy)]
pub struct AttributeList<'a>(&'a [KeyValue]);

impl<'a> AttributeList<'a> {
    fn of(resource: Option<&'a Resource>) -> Self {
        Self(resource.map_or(&[], |resource| &resource.attributes))
    }

    fn get(self, name: &str) -> Option<&'a Value> {
        self.0.iter().find(|attribute| attribute.key == name)?.value.as_ref()?.value.as_ref()
    }
}

impl Attributes for AttributeList<'_> {
    fn text(&self, name: &str) -> Option<&str> {
        text(self.get(name)?)
    }

    /// The client sends some numbers as text.
    fn number(&self, name: &str) -> Option<f64> {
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

/// Converts a value to the measure's own unit. A negative or infinite value, or NaN, counts as zero.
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
    let attribute = || text(AttributeList(&record.attributes).get("event.name")?);
    let body = || text(record.body.as_ref()?.value.as_ref()?);
    attribute().or(own).or_else(body)
}

/// Finds the client by the name's prefix, and returns it with the rest of the name.
/// The default client may omit its prefix.
fn sender_of(name: &str) -> (&'static dyn Client, &str) {
    let named = CLIENTS.iter().find_map(|&client| Some((client, name.strip_prefix(client.facts().telemetry_prefix)?)));
    named.unwrap_or((DEFAULT_CLIENT, name))
}

fn measures_of_event(client: &dyn Client, name: &str, attributes: AttributeList) -> Option<Vec<(Measure, u64)>> {
    let found = client.usage()?.measures_of_event(name, &attributes)?;
    Some(found.into_iter().map(|(measure, value)| (measure, scaled(measure, value))).collect())
}

fn measure_of_point(name: &str, point: &NumberDataPoint) -> Option<(Measure, u64)> {
    let attributes = AttributeList(&point.attributes);
    let measure = CLIENTS
        .iter()
        .find_map(|it| it.usage()?.measure_of_metric(name.strip_prefix(it.facts().telemetry_prefix)?, &attributes))?;
    let value = match point.value? {
        number_data_point::Value::AsDouble(value) => value,
        number_data_point::Value::AsInt(value) => value as f64,
    };
    Some((measure, scaled(measure, value)))
}

/// Makes an id that is the same in any batch, in either encoding and with any order of attributes.
fn sample_id(key: &Key, name: &str, nanos: u64, attributes: AttributeList) -> SampleId {
    let mut parts: Vec<_> = attributes.0.iter().map(Message::encode_length_delimited_to_vec).collect();
    parts.sort_unstable();
    ((nanos / 1_000_000) as Millis, key.tag(&format!("{name} {nanos} {}", sha256_hex(parts.concat()))))
}

impl UsageSamples {
    pub fn of_logs(export: &ExportLogsServiceRequest, key: &Key) -> Self {
        let mut samples = Self::default();
        for batch in &export.resource_logs {
            for record in batch.scope_logs.iter().flat_map(|scope| &scope.log_records) {
                let own = AttributeList(&record.attributes);
                let (client, name) = sender_of(event_name(record).unwrap_or_default());
                let holds_text = |name: &&str| own.text(name).is_some_and(|it| it != "<REDACTED>");
                samples.has_content |= client.facts().content_attributes.iter().any(holds_text);

                let Some(measures) = measures_of_event(client, name, own) else { continue };
                let nanos =
                    if record.time_unix_nano > 0 { record.time_unix_nano } else { record.observed_time_unix_nano };
                let sample = (sample_id(key, name, nanos, own), Amount::Once(measures));
                samples.add(key, [own, AttributeList::of(batch.resource.as_ref())], sample);
            }
        }
        samples
    }

    pub fn of_metrics(export: &ExportMetricsServiceRequest, key: &Key) -> Self {
        let mut samples = Self::default();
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
                            samples.rejected += 1;
                            continue;
                        }
                    };
                    let own = AttributeList(&point.attributes);
                    let sample = (sample_id(key, &metric.name, nanos, own), amount);
                    samples.add(key, [own, AttributeList::of(batch.resource.as_ref())], sample);
                }
            }
        }
        samples
    }

    fn add(&mut self, key: &Key, places: [AttributeList; 2], sample: (SampleId, Amount)) {
        let names = || CLIENTS.iter().map(|client| client.facts().session_attribute);
        match places.iter().find_map(|attributes| names().find_map(|name| attributes.text(name))) {
            Some(raw) => self.samples.entry(key.session(raw)).or_default().push(sample),
            None => self.rejected += 1,
        }
    }
}
