//! Starts each registered command as the client would, and sends it a test event.
//! The event goes to a scratch state folder, so it leaves no session and no alert.

use std::io;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::finding::{Finding, Link};
use super::setup::{Layer, Setup};
use crate::claude::environment::scrub;
use crate::claude::plugin;
use crate::claude::settings::{HOOK_PROGRAM, Installed, Scope};
use crate::hook::PROBE;
use crate::journal::{Follower, Store};
use crate::process::{Ending, Job, Stream, Tail, sibling};

const HOOK: Link = Link("hook");
const VERSION: &str = env!("CARGO_PKG_VERSION");
const TEST_EVENT: &str = r#"{"session_id":"doctor","hook_event_name":"SessionStart","source":"startup"}"#;

pub fn examine(setup: &Setup) -> Vec<Finding> {
    let mut entries: Vec<_> = setup.entries().collect();
    entries.sort_by_key(|(_, entry)| (&entry.program, &entry.shell_line));
    entries.dedup_by_key(|(_, entry)| (&entry.program, &entry.shell_line));
    let stored = entries.into_iter().map(|(layer, entry)| of_settings(setup, layer, entry));
    stored.chain(setup.plugin().map(of_plugin)).collect()
}

fn of_settings(setup: &Setup, layer: &Layer, entry: &Installed) -> Finding {
    let name = entry.program.display().to_string();
    let fix = format!("install both binaries in one folder, and run {} again", layer.command("install", setup));
    let command = match (layer.file.scope, &entry.shell_line, entry.file()) {
        (Scope::User, None, _) => Command::new(&entry.program),
        (Scope::User, Some(line), _) => {
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", line]);
            shell
        }
        (_, _, None) => return HOOK.broken(format!("{name}: there is no such file"), fix),
        (_, _, Some(file)) if sibling(HOOK_PROGRAM).is_ok_and(|own| own == file) => Command::new(file),
        _ => {
            return HOOK
                .warning(format!("{name} was not tried: a project names it, and it is not this donewatch's"), fix);
        }
    };
    judge(&name, command, fix)
}

fn of_plugin(id: &str) -> Finding {
    match plugin::root(id).map(|root| root.join(plugin::LAUNCHER)).filter(|launcher| launcher.exists()) {
        Some(launcher) => {
            judge("the plugin's hook", Command::new(launcher), "put both binaries in one folder on the PATH".into())
        }
        None => {
            HOOK.broken(format!("the plugin {id} is on, but not installed"), "install it with `claude plugin install`")
        }
    }
}

fn judge(name: &str, command: Command, fix: String) -> Finding {
    match try_out(command) {
        Ok(()) => HOOK.ok(format!("{name}: a test event arrived")),
        Err(error) => HOOK.broken(format!("{name}: {error:#}"), fix),
    }
}

fn try_out(mut command: Command) -> Result<()> {
    let scratch = tempfile::tempdir().context("there is no room for a test")?;
    scrub(&mut command).env("DONEWATCH_HOME", scratch.path()).env("DONEWATCH_WATCH", "off").env(PROBE, "1");
    let printed = run(command, TEST_EVENT)?;
    ensure!(has_a_session(&Store::at(scratch.path().into()))?, "a test event did not arrive");
    let (version, hook) = printed.trim_end().split_once(' ').context("it does not tell its version")?;
    ensure!(version == VERSION, "it is of version {version}, and this donewatch is {VERSION}");

    let beside = Path::new(hook).with_file_name("donewatch");
    let mut command = Command::new(&beside);
    command.arg("--version");
    let printed = run(command, "").with_context(|| format!("it needs {} beside it", beside.display()))?;
    let version = printed.trim().trim_start_matches("donewatch ");
    ensure!(version == VERSION, "{} beside it is of version {version}, not {VERSION}", beside.display());
    Ok(())
}

fn has_a_session(store: &Store) -> io::Result<bool> {
    let Some(id) = store.all_sessions()?.pop() else { return Ok(false) };
    Ok(Follower::read(store, id)?.session.is_known())
}

/// Returns what it printed.
fn run(command: Command, input: &str) -> Result<String> {
    let (mut out, mut err) = (Tail::default(), Tail::default());
    let job = Job { input: input.into(), ..Job::new(command, Duration::from_secs(15)) };
    let keep = &mut |stream, chunk: &[u8]| if stream == Stream::Out { out.push(chunk) } else { err.push(chunk) };
    let (ending, _) = job.run(keep).context("it cannot start")?;
    ensure!(ending != Ending::TimedOut, "it hangs");
    ensure!(ending == Ending::Exited(0), "it fails: {}", err.text().lines().last().unwrap_or("it says nothing of why"));
    Ok(out.text())
}
