//! The user's `config.toml`. Every key is optional, and so is the file.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::de::Deserializer;

use super::duration::TimeSpan;
use super::places::{config_file, state_dir};
use super::source::SourceFile;
use super::telemetry::Telemetry;
use crate::core::record::sha256_hex;
use crate::core::state::Leases;
use crate::platform::files::{if_present, replace};

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    lease: Option<TimeSpan>,
    background_lease: Option<TimeSpan>,
    max_verifiers: Option<NonZeroU32>,
    retention: Option<TimeSpan>,
    /// Whether to send the default desktop alerts. If unset, they are sent only when there is no route.
    pub desktop: Option<bool>,
    pub telemetry: Option<Telemetry>,
    /// The routes are read by the code that knows their sinks.
    #[serde(rename = "route")]
    _route: IgnoredAny,
    #[serde(skip)]
    pub file: Option<SourceFile>,
}

impl Settings {
    pub fn load() -> Result<Self> {
        SourceFile::read(&config_file()?)?.map_or_else(|| Ok(Self::default()), Self::parse)
    }

    pub fn last_good() -> Result<Self> {
        Self::parse(SourceFile::read(&last_good_file()?)?.context("no good settings were kept")?)
    }

    /// Saves a copy of the file, so that a watcher that starts after a mistake in the file can still alert.
    pub fn keep_as_last_good(&self) -> io::Result<()> {
        let copy = last_good_file()?;
        self.file.as_ref().map_or_else(|| fs::remove_file(&copy), |file| replace(&copy, file.text.as_bytes()))
    }

    fn parse(file: SourceFile) -> Result<Self> {
        let parse = || Ok(Self::deserialize(Deserializer::from(file.toml()?))?);
        let settings: Self = parse().map_err(|error| file.blame(error))?;
        Ok(Self { file: Some(file), ..settings })
    }

    pub fn leases(&self) -> Leases {
        let default = Leases::default();
        Leases {
            turn: self.lease.map_or(default.turn, TimeSpan::millis),
            background: self.background_lease.map_or(default.background, TimeSpan::millis),
        }
    }

    pub fn retention(&self) -> Duration {
        self.retention.unwrap_or(TimeSpan::seconds(30 * 86_400)).0
    }

    /// How many sessions may run commands of their contracts at once.
    pub fn max_verifiers(&self) -> u32 {
        self.max_verifiers.map_or(4, NonZeroU32::get)
    }
}

/// Returns the path of the last good copy, which is named after config.toml's path, and moves an earlier release's copy
/// there from beside config.toml. It is in the state folder, since config.toml's folder is often in a repository.
fn last_good_file() -> io::Result<PathBuf> {
    let (config, folder) = (config_file()?, state_dir()?.join("settings"));
    let copy = folder.join(format!("{:.16}.toml", sha256_hex(config.as_os_str().as_encoded_bytes())));
    let beside = config.with_added_extension("last-good");
    // The state folder can be in a repository too, if the whole home folder is one.
    if !folder.join(".gitignore").exists() && (config.exists() || beside.exists()) {
        replace(&folder.join(".gitignore"), b"*\n")?;
    }
    if let Some(text) = if_present(fs::read(&beside))? {
        replace(&copy, &text)?;
        let _ = fs::remove_file(beside);
    }
    Ok(copy)
}
