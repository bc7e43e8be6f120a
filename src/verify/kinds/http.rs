//! `http`: a request gives the right status, and a body that fits.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use ureq::http::Request;

use super::kind::{Kind, Needs};
use super::stranger::stranger_at;
use crate::core::record::{CheckOutcome, Doubt, sha256_hex};
use crate::core::words::{counted, listed_if_any, pattern};
use crate::platform::{Url, Variables};
use crate::storage::config::TimeSpan;
use crate::verify::check::{CheckContext, Format, Judgement, Schema, Unmet, require};
use crate::verify::contract::ReadFile;

const MAX_BODY_MIB: u64 = 16;
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{(\w+)\}"));

/// The check passes when a request gets the right status, and a JSON body that fits a schema. It needs `status`, `schema` or both.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Http {
    /// The address of something that is deployed. A redirect is not followed.
    url: Option<Url>,
    /// The name of one of the contract's services, in place of a `url`.
    service: Option<String>,
    /// The path to ask that service for. Default: `/`.
    path: Option<String>,
    /// The request's method. Default: GET.
    method: Option<String>,
    /// A table of headers. In these and in the body, `${NAME}` stands for that variable, whose value is never stored or shown.
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// A value to send as JSON.
    json: Option<Value>,
    /// A text to send.
    body: Option<String>,
    /// The status that it must give. Default: 200.
    #[schemars(range(min = 200, max = 599))]
    status: Option<u16>,
    /// The JSON Schema that the body must fit: a file's path, or a table.
    schema: Option<Schema>,
    /// How long the whole answer may take. Default: 30s.
    timeout: Option<TimeSpan>,
}

impl Kind for Http {
    fn prepare(&mut self, read: &mut ReadFile) -> Result<()> {
        ensure!((200..600).contains(&self.status()), "`status` is not between 200 and 599: correct it");
        ensure!(
            self.status.is_some() || self.schema.is_some(),
            "any response would pass this check: add a `schema` for the body, or the `status` that you expect"
        );
        ensure!(self.url.is_some() != self.service.is_some(), "the check needs either a `service` or a `url`");
        ensure!(
            self.path.as_ref().is_none_or(|path| self.service.is_some() && path.starts_with('/')),
            "`path` must start with `/`, and needs a `service`"
        );
        ensure!(self.json.is_none() || self.body.is_none(), "the check has both `json` and `body`: leave one out");
        ensure!(
            self.method().bytes().all(|letter| letter.is_ascii_alphabetic()) && !self.method().is_empty(),
            "`method` must be a word such as POST"
        );
        self.schema.iter_mut().try_for_each(|schema| schema.prepare(read))
    }

    fn expected(&self) -> String {
        let body = self.schema.as_ref().map(|schema| format!(" with JSON that fits {schema}"));
        format!("{} answers {}{}", self.request_line(), self.status(), body.unwrap_or_default())
    }

    fn judge(&self, context: &CheckContext) -> Result<Judgement> {
        let mut values = Vec::new();
        let mut judgement = self.ask(context, &mut values).unwrap_or_else(Judgement::from);
        // The response may repeat what was sent, so the variables' values are hidden.
        values
            .iter()
            .filter(|value| !value.is_empty())
            .for_each(|value| judgement.found = judgement.found.replace(value, "[secret]"));
        let Some(stranger) = self.url.as_ref().and_then(|url| stranger_at(url, context)) else { return Ok(judgement) };
        judgement.found += &format!(", but {}", stranger.words);
        if judgement.outcome == CheckOutcome::Passed && !stranger.may_reload {
            (judgement.outcome, judgement.doubt) = (CheckOutcome::Error, Some(Doubt::NeedsReview));
        }
        Ok(judgement)
    }

    fn ask_only_if_it_works(&mut self) -> bool {
        self.service.is_some()
    }

    fn needs(&self) -> Needs<'_> {
        let sends = !self.headers.is_empty() || self.method() != "GET" || self.json.is_some() || self.body.is_some();
        let sent =
            self.headers.values().cloned().chain(self.body.clone()).chain(self.json.as_ref().map(Value::to_string));
        let variables = listed_if_any(
            sent.flat_map(|text| Vec::from_iter(VARIABLE.find_iter(&text).map(|used| used.as_str().to_owned()))),
        );
        let command =
            sends.then(|| self.request_line() + &variables.map(|names| format!(", with {names}")).unwrap_or_default());
        Needs {
            all_files: true,
            is_of_a_deployment: self.url.is_some(),
            service: self.service.as_deref(),
            command,
            time_limit: self.timeout(),
            ..Needs::default()
        }
    }
}

impl Http {
    /// Sends the request and judges the response. It adds the value of each variable that it sends to `values`.
    fn ask(&self, context: &CheckContext, values: &mut Vec<String>) -> Result<Judgement> {
        let mut filled = |text: &str, is_json: bool| {
            VARIABLE.captures_iter(text).try_fold(text.to_owned(), |text, used| {
                let value = context
                    .runner
                    .variable(&used[1])?
                    .with_context(|| format!("the variable {} is not set", &used[1]))?;
                let quoted = Value::from(&*value).to_string();
                values.push(value.clone());
                anyhow::Ok(text.replace(&used[0], if is_json { &quoted[1..quoted.len() - 1] } else { &value }))
            })
        };
        let of_the_service = || {
            let address = context
                .runner
                .address_of(self.service.as_deref().unwrap_or_default())
                .context("its service is not running")?;
            Url::try_from(address + self.path.as_deref().unwrap_or("/"))
                .map_err(|_| anyhow!("`path` has a character that must be written with %"))
        };
        let url = self.url.clone().map_or_else(of_the_service, Ok)?;
        let mut headers = BTreeMap::from([("accept".to_owned(), "application/json, */*".to_owned())]);
        headers.extend(self.json.as_ref().map(|_| ("content-type".into(), "application/json".into())));
        for (name, value) in &self.headers {
            headers.insert(name.to_lowercase(), filled(value, false)?);
        }
        let request = headers
            .iter()
            .fold(Request::builder().method(&*self.method()).uri(url.as_uri()), |request, (name, value)| {
                request.header(name, value)
            });
        let agent = url.agent(self.timeout(), &Variables::of_this_process());
        let answer = match self.json.as_ref().map(Value::to_string).or(self.body.clone()) {
            Some(body) => agent.run(request.body(filled(&body, self.json.is_some())?)?),
            None => agent.run(request.body(())?),
        };
        let mut response = answer.map_err(|error| self.explain(error))?;
        let status = response.status();
        require!(status == self.status(), "answered {status}");
        let Some(schema) = &self.schema else { return Ok(Judgement::passed(format!("answered {status}"))) };
        let body = response.body_mut().with_config().limit(MAX_BODY_MIB << 20).read_to_vec();
        let body = body.map_err(|error| self.explain(error))?;
        let judged =
            Format::Json.parse_bytes(&body).and_then(|values| values.iter().try_for_each(|it| schema.judge(it)));
        let judgement = match judged.with_context(|| format!("answered {status}, but its body is wrong")) {
            Ok(()) => Judgement::passed(format!("answered {status} with {}", counted(body.len() as u64, "byte"))),
            Err(error) => error.into(),
        };
        Ok(Judgement { digest: Some(sha256_hex(&body)), ..judgement })
    }

    fn method(&self) -> String {
        self.method.as_deref().unwrap_or("GET").trim().to_uppercase()
    }

    fn request_line(&self) -> String {
        let of_the_service =
            || format!("{} of {}", self.path.as_deref().unwrap_or("/"), self.service.as_deref().unwrap_or_default());
        format!("{} {}", self.method(), self.url.as_ref().map_or_else(of_the_service, ToString::to_string))
    }

    fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(TimeSpan::seconds(30)).0
    }

    fn status(&self) -> u16 {
        self.status.unwrap_or(200)
    }

    /// Converts a request's error. A server that is down or hangs up fails the check.
    /// A slow server or a network error may not be the work's fault, so the check is not judged.
    fn explain(&self, error: ureq::Error) -> anyhow::Error {
        match error {
            ureq::Error::Io(cause) if cause.kind() == ErrorKind::ConnectionRefused => {
                Unmet("the connection was refused: nothing listens there".into()).into()
            }
            ureq::Error::Io(cause) if matches!(cause.kind(), ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset) => {
                Unmet("the server hung up before the end of its answer".into()).into()
            }
            ureq::Error::Timeout(_) => anyhow!("no full answer within {}", TimeSpan(self.timeout())),
            ureq::Error::BodyExceedsLimit(_) => anyhow!("the body is over the limit of {MAX_BODY_MIB} MiB"),
            other => anyhow::Error::new(other).context("no answer"),
        }
    }
}
