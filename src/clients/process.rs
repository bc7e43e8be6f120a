//! Learns from a client's process what the client itself does not report.

use std::path::Path;

use super::facts::Facts;
use super::hooks::Caller;
use super::session::{Label, OpenSession, Sign};
use crate::core::record::ProcessId;
use crate::platform::{
    all_pids, arguments_of, folder_of, identify, lineage, parent_of, parent_pid, tmux, variables_of,
};

/// The flags that make Qwen Code and Gemini CLI headless.
pub const HEADLESS_FLAGS: &[&str] = &["-p", "--prompt", "-o", "--output-format"];

/// Returns the client's pid: the hook's nearest ancestor that is not a shell.
pub fn client_pid() -> Option<u32> {
    lineage(parent_pid()).find(|&pid| !CommandLine::of(pid).is_a_shell())
}

/// Describes the client that started the hook. It is unattended if its command line has one of the `headless` words.
pub fn caller(headless: &[&str]) -> Caller {
    let pid = client_pid();
    Caller { pid, is_unattended: pid.is_some_and(|pid| has_any(pid, headless)), is_detached: false, lead: None }
}

fn has_any(pid: u32, words: &[&str]) -> bool {
    let line = CommandLine::of(pid);
    words.iter().any(|word| line.has(word) || line.value(word).is_some())
}

/// Returns the title of the client's tmux pane.
/// A headless client gets `None`: it sets no title, and may run in another client's pane.
pub fn title_of(process: ProcessId, headless: &[&str]) -> Option<String> {
    (!has_any(process.pid, headless)).then(|| tmux::title_around(process.pid))?
}

/// Returns the last lines of the client's tmux pane, unless the client is headless.
pub fn footer_of(process: ProcessId, headless: &[&str]) -> Option<String> {
    Some((!has_any(process.pid, headless)).then(|| tmux::end_of_pane(process.pid, 2))??.concat())
}

/// Lists the agent's commands that still run.
/// They are the client's children in which the variable `name` has `value`, since the client sets it only for them.
pub fn tool_shells(name: &str, value: &str) -> Vec<ProcessId> {
    let is_marked =
        |pid: u32| variables_of(pid).map(|variables| variables.text(name).is_some_and(|found| found == value));
    // A client that an agent has started has the variable itself and hands it to all children, so it marks nothing.
    let Some(client) = client_pid().filter(|pid| is_marked(*pid) != Some(true)) else { return Vec::new() };
    let (own, all) = (Vec::from_iter(lineage(std::process::id())), all_pids());
    // macOS hides the variables of Apple's own programs, such as its shells.
    // The variables of a descendant then decide, and if those are hidden too, the process counts as a tool.
    let is_a_tool = |&pid: &u32| {
        let of_a_child = || {
            all.iter().filter(|other| lineage(**other).any(|above| above == pid)).find_map(|other| is_marked(*other))
        };
        is_marked(pid).or_else(of_a_child).unwrap_or_else(|| {
            CommandLine::of(pid)
                .0
                .first()
                .is_some_and(|program| !program.is_empty() && !program.ends_with("caffeinate"))
        })
    };
    all.iter()
        .copied()
        .filter(|pid| parent_of(*pid) == Some(client) && !own.contains(pid))
        .filter(is_a_tool)
        .filter_map(identify)
        .collect()
}

/// Describes the session of a process that has one session at a time, and does not give its id.
pub fn session_in(facts: &Facts, process: ProcessId, sign: impl FnOnce() -> Option<Sign>) -> Option<OpenSession> {
    let folder = folder_of(process.pid).filter(|_| identify(process.pid) == Some(process))?;
    Some(OpenSession { sign: sign(), ..OpenSession::bare(Label::in_folder(facts, "", Some(folder)), process) })
}

pub struct CommandLine(Vec<String>);

impl CommandLine {
    pub fn of(pid: u32) -> Self {
        let bytes = arguments_of(pid).unwrap_or_default();
        Self(String::from_utf8_lossy(&bytes).split('\0').map(str::to_owned).collect())
    }

    pub fn is_a_shell(&self) -> bool {
        self.0.windows(2).any(|pair| pair[0].ends_with("sh") && pair[1] == "-c")
            || (self.0[0].ends_with("sh") && self.has("-c"))
    }

    pub fn runs(&self, program: &str) -> bool {
        Path::new(&self.0[0]).ends_with(program)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|word| word == flag)
    }

    /// Returns the value that the flag has at its last use.
    pub fn value(&self, flag: &str) -> Option<String> {
        self.0.iter().enumerate().rev().find_map(|(place, word)| match word.strip_prefix(flag)? {
            "" => self.0.get(place + 1).cloned(),
            rest => rest.strip_prefix('=').map(str::to_owned),
        })
    }
}
