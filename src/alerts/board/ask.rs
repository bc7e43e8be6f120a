//! An ask: its fields, the rules they obey, and the ways it is settled.
//! No I/O and no clock. Times are Unix milliseconds.

use serde::Deserialize;
use serde_json::Value;

use super::error::{Refusal, Result, invalid, require};
use super::record::{
    AskId, BoardRecord, Fields, SCHEMA_VERSION, TaskId, check_actor_name, check_schema, check_text, field, time, with,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AskState {
    Open,
    Answered,
    Declined,
    Timeout,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Ask {
    pub id: AskId,
    pub from: String,
    pub to: String,
    pub question: String,
    pub about: Option<TaskId>,
    pub state: AskState,
    pub created_at: f64,
    pub expires_at: f64,
    pub answer: Option<String>,
    pub reason: Option<String>,
    pub settled_at: Option<f64>,
    json: Fields,
}

#[derive(Debug, Clone, Copy)]
pub struct NewAsk<'a> {
    pub from: &'a str,
    pub to: &'a str,
    pub question: &'a str,
    pub about: Option<&'a TaskId>,
    pub ttl_seconds: f64,
}

impl Ask {
    pub(super) fn new(id: &AskId, new: NewAsk<'_>, now: f64) -> Result<Self> {
        require(new.from != new.to, "An ask must target another actor.")?;
        let mut fields = vec![
            ("schemaVersion", SCHEMA_VERSION.into()),
            ("id", id.as_str().into()),
            ("from", new.from.into()),
            ("to", new.to.into()),
            ("question", new.question.into()),
        ];
        fields.extend(new.about.map(|task| ("aboutTask", task.as_str().into())));
        fields.extend([
            ("state", AskState::Open.to_string().into()),
            ("createdAt", time(now)),
            ("expiresAt", time(now + new.ttl_seconds * 1000.0)),
            ("answer", Value::Null),
            ("reason", Value::Null),
            ("settledAt", Value::Null),
        ]);
        Self::from_json(with(Fields::new(), fields))
    }

    /// Returns the ask as it stands at `now`. Expiry is never stored, so the file still says `open`.
    pub(super) fn at(self, now: f64) -> Self {
        if self.state != AskState::Open || now < self.expires_at {
            return self;
        }
        let state = AskState::Timeout;
        let json = with(self.json, [("state", state.to_string().into()), ("settledAt", time(self.expires_at))]);
        Self { state, settled_at: Some(self.expires_at), json, ..self }
    }

    pub(super) fn answered(self, actor: &str, answer: &str, now: f64) -> Result<Self> {
        self.settled(actor, AskState::Answered, ("answer", answer.into()), now)
    }

    pub(super) fn declined(self, actor: &str, reason: &str, now: f64) -> Result<Self> {
        self.settled(actor, AskState::Declined, ("reason", reason.into()), now)
    }

    fn settled(self, actor: &str, state: AskState, reply: (&str, Value), now: f64) -> Result<Self> {
        let ask = self.at(now);
        if ask.to != actor {
            return Err(Refusal::AddressedToAnother { id: ask.id.to_string(), to: ask.to }.into());
        }
        if ask.state != AskState::Open {
            return Err(Refusal::AlreadySettled { id: ask.id.to_string(), state: ask.state.to_string() }.into());
        }
        Self::from_json(with(ask.json, [("state", state.to_string().into()), reply, ("settledAt", time(now))]))
    }

    fn check_result_fits_state(&self) -> Result<()> {
        for (name, text) in [("answer", &self.answer), ("reason", &self.reason)] {
            // The empty string is reported below, as a result that is missing or out of place.
            text.iter().filter(|text| !text.is_empty()).try_for_each(|text| check_text(name, text))?;
        }
        let result = (self.answer.as_deref(), self.reason.as_deref(), self.settled_at);
        match (self.state, result) {
            (AskState::Open, (None, None, None)) | (AskState::Timeout, (None, None, Some(_))) => Ok(()),
            (AskState::Answered, (Some(text), None, Some(_))) | (AskState::Declined, (None, Some(text), Some(_)))
                if !text.is_empty() =>
            {
                Ok(())
            }
            (AskState::Open, _) => Err(invalid("An open ask cannot contain a result.")),
            (AskState::Answered, _) => Err(invalid("An answered ask requires answer and settledAt.")),
            (AskState::Declined, _) => Err(invalid("A declined ask requires reason and settledAt.")),
            (AskState::Timeout, _) => Err(invalid("A timed-out ask requires settledAt and no result.")),
        }
    }
}

impl BoardRecord for Ask {
    type Id = AskId;
    const KIND: &str = "Ask";
    const FOLDER: &str = "asks";

    fn from_json(json: Fields) -> Result<Self> {
        check_schema::<Self>(&json)?;
        let id = field::<String>(&json, "id", "Ask id must be text.")?.parse()?;
        let actor = |key| field::<String>(&json, key, "Ask actors must be names.");
        let (from, to) = (actor("from")?, actor("to")?);
        check_actor_name(&from)?;
        check_actor_name(&to)?;

        let question: String = field(&json, "question", "Ask question must be text.")?;
        check_text("question", &question)?;
        let about = match json.get("aboutTask") {
            Some(_) => Some(field::<String>(&json, "aboutTask", "Ask aboutTask must be a task id.")?.parse()?),
            None => None,
        };
        let state = field(&json, "state", "Invalid ask state.")?;

        let time_at = |key| field::<f64>(&json, key, "Ask timestamps must be finite numbers.");
        let (created_at, expires_at) = (time_at("createdAt")?, time_at("expiresAt")?);
        require(expires_at > created_at, "Ask expiresAt must follow createdAt.")?;

        let answer = field(&json, "answer", "Ask answer must be text or null.")?;
        let reason = field(&json, "reason", "Ask reason must be text or null.")?;
        let settled_at: Option<f64> = field(&json, "settledAt", "Ask settledAt must be a finite number or null.")?;
        require(settled_at.is_none_or(|time| time >= created_at), "Ask settledAt precedes createdAt.")?;

        let ask =
            Self { id, from, to, question, about, state, created_at, expires_at, answer, reason, settled_at, json };
        ask.check_result_fits_state()?;
        Ok(ask)
    }

    fn json(&self) -> &Fields {
        &self.json
    }

    fn id(&self) -> &AskId {
        &self.id
    }
}
