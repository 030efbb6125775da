//! Compatibility with the earlier Bun tool that modelrunner replaces: its options, its stored
//! sessions and its queue.

mod jobs;
mod options;
mod stored;

use std::{collections::HashSet, path::PathBuf};

use protocol::{SessionId, SessionSummary, archive::SessionFilter};
pub use store::LegacyJob;

pub use self::{
    options::{LegacyJobOptions, LegacyMode},
    stored::{parse_session, read_session, session_folders},
};
use crate::{Config, Engine, Result};

impl Config {
    /// Returns the folder in which the earlier Bun tool kept its sessions.
    pub fn legacy_folder(&self) -> PathBuf {
        let own = self.home.join("sessions");
        if own.exists() { own } else { self.expand("~/.modelrunner/sessions".as_ref()) }
    }
}

/// The use cases behind the HTTP routes that are kept from the earlier Bun tool, and the import of
/// that tool's stored sessions.
#[derive(Clone, Copy)]
pub struct LegacyHttpApiService<'a> {
    pub(crate) engine: &'a Engine,
}

impl LegacyHttpApiService<'_> {
    /// Returns the newest debates and critiques, which are the modes that the earlier Bun tool
    /// listed.
    pub async fn legacy_sessions(&self, limit: usize) -> Result<Vec<SessionSummary>> {
        let mut sessions = Vec::new();
        let mut filter = SessionFilter::default();
        while sessions.len() < limit {
            filter.limit =
                Some((limit - sessions.len()).min(SessionFilter::MAX_LIMIT as usize) as u32);
            let page = self
                .engine
                .archive()
                .list_modes(&filter, &[modes::debate::MODE, modes::critique::MODE])
                .await?;
            sessions.extend(page.sessions.into_iter().map(|found| found.session));
            let Some(cursor) = page.next_cursor else { break };
            filter.cursor = Some(cursor);
        }
        Ok(sessions)
    }

    /// Returns the readable sessions in this machine's [`Config::legacy_folder`] that have not been
    /// imported yet.
    pub async fn legacy_sessions_to_import(&self) -> Result<Vec<protocol::SessionExport>> {
        self.engine.require_admin()?;
        let folders = session_folders(&self.engine.host.config.legacy_folder()).unwrap_or_default();
        let name = |folder: &PathBuf| {
            folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
        };
        let unknown = self
            .engine
            .store
            .sessions()
            .unknown_ids(&folders.iter().map(name).collect::<Vec<_>>())
            .await?;
        let limits = self.engine.host.config.limits.clone();
        let read = move || {
            let unknown: HashSet<&str> = unknown.iter().map(SessionId::as_str).collect();
            let not_imported =
                folders.iter().filter(|folder| unknown.contains(name(folder).as_str()));
            not_imported.filter_map(|folder| Some(read_session(folder, &limits).ok()?.0)).collect()
        };
        Ok(tokio::task::spawn_blocking(read).await.unwrap_or_default())
    }
}
