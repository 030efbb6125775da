//! Restricts an agent's connections to the gateway and the sandbox's own servers, without a network
//! namespace.
//!
//! The warden creates every socket, and keeps a copy until the socket connects or listens. Taking a
//! copy later would need `pidfd_getfd`, which containers forbid.

use std::{
    collections::HashSet,
    fs,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    os::{
        fd::{AsFd, AsRawFd, OwnedFd},
        unix::fs::MetadataExt,
    },
    sync::Arc,
    thread,
};

use rustix::{
    io::{Errno, Result},
    net::{self, AddressFamily, SocketFlags, SocketType},
};

use super::{PendingSyscall, process_of};

const MAX_UNUSED: usize = 128;

/// The supervising process's copy of a socket that the sandboxed agent has not yet connected or
/// listened on.
struct UnconnectedAgentSocket {
    inode: u64,
    process: u32,
    socket: Arc<OwnedFd>,
}

/// The handler for an agent's `socket`, `listen` and `connect` calls.
pub(super) struct SocketSyscallHandler {
    gateway: u16,
    unused: Vec<UnconnectedAgentSocket>,
    /// The inodes of the sockets that the sandbox has listened on.
    listeners: HashSet<u64>,
}

impl SocketSyscallHandler {
    pub fn new(gateway: u16) -> Self {
        Self { gateway, unused: Vec::new(), listeners: HashSet::new() }
    }

    pub fn create(&mut self, call: &PendingSyscall) {
        // Copies of closed sockets are dropped, because a copy would keep a bound port in use.
        self.unused.retain(|unused| process_has_socket(unused.process, unused.inode));
        self.unused.drain(..self.unused.len().saturating_sub(MAX_UNUSED));
        let created = loopback_socket(call).and_then(|socket| {
            let inode = rustix::fs::fstat(&socket)?.st_ino;
            call.answer_with_fd(socket.as_fd(), call.args[1] as i32 & libc::SOCK_CLOEXEC != 0)?;
            let process = process_of(call.thread).unwrap_or(call.thread);
            Ok(UnconnectedAgentSocket { inode, process, socket: Arc::new(socket) })
        });
        match created {
            Ok(unused) => self.unused.push(unused),
            Err(errno) => call.answer(Err(errno)),
        }
    }

    pub fn listen(&mut self, call: &PendingSyscall) -> Result<()> {
        let inode = inode_of(call)?;
        if !self.listeners.contains(&inode) {
            net::listen(&*self.find(inode).ok_or(Errno::INVAL)?, call.args[1] as i32)?;
            self.listeners.insert(inode);
            self.unused.retain(|unused| unused.inode != inode);
        }
        Ok(())
    }

    pub fn connect(&mut self, call: PendingSyscall) {
        let validated = inode_of(&call).and_then(|inode| {
            let socket = self.find(inode).ok_or(Errno::ISCONN)?;
            let address =
                self.validate_address(&call.read(call.args[1], (call.args[2] as usize).min(28))?)?;
            self.unused.retain(|unused| unused.inode != inode);
            Ok((socket, address))
        });
        match validated {
            // Connecting may block on a full backlog, so a thread does it while other calls go on.
            Ok((socket, address)) => {
                thread::spawn(move || call.answer(net::connect(&*socket, &address)));
            }
            Err(errno) => call.answer(Err(errno)),
        }
    }

    fn find(&self, inode: u64) -> Option<Arc<OwnedFd>> {
        self.unused.iter().find(|unused| unused.inode == inode).map(|unused| unused.socket.clone())
    }

    fn validate_address(&self, sockaddr: &[u8]) -> Result<SocketAddr> {
        let address = parse(sockaddr).ok_or(Errno::AFNOSUPPORT)?;
        let ip = address.ip().to_canonical();
        if !ip.is_loopback() && !ip.is_unspecified() {
            return Err(Errno::NETUNREACH);
        }
        let on_port = listeners_on(address.port());
        let own = !on_port.is_empty() && on_port.iter().all(|inode| self.listeners.contains(inode));
        let gateway = ip == Ipv4Addr::LOCALHOST && address.port() == self.gateway;
        if own || gateway { Ok(address) } else { Err(Errno::CONNREFUSED) }
    }
}

/// Creates a TCP socket that is bound to the loopback device, so that no other machine can connect
/// to it.
fn loopback_socket(call: &PendingSyscall) -> Result<OwnedFd> {
    let [family, kind, protocol, ..] = call.args.map(|arg| arg as i32);
    if kind & 0xf != libc::SOCK_STREAM || ![0, libc::IPPROTO_TCP].contains(&protocol) {
        return Err(Errno::ACCESS);
    }
    let blocking =
        if kind & libc::SOCK_NONBLOCK == 0 { SocketFlags::empty() } else { SocketFlags::NONBLOCK };
    let family = AddressFamily::from_raw(family as u16);
    let socket =
        net::socket_with(family, SocketType::STREAM, blocking | SocketFlags::CLOEXEC, None)?;
    // SAFETY: the name is valid for the length given.
    let bound = unsafe {
        libc::setsockopt(
            socket.as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_BINDTODEVICE,
            c"lo".as_ptr().cast(),
            3,
        )
    };
    if bound == 0 { Ok(socket) } else { Err(Errno::ACCESS) }
}

fn inode_of(call: &PendingSyscall) -> Result<u64> {
    fs::metadata(call.descriptor_path(call.args[0]))
        .map(|metadata| metadata.ino())
        .map_err(|_| Errno::BADF)
}

fn process_has_socket(process: u32, inode: u64) -> bool {
    let mut descriptors =
        fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten().flatten();
    descriptors
        .any(|entry| fs::metadata(entry.path()).is_ok_and(|metadata| metadata.ino() == inode))
}

fn parse(sockaddr: &[u8]) -> Option<SocketAddr> {
    let ip = match i32::from(u16::from_ne_bytes(*sockaddr.first_chunk()?)) {
        libc::AF_INET => IpAddr::from(*sockaddr.get(4..)?.first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*sockaddr.get(8..)?.first_chunk::<16>()?),
        _ => return None,
    };
    Some(SocketAddr::new(ip, u16::from_be_bytes(*sockaddr.get(2..)?.first_chunk()?)))
}

/// Returns the inodes of all of this machine's sockets that listen on `port`.
fn listeners_on(port: u16) -> Vec<u64> {
    const LISTENING: &str = "0A";
    let ending = format!(":{port:04X}");
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"]
        .map(|table| fs::read_to_string(table).unwrap_or_default());
    let listener = |line: &str| {
        let fields: Vec<&str> = line.split_whitespace().collect();
        (fields.get(1)?.ends_with(&ending) && *fields.get(3)? == LISTENING)
            .then_some(fields.get(9)?.parse().ok()?)
    };
    tables.iter().flat_map(|table| table.lines()).filter_map(listener).collect()
}
