//! The one way to make an HTTP request: within a time limit, and to the address given and no other.

use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::Deserialize;
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use super::variables::Variables;

/// An address that starts with http:// or https://.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Url(Uri);

impl TryFrom<String> for Url {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_web = |uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https")) && uri.host() != Some("");
        let uri = text.trim().parse().ok().filter(is_web);
        uri.map(Self).ok_or("not a web address: write one like \"http://127.0.0.1:8080/path\"")
    }
}

impl Url {
    pub fn as_uri(&self) -> &Uri {
        &self.0
    }

    /// Builds an agent for this address. It follows no redirect, and treats no HTTP status as an error.
    pub fn agent(&self, timeout: Duration, variables: &Variables) -> Agent {
        // This fails only if a provider is already installed.
        #[allow(deprecated, reason = "the provider with post-quantum keys is a large C build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        Agent::config_builder()
            .timeout_global(Some(timeout))
            .max_redirects(0)
            .http_status_as_error(false)
            .proxy(
                proxy_for(&self.0, &|name| variables.text(name))
                    .filter(|_| !self.is_loopback())
                    .and_then(|it| Proxy::new(&it).ok()),
            )
            .tls_config(TlsConfig::builder().root_certs(self.authorities()).build())
            .user_agent(concat!("donewatch/", env!("CARGO_PKG_VERSION")))
            .build()
            .new_agent()
    }

    /// Loads the system's root certificates, or those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name.
    /// Falls back to Mozilla's where there are none, as in a bare container.
    fn authorities(&self) -> RootCerts {
        let found = (self.0.scheme_str() == Some("https")).then(rustls_native_certs::load_native_certs);
        match found.filter(|it| !it.certs.is_empty() || !it.errors.is_empty()) {
            Some(found) => found.certs.iter().map(|it| Certificate::from_der(it).to_owned()).into(),
            None => RootCerts::WebPki,
        }
    }

    pub fn is_loopback(&self) -> bool {
        let host = self.0.host().unwrap_or_default().to_ascii_lowercase();
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        address.is_ok_and(|it| it.is_loopback() || it.is_unspecified()) || host.rsplit('.').next() == Some("localhost")
    }
}

/// Leaves out the password and the query, which can hold a secret.
impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = self.0.authority().and_then(|it| it.as_str().rsplit('@').next()).unwrap_or_default();
        let query = if self.0.query().is_some() { "?..." } else { "" };
        write!(f, "{}://{host}{}{query}", self.0.scheme_str().unwrap_or_default(), self.0.path())
    }
}

pub fn proxy_for(address: &Uri, variable: &dyn Fn(&str) -> Option<String>) -> Option<String> {
    let set = |name: &str| variable(name).filter(|it| !it.is_empty());
    let either = |name: &str| set(name).or_else(|| set(&name.to_uppercase()));
    let host = address.host()?.trim_matches(['[', ']', '.']).to_lowercase();
    let covers = |entry: &str| match host.parse::<IpAddr>() {
        Ok(ip) => entry.parse() == Ok(ip) || entry.parse::<IpNet>().is_ok_and(|network| network.contains(&ip)),
        Err(_) => format!(".{host}").ends_with(&format!(".{}", entry.trim_matches('.').to_lowercase())),
    };
    let is_excluded = either("no_proxy").is_some_and(|list| list == "*" || list.split(',').map(str::trim).any(covers));
    either(&format!("{}_proxy", address.scheme_str()?)).or_else(|| either("all_proxy")).filter(|_| !is_excluded)
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn the_scheme_chooses_the_proxy_and_no_proxy_names_domains_and_networks() {
        for (address, variables, proxy) in [
            ("http://a.test", "HTTPS_PROXY=s", None),
            ("https://a.test", "http_proxy=h", None),
            ("https://a.test", "ALL_PROXY=a;HTTPS_PROXY=S;https_proxy=s", Some("s")),
            ("http://a.test", "ALL_PROXY=a;http_proxy=", Some("a")),
            ("http://x.A.test:81", "ALL_PROXY=a;NO_PROXY=b.test, a.test", None),
            ("http://a.test", "ALL_PROXY=a;no_proxy=.a.test", None),
            ("http://xa.test", "ALL_PROXY=a;NO_PROXY=a.test,", Some("a")),
            ("http://a.test", "ALL_PROXY=a;NO_PROXY=*", None),
            ("http://10.1.2.3", "ALL_PROXY=a;NO_PROXY=10.0.0.0/8", None),
            ("http://10.1.2.3", "ALL_PROXY=a;NO_PROXY=2.3", Some("a")),
            ("http://[fd00::1]", "ALL_PROXY=a;NO_PROXY=fd00::1", None),
        ] {
            let variable =
                |name: &str| variables.split(';').find_map(|it| Some(it.strip_prefix(name)?[1..].to_owned()));
            assert_eq!(proxy_for(&address.parse().unwrap(), &variable).as_deref(), proxy, "{address} {variables}");
        }
    }
}
