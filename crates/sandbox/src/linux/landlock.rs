//! Confinement with no namespaces, for containers and systems that forbid them.

use std::{fs, io, os::fd::OwnedFd, path::Path};

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, RulesetStatus, Scope,
};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

use super::filter;
use crate::{Mechanism, plan::Restrictions, view::Hidden};

/// The first version that stops a file from being truncated.
const OLDEST_ABI: i64 = 3;
/// The first version that keeps signals inside the sandbox.
const SCOPED_ABI: i64 = 6;
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

fn abi() -> i64 {
    // SAFETY: with no attributes and flag 1, the call only reports a version.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, 1u32) }
}

pub(crate) fn probe() -> Result<Mechanism, String> {
    if abi() >= OLDEST_ABI {
        return Ok(Mechanism::Landlock);
    }
    Err("Landlock is off or too old: use Linux 6.2 or later, with `landlock` in its `lsm=` list."
        .to_owned())
}

/// Confines this process for good, and returns the channel for its supervised system calls.
pub(super) fn confine(restrictions: &Restrictions) -> io::Result<OwnedFd> {
    let status =
        rules(restrictions).and_then(RulesetCreated::restrict_self).map_err(io::Error::other)?;
    if status.ruleset == RulesetStatus::NotEnforced || !status.no_new_privs {
        return Err(io::Error::other("Landlock did not take effect"));
    }
    // With no new privileges, not even root gets these back by starting a program.
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    filter::install(&filter::for_landlock(abi() >= SCOPED_ABI))
}

fn rules(restrictions: &Restrictions) -> Result<RulesetCreated, RulesetError> {
    let read = AccessFs::from_read(ABI::V5);
    let all = AccessFs::from_all(ABI::V5);
    let mut rules = Ruleset::default()
        .handle_access(all)?
        // The warden makes the connections that are allowed.
        .handle_access(AccessNet::ConnectTcp)?
        .scope(Scope::from_all(ABI::V6))?
        .create()?;
    for root in &restrictions.read {
        allow_around(&mut rules, root, &restrictions.hidden)?;
    }
    // Landlock itself keeps the memory and environment of other processes out of reach.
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

/// A rule covers all that is below it and none can deny, so a folder with something hidden in it
/// is granted entry by entry.
fn allow_around(
    rules: &mut RulesetCreated,
    path: &Path,
    hidden: &[Hidden],
) -> Result<(), RulesetError> {
    let below: Vec<Hidden> = hidden.iter().filter(|h| h.path.starts_with(path)).cloned().collect();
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
    let mut entries = fs::read_dir(path).into_iter().flatten().flatten();
    entries.try_for_each(|entry| allow_around(rules, &entry.path(), &below))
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
