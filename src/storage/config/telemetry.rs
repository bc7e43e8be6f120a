//! The `[telemetry]` table of config.toml, which `install --telemetry` adds and `uninstall` takes away.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::places::config_file;
use super::secret::Secret;
use crate::platform::files::{if_present, rewrite};

const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);
const TABLE_HEADER: &str = "[telemetry] # added by `donewatch install --telemetry`\n";

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "Keys")]
pub struct Telemetry {
    pub listen: SocketAddr,
    pub token: Option<Secret>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table: write `[telemetry]` above its keys")]
struct Keys {
    listen: Option<Listen>,
    token: Option<Secret>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Listen(SocketAddr);

impl TryFrom<String> for Listen {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.trim().to_lowercase().replacen("localhost", "127.0.0.1", 1);
        let address = text.trim_start_matches("http://").trim_end_matches('/').parse();
        address.map(Self).map_err(|_| "not an IP address with a port: write one like \"127.0.0.1:4318\"")
    }
}

impl TryFrom<Keys> for Telemetry {
    type Error = String;

    fn try_from(Keys { listen, token }: Keys) -> Result<Self, String> {
        let listen = listen.map_or(Self::on_loopback(Self::USUAL_PORT).listen, |listen| listen.0);
        if !listen.ip().is_loopback() && token.is_none() {
            return Err(format!("other machines can reach {listen}: add `token = {{ file = \"PATH\" }}`"));
        }
        Ok(Self { listen, token })
    }
}

impl Telemetry {
    /// The standard port of OTLP over HTTP.
    pub const USUAL_PORT: u16 = 4318;

    pub fn on_loopback(port: u16) -> Self {
        Self { listen: SocketAddr::new(LOOPBACK, port), token: None }
    }

    /// Where a program on this machine finds the receiver.
    pub fn endpoint(&self) -> String {
        let ip = match self.listen.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => LOOPBACK,
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        };
        format!("http://{}", SocketAddr::new(ip, self.listen.port()))
    }

    fn table(&self) -> String {
        format!("\n{TABLE_HEADER}listen = \"{}\"\n", self.listen)
    }

    pub fn add_to_config(&self) -> Result<()> {
        let path = config_file()?;
        let before = if_present(fs_err::read_to_string(&path))?.unwrap_or_default();
        rewrite(&path, &(before + &self.table()), &path).with_context(|| format!("cannot write {}", path.display()))
    }

    /// Removes the table, and returns whether it did. A table that the user wrote, or has added a token to, is kept.
    pub fn remove_from_config(&self) -> Result<bool> {
        let path = config_file()?;
        let text = fs_err::read_to_string(&path)?;
        // An editor may have changed the file's line endings since the table was added.
        let around = [self.table().replace('\n', "\r\n"), self.table()].iter().find_map(|table| text.split_once(table));
        let Some((above, below)) = around.filter(|_| self.token.is_none()) else { return Ok(false) };
        let gap = if above.is_empty() || above.ends_with('\n') || below.is_empty() { "" } else { "\n" };
        match [above, gap, below].concat() {
            rest if rest.is_empty() && !path.is_symlink() => fs_err::remove_file(&path)?,
            rest => rewrite(&path, &rest, &path).with_context(|| format!("cannot write {}", path.display()))?,
        }
        Ok(true)
    }
}
