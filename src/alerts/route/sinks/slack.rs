//! `slack`: an incoming webhook.

use std::time::Duration;

use quick_xml::escape::partial_escape;
use serde::Deserialize;
use serde_json::json;

use super::post::Address;
use super::{Audience, Need, SendFailure, Sink};
use crate::alerts::route::alert::Message;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Slack {
    url: Address,
    /// The owner's Slack member id. If it is set, each alert mentions the owner.
    mention: Option<MemberId>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct MemberId(String);

impl TryFrom<String> for MemberId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let id = text.trim().trim_start_matches(['<', '@']).trim_end_matches('>').to_ascii_uppercase();
        let is_one = id.starts_with(['U', 'W']) && id.bytes().all(|it| it.is_ascii_alphanumeric());
        let is_one = is_one && (id.bytes().any(|it| it.is_ascii_digit()) || (id.len() >= 9 && text.contains(&id)));
        is_one
            .then_some(Self(id))
            .ok_or("Slack mentions by a member id, such as U024BE7LH: copy it from the profile's menu")
    }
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
        // Slack reads text in angle brackets as a mention or a link, so escape them. `mrkdwn` turns off other markup.
        let text = partial_escape(format!("{}\n{}", message.title(), message.body()));
        let text = self.mention.iter().fold(text.into_owned(), |text, MemberId(id)| format!("<@{id}> {text}"));
        let body = json!({"text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false});
        self.url.post(
            &[("Content-Type", "application/json".into())],
            body.to_string().as_bytes(),
            &message.variables,
            timeout,
        )
    }
}
