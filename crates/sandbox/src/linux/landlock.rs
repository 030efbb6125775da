//! Confines an agent with Landlock, for containers and systems that forbid namespaces.

use std::{fs, io, os::fd::OwnedFd, path::Path};

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, RulesetStatus, Scope,
};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

use super::filter;
use crate::{SandboxMechanism, plan::SandboxRestrictions, view::HiddenPath};

/// The first Landlock ABI version that can stop a file from being truncated.
const MIN_ABI: i64 = 3;
/// The first Landlock ABI version that can keep signals inside the sandbox.
const SCOPED_ABI: i64 = 6;
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

fn abi_version() -> i64 {
    // SAFETY: with no attributes and flag 1, the call only reports a version.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, 1u32) }
}

pub(crate) fn probe() -> Result<SandboxMechanism, String> {
    if abi_version() >= MIN_ABI {
        return Ok(SandboxMechanism::Landlock);
    }
    Err("Landlock is off or too old: use Linux 6.2 or later, with `landlock` in its `lsm=` list."
        .to_owned())
}

/// Confines this process permanently. Returns the descriptor on which the warden (the helper
/// process that supervises the agent) receives this process's intercepted system calls.
pub(super) fn confine(restrictions: &SandboxRestrictions) -> io::Result<OwnedFd> {
    let status = build_ruleset(restrictions)
        .and_then(RulesetCreated::restrict_self)
        .map_err(io::Error::other)?;
    if status.ruleset == RulesetStatus::NotEnforced || !status.no_new_privs {
        return Err(io::Error::other("Landlock did not take effect"));
    }
    // Since `no_new_privs` is set, not even root regains capabilities by starting a program.
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    filter::install(&filter::for_landlock(abi_version() >= SCOPED_ABI))
}

fn build_ruleset(restrictions: &SandboxRestrictions) -> Result<RulesetCreated, RulesetError> {
    let read = AccessFs::from_read(ABI::V5);
    let all = AccessFs::from_all(ABI::V5);
    let mut rules = Ruleset::default()
        .handle_access(all)?
        // All TCP connections are denied, because the warden (the helper process that supervises
        // the agent) makes the allowed ones on the agent's behalf.
        .handle_access(AccessNet::ConnectTcp)?
        .scope(Scope::from_all(ABI::V6))?
        .create()?;
    for root in &restrictions.read {
        allow_except_hidden(&mut rules, root, &restrictions.hidden)?;
    }
    // `/proc` can be readable, because Landlock itself protects the memory and environment of other
    // processes.
    let system = ["/proc", "/sys/devices/system/cpu", "/sys/fs/cgroup"].map(Path::new);
    for path in restrictions.programs.iter().map(AsRef::as_ref).chain(system) {
        allow(&mut rules, path, read)?;
    }
    for device in DEVICES {
        allow(&mut rules, Path::new(device), AccessFs::from_file(ABI::V5))?;
    }
    for path in [&restrictions.workspace, &restrictions.temp] {
        allow(&mut rules, path, all & !(AccessFs::MakeBlock | AccessFs::MakeChar))?;
    }
    Ok(rules)
}

/// Allows reading `path`, except for the `hidden` paths in it. A Landlock rule covers everything
/// below its path and cannot deny access, so a folder that contains a hidden path is allowed entry
/// by entry.
fn allow_except_hidden(
    rules: &mut RulesetCreated,
    path: &Path,
    hidden: &[HiddenPath],
) -> Result<(), RulesetError> {
    let below: Vec<HiddenPath> =
        hidden.iter().filter(|h| h.path.starts_with(path)).cloned().collect();
    if path.is_symlink() || below.iter().any(|hidden| hidden.path == path) {
        return Ok(());
    }
    if below.is_empty() {
        return allow(rules, path, AccessFs::from_read(ABI::V5));
    }
    // Python and most other tools cannot work in a folder that they cannot list.
    if !below.iter().any(|hidden| hidden.is_unlisted) {
        allow(rules, path, AccessFs::ReadDir.into())?;
    }
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        allow_except_hidden(rules, &entry.path(), &below)?;
    }
    Ok(())
}

fn allow(
    rules: &mut RulesetCreated,
    path: &Path,
    access: BitFlags<AccessFs>,
) -> Result<(), RulesetError> {
    let access = if path.is_dir() { access } else { access & AccessFs::from_file(ABI::V5) };
    match PathFd::new(path) {
        Ok(fd) => rules.add_rule(PathBeneath::new(fd, access)).map(drop),
        Err(_) => Ok(()),
    }
}
