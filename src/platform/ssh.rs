//! Runs donewatch on another machine, through the user's own `ssh`.

use std::process::Command;

/// Adds the folders where cargo and pipx put programs, which the PATH of a non-login shell often lacks.
const PATH: &str = r#"PATH="$PATH:$HOME/.cargo/bin:$HOME/.local/bin""#;

/// These options keep ssh from prompting, and end it within about 15 s of the host's last answer.
const OPTIONS: [&str; 4] = ["BatchMode=yes", "ConnectTimeout=8", "ServerAliveInterval=5", "ServerAliveCountMax=2"];

/// With `every`, the command repeats after that many seconds, for as long as it succeeds and its output is read.
pub fn donewatch_on(host: &str, arguments: &[String], every: Option<u32>) -> Command {
    let call = match every {
        // The `echo` ends the loop once nobody listens.
        Some(seconds) => format!(r#"while donewatch "$@" || exit; echo; do sleep {seconds}; done"#),
        None => r#"exec donewatch "$@""#.into(),
    };
    let script = format!("{PATH}; {call}");
    let words = ["sh", "-c", &script, "sh"].into_iter().chain(arguments.iter().map(String::as_str));
    let mut command = Command::new("ssh");
    command.arg("-T").args(OPTIONS.into_iter().flat_map(|option| ["-o", option])).args(["--", host]);
    command.arg(shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default());
    command
}
