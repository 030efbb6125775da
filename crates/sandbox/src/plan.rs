//! The instructions for the helper process that launches an agent: the program to start, and the
//! sandbox's restrictions on it.

use std::{
    io::{self, Read},
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use crate::{SandboxMechanism, view::HiddenPath};

/// The program that a warden (the helper process that starts and monitors an agent) is to start,
/// and the restrictions to put on it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct LaunchPlan {
    /// The id of the modelrunner process. When it dies, the warden (the helper process that starts
    /// and monitors the agent) ends the agent.
    pub parent: u32,
    pub program: PathBuf,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    pub restrictions: Option<SandboxRestrictions>,
}

/// The files, network port and resources that a confined agent may use.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SandboxRestrictions {
    pub mechanism: SandboxMechanism,
    /// The paths that the agent may read, except for those in `hidden`.
    pub read: Vec<PathBuf>,
    pub hidden: Vec<HiddenPath>,
    /// The paths of the agent's own installation, which are readable even inside a hidden folder.
    pub programs: Vec<PathBuf>,
    pub workspace: PathBuf,
    pub temp: PathBuf,
    /// The gateway's loopback port, which is the same inside and outside the sandbox.
    pub gateway: u16,
    pub bounds: ResourceLimits,
}

/// The limits on a sandbox's number of processes, its total memory and the size of each file.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct ResourceLimits {
    pub processes: usize,
    pub memory_bytes: u64,
    pub file_bytes: u64,
}

impl LaunchPlan {
    pub fn encode(&self) -> io::Result<Vec<u8>> {
        let json = serde_json::to_vec(self)?;
        Ok([&(json.len() as u64).to_le_bytes()[..], &json].concat())
    }

    /// Reads a length-prefixed `LaunchPlan` and no more, so that the rest of the input is left for
    /// the agent.
    pub fn decode(mut input: impl Read) -> io::Result<Self> {
        let mut length = [0; 8];
        input.read_exact(&mut length)?;
        let mut json = Vec::new();
        input.take(u64::from_le_bytes(length)).read_to_end(&mut json)?;
        Ok(serde_json::from_slice(&json)?)
    }
}
