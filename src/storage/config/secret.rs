//! A value that config.toml may give directly, or as a variable or a file. It is read at each use, and never stored.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::places::{config_file, home_dir};
use super::source::SourceFile;
use crate::core::record::SendError;
use crate::platform::Variables;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "write a text in quotes, { env = \"NAME\" } or { file = \"PATH\" }")]
pub enum Secret {
    Text(String),
    Variable { env: String },
    File { file: PathBuf },
}

impl Secret {
    pub fn read(&self, variables: &Variables) -> Result<String, SendError> {
        let found = match self {
            Self::Text(text) => Some(text.clone()),
            Self::Variable { env } => variables.text(env),
            Self::File { file } => {
                let path = match file.strip_prefix("~") {
                    Ok(inside) => home_dir().map(|home| home.join(inside)),
                    Err(_) => config_file().map(|config| config.with_file_name("").join(file)),
                };
                path.ok().and_then(|path| SourceFile::read(&path).ok()?).map(|source| source.text.trim().to_owned())
            }
        };
        found.filter(|secret| !secret.is_empty()).ok_or(SendError::NoSecret)
    }
}
