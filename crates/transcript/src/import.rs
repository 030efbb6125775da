//! Validates and folds a log that is imported from an export file.

use std::{collections::BTreeSet, sync::Arc};

use protocol::{
    Event, InvalidInput, LogEntry, ModeDescription, Role, SeatId, SessionExport, SessionKind,
    SessionSpec,
    api::request::{MAX_FRAMING_BYTES, vote_options},
};

use crate::Transcript;

impl Transcript {
    /// Builds a transcript from an export. An imported session can be run, so this rejects any log
    /// that modelrunner could not have written.
    pub fn from_export(
        export: &SessionExport,
        describe: impl FnOnce(&SessionSpec) -> Arc<ModeDescription>,
    ) -> Result<Self, InvalidInput> {
        if export.format != SessionExport::FORMAT {
            return Err(InvalidInput::new("format", "This is not a modelrunner export."));
        }
        if export.version != SessionExport::VERSION {
            let message = format!(
                "This export has format version {}. Update modelrunner to read it.",
                export.version
            );
            return Err(InvalidInput::new("version", message));
        }

        let damaged =
            |reason: &str| InvalidInput::new("events", format!("This export is damaged: {reason}"));
        let mut numbers = BTreeSet::new();
        for (LogEntry { seq, event, .. }, position) in export.events.iter().zip(1..) {
            let is_in_range = |number: u32| (1..1_000_000).contains(&number);
            let is_valid = *seq == position
                && match event {
                    Event::Created { spec } => position == 1 && is_in_range(spec.rounds),
                    Event::TurnFinished { turn } => {
                        is_in_range(turn.number)
                            && is_in_range(turn.round)
                            && numbers.insert(turn.number)
                    }
                    Event::Continued { rounds, .. } | Event::Rebuttal { round: rounds, .. } => {
                        is_in_range(*rounds)
                    }
                    _ => true,
                };
            if !is_valid {
                return Err(damaged(&format!("event {position} is out of place or out of range.")));
            }
        }

        let transcript =
            Transcript::fold(export.id.clone(), export.events.iter().cloned(), describe);
        let transcript =
            transcript.ok_or_else(|| damaged("it does not begin with a `created` event."))?;
        if transcript.mode.phases.is_empty() {
            let message =
                "This export is of a mode that is not known here. Update modelrunner to read it.";
            return Err(InvalidInput::new("events", message));
        }

        let mut ids = BTreeSet::new();
        for seat in &transcript.spec.seats {
            seat.agent.check().map_err(|reason| damaged(&reason))?;
            if !seat.id.as_str().chars().all(|c| c.is_ascii_alphanumeric()) || !ids.insert(&seat.id)
            {
                return Err(damaged("a seat has no id of its own."));
            }
            if (seat.id == SeatId::Judge) != (seat.role == Role::JUDGE)
                || !transcript.mode.has_role(&seat.role)
            {
                return Err(damaged("a seat has a role that its mode lacks."));
            }
            let texts = [seat.id.as_str(), &seat.name, seat.framing.as_deref().unwrap_or_default()];
            if texts.iter().any(|text| text.len() > MAX_FRAMING_BYTES) {
                return Err(damaged("a seat's name or framing is too long."));
            }
        }

        let speakers = transcript.speakers().count();
        if speakers == 0 || ids.len() > speakers + 2 {
            return Err(damaged("it has no seat that speaks, or more than one contrarian."));
        }
        let parts = transcript.spec.change.as_ref().map(|change| u64::from(change.parts()));
        if parts.is_some() != (transcript.mode.kind == SessionKind::Review)
            || parts.is_some_and(|parts| 2 * parts != u64::from(transcript.spec.rounds))
        {
            return Err(damaged("its change does not fit its mode and rounds."));
        }
        vote_options(&transcript.spec.options).map_err(|invalid| damaged(&invalid.message))?;
        Ok(transcript)
    }
}
