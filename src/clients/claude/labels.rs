//! Finds the sessions that the client keeps, the project of each, and the session that a fork continues.
//! Only status files and the names of transcripts are read.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::facts::FACTS;
use super::status_file::StatusFile;
use crate::clients::hooks::Predecessor;
use crate::clients::process::CommandLine;
use crate::clients::session::{Label, dashed};
use crate::core::record::StartSource;
use crate::platform::files::{names_in, read_json};
use crate::platform::{WorkTree, top_of};

/// Lists a label for each session. If a session has two, the later one is better.
pub fn all_labels(config_dir: &Path) -> Vec<Label> {
    let mut labels = Label::of_transcripts(&FACTS, &config_dir.join("projects"), "");
    labels.extend(StatusFile::all(config_dir).map(StatusFile::label));
    labels
}

/// The client shortens the name of a project's folder if it is longer than this.
const LONGEST_FOLDER_NAME: usize = 200;

/// Where the client keeps the transcripts of the sessions that began in `folder`.
fn transcript_folders(config_dir: &Path, folder: &Path, takes_worktrees: bool) -> Vec<PathBuf> {
    let (name, projects) = (dashed(&folder.to_string_lossy()), config_dir.join("projects"));
    // `--worktree` makes its folder at the top of the work tree.
    let worktrees = WorkTree::around(folder).filter(|_| takes_worktrees);
    let worktrees = worktrees.map(|tree| dashed(&format!("{}/.claude/worktrees/", top_of(&tree.root).display())));
    let is_its = |other: &String| {
        let starts_as = |name: &String| other.starts_with(&name[..name.len().min(LONGEST_FOLDER_NAME)]);
        *other == name || (name.len() > LONGEST_FOLDER_NAME && starts_as(&name)) || worktrees.iter().any(starts_as)
    };
    names_in(&projects).unwrap_or_default().into_iter().filter(is_its).map(|it| projects.join(it)).collect()
}

/// Whether the client keeps a conversation with this id that began in `folder`. The transcript is not read.
pub fn began_in(config_dir: &Path, client_id: &str, folder: &Path) -> bool {
    transcript_folders(config_dir, folder, true).iter().any(|it| it.join(format!("{client_id}.jsonl")).exists())
}

/// Returns the id of the conversation that `--continue` resumes in `folder`: the latest one other than `own`.
pub fn latest_beside(config_dir: &Path, own: &str, folder: &Path) -> Option<String> {
    let folders = transcript_folders(config_dir, folder, false);
    let dated = folders.iter().flat_map(std::fs::read_dir).flatten().flatten().filter_map(|entry| {
        let id = entry.file_name().to_str()?.strip_suffix(".jsonl").filter(|id| *id != own)?.to_owned();
        Some((entry.metadata().ok()?.modified().ok()?, id))
    });
    dated.max().map(|(_, id)| id)
}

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

/// Returns the session that `/bg` or `/fork` started from. The job's file holds prompt text too, which is not kept.
fn of_job(home: &Path, id: &str) -> Option<String> {
    let job: Value = read_json(&home.join("jobs").join(id.get(..8)?).join("state.json")).ok()?;
    job["movedFromSessionId"].as_str().or(job["forkParentSessionId"].as_str()).map(str::to_owned)
}

/// Returns the session that a command line with `--fork-session` starts from.
fn of_command_line(home: &Path, id: &str, line: &CommandLine) -> Option<String> {
    let resumed = line.value("--resume").or_else(|| line.value("-r"));
    let continued = || latest_beside(home, id, &std::env::current_dir().ok()?);
    resumed.or_else(|| (line.has("--continue") || line.has("-c")).then(continued)?)
}
