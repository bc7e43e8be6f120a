//! Makes the HTTP request for the sinks that send over HTTP.

use std::time::Duration;

use chrono::DateTime;
use serde::Deserialize;
use ureq::Error;

use super::SendFailure;
use crate::core::record::{Millis, SendError};
use crate::platform::{Url, Variables, now};
use crate::storage::config::Secret;

/// An address, which may itself be the secret.
#[derive(Deserialize)]
#[serde(try_from = "Secret")]
pub struct Address(pub Secret);

impl TryFrom<Secret> for Address {
    type Error = &'static str;

    fn try_from(secret: Secret) -> Result<Self, Self::Error> {
        if let Secret::Text(text) = &secret {
            Url::try_from(text.clone())?;
        }
        Ok(Self(secret))
    }
}

impl Address {
    pub fn target(&self) -> String {
        serde_json::json!(self.0).to_string()
    }

    /// Returns this address with `path` appended, unless it already has a path.
    pub fn or_path(&self, path: &str, variables: &Variables) -> Result<Self, SendError> {
        let text = self.0.read(variables)?;
        let is_bare =
            Url::try_from(text.clone()).is_ok_and(|url| url.as_uri().path_and_query().is_none_or(|it| it == "/"));
        Ok(Self(Secret::Text(if is_bare { [text.trim().trim_end_matches('/'), path].concat() } else { text })))
    }

    pub fn post(
        &self,
        headers: &[(&str, String)],
        body: &[u8],
        variables: &Variables,
        timeout: Duration,
    ) -> Result<(), SendFailure> {
        let url = Url::try_from(self.0.read(variables)?).map_err(|_| SendError::BadRequest)?;
        let request = url.agent(timeout, variables).post(url.as_uri());
        let sent = headers.iter().fold(request, |request, (name, value)| request.header(*name, value)).send(body);
        let response = sent.map_err(|error| match error {
            Error::Timeout(_) => SendError::TimedOut,
            Error::Http(_) | Error::BadUri(_) => SendError::BadRequest,
            _ => SendError::Unreachable,
        })?;
        if response.status().is_success() {
            return Ok(());
        }
        let retry_after =
            response.headers().get("retry-after").and_then(|value| pause(value.to_str().ok()?, now().wall));
        Err(SendFailure { cause: SendError::Status(response.status().as_u16()), retry_after })
    }
}

/// Parses a Retry-After header, which holds either seconds or a date, into a pause.
fn pause(header: &str, now: Millis) -> Option<Millis> {
    let seconds = header.trim().parse::<u32>().ok().map(|seconds| Millis::from(seconds) * 1000);
    seconds.or_else(|| Some(DateTime::parse_from_rfc2822(header).ok()?.timestamp_millis() - now))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        assert_eq!(pause("120", 0), Some(120_000));
        assert_eq!(pause("Thu, 01 Jan 1970 00:01:00 GMT", 15_000), Some(45_000));
        assert_eq!(pause("soon", 0), None);
    }
}
