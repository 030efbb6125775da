//! The copies of a review's repository in which seats with tools work. A copy lasts one turn, so
//! that no check runs on code that a seat has edited.

use std::{
    collections::BTreeMap,
    io,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use modes::TurnRequest;
use protocol::{Failure, FailureKind};
use sandbox::{ProcessTempRoot, TempFolder, WorkspaceFile};
use transcript::StoredFiles;

use super::{SessionDriver, failures::TurnOutcome, log::SessionLogWriteError, off_thread};

/// The folder of each turn that is under way, by the turn's number.
#[derive(Default)]
pub(super) struct RepositoryCopies(Mutex<BTreeMap<u32, TempFolder>>);

impl RepositoryCopies {
    pub fn folder_of(&self, turn: u32) -> Option<PathBuf> {
        self.folders().get(&turn).map(|folder| folder.path().to_owned())
    }

    fn folders(&self) -> MutexGuard<'_, BTreeMap<u32, TempFolder>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Writes `files` into a new folder. Any client can upload them, so a `.git` among them is left out.
fn write_copy(scratch: &Arc<ProcessTempRoot>, files: &StoredFiles) -> io::Result<TempFolder> {
    let folder = scratch.folder("workspace")?;
    for (path, file) in files {
        if !path.split('/').any(|name| name.eq_ignore_ascii_case(".git")) {
            let file = WorkspaceFile {
                path: path.clone(),
                contents: file.bytes().to_vec(),
                executable: file.executable,
            };
            sandbox::write_out(folder.path(), &file)?;
        }
    }
    Ok(folder)
}

impl SessionDriver<'_> {
    /// Takes a turn, in a fresh copy of the repository if it is a review's turn with tools.
    pub(super) async fn take_turn_in_copy(
        &self,
        request: &TurnRequest,
    ) -> Result<TurnOutcome, SessionLogWriteError> {
        let transcript = self.log.transcript();
        let needs_copy = transcript.spec.change.is_some()
            && transcript.spec.tools.is_some()
            && !request.is_answer();
        let files = transcript.texts.files.clone();
        drop(transcript);
        let Some(workspaces) =
            self.workspaces.get().filter(|_| needs_copy && !self.should_defer(request))
        else {
            return self.take_turn(request).await;
        };

        let scratch = self.worker.host.scratch().map_err(io::Error::other);
        let copy = off_thread(move || write_copy(&scratch?, &files));
        match self.log.interruption().run_until_cancelled_owned(copy).await {
            Some(Ok(folder)) => workspaces.copies.folders().insert(request.number, folder),
            Some(Err(error)) => {
                let message = format!("The repository cannot be copied: {error}.");
                return Ok(TurnOutcome::Failed(Failure::new(FailureKind::Setup, message)));
            }
            None => return Ok(TurnOutcome::Deferred),
        };
        let outcome = self.take_turn(request).await;
        let used = workspaces.copies.folders().remove(&request.number);
        off_thread(move || drop(used)).await;
        outcome
    }
}
