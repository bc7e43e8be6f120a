//! Reads what a headless client prints: one JSON object per line. None of it is stored.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::clients::launch::{Conversation, TurnEnd};
use crate::clients::payload::{Text, lenient};
use crate::core::record::{Cost, ErrorClass, Measure, Millis, Model, Tool};

/// As Unix seconds this is thousands of years away, so a larger time is in milliseconds.
const LEAST_MILLIS: f64 = 1e11;

/// One line of output. Each field is parsed by itself, so an odd value in one never loses the whole line.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Message<'a> {
    #[serde(borrow)]
    r#type: Option<&'a RawValue>,
    subtype: Option<&'a RawValue>,
    model: Option<&'a RawValue>,
    parent_tool_use_id: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
    is_error: Option<&'a RawValue>,
    api_error_status: Option<&'a RawValue>,
    terminal_reason: Option<&'a RawValue>,
    result: Option<&'a RawValue>,
    permission_denials: Option<&'a RawValue>,
    rate_limit_info: Option<&'a RawValue>,
    total_cost_usd: Option<&'a RawValue>,
    #[serde(rename = "modelUsage")]
    model_usage: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Denial {
    tool_use_id: String,
    tool_name: Tool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RateLimit<'a> {
    status: &'a str,
    resets_at: Option<f64>,
}

pub fn read_line(conversation: &mut Conversation, line: &[u8]) {
    let message: &Message = &serde_json::from_slice(line).unwrap_or_default();
    match lenient(message.r#type) {
        Some("system") if lenient(message.subtype) == Some("init") => {
            (conversation.turn_end, conversation.model) = (None, lenient(message.model).and_then(Model::named))
        }
        Some("assistant") if message.parent_tool_use_id.is_none() => {
            conversation.error = lenient(message.error);
            conversation.has_reply |= conversation.error.is_none();
            conversation.turn_end = None;
        }
        Some("rate_limit_event") => {
            let limit = lenient::<RateLimit>(message.rate_limit_info).filter(|it| it.status == "rejected");
            let in_millis = |time: f64| (if time < LEAST_MILLIS { time * 1_000.0 } else { time }) as Millis;
            conversation.resets_at = limit.and_then(|limit| limit.resets_at).map(in_millis);
        }
        Some("result") => {
            conversation.turn_end = Some(end_of(conversation, message));
            conversation.last_words = lenient(message.result).map(|Text(text)| text.into_owned());
            conversation.consumed.extend(consumed(message));
            conversation.is_cumulative = true;
            let denials = lenient::<Vec<Denial>>(message.permission_denials).unwrap_or_default();
            conversation.denials.extend(denials.into_iter().map(|denial| (denial.tool_use_id, denial.tool_name)));
        }
        _ => {}
    }
}

/// Lists the tokens and cost in a result. Each result has the totals of its session so far.
fn consumed(result: &Message) -> impl Iterator<Item = (Measure, u64)> {
    let models: BTreeMap<String, Value> = lenient(result.model_usage).unwrap_or_default();
    let tokens = [
        (Measure::InputTokens, "inputTokens"),
        (Measure::OutputTokens, "outputTokens"),
        (Measure::CacheReadTokens, "cacheReadInputTokens"),
        (Measure::CacheCreationTokens, "cacheCreationInputTokens"),
    ];
    let sum = |name: &str| models.values().filter_map(|model| model[name].as_u64()).fold(0, u64::saturating_add);
    let cost =
        lenient::<f64>(result.total_cost_usd).map(|usd| (Measure::CostNanoUsd, (usd * Cost::PER_USD).round() as u64));
    tokens.map(|(measure, name)| (measure, sum(name))).into_iter().chain(cost).filter(|(_, amount)| *amount > 0)
}

/// Works out how the turn ended. The `subtype` alone cannot tell, since it is `success` even after an API error.
fn end_of(conversation: &Conversation, result: &Message) -> TurnEnd {
    let by_status = lenient::<u16>(result.api_error_status).map(|status| match status {
        401 | 403 => ErrorClass::AuthenticationFailed,
        429 => ErrorClass::RateLimit,
        500.. => ErrorClass::ServerError,
        _ => ErrorClass::Unknown,
    });
    let unclassed = (lenient(result.terminal_reason) == Some("api_error")).then_some(ErrorClass::Unknown);
    let has_failed = lenient(result.is_error) == Some(true)
        || lenient::<&str>(result.subtype).is_some_and(|subtype| subtype.starts_with("error"));
    match conversation.error.or(by_status).or(unclassed) {
        _ if !has_failed => TurnEnd::Finished,
        Some(class) => TurnEnd::ApiError(class),
        None => TurnEnd::CutShort,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heard(lines: &[&str]) -> Conversation {
        let mut conversation = Conversation::default();
        format!("{}\n", lines.join("\n")).as_bytes().chunks(7).for_each(|chunk| conversation.push(chunk, read_line));
        conversation
    }

    #[test]
    fn the_result_says_how_the_turn_ended() {
        let billing = r#"{"type":"assistant","parent_tool_use_id":null,"error":"billing_error"}"#;
        let of_a_subagent = r#"{"type":"assistant","parent_tool_use_id":"t1","error":"rate_limit"}"#;
        let failed = |status| format!(r#"{{"type":"result","is_error":true,"api_error_status":{status}}}"#);
        let max_turns = r#"{"type":"result","subtype":"error_max_turns"}"#;
        let finished = r#"{"type":"result","subtype":"success","result":"\ud83d"}"#;
        for (lines, want) in [
            ([billing, &failed(400)], Some(TurnEnd::ApiError(ErrorClass::BillingError))),
            (["no JSON", &failed(529)], Some(TurnEnd::ApiError(ErrorClass::ServerError))),
            ([of_a_subagent, max_turns], Some(TurnEnd::CutShort)),
            ([billing, finished], Some(TurnEnd::Finished)),
            ([finished, r#"{"type":"system","subtype":"init"}"#], None),
        ] {
            assert_eq!(heard(&lines).turn_end, want, "{lines:?}");
        }
    }

    #[test]
    fn only_a_rejection_gives_a_reset_time_in_either_unit() {
        let reset = |status: &str, time: &str| {
            let info = format!(r#"{{"status":"{status}","resetsAt":{time}}}"#);
            heard(&[&format!(r#"{{"type":"rate_limit_event","rate_limit_info":{info}}}"#)]).resets_at
        };
        assert_eq!(reset("rejected", "1800000000"), Some(1_800_000_000_000));
        assert_eq!(reset("rejected", "1800000000000.5"), Some(1_800_000_000_000));
        assert_eq!(reset("allowed_warning", "1800000000"), None);
    }
}
