//! A finished turn that the database could not take before the process had to end. It waits in a
//! file, and is stored when the session next runs from this home.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use modes::Next;
use protocol::{Event, Turn};
use serde::{Serialize, de::DeserializeOwned};

use super::{
    Driver,
    log::{Blob, Broken},
};

/// Beside a turn's file: the event that saves its workspace, and each new file's digest and base64.
const FILES_ENDING: &str = "files";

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

impl Driver<'_> {
    fn unsaved_folder(&self) -> PathBuf {
        self.engine.host.unsaved_folder(&self.log.key().0)
    }

    pub(super) fn set_aside(&self, turn: &Turn, saved: Option<&Event>, blobs: &[Blob]) {
        let (folder, number) = (self.unsaved_folder(), turn.number);
        let path = folder.join(format!("{number}.json"));
        if let Err(error) = fs::create_dir_all(&folder).and_then(|()| write(&path, turn)) {
            return tracing::error!("Turn {number} could not be kept anywhere: {error}.");
        }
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

    pub(super) async fn recover_unsaved(&self) -> Result<(), Broken> {
        let folder = self.unsaved_folder();
        let Ok(entries) = fs::read_dir(&folder) else { return Ok(()) };
        let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|ending| ending != FILES_ENDING));
        // The newest look at a shared workspace must be stored last.
        paths.sort_by_cached_key(|path| path.metadata().and_then(|about| about.modified()).ok());
        for path in paths {
            let Next::Speak(asks) = modes::next(&self.log.transcript()) else { break };
            // Only its number tells one of a judge's two readings from the other.
            let due = |turn: Turn| {
                let ask = asks.iter().find(|ask| {
                    (ask.round, &ask.seat.id) == (turn.round, &turn.seat)
                        && (ask.number == turn.number || !turn.seat.is_judge())
                })?;
                Some(Box::new(Turn { number: ask.number, ..turn }))
            };
            if let Some(turn) = read(&path).and_then(due) {
                let (saved, blobs) = files_beside(&path).unzip();
                let events = saved.into_iter().chain([Event::TurnFinished { turn }]).collect();
                self.log.append(events, &blobs.unwrap_or_default()).await?;
            }
        }
        let _ = fs::remove_dir_all(folder);
        Ok(())
    }
}
