//! Keeps on disk a finished turn that the database refused, or could not store before the process
//! had to exit. The turn is stored when the session next runs from the same modelrunner home.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use modes::NextStep;
use protocol::{Event, SeatId, Turn};
use serde::{Serialize, de::DeserializeOwned};
use transcript::{PendingQuestionToSeat, Transcript};

use super::{
    SessionDriver,
    log::{Blob, SessionLogWriteError},
    off_thread,
};

/// The extension of the file that holds a turn's workspace event, and the digest and base64
/// contents of each new workspace file.
const FILES_EXTENSION: &str = "files";
/// The extension of the marker file which shows that a turn's model call has been charged.
const CHARGED_EXTENSION: &str = "charged";
const TURN_EXTENSION: &str = "json";

fn write(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let mut file = fs::File::create(path)?;
    file.write_all(&serde_json::to_vec(value)?)?;
    file.sync_all()
}

fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

fn read_workspace_files(turn: &Path) -> Option<(Event, Vec<Blob>)> {
    let (saved, blobs): (Event, Vec<(String, String)>) =
        read(&turn.with_extension(FILES_EXTENSION))?;
    let decode = |(digest, text)| Some((digest, BASE64_STANDARD.decode(text).ok()?));
    Some((saved, blobs.into_iter().map(decode).collect::<Option<_>>()?))
}

async fn mark_if_charged(turn: &Path, write_error: &SessionLogWriteError) {
    if matches!(write_error, SessionLogWriteError::Refused { charged: true, .. }) {
        let path = turn.with_extension(CHARGED_EXTENSION);
        // The marker file records that this turn's model call has been counted as spending. If it
        // cannot be written, the call is counted twice, which errs on the safe side for a spending
        // cap.
        let _ = off_thread(move || write(&path, &true)).await;
    }
}

/// Returns the files in `folder` that each hold a finished turn which is not yet in the database.
/// The oldest comes first, because the newest state of a shared workspace must be stored last.
fn turn_files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == TURN_EXTENSION));
    paths.sort_by_cached_key(|path| path.metadata().and_then(|metadata| metadata.modified()).ok());
    paths
}

fn write_turn(folder: &Path, path: &Path, turn: &Turn, saved: Option<Event>, blobs: &[Blob]) {
    let number = turn.number;
    if let Err(error) = fs::create_dir_all(folder).and_then(|()| write(path, turn)) {
        return tracing::error!("Turn {number} could not be kept anywhere: {error}.");
    }
    tracing::warn!("Turn {number} is kept in {} until the session is resumed.", folder.display());
    let Some(saved) = saved else { return };
    let blobs: Vec<_> =
        blobs.iter().map(|(digest, bytes)| (digest, BASE64_STANDARD.encode(bytes))).collect();
    if let Err(error) = write(&path.with_extension(FILES_EXTENSION), &(saved, blobs)) {
        tracing::error!("The files of turn {number} could not be kept: {error}.");
    }
}

/// Returns the number to store `turn` under, or `None` if the session does not expect this turn at
/// present.
fn turn_number_for(turn: &Turn, transcript: &Transcript) -> Option<u32> {
    let requests =
        if let NextStep::Speak(requests) = modes::next(transcript) { requests } else { Vec::new() };
    // A judge can speak twice in one round, and only the turn number distinguishes the two.
    let request = requests.iter().find(|request| {
        (request.round, &request.seat.id) == (turn.round, &turn.seat)
            && (request.number == turn.number || turn.seat != SeatId::Judge)
    });
    // No new turn is requested once the session has been told to finish early, but a turn that was
    // already in flight is still stored.
    let was_in_flight = transcript.is_wrapping_up()
        && !is_obsolete(turn, transcript)
        && transcript.all_turns().all(|(_, other)| other.number != turn.number);
    request.map(|request| request.number).or(was_in_flight.then_some(turn.number))
}

/// Returns whether a turn that is not being requested now can never be requested later. That is
/// always so for a judge's turn.
fn is_obsolete(turn: &Turn, transcript: &Transcript) -> bool {
    turn.seat == SeatId::Judge
        || turn.round < transcript.round()
        || transcript.spoke(&turn.seat, turn.round)
}

impl SessionDriver<'_> {
    fn unsaved_folder(&self) -> PathBuf {
        self.worker.host.unsaved_folder(&self.log.key().0)
    }

    pub(super) async fn save_turn_to_disk(
        &self,
        turn: &Turn,
        saved: Option<Event>,
        blobs: Vec<Blob>,
        write_error: &SessionLogWriteError,
    ) {
        let folder = self.unsaved_folder();
        let path = folder.join(format!("{}.{TURN_EXTENSION}", turn.number));
        let file = path.clone();
        let turn = turn.clone();
        off_thread(move || write_turn(&folder, &file, &turn, saved, &blobs)).await;
        mark_if_charged(&path, write_error).await;
    }

    pub(super) async fn recover_unsaved(&self) -> Result<(), SessionLogWriteError> {
        let folder = self.unsaved_folder();
        for path in off_thread(move || turn_files(&folder)).await {
            if let Err(write_error) = self.recover_turn(&path).await {
                mark_if_charged(&path, &write_error).await;
                return Err(write_error);
            }
        }
        // The removal fails, as intended, while the folder holds a turn that may be stored later.
        let _ = tokio::fs::remove_dir(self.unsaved_folder()).await;
        Ok(())
    }

    async fn recover_turn(&self, path: &Path) -> Result<(), SessionLogWriteError> {
        let file = path.to_owned();
        let read_all = move || {
            Some((
                read::<Turn>(&file)?,
                read_workspace_files(&file),
                file.with_extension(CHARGED_EXTENSION).exists(),
            ))
        };
        let Some((turn, files, is_charged)) = off_thread(read_all).await else { return Ok(()) };
        let transcript = self.log.transcript();
        // While a follow-up question awaits its quick reply, any other turn stays on disk and is
        // not stored in the database.
        if transcript.open_question.is_some() && turn.round != PendingQuestionToSeat::ROUND {
            return Ok(());
        }
        if let Some(number) = turn_number_for(&turn, &transcript) {
            let (saved, blobs) = files.unzip();
            let finished = self.event_for(Turn { number, ..turn }).await;
            let events = saved.into_iter().chain([finished]).collect();
            let blobs = blobs.unwrap_or_default();
            if is_charged {
                self.log.append_charged(events, &blobs).await?
            } else {
                self.log.append(events, &blobs).await?
            }
        } else if !is_obsolete(&turn, &transcript) {
            return Ok(());
        } else if !is_charged && transcript.all_turns().all(|(_, stored)| *stored != turn) {
            self.log.charge(&[(turn.agent, turn.usage)]).await;
        }
        for extension in [TURN_EXTENSION, FILES_EXTENSION, CHARGED_EXTENSION] {
            let _ = tokio::fs::remove_file(path.with_extension(extension)).await;
        }
        Ok(())
    }
}
