//! A finished turn that the database could not take before the process had to end. It waits in a
//! file, and is stored when the session next runs from this home.

use std::{fs, io, path::PathBuf};

use modes::Next;
use protocol::{Event, Turn};

use super::{Driver, log::Broken};

impl Driver<'_> {
    fn unsaved_folder(&self) -> PathBuf {
        self.engine.host.unsaved_folder(&self.log.key().0)
    }

    pub(super) fn set_aside(&self, turn: &Turn) {
        let folder = self.unsaved_folder();
        let write = || {
            fs::create_dir_all(&folder)?;
            let file = fs::File::create(folder.join(format!("{}.json", turn.number)))?;
            serde_json::to_writer(io::BufWriter::new(&file), turn)?;
            file.sync_all()
        };
        match write() {
            Ok(()) => tracing::warn!(
                "Turn {} is kept in {} until the session is resumed.",
                turn.number,
                folder.display()
            ),
            Err(error) => {
                tracing::error!("Turn {} could not be kept anywhere: {error}.", turn.number)
            }
        }
    }

    pub(super) async fn recover_unsaved(&self) -> Result<(), Broken> {
        let folder = self.unsaved_folder();
        let Ok(files) = fs::read_dir(&folder) else { return Ok(()) };
        for file in files.flatten() {
            let turn = fs::read(file.path())
                .ok()
                .and_then(|bytes| serde_json::from_slice::<Turn>(&bytes).ok());
            let Next::Speak(asks) = modes::next(&self.log.transcript()) else { break };
            // Only its number tells one of a judge's two readings from the other.
            let due = |turn: Turn| {
                let ask = asks.iter().find(|ask| {
                    (ask.round, &ask.seat.id) == (turn.round, &turn.seat)
                        && (ask.number == turn.number || !turn.seat.is_judge())
                })?;
                Some(Box::new(Turn { number: ask.number, ..turn }))
            };
            if let Some(turn) = turn.and_then(due) {
                self.log.append(vec![Event::TurnFinished { turn }], &[]).await?;
            }
        }
        let _ = fs::remove_dir_all(folder);
        Ok(())
    }
}
