//! Turns the lines of a replay file into records, one line at a time.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use serde_json::value::RawValue;

use super::line::{ClientLine, Expect, Expectation, Exported, Fact, VerdictLine, Written, parse_time};
use crate::clients::{DEFAULT_CLIENT, Payload, activity};
use crate::core::record::{Binding, Body, Envelope, Presence, Record, Stamp, Verdict};
use crate::storage::journal::Key;

/// The longest line to accept. Real payloads reach a few megabytes.
const MAX_LINE: u64 = 64 << 20;

pub struct Step {
    pub line: u64,
    pub at: Stamp,
    /// The session's name in the file.
    pub session: String,
    pub action: Action,
}

pub enum Action {
    /// Appends records to the session. There are none for an event that donewatch does not know.
    Append(Vec<Record>),
    /// Applies an exported fact that is not a record.
    Note(Fact),
    Expect(Expectation),
}

pub struct StepReader<R> {
    input: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    line: u64,
    /// How many records each session has. A verdict refers to the record that it follows by number.
    lengths: HashMap<String, u64>,
}

impl<R: Read> StepReader<R> {
    pub fn new(input: R) -> Self {
        let text = DecodeReaderBytesBuilder::new().strip_bom(true).build(input);
        Self { input: BufReader::new(text), line: 0, lengths: HashMap::new() }
    }

    /// Returns `None` at the end of the file.
    pub fn next_step(&mut self) -> Result<Option<Step>> {
        let mut text = Vec::new();
        while text.trim_ascii().is_empty() {
            text.clear();
            self.line += 1;
            if self.input.by_ref().take(MAX_LINE + 1).read_until(b'\n', &mut text)? == 0 {
                return Ok(None);
            }
            ensure!(text.len() as u64 <= MAX_LINE, "line {}: it is over the limit of 64 MiB", self.line);
        }
        self.step(&String::from_utf8_lossy(&text)).map(Some).with_context(|| format!("line {}", self.line))
    }

    fn step(&mut self, text: &str) -> Result<Step> {
        let written: Written = serde_json::from_str(text.trim_end()).map_err(at_column)?;
        let at = Stamp::from_wall(parse_time(&written.at).map_err(Error::msg)?);
        let append = |(session, bodies): (String, Vec<Body>)| {
            (session, Action::Append(bodies.into_iter().map(|body| Record::new(at, body)).collect()))
        };
        let (session, action) = match (written.hook, written.client, written.verdict, written.journal, written.expect) {
            (Some(payload), None, None, None, None) => append(event(payload, written.attended)?),
            (None, Some(client), None, None, None) => append(presence(client, at)),
            (None, None, Some(judged), None, None) => append(self.verdict(judged)),
            (None, None, None, Some(Exported { session, line }), None) => match line {
                Fact::Record(record) => (session, Action::Append(vec![*record])),
                other => (session, Action::Note(other)),
            },
            (None, None, None, None, Some(Expect { session, state, reason })) => {
                (session, Action::Expect(Expectation { state, reason }))
            }
            _ => bail!("write exactly one of `hook`, `client`, `verdict`, `journal` and `expect`"),
        };
        *self.lengths.entry(session.clone()).or_default() += match &action {
            Action::Append(records) => records.len() as u64,
            Action::Note(fact) => matches!(fact, Fact::Torn | Fact::UnknownVersion).into(),
            Action::Expect(_) => 0,
        };
        Ok(Step { line: self.line, at, session, action })
    }

    /// A `verdict` line has no binding before it, so this makes one and puts the verdict after it.
    fn verdict(&self, VerdictLine { session, task, checks }: VerdictLine) -> (String, Vec<Body>) {
        let id = Key::BLANK.tag(task.as_deref().unwrap_or_default()).0.into();
        let follows = self.lengths.get(&session).unwrap_or(&0) + 1;
        let binding = Binding { id, task, ..Binding::default() };
        (session, vec![Body::Binding(binding), Body::Verdict(Verdict { follows, checks, ..Verdict::default() })])
    }
}

fn event(payload: &RawValue, attended: Option<bool>) -> Result<(String, Vec<Body>)> {
    let (payload, _) = Payload::parse(payload.get().as_bytes(), DEFAULT_CLIENT.facts().payload_fields);
    let session = payload.session_id().context("`hook` must be a payload with a `session_id`")?;
    let body = |envelope| Body::Event(Envelope { unattended: attended == Some(false), ..envelope });
    Ok((session.into_owned(), DEFAULT_CLIENT.envelope(&payload, &Key::BLANK).map(body).into_iter().collect()))
}

fn presence(client: ClientLine, since: Stamp) -> (String, Vec<Body>) {
    let activity = activity(client.status.as_deref(), client.waiting_for.as_deref());
    (
        client.session,
        vec![Body::Presence(Presence { alive: client.alive.unwrap_or(true), activity, since, ..Presence::default() })],
    )
}

/// Rewords a JSON error to give only the column. Each line is parsed alone, so the parser would always say line 1.
fn at_column(error: serde_json::Error) -> Error {
    let cause = error.to_string().replace(" at line 1 column ", " at column ");
    match error.is_data() {
        true => anyhow!(cause),
        false => anyhow!("not JSON ({cause}): write one whole object on each line"),
    }
}
