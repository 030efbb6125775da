//! Holds a review's files, and the copy of them in which each seat with tools works. A copy lasts
//! one turn, so that no check runs on code that a seat has edited.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use modes::TurnRequest;
use protocol::{Failure, FailureKind, SeatId};
use review::source::RepositoryZip;
use sandbox::{ProcessTempRoot, TempFolder};
use transcript::Transcript;

use super::off_thread;
use crate::{Error, Result, Worker};

#[derive(Default)]
pub(super) struct RepositoryCopies {
    pub archive: Option<RepositoryZip>,
    /// The scratch area in which the copies are made, or `None` if seats have no tools.
    scratch: Option<Arc<ProcessTempRoot>>,
    folders: Mutex<BTreeMap<SeatId, TempFolder>>,
}

impl RepositoryCopies {
    pub async fn load(worker: &Worker, transcript: &Transcript) -> Result<Self> {
        let Some(change) = &transcript.spec.change else { return Ok(Self::default()) };
        let scratch = transcript.spec.tools.as_ref().map(|_| worker.host.scratch()).transpose()?;
        let mut copies = Self { scratch, ..Self::default() };
        if let Some(digest) = &change.archive {
            let bytes =
                crate::reads::file(&worker.store, &transcript.id, digest, "the repository").await?;
            let limits = worker.host.config.limits.clone();
            let archive = off_thread(move || RepositoryZip::open(bytes, &limits)).await;
            copies.archive = Some(archive.map_err(Error::Setup)?);
        }
        Ok(copies)
    }

    /// Replaces the seats' copies of the repository with a fresh copy for each of `requests`,
    /// except those that are quick replies to a question.
    pub async fn renew(&self, requests: &[TurnRequest]) -> std::result::Result<(), Failure> {
        let Some(scratch) = self.scratch.clone() else { return Ok(()) };
        let seats: Vec<SeatId> = requests
            .iter()
            .filter(|request| !request.is_answer())
            .map(|request| request.seat.id.clone())
            .collect();
        let archive = self.archive.clone();
        let old_copies = std::mem::take(&mut *self.folders());
        let copy = move |seat| {
            let folder = scratch.folder("workspace")?;
            if let Some(archive) = &archive {
                archive.unpack(folder.path())?;
            }
            std::io::Result::Ok((seat, folder))
        };
        let fresh = off_thread(move || {
            drop(old_copies);
            seats.into_iter().map(copy).collect::<std::io::Result<_>>()
        });
        let failed = |error| {
            Failure::new(FailureKind::Setup, format!("The repository cannot be copied: {error}."))
        };
        let fresh = fresh.await.map_err(failed)?;
        *self.folders() = fresh;
        Ok(())
    }

    pub fn folder_of(&self, seat: &SeatId) -> Option<PathBuf> {
        self.folders().get(seat).map(|folder| folder.path().to_owned())
    }

    fn folders(&self) -> std::sync::MutexGuard<'_, BTreeMap<SeatId, TempFolder>> {
        self.folders.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
