//! `desktop`: a notification, by `notify-send` or `osascript`. Text goes as arguments, never as script.

use std::process::Command;
use std::time::Duration;

use quick_xml::escape::partial_escape;
use serde::Deserialize;

use super::{Audience, Failure, Message, Need, Sink, command};
use crate::config::variable;
use crate::process::{Job, on_path};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Desktop {}

pub fn has_desktop() -> bool {
    let is_in_reach =
        ["DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS"].into_iter().any(|it| variable(it).is_some());
    cfg!(target_os = "macos") || (is_in_reach && on_path("notify-send").next().is_some())
}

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

    fn send(&self, message: &Message, timeout: Duration) -> Result<(), Failure> {
        let [title, body] = [message.title(), message.body()].map(|text| text.replace('\0', ""));
        let mut notifier;
        if cfg!(target_os = "macos") {
            notifier = Command::new("osascript");
            let script =
                ["on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run"];
            notifier.args(script.into_iter().flat_map(|line| ["-e", line])).args(["--", &title, &body]);
        } else {
            // In the body, the daemon reads markup and notify-send reads backslash escapes.
            let body = partial_escape(&body).replace('\\', "\\\\");
            notifier = Command::new("notify-send");
            // It refuses text that the locale's character set cannot hold.
            notifier.env("LC_ALL", "C.UTF-8").args(["--app-name=donewatch", "--", &title, &body]);
        }
        command::run(Job::new(notifier, timeout))
    }
}
