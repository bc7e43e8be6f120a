//! Desktop notifications, by `notify-send` or `osascript`. Text goes as arguments, never as script.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;
use std::process::Command;

use quick_xml::escape::partial_escape;
use serde::{Deserialize, Serialize};

use super::detach::on_path;
use super::system;

const DISPLAYS: [&str; 2] = ["DISPLAY", "WAYLAND_DISPLAY"];
const BUS: &str = "DBUS_SESSION_BUS_ADDRESS";

/// What it takes to reach a desktop, from any process of this boot.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Desktop {
    boot: u32,
    notifier: PathBuf,
    variables: BTreeMap<String, String>,
}

impl Desktop {
    /// As this process's environment has it.
    pub fn here() -> Option<Self> {
        let value = |name: &str| Some((name.to_owned(), env::var(name).ok().filter(|it| !it.is_empty())?));
        let mut variables: BTreeMap<_, _> = DISPLAYS.into_iter().chain([BUS]).filter_map(value).collect();
        let notifier = match cfg!(target_os = "macos") {
            true => "osascript".into(),
            false => variables.first_key_value().and_then(|_| on_path("notify-send").next())?,
        };
        variables.extend(["XDG_RUNTIME_DIR", "XAUTHORITY"].into_iter().filter_map(value));
        Some(Self { boot: system::boot(), notifier, variables })
    }

    /// One with a display, and else the later of the two.
    pub fn better(earlier: Option<Self>, later: Option<Self>) -> Option<Self> {
        let of_this_boot = earlier.into_iter().chain(later).filter(|it| it.boot == system::boot());
        of_this_boot.max_by_key(|it| DISPLAYS.iter().any(|name| it.variables.contains_key(*name)))
    }
}

pub fn notification(desktop: Option<Desktop>, title: &str, body: &str) -> Command {
    let [title, body] = [title, body].map(|text| text.replace('\0', ""));
    let mut notifier;
    if cfg!(target_os = "macos") {
        notifier = Command::new("osascript");
        let script = ["on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run"];
        notifier.args(script.into_iter().flat_map(|line| ["-e", line])).args(["--", &title, &body]);
    } else {
        // In the body, the daemon reads markup and notify-send reads backslash escapes.
        let body = partial_escape(&body).replace('\\', "\\\\");
        let (program, variables) =
            desktop.map_or(("notify-send".into(), BTreeMap::new()), |it| (it.notifier, it.variables));
        notifier = Command::new(program);
        notifier.env_remove(BUS).envs(variables);
        // It refuses text that the locale's character set cannot hold.
        notifier.env("LC_ALL", "C.UTF-8").args(["--app-name=donewatch", "--", &title, &body]);
    }
    notifier
}
