//! What a confined command may change and reach.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

pub struct Policy {
    /// The folders that the command may change, as absolute paths with no links in them.
    pub writable: Vec<PathBuf>,
    /// The servers that the command may use, besides those that it starts itself.
    pub reach: Vec<Service>,
}

/// A host with its port, such as `localhost:5432`, or the whole path of a Unix socket.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", rename = "Address")]
pub enum Service {
    Port { host: String, port: u16 },
    Socket(PathBuf),
}

impl FromStr for Service {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.starts_with('/') {
            return Ok(Self::Socket(text.into()));
        }
        let with_port = || {
            let (host, port) = text.rsplit_once(':')?;
            let host = host.trim_matches(['[', ']']).to_lowercase();
            let is_host = !host.is_empty() && host.chars().all(|c| c.is_alphanumeric() || "._-:".contains(c));
            Some(Self::Port { host, port: port.parse().ok().filter(|port| is_host && *port != 0)? })
        };
        with_port().ok_or_else(|| {
            "this is not a server's address: write a host and port such as \"localhost:5432\", or a socket's absolute path"
                .into()
        })
    }
}

impl TryFrom<String> for Service {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Port { host, port } if host.contains(':') => write!(f, "[{host}]:{port}"),
            Self::Port { host, port } => write!(f, "{host}:{port}"),
            Self::Socket(path) => path.display().fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_service_is_a_host_with_a_port_or_a_whole_path() {
        for (typed, read) in
            [(" LocalHost:5432 ", "localhost:5432"), ("[::1]:80", "[::1]:80"), ("/run/a b", "/run/a b")]
        {
            assert_eq!(typed.parse::<Service>().unwrap().to_string(), read);
        }
        for typed in ["localhost", "5432", ":5432", "db:0", "db:70000", "postgres://db:5432", "run/docker.sock"] {
            assert!(typed.parse::<Service>().is_err(), "{typed}");
        }
    }
}
