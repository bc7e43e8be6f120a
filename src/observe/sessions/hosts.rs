//! Lists the sessions of other machines, by asking their own donewatch for JSON.

use std::cell::Cell;
use std::time::{Duration, Instant};

use indexmap::IndexSet;
use serde_json::{Deserializer, Value, json};

use super::view::Group;
use crate::core::state::State;
use crate::platform::{Ending, Job, Stream, Tail, donewatch_on};

const SILENCE: Duration = Duration::from_secs(20);
const MAX_ANSWER: usize = 64 << 20;

pub fn host_name(text: &str) -> Result<String, &'static str> {
    let is_one =
        !text.is_empty() && !text.starts_with('-') && !text.contains(|it: char| it.is_whitespace() || it.is_control());
    is_one.then(|| text.to_owned()).ok_or("give a name that ssh knows, such as build1 or me@build1")
}

/// Asks all the hosts at once, so that those that are down delay the answer only once.
pub fn ask_hosts(hosts: &[String], arguments: &[String], is_an_entry: fn(&Value) -> bool) -> Vec<Value> {
    let hosts = IndexSet::<_>::from_iter(hosts);
    let mut lists = vec![Vec::new(); hosts.len()];
    std::thread::scope(|scope| {
        for (host, list) in hosts.into_iter().zip(&mut lists) {
            scope.spawn(|| ask_host(host, arguments, None, is_an_entry, &mut |latest| *list = latest));
        }
    });
    lists.concat()
}

/// Calls `on_list` with each list that the host sends, after adding `host` to each entry.
/// If the host fails, the last list has a single entry that says so.
pub fn ask_host(
    host: &str,
    arguments: &[String],
    every: Option<u32>,
    is_an_entry: fn(&Value) -> bool,
    on_list: &mut dyn FnMut(Vec<Value>),
) {
    let (heard, mut has_answered) = (Cell::new(Instant::now()), false);
    let (mut unread, mut complaints) = (Vec::new(), Tail::default());
    let is_cancelled = &|| heard.get().elapsed() > SILENCE;
    let job = Job { is_cancelled, ..Job::new(donewatch_on(host, arguments, every), Duration::MAX) };
    let ran = job.run(&mut |stream, chunk| {
        if stream == Stream::Err {
            return complaints.push(chunk);
        }
        unread.extend(chunk.iter().take(MAX_ANSWER - unread.len()));
        while let Some(mut list) = chunk.contains(&b'\n').then(|| take_list(&mut unread, is_an_entry)).flatten() {
            list.iter_mut().for_each(|entry| entry["host"] = host.into());
            has_answered = true;
            heard.set(Instant::now());
            on_list(list);
        }
    });
    let cause = match (ran.map(|(ending, _)| ending), complaints.text().lines().last()) {
        (Ok(Ending::Exited(0)), _) if has_answered => return,
        (Err(error), _) => format!("ssh cannot start: {error}"),
        (Ok(Ending::Exited(127)), _) => "donewatch is not on its PATH".into(),
        (Ok(Ending::Exited(1..)), Some(complaint)) => complaint.to_owned(),
        _ => "it sent no list of sessions: check that it has the same version of donewatch".into(),
    };
    on_list(vec![host_down(host, &cause)]);
}

/// Takes the next whole list out of `unread`, skipping any lines that a shell's start-up files printed before it.
fn take_list(unread: &mut Vec<u8>, is_an_entry: fn(&Value) -> bool) -> Option<Vec<Value>> {
    loop {
        let line = unread.iter().position(|byte| *byte == b'\n')?;
        // Waits for the list's last line, since parsing an incomplete list again and again would be slow.
        if unread.starts_with(b"[\n") && !unread.windows(2).rev().any(|pair| pair == b"\n]") {
            return None;
        }
        let mut lists = Deserializer::from_slice(unread).into_iter::<Vec<Value>>();
        match lists.next() {
            Some(Ok(list)) if list.iter().all(|entry| entry.is_object() && is_an_entry(entry)) => {
                let end = lists.byte_offset();
                unread.drain(..end);
                return Some(list);
            }
            Some(Err(error)) if error.is_eof() && unread.starts_with(b"[") => return None,
            _ => drop(unread.drain(..=line)),
        }
    }
}

/// The entry of a host that does not answer.
fn host_down(host: &str, cause: &str) -> Value {
    json!({
        "host": host, "session": null, "label": host, "state": State::Uncertain, "reason": "host_down", "open": false,
        "next_action": format!("cannot list the sessions of this machine: {cause}"), "checks": [], "notes": [],
        "group": Group::Uncertain, "seen": true,
    })
}
