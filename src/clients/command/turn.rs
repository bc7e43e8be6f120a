//! Runs an agent's command as one turn.
//! The turn has one shell call, which lasts until the command and its children end.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::clients::programs::hook_program;
use crate::clients::servers::is_a_server;
use crate::core::record::Event;
use crate::platform::{carrying, lineage, without_terminal};

pub const NAME: &str = "command";
pub const SESSION_VARIABLE: &str = "DONEWATCH_AGENT_SESSION";
const PLACEHOLDER: &str = "{prompt}";
/// The command's output is a sign of life, which is journaled at most this often.
const SIGN_OF_LIFE: Duration = Duration::from_secs(20);
const PAUSE: Duration = Duration::from_millis(20);

/// Runs the command in `words` on the prompt from standard input, and fires the turn's hook events.
pub fn play_turn(session: &str, words: &[OsString]) -> Result<()> {
    let task = io::read_to_string(io::stdin())?;
    fire(session, Event::UserPromptSubmit)?;
    let mut failures = play_command(session, words, task.clone())?;
    // A command cannot be told to continue, so it starts again when a contract sends its work back.
    while let Some(text) = failures {
        failures = play_command(session, words, format!("{task}\n\n{text}"))?;
    }
    Ok(())
}

/// Runs the hook for one event. Returns the failed checks if the hook sends the work back.
fn fire(session: &str, event: Event) -> Result<Option<String>> {
    let mut hook = Command::new(hook_program()?);
    let mut hook = hook.args(["--client", NAME]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (tool, cwd) =
        (matches!(event, Event::PreToolUse | Event::PostToolUse).then_some("command"), std::env::current_dir()?);
    let payload =
        json!({"hook_event_name": event, "session_id": session, "cwd": cwd.to_string_lossy(), "tool_name": tool});
    hook.stdin.take().map(|input| serde_json::to_writer(input, &payload)).transpose()?;
    let answer: Value = serde_json::from_slice(&hook.wait_with_output()?.stdout).unwrap_or_default();
    Ok(answer["reason"].as_str().filter(|_| answer["decision"] == "block").map(String::from))
}

/// Runs the command once. Returns the failed checks if the contract sends its work back.
fn play_command(session: &str, words: &[OsString], prompt: String) -> Result<Option<String>> {
    let fire = |event| fire(session, event);
    let filled_in =
        |word: &OsString| word.to_str().map_or(word.clone(), |word| word.replace(PLACEHOLDER, &prompt).into());
    let takes_input = words.iter().all(|word| !word.to_string_lossy().contains(PLACEHOLDER));
    let (mut output, printing) = io::pipe()?;
    let mut command = Command::new(words.first().context("the command is empty")?);
    command
        .args(words[1..].iter().map(filled_in))
        .env(SESSION_VARIABLE, session)
        .stdin(Stdio::piped())
        .stdout(printing.try_clone()?)
        .stderr(printing);

    fire(Event::PreToolUse)?;
    let started = without_terminal(&mut command).spawn();
    drop(command);
    let Ok(mut agent) = started.inspect_err(|error| println!("the command cannot start: {error}")) else {
        return fire(Event::StopFailure);
    };
    let input = agent.stdin.take().filter(|_| takes_input);
    thread::spawn(move || input.map(|mut input| input.write_all(prompt.as_bytes())));
    let has_printed = Arc::new(AtomicBool::new(false));
    let (noted, mut chunk) = (has_printed.clone(), vec![0; 1 << 16]);
    let copying = thread::spawn(move || {
        while let Ok(count @ 1..) = output.read(&mut chunk) {
            noted.store(true, Ordering::Relaxed);
            let _ = io::stdout().write_all(&chunk[..count]).and_then(|()| io::stdout().flush());
        }
    });
    let has_a_job = || {
        let left = carrying(&format!("{SESSION_VARIABLE}={session}"));
        let servers = Vec::from_iter(left.iter().copied().filter(|pid| is_a_server(*pid)));
        let is_of_a_server = |pid: &u32| {
            servers.iter().any(|server| {
                lineage(*server).any(|above| above == *pid) || lineage(*pid).any(|above| above == *server)
            })
        };
        !left.iter().all(is_of_a_server)
    };
    let mut last_sign = Instant::now();
    let status = loop {
        if let Some(status) = agent.try_wait()?.filter(|_| !has_a_job()) {
            break status;
        }
        if last_sign.elapsed() > SIGN_OF_LIFE && has_printed.swap(false, Ordering::Relaxed) {
            // The next call begins before this one ends, so that no write falls between them.
            fire(Event::PreToolUse)?;
            fire(Event::PostToolUse)?;
            last_sign = Instant::now();
        }
        thread::sleep(PAUSE);
    };
    fire(Event::PostToolUse)?;
    // The wait is limited, since a server that the command left running may keep its output open.
    (0..10).take_while(|_| !copying.is_finished()).for_each(|_| thread::sleep(PAUSE));
    fire(if status.success() { Event::Stop } else { Event::StopFailure })
}
