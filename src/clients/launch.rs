//! Describes one unattended session of a client: how it starts, and what its output says. None of that is stored.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{self, PathBuf};

use anyhow::{Result, bail};
use serde_json::Value;

use super::facts::Facts;
use crate::core::record::ErrorClass::{self, *};
use crate::core::record::{Measure, Millis, Model, Tool};
use crate::platform::RUN_VARIABLE;
use crate::storage::config::variable;

/// The most bytes that are kept of one line. A longer line is a tool's output, which is not needed.
const MAX_LINE: usize = 16 << 20;

/// The program and the arguments that the user gave.
#[derive(Clone)]
pub struct ClientCommand {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
}

impl ClientCommand {
    pub fn new(facts: &Facts, program: PathBuf, arguments: Vec<OsString>) -> Result<Self> {
        let is_a_path = program.components().count() > 1;
        let command = Self { program: if is_a_path { path::absolute(program)? } else { program }, arguments };
        if let Some(flag) = facts.reserved_flags.iter().find(|flag| command.has_flag(flag)) {
            bail!("donewatch must follow and resume the session itself: take {flag} out of the client's arguments");
        }
        Ok(command)
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.arguments.iter().any(|word| word.to_string_lossy().split('=').next() == Some(flag))
    }
}

pub struct Launch {
    pub command: ClientCommand,
    pub client_id: String,
    /// The id that the client chose for the session, if it does not accept one from the run.
    pub own_id: Option<String>,
    pub folder: PathBuf,
    pub resumes: bool,
}

impl Launch {
    /// Returns a tag that is unique to this run. The client and all that it starts have it in their environment.
    pub fn tag(&self, facts: &Facts) -> String {
        format!("{}:{}:{}", self.client_id, std::process::id(), facts.name)
    }

    pub fn id_to_resume(&self) -> &str {
        self.own_id.as_ref().unwrap_or(&self.client_id)
    }

    /// Returns the arguments that name the session, for a client that takes `--resume` and `--session-id`, as most do.
    pub(super) fn session_arguments(&self) -> [&str; 2] {
        [if self.resumes { "--resume" } else { "--session-id" }, &self.client_id]
    }
}

/// Returns the run's id for this session, if `donewatch run` itself launched it and not an agent inside that run.
pub fn id_given_by_run(facts: &Facts, client_id: &str) -> Option<String> {
    let tag = variable(RUN_VARIABLE)?.into_string().ok()?;
    let (given, rest) = tag.split_once(':').unwrap_or((&tag, ""));
    let is_nested = || facts.session_variables.iter().any(|name| variable(name).is_some_and(|it| it != client_id));
    let is_its_own = !facts.takes_session_id && rest.ends_with(facts.name) && !is_nested();
    (given == client_id || is_its_own).then(|| given.into())
}

#[derive(Debug, Default)]
pub struct Conversation {
    line: Vec<u8>,
    /// The API error of the latest reply, if it had one.
    pub error: Option<ErrorClass>,
    /// The API has served a request.
    pub has_reply: bool,
    /// How the turn ended, or `None` while it goes on.
    pub turn_end: Option<TurnEnd>,
    /// What the agent or the API said last.
    pub last_words: Option<String>,
    /// When the rate limit ends, in Unix time.
    pub resets_at: Option<Millis>,
    pub consumed: BTreeMap<Measure, u64>,
    /// `consumed` includes the session's earlier launches.
    pub is_cumulative: bool,
    pub model: Option<Model>,
    /// The id that the client chose for the session, if it does not accept one from the run.
    pub own_id: Option<String>,
    /// The tool of each denied call, by the call's id.
    pub denials: BTreeMap<String, Tool>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TurnEnd {
    Finished,
    ApiError(ErrorClass),
    /// The client ended the turn early, as at `--max-turns`.
    CutShort,
}

impl Conversation {
    /// Stores the token counts. The client includes cache reads in its input count, so they are subtracted from it.
    pub(super) fn note_tokens(&mut self, usage: &Value, [input, cached, output]: [&str; 3]) {
        let [input, cached, output] = [input, cached, output].map(|name| usage[name].as_u64().unwrap_or(0));
        let measures = [Measure::InputTokens, Measure::CacheReadTokens, Measure::OutputTokens];
        let amounts = measures.into_iter().zip([input.saturating_sub(cached), cached, output]);
        self.consumed.extend(amounts.filter(|(_, amount)| *amount > 0));
    }

    pub(super) fn fail(&mut self, message: &str) {
        (self.turn_end, self.last_words) = (Some(TurnEnd::ApiError(class_of_message(message))), Some(message.into()));
    }

    pub fn push(&mut self, chunk: &[u8], read_line: impl Fn(&mut Self, &[u8])) {
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend(piece.iter().take(MAX_LINE - self.line.len()));
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut self.line);
                read_line(self, &line);
            }
        }
    }
}

pub fn class_of_status(status: u64) -> Option<ErrorClass> {
    Some(match status {
        401 | 403 => AuthenticationFailed,
        402 => BillingError,
        404 => ModelNotFound,
        429 => RateLimit,
        503 | 529 => Overloaded,
        408 | 500..600 => ServerError,
        400..500 => InvalidRequest,
        _ => return None,
    })
}

/// Classes an error by its HTTP status, or else by its words.
/// Words about billing come before both, since an account with no credit gets a 429 too.
pub fn class_of_message(message: &str) -> ErrorClass {
    let message = message.to_lowercase();
    let says = |table: &[(&str, ErrorClass)]| table.iter().find(|(words, _)| message.contains(words)).map(|it| it.1);
    let numbers = message.split(|it: char| it.is_whitespace() || ":,[]()".contains(it));
    let by_status = || numbers.filter_map(|word| class_of_status(word.parse().ok()?)).next();
    let by_words = [
        ("rate limit", RateLimit),
        ("api key", AuthenticationFailed),
        ("usage limit", RateLimit),
        ("at capacity", Overloaded),
        ("high demand", Overloaded),
        ("disconnected", ServerError),
        ("connection", ServerError),
        ("context window", InvalidRequest),
    ];
    let billing = says(&[("insufficient_quota", BillingError), ("billing details", BillingError)]);
    billing.or_else(by_status).or_else(|| says(&by_words)).unwrap_or(Unknown)
}

/// In a batch, these two variables give the hook the task's worktree and the user's own checkout.
pub const WORKTREE_VARIABLE: &str = "DONEWATCH_RUN_WORKTREE";
pub const CHECKOUT_VARIABLE: &str = "DONEWATCH_RUN_CHECKOUT";

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn a_message_is_classed_by_its_status_and_else_by_its_words() {
        for (message, class) in [
            (
                "unexpected status 401 Unauthorized: Invalid API key, url: http://127.0.0.1:39937/v1",
                AuthenticationFailed,
            ),
            ("exceeded retry limit, last status: 429 Too Many Requests", RateLimit),
            ("[API Error: 429 You exceeded your quota, please check your plan and billing details]", BillingError),
            ("[API Error: 500 Internal]", ServerError),
            ("You've hit your usage limit.", RateLimit),
            ("[API Error: Invalid API key]", AuthenticationFailed),
            ("it took 4000 ms", Unknown),
        ] {
            assert_eq!(class_of_message(message), class, "{message}");
        }
    }
}
