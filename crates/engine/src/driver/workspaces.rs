//! The folders that seats with tools work in. They are filled from the database when a session
//! starts to run, stored with each turn, and removed when the session halts.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    path::PathBuf,
};

use agents::ShellWorkspaceAndSandbox;
use protocol::{
    Event, Failure, FailureKind, Network, Seat, SessionSpec, Turn, WorkspaceSnapshot,
    WorkspaceSnapshotFile,
};
use sandbox::{SandboxConfig, TempFolder};
use tokio::{sync::Mutex, task::spawn_blocking};
use transcript::Transcript;

use super::{
    SessionDriver,
    copies::RepositoryCopies,
    log::{Blob, SessionLogWriteError},
    off_thread,
};
use crate::{Error, Result, Worker};

#[derive(Default)]
pub(super) struct SeatWorkspaces {
    confinement: Option<SandboxConfig>,
    folders: BTreeMap<String, TempFolder>,
    /// The copies of the repository, which a review uses in place of `folders`.
    pub copies: Option<RepositoryCopies>,
    /// The lock that keeps an older snapshot of a shared workspace from being stored after a newer
    /// one.
    saving: Mutex<()>,
}

impl SeatWorkspaces {
    async fn prepare(driver: &SessionDriver<'_>) -> Result<Self> {
        let worker = driver.worker;
        let transcript = &driver.log.transcript();
        let host = &worker.host;
        let spec = &transcript.spec;
        let Some(tools) = &spec.tools else { return Ok(Self::default()) };
        host.require_granted_here(tools)?;
        if tools.workspaces == protocol::Workspaces::Unconfined {
            return Ok(Self::default());
        }

        // The command's working folder was granted implicitly, so it is skipped if it no longer
        // exists.
        let folder = tools.folder.iter().map(PathBuf::from).filter(|folder| folder.exists());
        let granted: Vec<PathBuf> = tools.read.iter().map(PathBuf::from).chain(folder).collect();
        let mut workspaces =
            Self { confinement: Some(host.confinement(granted).await?), ..Self::default() };
        if spec.change.is_some() {
            workspaces.copies = Some(driver.prepare_copies(tools).await?);
        }
        for name in spec.seats.iter().filter_map(|seat| spec.workspace_of(seat)) {
            if let Entry::Vacant(vacant) = workspaces.folders.entry(name) {
                let folder = restore_workspace(worker, transcript, vacant.key()).await?;
                vacant.insert(folder);
            }
        }
        Ok(workspaces)
    }

    pub fn shell_for(
        &self,
        spec: &SessionSpec,
        seat: &Seat,
        turn: u32,
    ) -> Option<ShellWorkspaceAndSandbox> {
        let tools = spec.tools.as_ref().filter(|_| !seat.without_tools)?;
        let internet = tools.network == Network::Public;
        let workspace = if spec.change.is_some() {
            return self.copies.as_ref()?.shell_of(turn, internet);
        } else if self.confinement.is_some() {
            self.folders.get(&spec.workspace_of(seat)?)?.path().to_owned()
        } else {
            tools.folder.as_ref().map(PathBuf::from).or_else(|| std::env::current_dir().ok())?
        };
        Some(ShellWorkspaceAndSandbox {
            workspace,
            confinement: self.confinement.clone(),
            internet,
        })
    }

    pub fn readable(&self) -> Vec<String> {
        let granted = self.confinement.iter().flat_map(|confinement| confinement.view.granted());
        granted.map(|path| path.display().to_string()).collect()
    }
}

async fn restore_workspace(
    worker: &Worker,
    transcript: &Transcript,
    name: &str,
) -> Result<TempFolder> {
    let failed =
        |error| Error::Setup(format!("The workspace of {name} cannot be set up: {error}."));
    let folder = worker.host.scratch()?.folder("workspace").map_err(failed)?;
    for saved in transcript.files.get(name).iter().flat_map(|snapshot| &snapshot.files) {
        let contents =
            crate::reads::file(&worker.store, &transcript.id, &saved.digest, &saved.path).await?;
        let file = sandbox::WorkspaceFile {
            path: saved.path.clone(),
            contents,
            executable: saved.executable,
        };
        let path = folder.path().to_owned();
        off_thread(move || sandbox::write_out(&path, &file)).await.map_err(failed)?;
    }
    Ok(folder)
}

impl SessionDriver<'_> {
    pub(super) async fn prepare_workspaces(&self) -> std::result::Result<&SeatWorkspaces, Failure> {
        let prepared = self.workspaces.get_or_try_init(|| SeatWorkspaces::prepare(self)).await;
        prepared.map_err(|error| Failure::new(FailureKind::Setup, error.to_string()))
    }

    /// Stores the turn and the seat's files together, so that a fork at this turn finds them as they were.
    pub(super) async fn append_with_files(
        &self,
        seat: &Seat,
        turn: &Turn,
    ) -> std::result::Result<(), SessionLogWriteError> {
        let name = self.log.transcript().spec.workspace_of(seat);
        let (_saving_guard, changed) = match self.workspaces.get().zip(name) {
            Some((workspaces, name)) => {
                (Some(workspaces.saving.lock().await), self.changed_files(workspaces, &name).await)
            }
            None => (None, None),
        };
        let (saved, blobs) = changed.unzip();
        let finished = self.event_for(turn.clone()).await;
        let blobs = blobs.unwrap_or_default();
        let stored =
            self.log.append(saved.iter().cloned().chain([finished]).collect(), &blobs).await;
        if let Err(
            write_error @ (SessionLogWriteError::Store(_) | SessionLogWriteError::Refused { .. }),
        ) = &stored
        {
            self.save_turn_to_disk(turn, saved, blobs, write_error).await;
        }
        stored
    }

    /// Stores the workspace changes made by turns that did not finish. Returns whether there were
    /// any.
    pub(super) async fn save_changed_files(
        &self,
    ) -> std::result::Result<bool, SessionLogWriteError> {
        let Some(workspaces) = self.workspaces.get() else { return Ok(false) };
        let mut saved_any = false;
        for name in workspaces.folders.keys() {
            if let Some((saved, blobs)) = self.changed_files(workspaces, name).await {
                self.log.append(vec![saved], &blobs).await?;
                saved_any = true;
            }
        }
        Ok(saved_any)
    }

    async fn changed_files(
        &self,
        workspaces: &SeatWorkspaces,
        name: &str,
    ) -> Option<(Event, Vec<Blob>)> {
        let folder = workspaces.folders.get(name)?.path().to_owned();
        let limits = self.worker.host.config.limits.clone();
        let before = self.log.transcript().files.get(name).cloned().unwrap_or_default();
        let workspace = name.to_owned();
        let take_snapshot = move || {
            // An agent can make its workspace unreadable. The last stored snapshot is then kept.
            let collected =
                sandbox::collect(&folder, limits.workspace_bytes, limits.workspace_files).ok()?;
            let mut snapshot =
                WorkspaceSnapshot { files: Vec::new(), left_out: collected.left_out };
            let mut blobs = Vec::new();
            for sandbox::WorkspaceFile { path, contents, executable } in collected.files {
                let digest = crate::digest(&contents);
                snapshot.files.push(WorkspaceSnapshotFile {
                    path,
                    bytes: contents.len() as u64,
                    digest: digest.clone(),
                    executable,
                });
                if !before.files.iter().any(|file| file.digest == digest) {
                    blobs.push((digest, contents));
                }
            }
            // Files that were left out of a snapshot are not restored, so their later absence does
            // not count as a change.
            let changed = snapshot.files != before.files
                || snapshot.left_out.iter().any(|what| !before.left_out.contains(what));
            changed.then_some((Event::FilesSaved { workspace, snapshot }, blobs))
        };
        spawn_blocking(take_snapshot).await.ok()?
    }
}
