//! `http`: a GET gives the right status, and a body that fits.

use std::io::ErrorKind;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::{Kind, Needs};
use crate::core::record::sha256_hex;
use crate::core::words::counted;
use crate::platform::{Url, Variables};
use crate::storage::config::TimeSpan;
use crate::verify::check::{CheckContext, Format, Judgement, Schema, Unmet, require};
use crate::verify::contract::ReadFile;

const MAX_BODY_MIB: u64 = 16;

/// A GET gives the right status, and a JSON body that fits a schema.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Http {
    /// What to GET. A redirect is not followed.
    url: Url,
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
            "an answer alone proves nothing: add a `schema` for the body, or a `status` if that is the result"
        );
        self.schema.iter_mut().try_for_each(|schema| schema.prepare(read))
    }

    fn expected(&self) -> String {
        let body = self.schema.as_ref().map(|schema| format!(" with JSON that fits {schema}"));
        format!("GET {} answers {}{}", self.url, self.status(), body.unwrap_or_default())
    }

    fn judge(&self, _: &CheckContext) -> Result<Judgement> {
        let request = self
            .url
            .agent(self.timeout(), &Variables::of_this_process())
            .get(self.url.as_uri())
            .header("accept", "application/json, */*");
        let mut response = request.call().map_err(|error| self.explain(error))?;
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

    fn needs(&self) -> Needs<'_> {
        Needs { all_files: true, is_of_a_service: true, time_limit: self.timeout(), ..Needs::default() }
    }
}

impl Http {
    fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(TimeSpan::seconds(30)).0
    }

    fn status(&self) -> u16 {
        self.status.unwrap_or(200)
    }

    /// A server that is down or hangs up is the work's fault. A slow one, or the network, may not be.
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
