//! `donewatch errand`: the hook's side of contracts. Its output is protocol, and it is no command for people.

use std::os::unix::process::parent_id;
use std::path::PathBuf;
use std::time::Duration;
use std::{io, process, thread};

use anyhow::Result;
use serde_json::{Map, Value};

use super::exit::Exit;
use super::output::print;
use crate::hook::{Call, Errand};
use crate::journal::{Flag, Store, log_fault};
use crate::record::SessionId;
use crate::verify::{Occasion, Verification, bind_at_prompt, look_at_tasks};

/// A tool call waits for a look.
const LOOK_LIMIT: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    call: Call,
    #[arg(value_parser = |text: &str| text.parse::<SessionId>().map_err(|()| "no session"))]
    id: SessionId,
    cwd: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Exit> {
    let store = Store::locate()?;
    let mut reply = Map::new();
    if let Err(error) = serve(&store, args, &mut reply) {
        let cause = error.chain().find_map(|cause| cause.downcast_ref::<io::Error>()).map(io::Error::kind);
        log_fault(&store, "cannot bind or check a session", cause);
        reply.insert("systemMessage".into(), format!("donewatch cannot check this work: {error:#}").into());
    }
    if !reply.is_empty() {
        print(Value::Object(reply))?;
    }
    Ok(Exit::SUCCESS)
}

fn serve(store: &Store, Args { call, id, cwd }: Args, reply: &mut Map<String, Value>) -> Result<()> {
    let mut tell = |key: &str, text: Option<String>| reply.extend(text.map(|text| (key.into(), text.into())));
    // The client kills a hook that is too slow, or at Esc, and then hears nothing more from it.
    let hook = parent_id();
    let is_cancelled = &|| parent_id() != hook;
    match call {
        Call::Prompt => {
            let named: Vec<_> = serde_json::from_reader(io::stdin().lock())?;
            tell("systemMessage", bind_at_prompt(store, id, &cwd.unwrap_or_default(), &named, is_cancelled)?);
        }
        Call::Verify => drop(Verification::new(store, id, cwd.as_deref(), Occasion::Stop).run()?),
        Call::Look => {
            thread::spawn(|| {
                thread::sleep(LOOK_LIMIT);
                process::exit(0)
            });
            // Without the look, the times of the files still tell most.
            let _ = look_at_tasks(store, &cwd.unwrap_or_default(), id);
        }
        Call::Stop => {
            let gate = Verification { is_cancelled, ..Verification::new(store, id, cwd.as_deref(), Occasion::Gate) };
            tell("systemMessage", gate.bind()?);
            if !store.has_flag(id, Flag::Gate) {
                Errand { call: Call::Verify, id, cwd: cwd.unwrap_or_default(), named: Vec::new() }.send()?;
            } else if let Some(judged) = gate.run()?.filter(|judged| judged.sent_back) {
                tell("decision", Some("block".into()));
                tell("reason", Some(judged.report.feedback()));
            }
        }
    }
    Ok(())
}
