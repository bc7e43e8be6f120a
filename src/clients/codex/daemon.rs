//! Asks Codex's daemon for a session's state, by JSON-RPC over a WebSocket. The protocol is experimental, so anything
//! unexpected counts as no answer. No call subscribes to the session, and no part of an answer is stored.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use tungstenite::Message;

use super::facts::FACTS;
use crate::clients::interface::IsWanted;
use crate::clients::launch::{class_of_message, class_of_status};
use crate::clients::session::{Label, OpenSession, Sign};
use crate::core::record::{ErrorClass, ProcessId};
use crate::platform::local_socket;

const SOCKET: &str = "app-server-control/app-server-control.sock";
const PATIENCE: Duration = Duration::from_millis(500);
/// The most messages that are read while waiting for an answer, since the daemon also sends notifications.
const MAX_NOTIFICATIONS: usize = 100;

pub fn greeting() -> Value {
    json!({"clientInfo": {"name": "donewatch", "version": env!("CARGO_PKG_VERSION")}})
}

pub fn session(home: &Path, process: ProcessId, is_wanted: IsWanted) -> Option<OpenSession> {
    let (mut socket, _) =
        tungstenite::client("ws://localhost/", local_socket(&home.join(SOCKET), PATIENCE).ok()?).ok()?;
    let mut call = |method: &str, params: Value| {
        socket.send(Message::text(json!({"id": 1, "method": method, "params": params}).to_string())).ok()?;
        let messages = (0..MAX_NOTIFICATIONS).map_while(|_| socket.read().ok());
        let mut values = messages.filter_map(|it| serde_json::from_slice::<Value>(&it.into_data()).ok());
        values.find(|it| it.get("method").is_none())?.get_mut("result").map(Value::take)
    };
    call("initialize", greeting())?;
    let loaded = call("thread/loaded/list", json!({}))?;
    let id = loaded["data"].as_array()?.iter().filter_map(Value::as_str).find(|id| is_wanted(id))?;
    let thread = &call("thread/read", json!({"threadId": id}))?["thread"];
    let has_flag =
        |flag: &str| thread["status"]["activeFlags"].as_array().is_some_and(|all| all.contains(&flag.into()));
    let sign = match thread["status"]["type"].as_str() {
        Some("active") if has_flag("waitingOnApproval") => Some(Sign::Permission),
        Some("active") if has_flag("waitingOnUserInput") => Some(Sign::Question),
        Some("active") => Some(Sign::Busy),
        Some("idle" | "systemError") => {
            let turns = call("thread/turns/list", json!({"threadId": id, "limit": 1, "itemsView": "notLoaded"}));
            turns.and_then(|turns| match turns["data"][0]["status"].as_str()? {
                "failed" => Some(Sign::Failed(class_of(&turns["data"][0]["error"]))),
                "inProgress" => None,
                _ => Some(Sign::Idle),
            })
        }
        _ => None,
    };
    let attach = shlex::try_join(["codex", "resume", id]).ok();
    let label = Label { attach, ..Label::in_folder(&FACTS, id, thread["cwd"].as_str().map(Into::into)) };
    Some(OpenSession { sign, ..OpenSession::bare(label, process) })
}

fn class_of(error: &Value) -> ErrorClass {
    let info = &error["codexErrorInfo"];
    let status = || class_of_status(info.as_object()?.values().find_map(|it| it["httpStatusCode"].as_u64())?);
    match info.as_str().unwrap_or_default() {
        "usageLimitExceeded" | "rateLimitExceeded" => ErrorClass::RateLimit,
        "serverOverloaded" => ErrorClass::Overloaded,
        "internalServerError" => ErrorClass::ServerError,
        "unauthorized" => ErrorClass::AuthenticationFailed,
        "modelNotFound" => ErrorClass::ModelNotFound,
        "badRequest" | "contextWindowExceeded" => ErrorClass::InvalidRequest,
        name if name.ends_with("SpendLimitExceeded") => ErrorClass::BillingError,
        _ => status().unwrap_or_else(|| class_of_message(error["message"].as_str().unwrap_or_default())),
    }
}
