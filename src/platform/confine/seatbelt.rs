//! Turns a policy into a profile for Seatbelt, the sandbox of macOS. In a profile, the last rule that matches wins.
//!
//! Seatbelt cannot tell who listens on a port. So loopback is open, except for the ports that are in use at the start.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use super::policy::{Policy, Service};

const ALWAYS: &str = r#"(version 1)
(deny default)
(allow file-read* file-ioctl file-map-executable process-exec process-fork process-info* pseudo-tty)
(allow sysctl-read user-preference-read system-socket ipc-posix* ipc-sysv* iokit-open)
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow signal (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.bsd.dirhelper" "com.apple.FSEvents"))
(allow file-write-data (literal "/dev/null" "/dev/zero" "/dev/ptmx" "/dev/dtracehelper") (subpath "/dev/fd"))
(allow file-write* (regex #"^/dev/ttys[0-9]+$"))
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "localhost:*"))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))
"#;

/// Builds the arguments of `sandbox-exec` that precede the command. Paths are parameters, so none is read as a rule.
pub fn arguments(policy: &Policy, ports_in_use: &BTreeSet<u16>) -> Vec<OsString> {
    let (mut profile, mut arguments) = (ALWAYS.to_owned(), Vec::new());
    let mut parameter = |path: &Path| {
        let name = format!("PATH_{}", arguments.len());
        arguments.push(OsString::from_iter([format!("-D{name}=").as_ref(), path.as_os_str()]));
        format!("(param \"{name}\")")
    };
    for folder in &policy.writable {
        profile += &format!("(allow file-write* network* (subpath {}))\n", parameter(folder));
    }
    for port in ports_in_use {
        profile += &format!("(deny network-outbound (remote ip \"localhost:{port}\"))\n");
    }
    for service in &policy.reach {
        let filter = match service {
            Service::Socket(path) => format!("literal {}", parameter(&path.canonicalize().unwrap_or(path.clone()))),
            Service::Port { host, port } if ["localhost", "127.0.0.1", "::1"].contains(&host.as_str()) => {
                format!("remote ip \"localhost:{port}\"")
            }
            // A profile can name no host but localhost, so the port is opened on every host.
            Service::Port { port, .. } => format!("remote ip \"*:{port}\""),
        };
        profile += &format!("(allow network-outbound ({filter}))\n");
    }
    arguments.extend(["-p".into(), profile.into(), "--".into()]);
    arguments
}

/// Parses the output of `netstat -an`, and returns the listening TCP ports and all bound UDP ports.
pub fn ports_in_use(netstat: &str) -> BTreeSet<u16> {
    let port = |line: &str| {
        let is_served = line.starts_with("udp") || (line.starts_with("tcp") && line.contains("LISTEN"));
        line.split_whitespace().nth(3).filter(|_| is_served)?.rsplit('.').next()?.parse().ok()
    };
    netstat.lines().filter_map(port).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_in_use_is_closed_unless_reach_names_it() {
        let netstat = "Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)\n\
            tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN\n\
            tcp46      0      0  *.3000                 *.*                    LISTEN\n\
            tcp4       0      0  10.0.0.2.50000         10.0.0.1.443           ESTABLISHED\n\
            udp4       0      0  *.8125                 *.*\n\
            udp6       0      0  *.*                    *.*\n";
        let ports = ports_in_use(netstat);
        assert_eq!(ports, [3000, 5432, 8125].into());
        let policy = Policy { writable: vec!["/a \"b\")".into()], reach: vec!["localhost:5432".parse().unwrap()] };
        let arguments = arguments(&policy, &ports);
        assert_eq!(arguments[0], "-DPATH_0=/a \"b\")");
        let profile = arguments[2].to_str().unwrap();
        let last_rule_on = |port: &str| profile.lines().rfind(|rule| rule.contains(port)).unwrap();
        assert!(last_rule_on(":3000").starts_with("(deny") && last_rule_on(":5432").starts_with("(allow"));
        assert!(!profile.contains("/a ") && profile.matches('(').count() == profile.matches(')').count());
    }
}
