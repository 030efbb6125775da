//! A finished turn that the database refused, or could not take before the process had to end. It
//! waits in a file, and is stored when the session next runs from this home.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use modes::Next;
use protocol::{Event, SeatId, Turn};
use serde::{Serialize, de::DeserializeOwned};
use transcript::{OpenQuestion, Transcript};

use super::{
    Driver,
    log::{Blob, WriteError},
};

/// Beside a turn's file: the event that saves its workspace, and each new file's digest and base64.
const FILES_ENDING: &str = "files";
/// Beside a turn's file once its call has been charged.
const CHARGED_ENDING: &str = "charged";
const TURN_ENDING: &str = "json";

fn write(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let mut file = fs::File::create(path)?;
    file.write_all(&serde_json::to_vec(value)?)?;
    file.sync_all()
}

fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

fn files_beside(turn: &Path) -> Option<(Event, Vec<Blob>)> {
    let (saved, blobs): (Event, Vec<(String, String)>) = read(&turn.with_extension(FILES_ENDING))?;
    let decode = |(digest, text)| Some((digest, BASE64_STANDARD.decode(text).ok()?));
    Some((saved, blobs.into_iter().map(decode).collect::<Option<_>>()?))
}

fn note_charge(turn: &Path, write_error: &WriteError) {
    if matches!(write_error, WriteError::Refused { charged: true, .. }) {
        // Without it the call is charged twice, which is the safe side for a cap.
        let _ = write(&turn.with_extension(CHARGED_ENDING), &true);
    }
}

/// The number that `turn` takes, if the session has a place for it now.
fn place_of(turn: &Turn, transcript: &Transcript) -> Option<u32> {
    let requests =
        if let Next::Speak(requests) = modes::next(transcript) { requests } else { Vec::new() };
    // Only its number tells one of a judge's two readings from the other.
    let request = requests.iter().find(|request| {
        (request.round, &request.seat.id) == (turn.round, &turn.seat)
            && (request.number == turn.number || turn.seat != SeatId::Judge)
    });
    // No seat is asked once the session is wrapping up, but a turn that was in flight still counts.
    let was_in_flight = transcript.is_wrapping_up()
        && !is_overtaken(turn, transcript)
        && transcript.all_turns().all(|(_, other)| other.number != turn.number);
    request.map(|request| request.number).or(was_in_flight.then_some(turn.number))
}

/// Whether a turn that has no place now will never have one.
fn is_overtaken(turn: &Turn, transcript: &Transcript) -> bool {
    turn.seat == SeatId::Judge
        || turn.round < transcript.round()
        || transcript.spoke(&turn.seat, turn.round)
}

impl Driver<'_> {
    fn unsaved_folder(&self) -> PathBuf {
        self.worker.host.unsaved_folder(&self.log.key().0)
    }

    pub(super) fn keep_unsaved(
        &self,
        turn: &Turn,
        saved: Option<&Event>,
        blobs: &[Blob],
        why: &WriteError,
    ) {
        let (folder, number) = (self.unsaved_folder(), turn.number);
        let path = folder.join(format!("{number}.{TURN_ENDING}"));
        if let Err(error) = fs::create_dir_all(&folder).and_then(|()| write(&path, turn)) {
            return tracing::error!("Turn {number} could not be kept anywhere: {error}.");
        }
        note_charge(&path, why);
        tracing::warn!(
            "Turn {number} is kept in {} until the session is resumed.",
            folder.display()
        );
        let Some(saved) = saved else { return };
        let blobs: Vec<_> =
            blobs.iter().map(|(digest, bytes)| (digest, BASE64_STANDARD.encode(bytes))).collect();
        if let Err(error) = write(&path.with_extension(FILES_ENDING), &(saved, blobs)) {
            tracing::error!("The files of turn {number} could not be kept: {error}.");
        }
    }

    pub(super) async fn recover_unsaved(&self) -> Result<(), WriteError> {
        let folder = self.unsaved_folder();
        let Ok(entries) = fs::read_dir(&folder) else { return Ok(()) };
        let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|ending| ending == TURN_ENDING));
        // The newest look at a shared workspace must be stored last.
        paths.sort_by_cached_key(|path| path.metadata().and_then(|about| about.modified()).ok());
        for path in paths {
            self.recover_turn(&path)
                .await
                .inspect_err(|write_error| note_charge(&path, write_error))?;
        }
        // It stays while it holds a turn that may yet have a place.
        let _ = fs::remove_dir(folder);
        Ok(())
    }

    async fn recover_turn(&self, path: &Path) -> Result<(), WriteError> {
        let Some(turn) = read::<Turn>(path) else { return Ok(()) };
        let is_charged = path.with_extension(CHARGED_ENDING).exists();
        let transcript = self.log.transcript();
        // A turn of the argument waits until the question has been answered.
        if transcript.open_question.is_some() && turn.round != OpenQuestion::ROUND {
            return Ok(());
        }
        if let Some(number) = place_of(&turn, &transcript) {
            let (saved, blobs) = files_beside(path).unzip();
            let finished = self.event_for(Turn { number, ..turn }).await;
            let (events, blobs) =
                (saved.into_iter().chain([finished]).collect(), blobs.unwrap_or_default());
            match is_charged {
                true => self.log.append_charged(events, &blobs).await?,
                false => self.log.append(events, &blobs).await?,
            }
        } else if !is_overtaken(&turn, &transcript) {
            return Ok(());
        } else if !is_charged && transcript.all_turns().all(|(_, stored)| *stored != turn) {
            self.log.charge(&[(turn.agent, turn.usage)]).await;
        }
        for ending in [TURN_ENDING, FILES_ENDING, CHARGED_ENDING] {
            let _ = fs::remove_file(path.with_extension(ending));
        }
        Ok(())
    }
}
