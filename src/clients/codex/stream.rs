//! The lines of `codex exec --json`.

use serde_json::Value;

use crate::clients::launch::{Conversation, TurnEnd};

pub fn read_line(conversation: &mut Conversation, line: &[u8]) {
    let message: Value = serde_json::from_slice(line).unwrap_or_default();
    let item = &message["item"];
    match message["type"].as_str().unwrap_or_default() {
        "thread.started" => conversation.own_id = message["thread_id"].as_str().map(Into::into),
        // An item of this type is only a warning.
        "item.started" | "item.completed" if item["type"] != "error" => {
            conversation.has_reply = true;
            if item["type"] == "agent_message" {
                conversation.last_words = item["text"].as_str().map(Into::into);
            }
        }
        "turn.completed" => {
            (conversation.turn_end, conversation.is_cumulative) = (Some(TurnEnd::Finished), true);
            conversation.note_tokens(&message["usage"], ["input_tokens", "cached_input_tokens", "output_tokens"]);
        }
        "turn.failed" => conversation.fail(message["error"]["message"].as_str().unwrap_or_default()),
        _ => {}
    }
}
