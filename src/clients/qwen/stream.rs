//! The lines of `qwen --output-format stream-json`.

use serde_json::Value;

use crate::clients::launch::{Conversation, TurnEnd};
use crate::core::record::Tool;

/// It gives an error as if the model had said it.
const API_ERROR: &str = "[API Error";

pub fn read_line(conversation: &mut Conversation, line: &[u8]) {
    let message: Value = serde_json::from_slice(line).unwrap_or_default();
    let is_an_error = |text: &Value| text.as_str().is_some_and(|text| text.contains(API_ERROR));
    match message["type"].as_str().unwrap_or_default() {
        "assistant" => conversation.has_reply |= !is_an_error(&message["message"]["content"][0]["text"]),
        "result" => {
            conversation.is_cumulative = true;
            conversation.note_tokens(&message["usage"], ["input_tokens", "cache_read_input_tokens", "output_tokens"]);
            let denial =
                |it: &Value| Some((it["tool_use_id"].to_string(), Tool::from(it["tool_name"].as_str()?.to_owned())));
            conversation
                .denials
                .extend(message["permission_denials"].as_array().into_iter().flatten().filter_map(denial));
            let error = &message["error"]["message"];
            conversation.last_words = message["result"].as_str().or(error.as_str()).map(Into::into);
            match message["is_error"] == true {
                true if is_an_error(error) => conversation.fail(error.as_str().unwrap_or_default()),
                true => conversation.turn_end = Some(TurnEnd::CutShort),
                false => conversation.turn_end = Some(TurnEnd::Finished),
            }
        }
        _ => {}
    }
}

/// At its limit of turns or of time.
pub fn read_exit(conversation: &mut Conversation, code: i32) {
    if matches!(code, 53 | 55) {
        conversation.turn_end = Some(TurnEnd::CutShort);
    }
}
