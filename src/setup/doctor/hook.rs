//! Starts each registered command as the client would, and sends it a test event.
//! The event goes to a scratch state folder, so it leaves no session and no alert.

use std::io;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::clients::{Diagnosis, HOOK, RegisteredHook, without_client_login};
use crate::hook::PROBE;
use crate::platform::{Ending, Job, Stream, Tail, TemporaryFolder};
use crate::storage::journal::{JournalReader, Store};

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn examine(hook: Result<RegisteredHook, Diagnosis>) -> Diagnosis {
    hook.map_or_else(
        |untried| untried,
        |RegisteredHook { name, command, test_event, fix }| match try_out(command, test_event) {
            Ok(()) => HOOK.ok(format!("{name} recorded a test event")),
            Err(error) => HOOK.broken(format!("{name}: {error:#}"), fix),
        },
    )
}

fn try_out(mut command: Command, test_event: &str) -> Result<()> {
    let scratch = TemporaryFolder::new().context("cannot make a temporary folder for the test")?;
    without_client_login(&mut command)
        .env("DONEWATCH_HOME", &scratch.path)
        .env("DONEWATCH_WATCH", "off")
        .env(PROBE, "1");
    let printed = run(command, test_event)?;
    ensure!(has_a_session(&Store::at(scratch.path.clone()))?, "it did not record a test event");
    let (version, hook) = printed.trim_end().split_once(' ').context("it does not report its version")?;
    ensure!(version == VERSION, "it has version {version}, but this donewatch has {VERSION}");

    let beside = Path::new(hook).with_file_name("donewatch");
    let mut command = Command::new(&beside);
    command.arg("--version");
    let printed = run(command, "").with_context(|| format!("it needs {} beside it", beside.display()))?;
    let version = printed.trim().trim_start_matches("donewatch ");
    ensure!(version == VERSION, "{} beside it has version {version}, not {VERSION}", beside.display());
    Ok(())
}

fn has_a_session(store: &Store) -> io::Result<bool> {
    let Some(id) = store.all_sessions()?.pop() else { return Ok(false) };
    Ok(JournalReader::read(store, id)?.session.is_known())
}

/// Runs the command with `input`, and returns its standard output.
fn run(command: Command, input: &str) -> Result<String> {
    let (mut out, mut err) = (Tail::default(), Tail::default());
    let job = Job { input: input.into(), ..Job::new(command, Duration::from_secs(15)) };
    let keep = &mut |stream, chunk: &[u8]| if stream == Stream::Out { out.push(chunk) } else { err.push(chunk) };
    let (ending, _) = job.run(keep).context("it cannot start")?;
    ensure!(ending != Ending::TimedOut, "it hangs");
    ensure!(ending == Ending::Exited(0), "it fails: {}", err.text().lines().last().unwrap_or("it printed no error"));
    Ok(out.text())
}
