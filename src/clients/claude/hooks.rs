//! Which events to register. `hooks/hooks.json` is the one list, for the plugin and the installer.

use std::process::Command;
use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;

use crate::core::record::Event;
use crate::platform::{Ending, Job};

/// The events of a minimal install. Every state is safe with these alone.
pub const CORE: [Event; 6] = [
    Event::PermissionRequest,
    Event::Stop,
    Event::StopFailure,
    Event::Notification,
    Event::PreCompact,
    Event::SessionEnd,
];

/// The events of teams. An older install lacks them, and an idle teammate then delays the verdict.
pub const OF_TEAMS: [Event; 2] = [Event::SubagentStart, Event::TeammateIdle];

pub type Version = [u32; 3];

/// The oldest client that donewatch is meant for.
pub const OLDEST: Version = [2, 1, 214];

/// The newest client that the end-to-end tests have passed with.
pub const NEWEST_TESTED: Version = [2, 1, 358];

/// The first client that knows Interrupt.
/// An older one treats that event in its settings as an error, and stops at a dialog.
pub const FIRST_WITH_INTERRUPT: Version = [2, 1, 335];

pub fn dotted(version: Version) -> String {
    version.map(|number| number.to_string()).join(".")
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Registration {
    pub event: Event,
    /// The hook's timeout, in seconds.
    pub timeout: u64,
}

pub fn registrations(minimal: bool, client: Option<Version>) -> Vec<Registration> {
    #[derive(Deserialize)]
    struct Hooks<T> {
        hooks: T,
    }
    #[derive(Deserialize)]
    struct Entry {
        timeout: u64,
    }
    type File = Hooks<IndexMap<Event, [Hooks<[Entry; 1]>; 1]>>;
    let file: File =
        serde_json::from_str(include_str!("../../../hooks/hooks.json")).expect("the embedded list is valid");
    let is_wanted = |event: &Event| match event {
        Event::Interrupt => !minimal && client >= Some(FIRST_WITH_INTERRUPT),
        _ => !minimal || CORE.contains(event),
    };
    let wanted = file.hooks.into_iter().filter(|(event, _)| is_wanted(event));
    wanted.map(|(event, [group])| Registration { event, timeout: group.hooks[0].timeout }).collect()
}

/// Asks the client for its version. Returns `None` if the client is missing, fails or prints no version.
pub fn client_version(client: impl AsRef<std::ffi::OsStr>) -> Option<Version> {
    let mut command = Command::new(client);
    command.arg("--version");
    let mut output = Vec::new();
    let job = Job::new(command, Duration::from_secs(10));
    let (ending, _) = job.run(&mut |_, chunk| output.extend(chunk.iter().take(4096 - output.len()))).ok()?;
    String::from_utf8_lossy(&output).split_whitespace().find_map(parse_version).filter(|_| ending == Ending::Exited(0))
}

pub fn parse_version(word: &str) -> Option<Version> {
    let numbers = word.split(['.', '-']).take(3).map(|number| number.parse().ok());
    numbers.collect::<Option<Vec<u32>>>()?.try_into().ok()
}
