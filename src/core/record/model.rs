//! The name of a language model.

use serde::{Deserialize, Serialize};

/// A name such as `gpt-5.2`. Paths, account addresses and other free text are rejected.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Model(String);

impl Model {
    pub fn named(name: &str) -> Option<Self> {
        let is_plain =
            name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-.:[]".contains(&byte));
        (is_plain && name.len() <= 48 && name.contains(|letter: char| letter.is_ascii_digit()))
            .then(|| Self(name.into()))
    }

    pub fn name(&self) -> &str {
        &self.0
    }
}
