//! Parses the `[[route]]` tables of config.toml, and provides the default routes that apply when there are none.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::sinks;
use super::sinks::{Audience, Sink};
use crate::core::record::Token;
use crate::core::state::{Reason, Selector, State};
use crate::storage::config::{Settings, SourceError, SourceFile, TimeSpan, nearest, variable};

const MAX_ROUTES: usize = 64;

const DEFAULTS: &str = r#"
route = [
    { sink = "desktop", states = ["waiting_human"], after = "10s" },
    { sink = "desktop", states = ["failed", "stalled", "outcome_missing"] },
    { sink = "desktop", states = ["complete", UNCERTAIN], min_turn = "2m" },
]"#;

/// The keys that every route has. The rest are its sink's.
const SHARED_KEYS: [&str; 7] = ["sink", "states", "owner", "after", "min_turn", "timeout", "labels"];

#[derive(Deserialize)]
struct Shared {
    sink: Spanned<String>,
    states: Option<Spanned<Vec<Selector>>>,
    owner: Option<Spanned<String>>,
    after: Option<TimeSpan>,
    min_turn: Option<TimeSpan>,
    timeout: Option<TimeSpan>,
    labels: Option<bool>,
}

pub struct Route {
    /// The route's identity. It stays the same when routes are added or reordered, so that nothing is sent twice.
    pub token: Token,
    pub kind: &'static str,
    pub(super) sink: Box<dyn Sink>,
    /// The states that the route sends for. `None` means every state.
    pub(super) states: Option<Vec<Selector>>,
    pub owner: String,
    pub(super) after: TimeSpan,
    pub(super) min_turn: Option<TimeSpan>,
    pub(super) timeout: TimeSpan,
    pub(super) labels: bool,
}

/// The whole of config.toml: its settings and its routes.
#[derive(Clone, Default)]
pub struct Routes {
    pub settings: Settings,
    /// The routes in the file, or `None` if it has no `route` key.
    pub written: Option<Vec<Arc<Route>>>,
}

impl Routes {
    /// Loads config.toml, or its last valid version if it has an error, so that the error does not lose an alert.
    pub fn current_or_last_good() -> Result<Self> {
        Settings::load().and_then(Self::of).or_else(|error| Settings::last_good().and_then(Self::of).map_err(|_| error))
    }

    pub fn of(settings: Settings) -> Result<Self> {
        let parse = |file: &SourceFile| parse_routes(file).map_err(|error| file.blame(error));
        Ok(Self { written: settings.file.as_ref().map(parse).transpose()?.flatten(), settings })
    }

    pub fn in_force(&self, has_desktop: bool) -> Vec<Arc<Route>> {
        let defaults = || {
            // Leave out `needs_review`, which the second route of `DEFAULTS` already sends at once.
            let quiet = Reason::all().filter(|it| it.state() == State::Uncertain && *it != Reason::NeedsReview);
            let quiet: Vec<_> = quiet.map(|reason| format!("\"uncertain/{reason}\"")).collect();
            let source = SourceFile { origin: String::new(), text: DEFAULTS.replace("UNCERTAIN", &quiet.join(", ")) };
            parse_routes(&source).expect("the default routes are valid").filter(|_| has_desktop)
        };
        let mut all = self.written.clone().unwrap_or_default();
        let wanted = self.settings.desktop.unwrap_or(self.written.is_none()).then(defaults).flatten();
        all.extend(wanted.into_iter().flatten());
        all
    }
}

impl Route {
    /// Builds a route to a board, without reading it from config.toml.
    pub fn to_board(board: &str, owner: Option<&str>) -> Result<Self> {
        let quoted = |text: &str| toml::Value::from(text).to_string();
        let owner = owner.map(|owner| format!(", owner = {}", quoted(owner))).unwrap_or_default();
        let text = format!("{{ sink = \"board\", labels = true, board = {}{owner} }}", quoted(board));
        parse_route(DeValue::parse(&text)?).map_err(|error| anyhow::anyhow!(error.message))
    }
}

pub(super) fn parse_routes(source: &SourceFile) -> Result<Option<Vec<Arc<Route>>>, SourceError> {
    let Some(listed) = source.toml()?.get_mut().remove("route") else { return Ok(None) };
    match (listed.span(), listed.into_inner()) {
        (span, DeValue::Array(routes)) if routes.len() > MAX_ROUTES => {
            Err(SourceError::new(span, format!("over the limit of {MAX_ROUTES} routes: remove some")))
        }
        (_, DeValue::Array(routes)) => {
            routes.into_iter().map(|route| parse_route(route).map(Arc::new)).collect::<Result<_, _>>().map(Some)
        }
        (span, _) => Err(SourceError::new(span, "write `[[route]]` above each route, with two pairs of brackets")),
    }
}

fn parse_route(value: Spanned<DeValue>) -> Result<Route, SourceError> {
    let span = value.span();
    let DeValue::Table(keys) = value.into_inner() else {
        return Err(SourceError::new(span, "a route is a table: write `[[route]]` above its keys"));
    };
    let (shared, own): (DeTable, DeTable) =
        keys.into_iter().partition(|(key, _)| SHARED_KEYS.contains(&&**key.get_ref()));
    let guesses: Vec<_> = own.keys().filter_map(|key| misspelt(key.get_ref(), key.span())).collect();
    let better = |error: SourceError| match guesses.iter().find(|guess| guess.span == error.span) {
        Some(guess) if !error.message.contains("did you mean") && error.message.starts_with("unknown") => guess.clone(),
        _ => error,
    };
    let table = |keys| ValueDeserializer::from(Spanned::new(span.clone(), DeValue::Table(keys)));
    let shared = Shared::deserialize(table(shared))?;
    let (kind, sink) = sinks::parse(&shared.sink, table(own)).map_err(better)?;

    let owner_span = shared.owner.as_ref().map_or(span.clone(), Spanned::span);
    let owner = shared.owner.map(Spanned::into_inner).unwrap_or_else(this_user);
    if owner.trim().is_empty() {
        return Err(SourceError::new(owner_span, "`owner` is empty: give a name, or leave the key out"));
    }
    sink.check_owner(&owner).map_err(|message| SourceError::new(owner_span, message))?;
    if let Some(states) = shared.states.as_ref().filter(|states| states.get_ref().is_empty()) {
        return Err(SourceError::new(
            states.span(),
            "this route could never send: name a state, or leave `states` out",
        ));
    }
    let usual = (sink.audience() != Audience::StateLog).then(|| State::NEED_A_PERSON.map(Selector::from).to_vec());
    let (after, min_turn) = (shared.after.unwrap_or_default(), shared.min_turn);
    Ok(Route {
        token: Token::of(&format!(
            "{kind} {} {owner} {} {:?}",
            sink.target(),
            after.millis(),
            min_turn.map(TimeSpan::millis)
        )),
        states: shared.states.map(Spanned::into_inner).or(usual),
        timeout: shared.timeout.unwrap_or(TimeSpan::seconds(10)),
        labels: shared.labels.unwrap_or(sink.is_private()),
        kind,
        sink,
        owner,
        after,
        min_turn,
    })
}

fn misspelt(key: &str, span: Range<usize>) -> Option<SourceError> {
    nearest(key, SHARED_KEYS)
        .map(|guess| SourceError::new(span, format!("unknown key `{key}`: did you mean `{guess}`?")))
}

fn this_user() -> String {
    variable("USER")
        .or_else(|| variable("LOGNAME"))
        .map_or_else(|| "owner".into(), |name| name.to_string_lossy().into())
}
