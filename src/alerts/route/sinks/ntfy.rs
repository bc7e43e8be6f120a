//! `ntfy`: a push message to a topic.

use std::time::Duration;

use serde::Deserialize;

use super::post::Address;
use super::{Audience, Need, SendFailure, Sink};
use crate::alerts::route::alert::Message;
use crate::storage::config::Secret;

/// ntfy turns a body of 4096 bytes or more into an attachment.
const MAX_BYTES: usize = 4_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ntfy {
    url: Address,
    token: Option<Secret>,
}

impl Sink for Ntfy {
    fn audience(&self) -> Audience {
        Audience::Person
    }

    fn target(&self) -> String {
        self.url.target()
    }

    fn needs(&self) -> Vec<Need<'_>> {
        [&self.url.0].into_iter().chain(&self.token).map(Need::Secret).collect()
    }

    fn send(&self, message: &Message, timeout: Duration) -> Result<(), SendFailure> {
        // The headers hold only fixed words. Text from the session goes in the body.
        let mut headers = vec![
            ("Content-Type", "text/plain; charset=utf-8".into()),
            ("Title", format!("donewatch: {}", message.alert.state)),
            ("Priority", if message.needs_a_person() { "high" } else { "default" }.into()),
        ];
        if let Some(token) = &self.token {
            headers.push(("Authorization", format!("Bearer {}", token.read(&message.variables)?)));
        }
        let text = format!("{}\n{}", message.title(), message.body());
        self.url.post(&headers, &text.as_bytes()[..text.floor_char_boundary(MAX_BYTES)], &message.variables, timeout)
    }
}
