//! Builds seccomp filters. They are assembled by hand because `seccompiler` can neither pass a
//! system call to a supervisor nor give different calls different actions.

use std::{
    io,
    os::fd::{FromRawFd, OwnedFd},
};

use libc::{c_int, c_long, sock_filter};

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xC000_00B7;
/// The first system call number of the x32 ABI, which offers the same calls under other numbers.
const X32: u32 = 0x4000_0000;

pub(super) const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const FILE_SETATTR: c_long = 469;
const F_SETOWN_EX: c_int = 15;

const ALLOW: u32 = libc::SECCOMP_RET_ALLOW;
const ASK_WARDEN: u32 = libc::SECCOMP_RET_USER_NOTIF;
/// The seccomp action that reports success without making the call.
const IGNORE: u32 = libc::SECCOMP_RET_ERRNO;

const fn fail(errno: c_int) -> u32 {
    libc::SECCOMP_RET_ERRNO | errno as u32
}

/// A condition on the low 32 bits of the system call argument with the given index.
#[derive(Clone, Copy)]
enum SyscallArgumentCondition {
    Always,
    Is(u32, c_int),
    Has(u32, c_int),
}

/// A list of seccomp rules, each with a system call, a condition and an action. The first matching
/// rule applies, and a call that matches no rule is allowed.
pub(super) struct SeccompRules(Vec<(c_long, SyscallArgumentCondition, u32)>);

impl SeccompRules {
    fn add(
        &mut self,
        calls: &[c_long],
        condition: SyscallArgumentCondition,
        action: u32,
    ) -> &mut Self {
        self.0.extend(calls.iter().map(|call| (*call, condition, action)));
        self
    }

    /// Appends the rules that apply under both bubblewrap and Landlock. `internet` is the action
    /// for creating an IP socket. Other kinds of socket are refused, because the agent could
    /// otherwise connect to a Unix socket in a readable folder, such as a database's or Docker's.
    fn finish(mut self, internet: u32) -> Self {
        use libc::*;
        self.add(&[SYS_socket], SyscallArgumentCondition::Is(0, AF_INET), internet)
            .add(&[SYS_socket], SyscallArgumentCondition::Is(0, AF_INET6), internet)
            .add(&[SYS_socket], SyscallArgumentCondition::Always, fail(EACCES))
            // Datagram socket pairs are refused, because either end can be reconnected to a Unix
            // socket outside the sandbox.
            .add(&[SYS_socketpair], SyscallArgumentCondition::Has(1, SOCK_DGRAM), fail(EACCES))
            .add(
                &[SYS_unshare, SYS_clone],
                SyscallArgumentCondition::Has(0, CLONE_NEWUSER),
                fail(EPERM),
            )
            // A filter cannot inspect the arguments of these calls. Programs fall back on older
            // ones.
            .add(&[SYS_clone3, SYS_io_uring_setup], SyscallArgumentCondition::Always, fail(ENOSYS))
            .add(
                &[SYS_keyctl, SYS_add_key, SYS_request_key],
                SyscallArgumentCondition::Always,
                fail(EPERM),
            )
            .add(
                &[SYS_bpf, SYS_perf_event_open, SYS_userfaultfd, SYS_syslog],
                SyscallArgumentCondition::Always,
                fail(EPERM),
            );
        self
    }
}

pub(super) fn for_bubblewrap() -> SeccompRules {
    let mut rules = SeccompRules(Vec::new());
    rules.add(&[libc::SYS_socket], SyscallArgumentCondition::Is(0, libc::AF_NETLINK), ALLOW);
    rules.finish(ALLOW)
}

/// Returns the rules that make up for the lack of namespaces under Landlock. They restrict the
/// network, shared memory, signals and file metadata.
pub(super) fn for_landlock(signals_are_scoped: bool) -> SeccompRules {
    use libc::*;
    let mut rules = SeccompRules(Vec::new());
    rules
        .add(&[SYS_connect, SYS_listen, SYS_kill], SyscallArgumentCondition::Always, ASK_WARDEN)
        .add(
            &[SYS_fchmod, SYS_fchmodat, FCHMODAT2, SYS_utimensat],
            SyscallArgumentCondition::Always,
            ASK_WARDEN,
        )
        // TCP Fast Open connects without `connect`.
        .add(
            &[SYS_sendto, SYS_sendmmsg],
            SyscallArgumentCondition::Has(3, MSG_FASTOPEN),
            fail(EOPNOTSUPP),
        )
        .add(&[SYS_sendmsg], SyscallArgumentCondition::Has(2, MSG_FASTOPEN), fail(EOPNOTSUPP))
        .add(&[SYS_fchown, SYS_fchownat], SyscallArgumentCondition::Always, IGNORE)
        // The agent must stay dumpable, so that the process that supervises it can read the
        // arguments of its system calls.
        .add(&[SYS_prctl], SyscallArgumentCondition::Is(0, PR_SET_DUMPABLE), IGNORE)
        .add(
            &[SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SETXATTRAT, FILE_SETATTR],
            SyscallArgumentCondition::Always,
            fail(EOPNOTSUPP),
        )
        .add(
            &[SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr, REMOVEXATTRAT],
            SyscallArgumentCondition::Always,
            fail(EOPNOTSUPP),
        )
        .add(
            &[SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop],
            SyscallArgumentCondition::Always,
            fail(EPERM),
        )
        .add(
            &[SYS_semctl, SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl, SYS_mq_open],
            SyscallArgumentCondition::Always,
            fail(EPERM),
        )
        .add(&[SYS_prlimit64], SyscallArgumentCondition::Is(0, 0), ALLOW)
        .add(&[SYS_prlimit64, SYS_setpriority], SyscallArgumentCondition::Always, fail(EPERM));
    #[cfg(target_arch = "x86_64")]
    rules
        .add(&[SYS_chmod], SyscallArgumentCondition::Always, ASK_WARDEN)
        .add(&[SYS_chown, SYS_lchown], SyscallArgumentCondition::Always, IGNORE)
        .add(
            &[SYS_utime, SYS_utimes, SYS_futimesat],
            SyscallArgumentCondition::Always,
            fail(EPERM),
        );
    if !signals_are_scoped {
        rules
            .add(
                &[SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo],
                SyscallArgumentCondition::Always,
                ASK_WARDEN,
            )
            .add(&[SYS_pidfd_send_signal], SyscallArgumentCondition::Always, fail(ENOSYS))
            // Setting a file descriptor's owner is another way to send signals to a process.
            .add(&[SYS_fcntl], SyscallArgumentCondition::Is(1, F_SETOWN), IGNORE)
            .add(&[SYS_fcntl], SyscallArgumentCondition::Is(1, F_SETOWN_EX), IGNORE);
    }
    rules.finish(ASK_WARDEN)
}

fn assemble(SeccompRules(rules): &SeccompRules) -> Vec<sock_filter> {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};
    let op = |code: u32, k: u32, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    // These are offsets into `struct seccomp_data`.
    let number = 0;
    let architecture = 4;
    let argument = |index: u32| 16 + 8 * index;
    let load = |offset| op(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let action = |action| op(BPF_RET, action, 0, 0);
    let mut program = vec![
        load(architecture),
        op(BPF_JMP | BPF_JEQ, ARCHITECTURE, 1, 0),
        action(libc::SECCOMP_RET_KILL_PROCESS),
        load(number),
        op(BPF_JMP | BPF_JGE, X32, 0, 1),
        action(fail(libc::ENOSYS)),
    ];
    for &(call, condition, rule_action) in rules {
        let test = match condition {
            SyscallArgumentCondition::Always => Vec::new(),
            SyscallArgumentCondition::Is(index, value) => {
                vec![load(argument(index)), op(BPF_JMP | BPF_JEQ, value as u32, 0, 1)]
            }
            SyscallArgumentCondition::Has(index, bits) => {
                vec![load(argument(index)), op(BPF_JMP | BPF_JSET, bits as u32, 0, 1)]
            }
        };
        program.extend([load(number), op(BPF_JMP | BPF_JEQ, call as u32, 0, test.len() as u8 + 1)]);
        program.extend(test);
        program.push(action(rule_action));
    }
    program.push(action(ALLOW));
    program
}

/// Returns the BPF program in the binary form that bubblewrap reads.
pub(super) fn bytes(rules: &SeccompRules) -> Vec<u8> {
    let encode = |op: sock_filter| {
        [&op.code.to_ne_bytes()[..], &[op.jt, op.jf], &op.k.to_ne_bytes()].concat()
    };
    assemble(rules).into_iter().flat_map(encode).collect()
}

/// Installs the seccomp filter in this process, and returns the descriptor on which the warden (the
/// helper process that supervises the agent) receives seccomp notifications.
pub(super) fn install(rules: &SeccompRules) -> io::Result<OwnedFd> {
    let mut program = assemble(rules);
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
    // Once the supervising process has received an intercepted system call, a signal must not make
    // the agent repeat that call.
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
