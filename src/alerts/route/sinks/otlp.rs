//! `otlp`: each change of state as a log record, to any collector that takes OTLP over HTTP.

use std::collections::BTreeMap;
use std::time::Duration;

use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue};
use opentelemetry_proto::tonic::logs::v1::{LogRecord, ResourceLogs, ScopeLogs, SeverityNumber};
use opentelemetry_proto::tonic::resource::v1::Resource;
use prost::Message as _;
use serde::Deserialize;

use super::post::Address;
use super::{Audience, Need, SendFailure, Sink};
use crate::alerts::route::alert::Message;
use crate::core::record::Stamp;
use crate::platform::now;
use crate::storage::config::Secret;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Otlp {
    url: Address,
    #[serde(default)]
    headers: BTreeMap<String, Secret>,
}

impl Sink for Otlp {
    fn audience(&self) -> Audience {
        Audience::StateLog
    }

    fn target(&self) -> String {
        self.url.target()
    }

    fn needs(&self) -> Vec<Need<'_>> {
        [&self.url.0].into_iter().chain(self.headers.values()).map(Need::Secret).collect()
    }

    fn send(&self, message: &Message, timeout: Duration) -> Result<(), SendFailure> {
        let mut headers = vec![("Content-Type", "application/x-protobuf".into())];
        for (name, value) in &self.headers {
            headers.push((name, value.read(&message.variables)?));
        }
        self.url.or_path("/v1/logs", &message.variables)?.post(
            &headers,
            &export(record(message)).encode_to_vec(),
            &message.variables,
            timeout,
        )
    }
}

fn text(text: impl ToString) -> Value {
    Value::StringValue(text.to_string())
}

fn attributes(all: impl IntoIterator<Item = (&'static str, Option<Value>)>) -> Vec<KeyValue> {
    let known = all.into_iter().filter(|(_, value)| value.is_some());
    known
        .map(|(key, value)| KeyValue { key: key.into(), value: Some(AnyValue { value }), ..KeyValue::default() })
        .collect()
}

fn record(message: &Message) -> LogRecord {
    let (alert, view) = (&message.alert, message.session());
    let nanos = |at: Stamp| u64::try_from(at.wall).unwrap_or_default().saturating_mul(1_000_000);
    let severity = if message.needs_a_person() { SeverityNumber::Warn } else { SeverityNumber::Info };
    LogRecord {
        time_unix_nano: nanos(view.map_or_else(now, |view| view.status.since)),
        observed_time_unix_nano: nanos(now()),
        severity_number: severity.into(),
        event_name: if alert.test { "donewatch.test" } else { "donewatch.state" }.into(),
        body: Some(AnyValue { value: Some(text(message.title())) }),
        attributes: attributes([
            ("log.record.uid", Some(text(&alert.id))),
            ("donewatch.session", alert.session.map(text)),
            ("donewatch.state", Some(text(alert.state))),
            ("donewatch.reason", alert.reason.map(text)),
            ("donewatch.open", view.map(|view| Value::BoolValue(view.session.is_open()))),
            ("donewatch.label", alert.label.as_ref().map(text)),
            ("donewatch.task", alert.task.as_ref().map(text)),
            ("donewatch.tool", alert.tool.as_ref().map(text)),
            ("donewatch.owner", Some(text(&alert.owner))),
            ("donewatch.next_action", Some(text(&alert.next_action))),
            (
                "donewatch.cost_usd",
                view.and_then(|view| view.session.meter.usage()).map(|usage| Value::DoubleValue(usage.cost_usd)),
            ),
        ]),
        ..LogRecord::default()
    }
}

fn export(record: LogRecord) -> ExportLogsServiceRequest {
    let service = [("service.name", "donewatch"), ("service.version", env!("CARGO_PKG_VERSION"))];
    let attributes = attributes(service.map(|(key, value)| (key, Some(text(value)))));
    let batch = ResourceLogs {
        resource: Some(Resource { attributes, ..Resource::default() }),
        scope_logs: vec![ScopeLogs { log_records: vec![record], ..ScopeLogs::default() }],
        ..ResourceLogs::default()
    };
    ExportLogsServiceRequest { resource_logs: vec![batch] }
}
