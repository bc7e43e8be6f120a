//! Serves a `HookRequest`. This command is not for people: its output follows the client's hook protocol.

use std::path::PathBuf;
use std::time::Duration;
use std::{io, process, thread};

use anyhow::{Context, Result, ensure};

use super::accept::{accept, despite_failures};
use super::exit::Exit;
use super::output::print;
use crate::clients::{Client, DEFAULT_CLIENT, Reply, client_named};
use crate::core::record::SessionId;
use crate::hook::{HookRequest, RequestInput, RequestKind};
use crate::observe::sessions::SessionReader;
use crate::platform::parent_pid;
use crate::storage::journal::{Flag, JournalReader, Store, log_fault};
use crate::verify::binding::{bind_at_prompt, bind_at_skill, continue_session};
use crate::verify::judge::{Trigger, Verification};
use crate::verify::task::{TaskFolder, gate, note_write_times, sentences_of};
use crate::view::plain;

/// The time limit for noting writes, during which a tool call has to wait.
const NOTE_LIMIT: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    #[arg(long, default_value = DEFAULT_CLIENT.facts().name, value_parser = client_named)]
    client: &'static dyn Client,
    kind: RequestKind,
    #[arg(value_parser = |text: &str| text.parse::<SessionId>().map_err(|()| "no session"))]
    id: SessionId,
    cwd: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Exit> {
    let store = Store::locate()?;
    let (client, mut reply) = (args.client, Reply::default());
    if let Err(error) = serve(&store, args, &mut reply) {
        let cause = error.chain().find_map(|cause| cause.downcast_ref::<io::Error>()).map(io::Error::kind);
        log_fault(&store, "cannot bind or check a session", cause);
        reply.notice = Some(format!("donewatch cannot check this work: {error:#}"));
    }
    client.answer(reply).map(print).transpose()?;
    Ok(Exit::SUCCESS)
}

fn serve(store: &Store, Args { client, kind, id, cwd }: Args, reply: &mut Reply) -> Result<()> {
    // The client kills a hook that is too slow, or when the user presses Esc, and then ignores its answer.
    let hook = parent_pid();
    let is_cancelled = &|| parent_pid() != hook;
    let input = kind.has_input().then(|| serde_json::from_reader(io::stdin().lock())).transpose()?;
    let RequestInput { named, start, why } = input.unwrap_or_default();
    match kind {
        RequestKind::Prompt => {
            reply.notice = bind_at_prompt(store, id, &cwd.unwrap_or_default(), &named, is_cancelled)?;
            reply.context = gate::context_for_prompt(store, id);
        }
        RequestKind::Skill => reply.notice = bind_at_skill(store, id, &cwd.unwrap_or_default(), &named, is_cancelled)?,
        RequestKind::Continue => {
            let (client_id, source) = start.context("the request names no session")?;
            reply.notice =
                continue_session(store, id, source, |pid| client.sessions().predecessor(&client_id, source, pid))?;
        }
        RequestKind::Accept => {
            let answer =
                accept_in_the_client(id, &why).unwrap_or_else(|error| format!("nothing was accepted, since {error:#}"));
            reply.answer_to_the_prompt = Some(format!("donewatch: {}", plain(&answer)));
        }
        RequestKind::Verify => Verification::new(store, id, cwd.as_deref(), Trigger::Stop).run_until_jobs_end()?,
        RequestKind::NoteWrites => {
            thread::spawn(|| {
                thread::sleep(NOTE_LIMIT);
                process::exit(0)
            });
            // An error is ignored, since the files' modification times still identify most authors.
            let _ = note_write_times(store, &cwd.unwrap_or_default(), id);
        }
        RequestKind::Stop => {
            let gate = Verification { is_cancelled, ..Verification::new(store, id, cwd.as_deref(), Trigger::Gate) };
            reply.notice = gate.bind()?;
            let is_gated = store.has_flag(id, Flag::Gate);
            let judged = is_gated.then(|| gate.run()).transpose()?.flatten();
            reply.send_back = judged.filter(|judged| judged.sent_back).map(|judged| judged.report.feedback());
            // A background job may end without another Stop event, so start a verifier that waits for the jobs.
            if !is_gated || (reply.send_back.is_none() && JournalReader::read(store, id)?.session.has_jobs()) {
                HookRequest::new(RequestKind::Verify, id, cwd.unwrap_or_default()).send(client)?;
            }
        }
    }
    Ok(())
}

fn accept_in_the_client(id: SessionId, why: &str) -> Result<String> {
    let reader = SessionReader::locate()?;
    ensure!(
        !JournalReader::read(&reader.store, id)?.session.has_wakeups(),
        "the agent has scheduled prompts, and this may be one of them. Run `donewatch accept {}` in a terminal.",
        id.short()
    );
    let waiting = TaskFolder::of(&reader.store, id).latest_report().unwrap_or_default();
    accept(&reader, id, why)?;
    let findings =
        sentences_of(waiting.reviews()).map(|words| format!(" You will not be asked about this again: {words}."));
    Ok(format!("the work is accepted{}.{}", despite_failures(&waiting), findings.unwrap_or_default()))
}
