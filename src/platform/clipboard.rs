//! The clipboard, by each program that can reach one from here.

use std::env;
use std::io::Write;
use std::process::{Command, Stdio};

/// With the variable that shows it to be of use.
const PROGRAMS: [(&str, &[&str]); 4] = [
    ("TMUX", &["tmux", "load-buffer", "-w", "-"]),
    ("HOME", &["pbcopy"]),
    ("WAYLAND_DISPLAY", &["wl-copy"]),
    ("DISPLAY", &["xclip", "-selection", "clipboard"]),
];

/// Returns whether one took the text.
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
