//! Which session a fork or a cleared one goes on from. No payload says so.

use std::path::Path;

use serde_json::Value;

use super::labels::latest_beside;
use crate::clients::command_line::CommandLine;
use crate::clients::hooks::Predecessor;
use crate::core::record::StartSource;
use crate::platform::files::read_json;

pub fn predecessor(home: &Path, id: &str, source: StartSource, pid: u32) -> Option<Predecessor> {
    match source {
        StartSource::Clear => Some(Predecessor::InProcessAtAPlan),
        StartSource::Fork => {
            let named = of_job(home, id).or_else(|| of_command_line(home, id, &CommandLine::of(pid)));
            Some(named.map_or(Predecessor::InProcess, Predecessor::Named))
        }
        _ => None,
    }
}

/// After `/bg` or `/fork`. The file holds prompt text too, of which nothing is kept.
fn of_job(home: &Path, id: &str) -> Option<String> {
    let job: Value = read_json(&home.join("jobs").join(id.get(..8)?).join("state.json")).ok()?;
    job["movedFromSessionId"].as_str().or(job["forkParentSessionId"].as_str()).map(str::to_owned)
}

/// With `--fork-session`.
fn of_command_line(home: &Path, id: &str, line: &CommandLine) -> Option<String> {
    let resumed = line.value("--resume").or_else(|| line.value("-r"));
    let continued = || latest_beside(home, id, &std::env::current_dir().ok()?);
    resumed.or_else(|| (line.has("--continue") || line.has("-c")).then(continued)?)
}
