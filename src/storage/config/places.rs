//! The folders that donewatch uses. The XDG rules apply on macOS too.

use std::ffi::OsString;
use std::path::PathBuf;
use std::{env, io};

use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn xdg() -> io::Result<Xdg> {
    Xdg::new().map_err(|_| io::Error::new(io::ErrorKind::NotFound, "no home folder is known: set HOME"))
}

pub fn home_dir() -> io::Result<PathBuf> {
    Ok(xdg()?.home_dir().to_owned())
}

pub fn state_dir() -> io::Result<PathBuf> {
    match variable("DONEWATCH_HOME") {
        Some(folder) => std::path::absolute(folder),
        None => Ok(xdg()?.state_dir().ok_or(io::ErrorKind::NotFound)?.join("donewatch")),
    }
}

pub fn config_file() -> io::Result<PathBuf> {
    match variable("DONEWATCH_CONFIG") {
        Some(file) => std::path::absolute(file),
        None => Ok(xdg()?.config_dir().join("donewatch/config.toml")),
    }
}

pub fn data_dir() -> io::Result<PathBuf> {
    Ok(xdg()?.data_dir().join("donewatch"))
}
