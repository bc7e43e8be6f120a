//! `desktop`: a notification on this machine.

use std::time::Duration;

use serde::Deserialize;

use super::{Audience, Need, SendFailure, Sink, command};
use crate::alerts::route::alert::Message;
use crate::platform::{Job, notification};
use crate::storage::journal::reachable_desktop;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Desktop {}

impl Sink for Desktop {
    fn audience(&self) -> Audience {
        Audience::Person
    }

    fn target(&self) -> String {
        String::new()
    }

    fn is_private(&self) -> bool {
        true
    }

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Need::Desktop]
    }

    fn send(&self, message: &Message, timeout: Duration) -> Result<(), SendFailure> {
        command::run(Job::new(notification(reachable_desktop(), &message.title(), &message.body()), timeout))
    }
}
