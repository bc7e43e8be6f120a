//! `slack`: an incoming webhook.

use std::time::Duration;

use quick_xml::escape::partial_escape;
use serde::Deserialize;
use serde_json::json;

use super::post::Address;
use super::sink::{Audience, Need, SendFailure, Sink};
use crate::route::alert::Message;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Slack {
    url: Address,
}

impl Sink for Slack {
    fn audience(&self) -> Audience {
        Audience::Person
    }

    fn target(&self) -> String {
        self.url.target()
    }

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Need::Secret(&self.url.0)]
    }

    fn send(&self, message: &Message, timeout: Duration) -> Result<(), SendFailure> {
        // Mentions and links are written between angle brackets; `mrkdwn` governs the rest.
        let text = partial_escape(format!("{}\n{}", message.title(), message.body()));
        let body = json!({"text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false});
        self.url.post(&[("Content-Type", "application/json".into())], body.to_string().as_bytes(), timeout)
    }
}
