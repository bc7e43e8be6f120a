//! `donewatch-hook`: appends one line to the journal, and calls its sibling for the few events that need more.
//! It exits 0 whatever happens, and prints only what the client must show or do.

mod errand;
mod input;
mod target;

use std::borrow::Cow;
use std::io::{self, ErrorKind, Write};

pub use errand::{Call, Errand};
use input::Input;

use crate::claude::launch::OWN_HOOK;
use crate::claude::settings::HOOK_PROGRAM;
use crate::claude::{Payload, environment, normalize, plugin};
use crate::config::variable;
use crate::journal::{Flag, Store, log_fault};
use crate::process::{identify, now, sibling};
use crate::record::{Body, Event};
use crate::watch::summon;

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
    // A closed pipe and a limit on file size must come as errors, and not end the process.
    for signal in [libc::SIGPIPE, libc::SIGXFSZ] {
        // SAFETY: to ignore a signal installs no code.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
    if variable(PROBE).is_some() {
        println!("{} {}", env!("CARGO_PKG_VERSION"), sibling(HOOK_PROGRAM).unwrap_or_default().display());
    }
    if let Err(fault) = input::read().and_then(|input| receive(&input)) {
        report(fault);
    }
}

fn report(Fault(what, cause): Fault) {
    if let Ok(store) = Store::locate() {
        log_fault(&store, what, cause);
    }
}

fn receive(input: &Input) -> Result<(), Fault> {
    match Payload::parse(&input.bytes) {
        (payload, Ok(())) => record(&payload),
        (payload, Err(_)) if input.is_oversized => {
            report(Fault("a payload was over the limit of 64 MiB, so only its head was read", None));
            record(&payload)
        }
        _ => match String::from_utf8_lossy(&input.bytes) {
            Cow::Owned(mended) => receive(&Input { bytes: mended.into_bytes(), is_oversized: false }),
            Cow::Borrowed(_) => Err(Fault("the input was empty, cut off or no JSON object", None)),
        },
    }
}

fn record(payload: &Payload) -> Result<(), Fault> {
    let store = Store::locate().or_fault("cannot find the state folder")?;
    let raw_id = payload.session_id().ok_or(Fault("a payload had no session id", None))?;
    let is_of_a_run = environment::is_launched_by_run(&raw_id);
    if is_of_a_run && std::env::args_os().nth(1).is_none_or(|argument| argument != OWN_HOOK) {
        return Ok(());
    }
    let key = store.key_or_create().or_fault("cannot read or make the key")?;
    let mut envelope = normalize(payload, &key).ok_or(Fault("a payload had no known event", None))?;
    let (id, event) = (key.session(&raw_id), envelope.event);
    if !is_of_a_run && plugin::stands_aside(event) {
        return Ok(());
    }
    envelope.unattended = environment::is_unattended();
    envelope.process = environment::client_pid().and_then(identify);
    let client = envelope.process.filter(|_| !store.is_listed_open(id));
    let prepared = client.map_or(Ok(()), |client| store.pass_on_lost_key(id, client));
    let prepared = target::note(&store, &key, id, payload, &mut envelope).and(prepared);
    let errand = Errand::after(&store, id, payload, &mut envelope, is_of_a_run);

    if let Err(error) = store.append(id, Body::Event(envelope)) {
        // Where not even that can be stored, the client is the only way to the user.
        if store.set_flag(id, Flag::Gap, true).is_err() && errand.is_some() {
            let _ = writeln!(io::stdout(), "{}", serde_json::json!({"systemMessage": UNWRITABLE}));
        }
        return Err(error).or_fault("cannot write to the journal");
    }
    let listed = match event {
        Event::SessionEnd => store.mark_open(id).and_then(|()| store.retire(id, now().wall, u64::MAX)),
        _ => store.mark_open(id),
    };
    let summoned = summon(&store);
    errand.map_or(Ok(()), Errand::send).or_fault("cannot start donewatch, which must be beside the hook")?;
    summoned.or_fault("cannot start the watcher")?;
    listed.and(prepared).or_fault("cannot list the session")
}
