//! Decides whether a confined process may contact an address. It may use its own servers and those that `reach` names.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufRead, BufReader};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rustix::io::Errno;

use super::caller::Caller;
use super::calls::Action;
use super::files::FileRules;
use super::seccomp::Answer;
use crate::platform::confine::{Refusal, Service};
use crate::platform::files::if_present;
use crate::platform::os_text;

const DNS_PORT: u16 = 53;
/// The sockets that the C library asks for user and host names, in any program. If they are absent, it reads /etc.
const NAME_SERVICES: [&str; 4] = ["/run/nscd", "/run/systemd/userdb", "/run/systemd/resolve", "/run/avahi-daemon"];
/// The state of a listening socket in /proc/net/tcp.
const LISTENING: &str = "0A";

type Inode = u64;

pub enum Address {
    Ip(SocketAddr),
    Path(PathBuf),
    Abstract(Vec<u8>),
    /// The address is the kernel's or is empty, so it names no other process.
    Harmless,
    Unknown,
}

impl Address {
    /// Reads a `sockaddr`.
    pub fn read(caller: &Caller, pointer: u64, length: usize) -> io::Result<Self> {
        if pointer == 0 || length == 0 {
            return Ok(Self::Harmless);
        }
        let bytes = caller.read(pointer, length.min(size_of::<libc::sockaddr_storage>()))?;
        Ok(Self::parse(&bytes).unwrap_or(Self::Unknown))
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let (family, rest) = bytes.split_first_chunk()?;
        let with_port =
            |ip: IpAddr| Some(Self::Ip(SocketAddr::new(ip.to_canonical(), u16::from_be_bytes(*rest.first_chunk()?))));
        match (u16::from_ne_bytes(*family).into(), rest) {
            (libc::AF_INET, _) => with_port(IpAddr::from(*rest.get(2..)?.first_chunk::<4>()?)),
            (libc::AF_INET6, _) => with_port(IpAddr::from(*rest.get(6..)?.first_chunk::<16>()?)),
            (libc::AF_UNSPEC | libc::AF_NETLINK, _) | (libc::AF_UNIX, []) => Some(Self::Harmless),
            (libc::AF_UNIX, [0, name @ ..]) => Some(Self::Abstract(name.into())),
            (libc::AF_UNIX, path) => Some(Self::Path(os_text(path.split(|byte| *byte == 0).next()?).into())),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct NetworkRules {
    reachable: HashSet<SocketAddr>,
    reachable_sockets: Vec<PathBuf>,
    /// Whether `reach` names a host that only DNS knows.
    may_use_dns: bool,
    /// The sockets that confined processes have used, each with a link in /proc that had it open.
    own: HashMap<Inode, PathBuf>,
    own_abstract_names: HashSet<Vec<u8>>,
    /// Caches the confined process's socket last found at each address. Reading the kernel's tables takes milliseconds.
    servers: HashMap<(&'static str, SocketAddr), Inode>,
}

fn is_local(ip: IpAddr) -> bool {
    ip.is_loopback() || ip.is_unspecified()
}

/// Maps the unspecified address and `::1` to `127.0.0.1`, so that the spellings of this machine's address are equal.
fn with_usual_loopback(address: SocketAddr) -> SocketAddr {
    let is_usual = address.ip().is_unspecified() || address.ip() == Ipv6Addr::LOCALHOST;
    if is_usual { (Ipv4Addr::LOCALHOST, address.port()).into() } else { address }
}

/// Lists the sockets that would receive what is sent to a local address. `protocol` is `tcp` or `udp`.
fn sockets_at(protocol: &str, address: SocketAddr) -> io::Result<Vec<Inode>> {
    let mut found = Vec::new();
    for version in ["", "6"] {
        let Some(table) = if_present(fs_err::File::open(format!("/proc/net/{protocol}{version}")))? else {
            continue;
        };
        for row in BufReader::new(table).lines().skip(1) {
            let row = row?;
            let fields: Vec<_> = row.split_whitespace().collect();
            let [_, local, _, state, _, _, _, _, _, inode, ..] = fields[..] else { continue };
            // The kernel lists the listening sockets first.
            if protocol == "tcp" && state != LISTENING {
                break;
            }
            let covers = |bound: SocketAddr| {
                bound.port() == address.port()
                    && (bound.ip().is_unspecified() || address.ip().is_unspecified() || bound.ip() == address.ip())
            };
            if table_address(local).is_some_and(covers) {
                found.push(inode.parse().map_err(io::Error::other)?);
            }
        }
    }
    Ok(found)
}

/// Parses an address such as `0100007F:1538`. Each group of four bytes of the host is in the processor's byte order.
fn table_address(text: &str) -> Option<SocketAddr> {
    let (host, port) = text.split_once(':')?;
    let words = const_hex::decode(host).ok()?;
    let bytes: Vec<_> = words.as_chunks().0.iter().flat_map(|word| u32::from_be_bytes(*word).to_ne_bytes()).collect();
    let ip = <[u8; 4]>::try_from(&bytes[..]).map(IpAddr::from).or(<[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from));
    Some(SocketAddr::new(ip.ok()?.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}

impl NetworkRules {
    pub fn new(reach: &[Service]) -> Self {
        let mut rules = Self::default();
        for service in reach {
            match service {
                Service::Socket(path) => rules.reachable_sockets.extend(path.canonicalize()),
                Service::Port { host, port } => {
                    let addresses = (host.as_str(), *port).to_socket_addrs().into_iter().flatten();
                    rules.reachable.extend(addresses.map(with_usual_loopback));
                    rules.may_use_dns |= host != "localhost" && host.parse::<IpAddr>().is_err();
                }
            }
        }
        rules
    }

    /// Records that the socket in the call's first argument belongs to a confined process.
    pub fn note_own_socket(&mut self, caller: &Caller) {
        let link = caller.descriptor(0);
        self.own.extend(link.metadata().map(|socket| (socket.ino(), link)));
    }

    pub fn answer_bind(&mut self, caller: &Caller, address: Address, files: &FileRules) -> Answer {
        self.note_own_socket(caller);
        match address {
            Address::Path(path) => {
                let path = caller.locate(&caller.folder().join("cwd"), &path);
                return files.answer_for_path(caller, Action::Replace, &path, false);
            }
            Address::Abstract(name) if !is_bound(&name) => drop(self.own_abstract_names.insert(name)),
            _ => {}
        }
        Answer::Allow
    }

    pub fn answer_contact(&mut self, caller: &Caller, address: Address, files: &FileRules) -> io::Result<Answer> {
        Ok(match address {
            Address::Harmless => Answer::Allow,
            Address::Unknown => Answer::forbid("an unusual kind of network"),
            Address::Abstract(name) if self.own_abstract_names.contains(&name) => Answer::Allow,
            Address::Abstract(name) if !is_bound(&name) => Answer::Fail(Errno::CONNREFUSED),
            Address::Abstract(_) => Answer::forbid("a connection to an abstract Unix socket"),
            Address::Path(path) => match caller.locate(&caller.folder().join("cwd"), &path).canonicalize() {
                Ok(real) if files.is_writable(&real) || self.reachable_sockets.contains(&real) => Answer::Allow,
                Ok(real) if NAME_SERVICES.iter().any(|folder| real.starts_with(folder)) => Answer::Fail(Errno::NOENT),
                Ok(real) => Answer::Refuse(Errno::CONNREFUSED, Refusal::Server(real.display().to_string())),
                Err(error) => Answer::Fail(Errno::from_io_error(&error).unwrap_or(Errno::NOENT)),
            },
            Address::Ip(address) => self.answer_ip(caller, address)?,
        })
    }

    fn answer_ip(&mut self, caller: &Caller, address: SocketAddr) -> io::Result<Answer> {
        self.note_own_socket(caller);
        let usual = with_usual_loopback(address);
        if self.reachable.contains(&usual) || (self.may_use_dns && address.port() == DNS_PORT) {
            return Ok(Answer::Allow);
        }
        let refuse = |error| {
            let name = usual.to_string().replace("127.0.0.1:", "localhost:");
            let is_dns = address.port() == DNS_PORT;
            Answer::Refuse(error, if is_dns { Refusal::Dns } else { Refusal::Server(name) })
        };
        let mut name = [0; 32];
        let length = rustix::fs::getxattr(caller.descriptor(0), "system.sockprotoname", &mut name)?;
        let protocol = match &name[..length.min(3)] {
            b"TCP" | b"MPT" if is_local(address.ip()) => "tcp",
            b"UDP" if is_local(address.ip()) => "udp",
            _ => return Ok(refuse(Errno::NETUNREACH)),
        };
        let is_still_open = |inode: &Inode| self.own[inode].metadata().is_ok_and(|socket| socket.ino() == *inode);
        if self.servers.get(&(protocol, address)).is_some_and(is_still_open) {
            return Ok(Answer::Allow);
        }
        Ok(match &sockets_at(protocol, address)?[..] {
            // Nothing listens here, but the call is not let through: a firewall rule could forward it, as Docker's do.
            [] if protocol == "tcp" => Answer::Fail(Errno::CONNREFUSED),
            sockets if sockets.iter().all(|inode| self.own.contains_key(inode)) => {
                self.servers.extend(sockets.first().map(|inode| ((protocol, address), *inode)));
                Answer::Allow
            }
            _ => refuse(Errno::CONNREFUSED),
        })
    }
}

/// /proc/net/unix shows each NUL of an abstract name as `@`.
fn is_bound(abstract_name: &[u8]) -> bool {
    let shown: Vec<_> = b" @".iter().chain(abstract_name).map(|byte| if *byte == 0 { b'@' } else { *byte }).collect();
    std::fs::read("/proc/net/unix")
        .is_ok_and(|table| table.split(|byte| *byte == b'\n').any(|row| row.ends_with(&shown)))
}
