//! Shows notifications, through `notify-send`, `terminal-notifier` or `osascript`, and copies to the clipboard.
//! Text is escaped or passed as an argument, so it is never read as script or markup.

use std::collections::BTreeMap;
use std::env;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use quick_xml::escape::partial_escape;
use serde::{Deserialize, Serialize};

use super::detach::on_path;
use super::system;

const DISPLAYS: [&str; 2] = ["DISPLAY", "WAYLAND_DISPLAY"];
const BUS: &str = "DBUS_SESSION_BUS_ADDRESS";
const TERMINAL_NOTIFIER: &str = "terminal-notifier";
const OSASCRIPT: &str = "osascript";

/// The notifier and the variables with which any process of this boot can reach a desktop.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Desktop {
    boot: u32,
    notifier: PathBuf,
    variables: BTreeMap<String, String>,
}

impl Desktop {
    /// Returns the desktop that this process's environment leads to.
    pub fn here() -> Option<Self> {
        let value = |name: &str| Some((name.to_owned(), env::var(name).ok().filter(|it| !it.is_empty())?));
        let mut variables: BTreeMap<_, _> = DISPLAYS.into_iter().chain([BUS]).filter_map(value).collect();
        let notifier = match cfg!(target_os = "macos") {
            true => on_path(TERMINAL_NOTIFIER).next().unwrap_or(OSASCRIPT.into()),
            false => variables.first_key_value().and_then(|_| on_path("notify-send").next())?,
        };
        variables.extend(["XDG_RUNTIME_DIR", "XAUTHORITY"].into_iter().filter_map(value));
        Some(Self { boot: system::boot(), notifier, variables })
    }

    /// Picks the desktop that has a display, or `later` in a tie. A desktop from another boot is ignored.
    pub fn better(earlier: Option<Self>, later: Option<Self>) -> Option<Self> {
        let of_this_boot = earlier.into_iter().chain(later).filter(|it| it.boot == system::boot());
        of_this_boot.max_by_key(|it| DISPLAYS.iter().any(|name| it.variables.contains_key(*name)))
    }

    /// Says how to let notifications through. A notifier reports success even when the system drops what it sends.
    pub fn how_to_permit(&self) -> &'static str {
        match self.notifier.file_name().and_then(|name| name.to_str()) {
            Some(TERMINAL_NOTIFIER) => "allow terminal-notifier in System Settings > Notifications, and turn Focus off",
            Some(OSASCRIPT) => {
                "allow Script Editor in System Settings > Notifications, or install terminal-notifier; and turn Focus off"
            }
            _ => "turn Do Not Disturb off, and see that the desktop's notification service runs",
        }
    }
}

pub fn notification(desktop: Option<Desktop>, title: &str, body: &str) -> Command {
    let [title, body] = [title, body].map(|text| text.replace('\0', ""));
    let (program, variables) =
        desktop.map_or(("notify-send".into(), BTreeMap::new()), |it| (it.notifier, it.variables));
    let mut notifier = Command::new(&program);
    if program.ends_with(TERMINAL_NOTIFIER) {
        // terminal-notifier misreads a value that starts with a bracket, a quote or a dash.
        // A leading backslash prevents that, and is not shown.
        notifier.args(["-title", &format!("\\{title}"), "-message", &format!("\\{body}")]);
    } else if program.ends_with(OSASCRIPT) {
        let script = ["on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run"];
        notifier.args(script.into_iter().flat_map(|line| ["-e", line])).args(["--", &title, &body]);
    } else {
        // In the body, the daemon reads markup and notify-send reads backslash escapes.
        let body = partial_escape(&body).replace('\\', "\\\\");
        notifier.env_remove(BUS).envs(variables);
        // notify-send refuses text that the locale's character set cannot hold.
        notifier.env("LC_ALL", "C.UTF-8").args(["--app-name=donewatch", "--", &title, &body]);
    }
    notifier
}

/// The clipboard programs, each with the variable that must be set for it to be tried.
const PROGRAMS: [(&str, &[&str]); 4] = [
    ("TMUX", &["tmux", "load-buffer", "-w", "-"]),
    ("HOME", &["pbcopy"]),
    ("WAYLAND_DISPLAY", &["wl-copy"]),
    ("DISPLAY", &["xclip", "-selection", "clipboard"]),
];

/// Offers the text to each clipboard program, and returns whether any took it.
pub fn copy_to_clipboard(text: &str) -> bool {
    let takes_it = |words: &[&str]| {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = command.spawn().ok()?;
        let written = child.stdin.take()?.write_all(text.as_bytes());
        (child.wait().ok()?.success() && written.is_ok()).then_some(())
    };
    PROGRAMS.iter().filter(|(name, _)| env::var_os(name).is_some()).filter_map(|(_, words)| takes_it(words)).count() > 0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arguments(notifier: &str) -> Vec<String> {
        let desktop = Desktop { boot: 0, notifier: notifier.into(), variables: BTreeMap::new() };
        notification(Some(desktop), "-e", "(\"a\")").get_args().map(|it| it.to_string_lossy().into()).collect()
    }

    #[test]
    fn the_notifiers_of_macos_get_text_as_text() {
        assert_eq!(arguments("/opt/homebrew/bin/terminal-notifier"), ["-title", "\\-e", "-message", "\\(\"a\")"]);
        assert_eq!(arguments("osascript")[6..], ["--", "-e", "(\"a\")"]);
    }
}
