//! seccomp filters. They are assembled here because `seccompiler` can neither hand a call to a
//! supervisor nor give different calls different answers.

use std::{
    io,
    os::fd::{FromRawFd, OwnedFd},
};

use libc::{c_int, c_long, sock_filter};

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xC000_00B7;
/// x32 reaches the same calls under other numbers, from here up.
const X32: u32 = 0x4000_0000;

pub(super) const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const FILE_SETATTR: c_long = 469;
const F_SETOWN_EX: c_int = 15;

const ALLOW: u32 = libc::SECCOMP_RET_ALLOW;
const ASK_WARDEN: u32 = libc::SECCOMP_RET_USER_NOTIF;
/// Reports success and does nothing.
const IGNORE: u32 = libc::SECCOMP_RET_ERRNO;

const fn fail(errno: c_int) -> u32 {
    libc::SECCOMP_RET_ERRNO | errno as u32
}

/// A test of the low 32 bits of an argument.
#[derive(Clone, Copy)]
enum When {
    Always,
    Is(u32, c_int),
    Has(u32, c_int),
}

/// The first rule that matches decides. What none matches is allowed.
pub(super) struct Rules(Vec<(c_long, When, u32)>);

impl Rules {
    fn add(&mut self, calls: &[c_long], when: When, answer: u32) -> &mut Self {
        self.0.extend(calls.iter().map(|call| (*call, when, answer)));
        self
    }

    /// `internet` is the answer for IP sockets. Every other kind is refused: a Unix socket in a
    /// readable folder, such as a database's or Docker's, could otherwise be called.
    fn finish(mut self, internet: u32) -> Self {
        use libc::*;
        self.add(&[SYS_socket], When::Is(0, AF_INET), internet)
            .add(&[SYS_socket], When::Is(0, AF_INET6), internet)
            .add(&[SYS_socket], When::Always, fail(EACCES))
            // One end of a datagram pair can be pointed at any socket.
            .add(&[SYS_socketpair], When::Has(1, SOCK_DGRAM), fail(EACCES))
            .add(&[SYS_unshare, SYS_clone], When::Has(0, CLONE_NEWUSER), fail(EPERM))
            // These keep their arguments out of a filter's sight. Programs fall back on older calls.
            .add(&[SYS_clone3, SYS_io_uring_setup], When::Always, fail(ENOSYS))
            .add(&[SYS_keyctl, SYS_add_key, SYS_request_key], When::Always, fail(EPERM))
            .add(
                &[SYS_bpf, SYS_perf_event_open, SYS_userfaultfd, SYS_syslog],
                When::Always,
                fail(EPERM),
            );
        self
    }
}

pub(super) fn for_bubblewrap() -> Rules {
    let mut rules = Rules(Vec::new());
    rules.add(&[libc::SYS_socket], When::Is(0, libc::AF_NETLINK), ALLOW);
    rules.finish(ALLOW)
}

/// Covers what namespaces would: the network, shared memory, signals and files' metadata.
pub(super) fn for_landlock(signals_are_scoped: bool) -> Rules {
    use libc::*;
    let mut rules = Rules(Vec::new());
    rules
        .add(&[SYS_connect, SYS_listen, SYS_kill], When::Always, ASK_WARDEN)
        .add(&[SYS_fchmod, SYS_fchmodat, FCHMODAT2, SYS_utimensat], When::Always, ASK_WARDEN)
        // TCP Fast Open connects without `connect`.
        .add(&[SYS_sendto, SYS_sendmmsg], When::Has(3, MSG_FASTOPEN), fail(EOPNOTSUPP))
        .add(&[SYS_sendmsg], When::Has(2, MSG_FASTOPEN), fail(EOPNOTSUPP))
        .add(&[SYS_fchown, SYS_fchownat], When::Always, IGNORE)
        // The warden has to be able to read a call's arguments.
        .add(&[SYS_prctl], When::Is(0, PR_SET_DUMPABLE), IGNORE)
        .add(
            &[SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SETXATTRAT, FILE_SETATTR],
            When::Always,
            fail(EOPNOTSUPP),
        )
        .add(
            &[SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr, REMOVEXATTRAT],
            When::Always,
            fail(EOPNOTSUPP),
        )
        .add(
            &[SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop],
            When::Always,
            fail(EPERM),
        )
        .add(
            &[SYS_semctl, SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl, SYS_mq_open],
            When::Always,
            fail(EPERM),
        )
        .add(&[SYS_prlimit64], When::Is(0, 0), ALLOW)
        .add(&[SYS_prlimit64, SYS_setpriority], When::Always, fail(EPERM));
    #[cfg(target_arch = "x86_64")]
    rules
        .add(&[SYS_chmod], When::Always, ASK_WARDEN)
        .add(&[SYS_chown, SYS_lchown], When::Always, IGNORE)
        .add(&[SYS_utime, SYS_utimes, SYS_futimesat], When::Always, fail(EPERM));
    if !signals_are_scoped {
        rules
            .add(
                &[SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo],
                When::Always,
                ASK_WARDEN,
            )
            .add(&[SYS_pidfd_send_signal], When::Always, fail(ENOSYS))
            // A descriptor's owner is sent signals too.
            .add(&[SYS_fcntl], When::Is(1, F_SETOWN), IGNORE)
            .add(&[SYS_fcntl], When::Is(1, F_SETOWN_EX), IGNORE);
    }
    rules.finish(ASK_WARDEN)
}

fn assemble(Rules(rules): &Rules) -> Vec<sock_filter> {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};
    let op = |code: u32, k: u32, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    // Offsets into `struct seccomp_data`.
    let number = 0;
    let architecture = 4;
    let argument = |index: u32| 16 + 8 * index;
    let load = |offset| op(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let answer = |answer| op(BPF_RET, answer, 0, 0);
    let mut program = vec![
        load(architecture),
        op(BPF_JMP | BPF_JEQ, ARCHITECTURE, 1, 0),
        answer(libc::SECCOMP_RET_KILL_PROCESS),
        load(number),
        op(BPF_JMP | BPF_JGE, X32, 0, 1),
        answer(fail(libc::ENOSYS)),
    ];
    for &(call, when, verdict) in rules {
        let test = match when {
            When::Always => Vec::new(),
            When::Is(index, value) => {
                vec![load(argument(index)), op(BPF_JMP | BPF_JEQ, value as u32, 0, 1)]
            }
            When::Has(index, bits) => {
                vec![load(argument(index)), op(BPF_JMP | BPF_JSET, bits as u32, 0, 1)]
            }
        };
        program.extend([load(number), op(BPF_JMP | BPF_JEQ, call as u32, 0, test.len() as u8 + 1)]);
        program.extend(test);
        program.push(answer(verdict));
    }
    program.push(answer(ALLOW));
    program
}

/// The program as bubblewrap reads it.
pub(super) fn bytes(rules: &Rules) -> Vec<u8> {
    let encode = |op: sock_filter| {
        [&op.code.to_ne_bytes()[..], &[op.jt, op.jf], &op.k.to_ne_bytes()].concat()
    };
    assemble(rules).into_iter().flat_map(encode).collect()
}

/// Filters this process, and returns the channel on which the warden is asked.
pub(super) fn install(rules: &Rules) -> io::Result<OwnedFd> {
    let mut program = assemble(rules);
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
    // Once the warden has taken up a call, a signal must not make the agent repeat it.
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: `program` points at a filter that outlives the call.
    match unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
    } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the call returned a new descriptor.
        fd => Ok(unsafe { OwnedFd::from_raw_fd(fd as c_int) }),
    }
}
