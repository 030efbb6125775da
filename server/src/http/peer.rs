//! Finds out which system user is at the other end of a loopback connection.

use std::net::SocketAddr;

/// Whether the connection from `peer` to `local` was made by this process's user or by root.
#[cfg(target_os = "linux")]
pub fn is_own_user(peer: SocketAddr, local: SocketAddr) -> bool {
    let owner = linux::owner(peer, local).inspect_err(|error| {
        tracing::debug!(%error, "the owner of a connection is unknown");
    });
    owner.is_ok_and(|uid| uid == 0 || uid == rustix::process::geteuid().as_raw())
}

/// Accepts every connection, because systems other than Linux do not report a connection's owner.
#[cfg(not(target_os = "linux"))]
pub fn is_own_user(_peer: SocketAddr, _local: SocketAddr) -> bool {
    true
}

/// Asks the kernel about one socket, as `ss` does. The messages are described in sock_diag(7).
#[cfg(target_os = "linux")]
mod linux {
    use std::{
        io,
        net::{IpAddr, SocketAddr},
    };

    use rustix::net::{
        AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink, recv, send,
        socket_with,
    };

    const REQUEST_BYTES: u32 = 72;
    const SOCK_DIAG_BY_FAMILY: u16 = 20;
    const NLM_F_REQUEST: u16 = 1;
    const IPPROTO_TCP: u8 = 6;
    const TCP_LISTEN: u8 = 10;
    // The offsets of fields in the reply: a `nlmsghdr`, followed by an `inet_diag_msg`.
    const TYPE_OFFSET: usize = 4;
    const STATE_OFFSET: usize = 17;
    const UID_OFFSET: usize = 80;
    const INODE_OFFSET: usize = 84;

    pub fn owner(peer: SocketAddr, local: SocketAddr) -> io::Result<u32> {
        let socket = socket_with(
            AddressFamily::NETLINK,
            SocketType::DGRAM,
            SocketFlags::CLOEXEC,
            Some(netlink::SOCK_DIAG),
        )?;
        send(&socket, &request(peer, local), SendFlags::empty())?;
        // The kernel has answered by the time that `send` returns.
        let mut reply = [0; 256];
        recv(&socket, &mut reply, RecvFlags::DONTWAIT)?;
        let number =
            |offset: usize| u32::from_ne_bytes(std::array::from_fn(|index| reply[offset + index]));
        let is_found = reply[TYPE_OFFSET..].starts_with(&SOCK_DIAG_BY_FAMILY.to_ne_bytes());
        // A socket that its owner has closed has no inode, and is reported as root's.
        if !is_found || reply[STATE_OFFSET] == TCP_LISTEN || number(INODE_OFFSET) == 0 {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(number(UID_OFFSET))
    }

    /// Builds the netlink request: a `nlmsghdr`, followed by an `inet_diag_req_v2`.
    fn request(source: SocketAddr, destination: SocketAddr) -> Vec<u8> {
        let family = if source.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
        let mut request = Vec::new();
        request.extend(REQUEST_BYTES.to_ne_bytes());
        request.extend(SOCK_DIAG_BY_FAMILY.to_ne_bytes());
        request.extend(NLM_F_REQUEST.to_ne_bytes());
        request.extend([0; 8]); // The sequence number and the sender.
        request.extend([family.as_raw() as u8, IPPROTO_TCP, 0, 0]);
        request.extend(u32::MAX.to_ne_bytes()); // Any state.
        request.extend(source.port().to_be_bytes());
        request.extend(destination.port().to_be_bytes());
        for address in [source.ip(), destination.ip()] {
            match address {
                IpAddr::V4(address) => request.extend(address.octets().into_iter().chain([0; 12])),
                IpAddr::V6(address) => request.extend(address.octets()),
            }
        }
        request.extend([0; 4]); // Any interface.
        request.extend([0xFF; 8]); // No cookie.
        request
    }

    #[cfg(test)]
    mod tests {
        use std::net::{TcpListener, TcpStream};

        use super::*;

        #[test]
        fn a_connection_has_an_owner_only_while_it_is_open() {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let local = listener.local_addr().unwrap();
            let client = TcpStream::connect(local).unwrap();
            let (_accepted, peer) = listener.accept().unwrap();
            assert_eq!(owner(peer, local).unwrap(), rustix::process::geteuid().as_raw());
            drop(client);
            assert!(owner(peer, local).is_err());
        }
    }
}
