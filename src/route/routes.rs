//! The `[[route]]` tables of config.toml, and the routes that hold where there are none.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io};

use anyhow::{Context, Result};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::sinks::{self, Audience, Sink};
use crate::config::files::replace;
use crate::config::{Flaw, Settings, Source, Span, config_file, nearest, variable};
use crate::record::Token;
use crate::state::{Reason, Selector, State};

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
    after: Option<Span>,
    min_turn: Option<Span>,
    timeout: Option<Span>,
    labels: Option<bool>,
}

pub struct Route {
    /// Stays the same when routes are added or reordered, so that nothing is sent twice.
    pub token: Token,
    pub kind: &'static str,
    pub(super) sink: Box<dyn Sink>,
    /// None for every state.
    pub(super) states: Option<Vec<Selector>>,
    pub owner: String,
    pub(super) after: Span,
    pub(super) min_turn: Option<Span>,
    pub(super) timeout: Span,
    pub(super) labels: bool,
}

/// All of config.toml.
#[derive(Clone, Default)]
pub struct Routes {
    pub settings: Settings,
    /// None where the file has no `route`.
    pub written: Option<Vec<Arc<Route>>>,
}

impl Routes {
    pub fn load() -> Result<Self> {
        Self::parse(Source::read(&config_file()?)?.as_ref())
    }

    /// Also keeps a copy, since a watcher that starts after a slip in the file must still alert.
    pub fn load_and_keep() -> Result<Self> {
        let (source, copy) = (Source::read(&config_file()?)?, last_good_file()?);
        let routes = Self::parse(source.as_ref())?;
        // Where the folder cannot be written, the running watcher alone remembers.
        let _ = source.map_or_else(|| fs::remove_file(&copy), |source| replace(&copy, source.text.as_bytes()));
        Ok(routes)
    }

    pub fn last_good() -> Result<Self> {
        Self::parse(Some(&Source::read(&last_good_file()?)?.context("no good settings were kept")?))
    }

    fn parse(source: Option<&Source>) -> Result<Self> {
        let Some(source) = source else { return Ok(Self::default()) };
        let parse = || Ok(Self { settings: Settings::parse(source)?, written: parse_routes(source)? });
        parse().map_err(|flaw| source.blame(flaw))
    }

    pub fn in_force(&self, has_desktop: bool) -> Vec<Arc<Route>> {
        let defaults = || {
            // A review is sent by the route above, at once.
            let quiet = Reason::all().filter(|it| it.state() == State::Uncertain && *it != Reason::NeedsReview);
            let quiet: Vec<_> = quiet.map(|reason| format!("\"uncertain/{reason}\"")).collect();
            let source = Source { origin: String::new(), text: DEFAULTS.replace("UNCERTAIN", &quiet.join(", ")) };
            parse_routes(&source).expect("the default routes are valid").filter(|_| has_desktop)
        };
        self.written.clone().or_else(defaults).unwrap_or_default()
    }
}

/// Beside the file itself, so that no secret in it reaches the state folder.
fn last_good_file() -> io::Result<PathBuf> {
    Ok(config_file()?.with_added_extension("last-good"))
}

impl Route {
    /// A route to a board that no file names.
    pub fn to_board(board: &str, owner: Option<&str>) -> Result<Self> {
        let quoted = |text: &str| toml::Value::from(text).to_string();
        let owner = owner.map(|owner| format!(", owner = {}", quoted(owner))).unwrap_or_default();
        let text = format!("{{ sink = \"board\", labels = true, board = {}{owner} }}", quoted(board));
        parse_route(DeValue::parse(&text)?).map_err(|flaw| anyhow::anyhow!(flaw.message))
    }
}

pub(super) fn parse_routes(source: &Source) -> Result<Option<Vec<Arc<Route>>>, Flaw> {
    let Some(listed) = source.toml()?.get_mut().remove("route") else { return Ok(None) };
    match (listed.span(), listed.into_inner()) {
        (span, DeValue::Array(routes)) if routes.len() > MAX_ROUTES => {
            Err(Flaw::new(span, format!("over the limit of {MAX_ROUTES} routes: remove some")))
        }
        (_, DeValue::Array(routes)) => {
            routes.into_iter().map(|route| parse_route(route).map(Arc::new)).collect::<Result<_, _>>().map(Some)
        }
        (span, _) => Err(Flaw::new(span, "routes are a list: write `[[route]]` above each one")),
    }
}

fn parse_route(value: Spanned<DeValue>) -> Result<Route, Flaw> {
    let span = value.span();
    let DeValue::Table(keys) = value.into_inner() else {
        return Err(Flaw::new(span, "a route is a table: write `[[route]]` above its keys"));
    };
    let (shared, own): (DeTable, DeTable) =
        keys.into_iter().partition(|(key, _)| SHARED_KEYS.contains(&&**key.get_ref()));
    let guesses: Vec<_> = own.keys().filter_map(|key| misspelt(key.get_ref(), key.span())).collect();
    let better = |flaw: Flaw| match guesses.iter().find(|guess| guess.span == flaw.span) {
        Some(guess) if !flaw.message.contains("did you mean") && flaw.message.starts_with("unknown") => guess.clone(),
        _ => flaw,
    };
    let table = |keys| ValueDeserializer::from(Spanned::new(span.clone(), DeValue::Table(keys)));
    let shared = Shared::deserialize(table(shared))?;
    let (kind, sink) = sinks::parse(&shared.sink, table(own)).map_err(better)?;

    let owner_span = shared.owner.as_ref().map_or(span.clone(), Spanned::span);
    let owner = shared.owner.map(Spanned::into_inner).unwrap_or_else(this_user);
    if owner.trim().is_empty() {
        return Err(Flaw::new(owner_span, "every alert names an owner: give a name, or leave `owner` out"));
    }
    sink.check_owner(&owner).map_err(|message| Flaw::new(owner_span, message))?;
    if let Some(states) = shared.states.as_ref().filter(|states| states.get_ref().is_empty()) {
        return Err(Flaw::new(states.span(), "this route could never send: name a state, or leave `states` out"));
    }
    let usual = (sink.audience() != Audience::Record).then(|| State::NEED_A_PERSON.map(Selector::from).to_vec());
    let (after, min_turn) = (shared.after.unwrap_or_default(), shared.min_turn);
    Ok(Route {
        token: Token::of(&format!(
            "{kind} {} {owner} {} {:?}",
            sink.target(),
            after.millis(),
            min_turn.map(Span::millis)
        )),
        states: shared.states.map(Spanned::into_inner).or(usual),
        timeout: shared.timeout.unwrap_or(Span::seconds(10)),
        labels: shared.labels.unwrap_or(sink.is_private()),
        kind,
        sink,
        owner,
        after,
        min_turn,
    })
}

fn misspelt(key: &str, span: Range<usize>) -> Option<Flaw> {
    nearest(key, SHARED_KEYS).map(|guess| Flaw::new(span, format!("unknown key `{key}`: did you mean `{guess}`?")))
}

fn this_user() -> String {
    variable("USER")
        .or_else(|| variable("LOGNAME"))
        .map_or_else(|| "owner".into(), |name| name.to_string_lossy().into())
}
