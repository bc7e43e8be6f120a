//! Answers one HTTP request, with the status codes of the OTLP specification.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::{HeaderMap, Method, Request, Response, StatusCode};
use opentelemetry_proto::tonic::collector::logs::v1::{ExportLogsPartialSuccess, ExportLogsServiceResponse};
use opentelemetry_proto::tonic::collector::metrics::v1::{ExportMetricsPartialSuccess, ExportMetricsServiceResponse};

use super::allowlist::UsageSamples;
use super::exposition;
use super::exposition::Figures;
use super::reception::{Reception, lock};
use super::recorder::UsageRecorder;
use super::wire::{Encoding, MAX_BODY, Refusal, RpcStatus, TOO_LARGE, gunzip};
use crate::core::record::{Signal, sha256_hex};
use crate::platform::{Variables, now};
use crate::storage::config::Secret;
use crate::storage::journal::{key_or_create, log_fault};

/// The time limit for a request's head, and again for its body.
pub const PATIENCE: Duration = Duration::from_secs(10);

pub struct Endpoint {
    pub token: Option<Secret>,
    pub recorder: Mutex<UsageRecorder>,
    pub figures: Arc<Mutex<Figures>>,
    pub reception: Arc<Mutex<Reception>>,
}

type Answer = Response<Full<Bytes>>;

fn answer(content_type: &'static str, body: Vec<u8>) -> Answer {
    let mut answer = Response::new(body.into());
    answer.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    answer
}

fn value(headers: &HeaderMap, name: HeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

impl Endpoint {
    pub async fn serve(&self, request: Request<Incoming>) -> Answer {
        let encoding = Encoding::of(value(request.headers(), header::CONTENT_TYPE));
        let method = if request.uri().path() == "/metrics" { "GET" } else { "POST" };
        self.route(request, encoding).await.unwrap_or_else(|Refusal(status, message)| {
            let encoding = encoding.unwrap_or(Encoding::Json);
            let mut answer = answer(encoding.content_type(), encoding.encode(&RpcStatus { message: message.into() }));
            *answer.status_mut() = status;
            let advice = match status {
                StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
                StatusCode::METHOD_NOT_ALLOWED => Some((header::ALLOW, method)),
                _ => None,
            };
            answer.headers_mut().extend(advice.map(|(name, text)| (name, HeaderValue::from_static(text))));
            answer
        })
    }

    async fn route(&self, request: Request<Incoming>, encoding: Option<Encoding>) -> Result<Answer, Refusal> {
        self.admit(request.headers())?;
        let signal = match (request.uri().path(), request.method()) {
            ("/metrics", &Method::GET) => {
                return Ok(answer(exposition::CONTENT_TYPE, lock(&self.figures).render(now()).into()));
            }
            ("/v1/logs", &Method::POST) => Signal::Logs,
            ("/v1/metrics", &Method::POST) => Signal::Metrics,
            ("/metrics" | "/v1/logs" | "/v1/metrics", _) => {
                return Err(Refusal(StatusCode::METHOD_NOT_ALLOWED, "this path takes another method"));
            }
            _ => return Err(Refusal(StatusCode::NOT_FOUND, "the paths are /v1/logs, /v1/metrics and /metrics")),
        };
        let unsupported = |advice| Refusal(StatusCode::UNSUPPORTED_MEDIA_TYPE, advice);
        let encoding = encoding.ok_or(unsupported("send application/json or application/x-protobuf"))?;
        let body = match value(request.headers(), header::CONTENT_ENCODING).to_lowercase().as_str() {
            "" | "identity" => read(request.into_body()).await?,
            "gzip" => gunzip(&read(request.into_body()).await?)?.into(),
            _ => return Err(unsupported("compress with gzip, or not at all")),
        };
        let rejected = self.take(signal, encoding, &body)?;
        Ok(answer(encoding.content_type(), receipt(signal, encoding, rejected)))
    }

    fn admit(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        // After DNS rebinding, a web page needs no CORS preflight, but it cannot hide this header.
        if headers.contains_key(header::ORIGIN) {
            return Err(Refusal(StatusCode::FORBIDDEN, "requests from web pages are refused"));
        }
        let Some(token) = &self.token else { return Ok(()) };
        let (scheme, given) = value(headers, header::AUTHORIZATION).split_once(' ').unwrap_or_default();
        // Hashes are compared, so that the time the comparison takes reveals nothing of the token.
        let fits =
            token.read(&Variables::of_this_process()).is_ok_and(|token| sha256_hex(token) == sha256_hex(given.trim()));
        let refusal = Refusal(StatusCode::UNAUTHORIZED, "send the header `Authorization: Bearer TOKEN`");
        (fits && scheme.eq_ignore_ascii_case("bearer")).then_some(()).ok_or(refusal)
    }

    /// Journals the samples of an export, and then returns how many were rejected.
    fn take(&self, signal: Signal, encoding: Encoding, body: &[u8]) -> Result<i64, Refusal> {
        let mut recorder = lock(&self.recorder);
        let store = recorder.store.clone();
        let unavailable = |error: io::Error| {
            log_fault(&store, "cannot write telemetry to the journal", Some(error.kind()));
            Refusal(StatusCode::SERVICE_UNAVAILABLE, "the state folder cannot be written: try again")
        };
        let key = key_or_create(&store).map_err(unavailable)?;
        let samples = match signal {
            Signal::Logs => UsageSamples::of_logs(&encoding.decode(body)?, &key),
            _ => UsageSamples::of_metrics(&encoding.decode(body)?, &key),
        };
        lock(&self.reception).note_arrival(samples.has_content);
        samples
            .samples
            .into_iter()
            .try_for_each(|(id, samples)| recorder.enter(id, signal, samples))
            .map_err(unavailable)?;
        Ok(samples.rejected)
    }
}

async fn read(body: Incoming) -> Result<Bytes, Refusal> {
    if body.size_hint().lower() > MAX_BODY as u64 {
        return Err(TOO_LARGE);
    }
    match tokio::time::timeout(PATIENCE, Limited::new(body, MAX_BODY).collect()).await {
        Ok(Ok(whole)) => Ok(whole.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(TOO_LARGE),
        Ok(Err(_)) => Err(Refusal(StatusCode::BAD_REQUEST, "the body was cut off")),
        Err(_) => Err(Refusal(StatusCode::REQUEST_TIMEOUT, "the body did not arrive within 10 s")),
    }
}

fn receipt(signal: Signal, encoding: Encoding, rejected: i64) -> Vec<u8> {
    let complaint = (rejected > 0).then(|| "each needs a session.id, and a sum needs a temporality".to_owned());
    match signal {
        Signal::Logs => {
            let partial = |error_message| ExportLogsPartialSuccess { rejected_log_records: rejected, error_message };
            encoding.encode(&ExportLogsServiceResponse { partial_success: complaint.map(partial) })
        }
        _ => {
            let partial = |error_message| ExportMetricsPartialSuccess { rejected_data_points: rejected, error_message };
            encoding.encode(&ExportMetricsServiceResponse { partial_success: complaint.map(partial) })
        }
    }
}
