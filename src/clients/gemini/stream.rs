//! The lines of `gemini --output-format stream-json`.

use serde_json::Value;

use crate::clients::api_error::class_of_status;
use crate::clients::launch::{Conversation, TurnEnd};

const TURN_LIMIT: i32 = 53;

pub fn read_line(conversation: &mut Conversation, line: &[u8]) {
    let message: Value = serde_json::from_slice(line).unwrap_or_default();
    match message["type"].as_str().unwrap_or_default() {
        "tool_use" => (conversation.has_reply, conversation.last_words) = (true, None),
        // An answer comes in pieces.
        "message" if message["role"] == "assistant" => {
            conversation.has_reply = true;
            conversation.last_words.get_or_insert_default().push_str(message["content"].as_str().unwrap_or_default());
        }
        "result" => {
            conversation.note_tokens(&message["stats"], ["input_tokens", "cached", "output_tokens"]);
            match message["status"] == "success" {
                true => conversation.turn_end = Some(TurnEnd::Finished),
                false => conversation.fail(message["error"]["message"].as_str().unwrap_or_default()),
            }
        }
        _ => {}
    }
}

/// It exits with the HTTP status, of which the system keeps the last eight bits.
pub fn read_exit(conversation: &mut Conversation, code: i32) {
    let class = class_of_status(u64::from(code.unsigned_abs()) + 256);
    match conversation.turn_end {
        _ if code == TURN_LIMIT => conversation.turn_end = Some(TurnEnd::CutShort),
        Some(TurnEnd::ApiError(by_words)) => conversation.turn_end = Some(TurnEnd::ApiError(class.unwrap_or(by_words))),
        _ => {}
    }
}
