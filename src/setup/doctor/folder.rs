//! Checks that the state folder is writable and private and has its key, and reports what the fault log says.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use chrono::DateTime;
use walkdir::{DirEntry, WalkDir};

use super::history::RECENT;
use crate::clients::{Component, Diagnosis, Setup};
use crate::core::words::{listed_if_any, quoted};
use crate::platform::{mode, now};
use crate::storage::config::variable;
use crate::storage::journal::{Flag, Store};

const STATE: Component = Component("state");
const FAULTS: Component = Component("faults");

/// The environment variables that decide where donewatch's files are.
const PLACES: [&str; 4] = ["DONEWATCH_HOME", "DONEWATCH_CONFIG", "XDG_STATE_HOME", "XDG_CONFIG_HOME"];

pub fn examine(store: &Store, setup: &Setup) -> Vec<Diagnosis> {
    let root = store.root();
    let mut findings: Vec<_> = PLACES.into_iter().filter_map(|name| elsewhere(setup, name)).collect();
    findings.extend([unwritable(root), exposed(root), keyless(store), lost_events(store)].into_iter().flatten());
    if findings.is_empty() {
        let condition = if root.exists() { "is private and writable" } else { "will be made at the first event" };
        findings.push(STATE.ok(format!("{} {condition}", root.display())));
    }
    findings.extend(faults(store));
    findings
}

fn elsewhere(setup: &Setup, name: &str) -> Option<Diagnosis> {
    let value = setup.own_variable(name).filter(|value| variable(name).unwrap_or_default() != *value)?;
    Some(STATE.broken(
        format!("the client's settings set {name}={value}, so the hook and this shell use different files"),
        format!("give {name} the same value in both"),
    ))
}

/// Walks the top two levels of the state folder. Deeper files can be reached only through a folder that is listed.
fn contents(root: &Path) -> impl Iterator<Item = DirEntry> {
    WalkDir::new(root).max_depth(2).into_iter().flatten().filter(|entry| entry.depth() == 0 || !entry.path_is_symlink())
}

fn unwritable(root: &Path) -> Option<Diagnosis> {
    let try_writing = |place: &Path| -> io::Result<()> {
        // Check the mode too: root can write anywhere, but the hook may run as another user.
        if place.metadata()?.permissions().readonly() && place.starts_with(root) {
            return Err(ErrorKind::PermissionDenied.into());
        }
        tempfile::tempfile_in(place)?.write_all(&[0; 4096])
    };
    let nearest = root.ancestors().find(|place| place.exists())?.to_owned();
    let inner = contents(root).filter(|entry| entry.depth() == 1 && entry.path().is_dir()).map(DirEntry::into_path);
    let (place, error) =
        [nearest].into_iter().chain(inner).find_map(|it| try_writing(&it).err().map(|error| (it, error)))?;
    let fix = match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            "free some space; `donewatch gc` removes old sessions".into()
        }
        ErrorKind::PermissionDenied if place.starts_with(root) => {
            format!("make it yours, and run `chmod -R u+rwX {}`", quoted(root))
        }
        _ => "set DONEWATCH_HOME to a folder that you can write in".into(),
    };
    Some(STATE.broken(format!("nothing can be written in {}: {}", place.display(), error.kind()), fix))
}

fn exposed(root: &Path) -> Option<Diagnosis> {
    let mode_of = |path: &Path| path.metadata().map_or(0, |file| mode(&file));
    let open: Vec<_> = contents(root).filter(|entry| mode_of(entry.path()) & 0o077 != 0).collect();
    let names =
        listed_if_any(open.iter().map(|entry| format!("{} ({:o})", entry.path().display(), mode_of(entry.path()))))?;
    let (found, fix) =
        (format!("other users can open donewatch's files: {names}"), format!("run `chmod -R go= {}`", quoted(root)));
    // A readable state folder, as a user may have made it, reveals nothing while everything in it is private.
    let is_harmless = open.iter().all(|entry| entry.depth() == 0) && mode_of(root) & 0o022 == 0;
    Some(if is_harmless { STATE.warning(found, fix) } else { STATE.broken(found, fix) })
}

fn keyless(store: &Store) -> Option<Diagnosis> {
    let file = store.key_file();
    let trouble = match store.key() {
        Ok(Some(_)) => return None,
        Err(error) if !store.root().is_dir() || error.kind() == ErrorKind::NotFound => return None,
        Err(error) => {
            let found = format!("{} cannot be read ({}), so no event is recorded", file.display(), error.kind());
            return Some(STATE.broken(found, "make it a file of yours with mode 600, or remove it"));
        }
        Ok(None) if file.exists() => "damaged",
        Ok(None) if store.all_sessions().is_ok_and(|sessions| !sessions.is_empty()) => "lost",
        Ok(None) => return None,
    };
    Some(STATE.broken(
        format!("the key {} is {trouble}, so no stored session can be matched with the client's", file.display()),
        "restore the file. Otherwise donewatch makes a new key, and each open session must name its contract again",
    ))
}

fn lost_events(store: &Store) -> Option<Diagnosis> {
    let sessions = listed_if_any(store.flagged(Flag::Gap).ok()?.into_iter().map(|id| id.short()))?;
    Some(STATE.warning(
        format!("some events of these sessions could not be written, and are lost: {sessions}"),
        "make the state folder writable. The next turn of each session is then checked as usual",
    ))
}

fn faults(store: &Store) -> Option<Diagnosis> {
    const SHOWN: usize = 5;
    let log = store.fault_log();
    let text = String::from_utf8_lossy(&std::fs::read(&log).ok()?).into_owned();
    let mut latest: Vec<(&str, &str)> = Vec::new();
    for (time, what) in text.lines().rev().filter_map(|line| line.split_once("  WARN ")) {
        let is_recent = DateTime::parse_from_rfc3339(time).is_ok_and(|at| now().wall - at.timestamp_millis() < RECENT);
        if is_recent && latest.len() < SHOWN && latest.iter().all(|(_, known)| *known != what) {
            latest.push((time, what));
        }
    }
    let lines: Vec<_> = latest.iter().rev().map(|(time, what)| format!("{time:.19}Z {what}")).collect();
    let fix = format!("if these errors keep coming, remove their cause. {} lists them all", log.display());
    (!lines.is_empty()).then(|| FAULTS.warning(lines.join("\n"), fix))
}
