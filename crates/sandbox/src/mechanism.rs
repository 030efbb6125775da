//! Detects which of the operating system's sandboxes works on this machine.

use std::{fmt, path::PathBuf};

use serde::{Deserialize, Serialize};

/// An operating system facility that can confine an agent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum SandboxMechanism {
    Bubblewrap { program: PathBuf },
    Landlock,
    Seatbelt,
}

impl SandboxMechanism {
    /// Returns the strongest mechanism that works here, or tries only `requested` if that is given.
    /// The error message says how to fix the problem.
    pub fn detect(requested: Option<&str>) -> Result<Self, String> {
        type Probe = fn() -> Result<SandboxMechanism, String>;
        #[cfg(target_os = "linux")]
        let probes: &[(&str, Probe)] = &[
            ("bubblewrap", crate::linux::probe_bubblewrap),
            ("landlock", crate::linux::probe_landlock),
        ];
        #[cfg(not(target_os = "linux"))]
        let probes: &[(&str, Probe)] = &[("seatbelt", crate::seatbelt::probe)];

        let mut reasons = Vec::new();
        for (_, probe) in probes.iter().filter(|(name, _)| requested.is_none_or(|w| w == *name)) {
            match probe() {
                Ok(mechanism) => return Ok(mechanism),
                Err(reason) => reasons.push(reason),
            }
        }
        if reasons.is_empty() {
            let names: Vec<&str> = probes.iter().map(|(name, _)| *name).collect();
            let requested = requested.unwrap_or_default();
            let names = names.join(", ");
            reasons.push(format!(
                "{requested:?} is not a mechanism on this system. Choose from: {names}."
            ));
        }
        Err(format!("No sandbox can be enforced here. {}", reasons.join(" ")))
    }

    /// Describes what this mechanism restricts, for the output of `modelrunner doctor`.
    pub fn enforces(&self) -> &'static str {
        match self {
            Self::Bubblewrap { .. } => {
                "files, network, processes, memory and file sizes, in private namespaces"
            }
            Self::Landlock => {
                "files, network, signals, processes, memory and file sizes; the names of hidden \
                 files and of other processes stay visible"
            }
            Self::Seatbelt => {
                "files, network, signals, memory and file sizes; seats cannot call their own \
                 servers, and a daemon may outlive its seat"
            }
        }
    }
}

impl fmt::Display for SandboxMechanism {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bubblewrap { .. } => "bubblewrap",
            Self::Landlock => "Landlock",
            Self::Seatbelt => "Seatbelt",
        })
    }
}
