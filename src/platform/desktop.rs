//! Desktop notifications, by `notify-send` or `osascript`. Text goes as arguments, never as script.

use std::env;
use std::process::Command;

use quick_xml::escape::partial_escape;

use super::detach::on_path;

pub fn has_desktop() -> bool {
    let is_in_reach = ["DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS"]
        .into_iter()
        .any(|it| env::var_os(it).is_some_and(|it| !it.is_empty()));
    cfg!(target_os = "macos") || (is_in_reach && on_path("notify-send").next().is_some())
}

pub fn notification(title: &str, body: &str) -> Command {
    let [title, body] = [title, body].map(|text| text.replace('\0', ""));
    let mut notifier;
    if cfg!(target_os = "macos") {
        notifier = Command::new("osascript");
        let script = ["on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run"];
        notifier.args(script.into_iter().flat_map(|line| ["-e", line])).args(["--", &title, &body]);
    } else {
        // In the body, the daemon reads markup and notify-send reads backslash escapes.
        let body = partial_escape(&body).replace('\\', "\\\\");
        notifier = Command::new("notify-send");
        // It refuses text that the locale's character set cannot hold.
        notifier.env("LC_ALL", "C.UTF-8").args(["--app-name=donewatch", "--", &title, &body]);
    }
    notifier
}
