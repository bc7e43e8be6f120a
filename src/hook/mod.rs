//! `donewatch-hook`: appends one line to the journal, and calls `donewatch` for the few events that need more.
//! It exits 0 whatever happens, and prints only what the client must show or do.

mod dispatch;
mod input;
mod request;
mod surroundings;
mod target;

use std::borrow::Cow;
use std::io::{self, ErrorKind, Write};

use input::Input;
pub use request::{HookRequest, RequestInput, RequestKind};
use surroundings::Received;
use tracing::debug;

use crate::alerts::watch::{Sender, ensure_watcher, share_variables};
use crate::clients::{
    CLIENT_HOOKS, Caller, HOOK_PROGRAM, Hooks, Payload, RUN_HOOK_ARGUMENT, Reply, id_given_by_run, note_home,
    sender_of, session_named,
};
use crate::core::record::{Body, Envelope, Event, SessionId};
use crate::platform::{Variables, identify, now, sibling, signals};
use crate::storage::config::variable;
use crate::storage::journal::{Flag, Store, key_or_create, log_fault, note_desktop, pass_on_lost_key, start_log};

/// With this variable set, the hook first prints its version and its path.
pub const PROBE: &str = "DONEWATCH_PROBE";

const UNWRITABLE: &str =
    "donewatch cannot write to its state folder, so this work is not checked. Run `donewatch doctor`.";

/// What went wrong, in words that hold nothing of the payload.
struct Fault(&'static str, Option<ErrorKind>);

trait OrFault<T> {
    fn or_fault(self, what: &'static str) -> Result<T, Fault>;
}

impl<T> OrFault<T> for std::io::Result<T> {
    fn or_fault(self, what: &'static str) -> Result<T, Fault> {
        self.map_err(|error| Fault(what, Some(error.kind())))
    }
}

/// The `donewatch-hook` binary.
pub fn hook_main() {
    std::panic::set_hook(Box::new(|_| {
        report(Fault("the hook panicked", None));
        std::process::exit(0);
    }));
    signals::survive_failed_writes();
    start_log();
    if variable(PROBE).is_some() {
        println!("{} {}", env!("CARGO_PKG_VERSION"), sibling(HOOK_PROGRAM).unwrap_or_default().display());
    }
    if let Err(fault) =
        input::read().or_fault("cannot read the input").and_then(|input| receive(named_client()?, &input))
    {
        report(fault);
    }
}

/// Returns the client that `--client` names. The default client's entries leave the flag out.
/// Variables cannot identify the client, since nested clients inherit them.
fn named_client() -> Result<Option<&'static dyn Hooks>, Fault> {
    let Some(name) = std::env::args_os().skip_while(|argument| argument != "--client").nth(1) else { return Ok(None) };
    let found = CLIENT_HOOKS.iter().find(|client| name == client.facts().name);
    found.copied().map(Some).ok_or(Fault("the hook was given an unknown client", None))
}

fn report(Fault(what, cause): Fault) {
    if let Ok(store) = Store::locate() {
        log_fault(&store, what, cause);
    }
}

fn receive(named: Option<&'static dyn Hooks>, input: &Input) -> Result<(), Fault> {
    let client = named.unwrap_or(CLIENT_HOOKS[0]);
    let (payload, parsed) = Payload::parse(&input.bytes, client.facts().payload_fields);
    if parsed.is_err() && !input.is_oversized {
        return match String::from_utf8_lossy(&input.bytes) {
            Cow::Owned(mended) => receive(named, &Input { bytes: mended.into_bytes(), is_oversized: false }),
            Cow::Borrowed(_) => Err(Fault("the input was empty, cut off or no JSON object", None)),
        };
    }
    match named.or_else(|| sender_of(&payload)) {
        // Cursor blocks a tool whose hook prints no JSON.
        None => return writeln!(io::stdout(), "{{}}").or_fault("cannot answer the client"),
        Some(sender) if sender.facts().name != client.facts().name => return receive(Some(sender), input),
        Some(_) => {}
    }
    client.own_variables(&payload).iter().for_each(Variables::adopt);
    if parsed.is_err() {
        report(Fault("a payload was over the limit of 64 MiB, so only its head was read", None));
    }
    record(client, &payload)
}

fn record(client: &'static dyn Hooks, payload: &Payload) -> Result<(), Fault> {
    let store = Store::locate().or_fault("cannot find the state folder")?;
    let raw_id = client.session_id(payload).ok_or(Fault("a payload had no session id", None))?;
    let (facts, is_first_client) = (client.facts(), client.facts().name == CLIENT_HOOKS[0].facts().name);
    let given = id_given_by_run(facts, &raw_id);
    let (is_of_a_run, is_the_runs_own) = (given.is_some(), given.is_some() && facts.run_brings_hooks);
    if is_the_runs_own && std::env::args_os().all(|argument| argument != RUN_HOOK_ARGUMENT) {
        debug!("hook: left to the run's own hook");
        return Ok(());
    }
    let key = key_or_create(&store).or_fault("cannot read or make the key")?;
    let mut envelope =
        client.envelope(payload, &key).ok_or(Fault("the client sent an event that donewatch does not know", None))?;
    let Caller { pid, is_unattended, is_detached, lead } = client.caller(payload);
    let (mut id, event) = (session_named(&store, &key, facts, lead.as_ref().map_or(&raw_id, |it| it)), envelope.event);
    if let Some(given) = given.filter(|given| *given != raw_id && id == key.session(&raw_id)) {
        store.starts().note_alias(id, key.session(&given)).or_fault("cannot note the session of a run")?;
        id = key.session(&given);
    }
    envelope.client = (!is_first_client).then(|| facts.name.into());
    if !is_the_runs_own && client.ignores(payload, event) {
        debug!(session = %id.short(), %event, "hook: it tells nothing, or is left to another of donewatch's hooks");
        return Ok(());
    }
    (envelope.process, envelope.unattended, envelope.detached) = (pid.and_then(identify), is_unattended, is_detached);
    if lead.is_some() {
        envelope = envelope.for_the_lead(key.tag(&raw_id));
    }
    if let Some(refusal) =
        (is_of_a_run && event == Event::PreToolUse).then(|| target::refusal(client, payload)).flatten()
    {
        let _ = writeln!(
            io::stdout(),
            "{}",
            client.answer(Reply { refusal: Some(refusal), ..Reply::default() }).unwrap_or_default()
        );
        return Ok(());
    }
    let nested = envelope.process.filter(|_| is_unattended && !is_detached);
    let received = Received { client, store: &store, id, payload, is_of_a_run, nested };
    if let Some(acceptance) = received.acceptance(&envelope) {
        return acceptance.send(client).or_fault("cannot start donewatch, which must be beside the hook");
    }
    // A run lists its session before the first event, so the index cannot show that the session is new.
    let is_first = !store.index().is_listed_open(id) || (is_of_a_run && event == Event::UserPromptSubmit);
    let prepared = if is_first { note_new_session(client, &store, id, payload, &envelope) } else { Ok(()) };
    let event = envelope.event;
    let prepared = target::note(client, &store, &key, id, payload, &mut envelope).and(prepared);
    let request = received.request(&mut envelope);

    // The watcher gets the variables before the event is journaled, since the event may call for an alert.
    // Tool calls skip this: they must stay quick, and the next event sends the same variables.
    let is_of_a_tool =
        matches!(event, Event::PreToolUse | Event::PostToolUse | Event::PostToolUseFailure | Event::PostToolBatch);
    let is_unshared = (is_first || !is_of_a_tool) && share_variables(&store, id, Sender::Hook).is_err();
    if let Err(error) = store.append(id, Body::Event(envelope)) {
        // If not even the flag for a lost record can be stored, only the client can tell the user.
        if store.set_flag(id, Flag::Gap, true).is_err() && request.is_some() {
            let answer = client.answer(Reply { notice: Some(UNWRITABLE.into()), ..Reply::default() });
            let _ = writeln!(io::stdout(), "{}", answer.unwrap_or_default());
        }
        return Err(error).or_fault("cannot write to the journal");
    }
    match &request {
        Some(request) => debug!(session = %id.short(), %event, request = %request.kind, "hook: recorded"),
        None => debug!(session = %id.short(), %event, "hook: recorded, with nothing to bind or check"),
    }
    let listed = match event {
        Event::SessionEnd => store.index().mark_open(id).and_then(|()| store.retire(id, now().wall, u64::MAX)),
        _ => store.index().mark_open(id),
    };
    let started = ensure_watcher(&store, id, Sender::Hook);
    if is_unshared {
        // Another hook may have started the watcher meanwhile.
        let _ = share_variables(&store, id, Sender::Hook);
    }
    request
        .map_or(Ok(()), |request| request.send(client))
        .or_fault("cannot start donewatch, which must be beside the hook")?;
    started.or_fault("cannot start the watcher")?;
    listed.and(prepared).or_fault("cannot list the session")
}

/// Notes what other processes cannot learn of a new session's surroundings.
fn note_new_session(
    client: &dyn Hooks,
    store: &Store,
    id: SessionId,
    payload: &Payload,
    envelope: &Envelope,
) -> io::Result<()> {
    client.note_session(payload);
    let passed_on = envelope.process.map_or(Ok(()), |process| pass_on_lost_key(store, id, process));
    passed_on.and(note_home(store, client)).and(note_desktop(store))
}
