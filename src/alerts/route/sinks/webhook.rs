//! `webhook`: the alert as JSON, signed if the route has a secret.

use std::collections::BTreeMap;
use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use sha2::Sha256;

use super::post::Address;
use super::{Audience, Need, SendFailure, Sink};
use crate::alerts::route::alert::Message;
use crate::storage::config::Secret;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    url: Address,
    secret: Option<Secret>,
    #[serde(default)]
    headers: BTreeMap<String, Secret>,
}

impl Sink for Webhook {
    fn audience(&self) -> Audience {
        Audience::Program
    }

    fn target(&self) -> String {
        self.url.target()
    }

    fn needs(&self) -> Vec<Need<'_>> {
        [&self.url.0].into_iter().chain(&self.secret).chain(self.headers.values()).map(Need::Secret).collect()
    }

    fn send(&self, message: &Message, timeout: Duration) -> Result<(), SendFailure> {
        let body = message.json();
        let mut headers =
            vec![("Content-Type", "application/json".into()), ("Idempotency-Key", message.alert.id.clone())];
        if let Some(secret) = &self.secret {
            let mac = Hmac::<Sha256>::new_from_slice(secret.read(&message.variables)?.as_bytes())
                .expect("HMAC takes a key of any length");
            let signature = const_hex::encode(mac.chain_update(&body).finalize().into_bytes());
            headers.push(("X-Donewatch-Signature", format!("sha256={signature}")));
        }
        for (name, value) in &self.headers {
            headers.retain(|(ours, _)| !ours.eq_ignore_ascii_case(name));
            headers.push((name, value.read(&message.variables)?));
        }
        self.url.post(&headers, &body, &message.variables, timeout)
    }
}
