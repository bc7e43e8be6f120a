//! What Codex, Qwen Code and Gemini CLI were seen to send and print, played through the commands that `install` registers.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::support::sandbox::{Ran, Sandbox, feed};

pub const RECORDINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/clients");
/// Each with its settings file, its event for a prompt, and a key that it hands to its hooks.
pub const OTHER_CLIENTS: [[&str; 4]; 3] = [
    ["codex", ".codex/hooks.json", "UserPromptSubmit", "OPENAI_API_KEY"],
    ["qwen", ".qwen/settings.json", "UserPromptSubmit", "OPENAI_API_KEY"],
    ["gemini", ".gemini/settings.json", "BeforeAgent", "GEMINI_API_KEY"],
];

impl Sandbox {
    pub fn settings_of(&self, client: &str) -> PathBuf {
        self.root.join("home").join(OTHER_CLIENTS.iter().find(|it| it[0] == client).unwrap()[1])
    }

    /// `part` is `hook`, `stdout` or `exit`.
    pub fn recorded(&self, name: &str, part: &str) -> Vec<Value> {
        let text = fs::read_to_string(format!("{RECORDINGS}/{name}.jsonl")).unwrap();
        let text = text.replace("/home/dev/shop", self.project.to_str().unwrap());
        let text = text.replace("/home/dev", self.root.join("home").to_str().unwrap());
        text.lines().filter_map(|line| serde_json::from_str::<Value>(line).unwrap().get(part).cloned()).collect()
    }

    /// This process stands in for the client.
    pub fn fire_as(&self, client: &str, payload: &Value) -> Ran {
        let settings: Value = serde_json::from_slice(&fs::read(self.settings_of(client)).unwrap()).unwrap();
        let line = settings["hooks"][payload["hook_event_name"].as_str().unwrap()][0]["hooks"][0]["command"].as_str();
        feed(self.command("sh").args(["-c", line.unwrap_or("cat > /dev/null")]), payload.to_string().as_bytes())
            .exits(0)
    }
}
