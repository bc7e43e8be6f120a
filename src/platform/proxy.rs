//! Which proxy the environment names for an address, by curl's rules. `HTTP_PROXY` in upper case counts too.

use std::net::IpAddr;

use ipnet::IpNet;
use ureq::http::Uri;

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
