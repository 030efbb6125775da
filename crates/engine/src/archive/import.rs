//! Imports a session from a file. Anyone can write such a file, and the imported session can be
//! run, so it must satisfy the same limits as a new session.

use base64::{Engine as _, prelude::BASE64_STANDARD};
use protocol::{
    ConfiguredLimits, Event, InvalidInput, LocalChangeUpload, LogEntry, SessionExport,
    SessionState, accounts::AccountRole, api::ImportResult, archive::MetadataPatch, text::size,
};
use store::OwnerAndPrivacy;
use transcript::Transcript;

use super::ArchiveManager;
use super::transfer::{remove_path_grant, stored_files_in};
use crate::snapshots::NewSnapshot;
use crate::{Caller, Error, Result};
use protocol::SnapshotFile;

impl ArchiveManager<'_> {
    /// Stores the exported session under its original id, without starting it. The caller becomes
    /// its owner. When a command imports on a team's server, the owner is `owner` or else the first
    /// admin.
    pub async fn import(
        &self,
        mut export: SessionExport,
        owner: Option<&str>,
    ) -> Result<ImportResult> {
        self.engine.require_write_access()?;
        remove_path_grant(&mut export.events);
        let ownership =
            OwnerAndPrivacy { owner: self.import_owner(owner).await?, private: export.private };
        // The log is validated before it is upgraded to the current format, because upgrading
        // replays its events into a transcript.
        Transcript::from_export(&export, modes::describe)?;
        modes::upgrade_log(&export.id, &mut export.events);
        let transcript = Transcript::from_export(&export, modes::describe)?;
        validate_seat_count(&transcript, &self.engine.host.config.limits)?;
        if !is_from_original_tool(&transcript) {
            validate_limits(&export.events, &self.engine.host.config.limits)?;
        }
        let metadata = MetadataPatch {
            title: export.title,
            tags: Some(export.tags),
            keep: Some(export.keep),
            decision: export.decision,
            review_on: export.review_on,
            outcome: export.outcome,
            outcome_note: export.outcome_note,
            ..MetadataPatch::default()
        }
        .normalised()?;

        let mut contents = std::collections::BTreeMap::new();
        for (digest, path) in stored_files_in(&export.events) {
            if !contents.contains_key(digest) {
                let bytes =
                    export.files.get(digest).and_then(|text| BASE64_STANDARD.decode(text).ok());
                let bytes = bytes.filter(|bytes| crate::digest(bytes) == digest);
                let damaged = || {
                    InvalidInput::new(
                        "files",
                        format!(
                            "This export is damaged: the contents of {path:?} are missing or changed."
                        ),
                    )
                };
                contents.insert(digest, bytes.ok_or_else(damaged)?);
            }
        }

        let mut snapshots = Vec::new();
        for id in export.events.iter().flat_map(|entry| entry.event.snapshots()) {
            let Some(files) = export.snapshots.remove(id) else { continue };
            let files =
                files.into_iter().map(|file| SnapshotFile { digest: String::new(), ..file });
            let mut snapshot = NewSnapshot::new(files.collect(), &self.engine.host.config.limits)?;
            id.clone_into(&mut snapshot.id);
            snapshots.push(snapshot);
        }

        let is_in_range = |at: jiff::Timestamp| at >= jiff::Timestamp::UNIX_EPOCH;
        if !export
            .events
            .iter()
            .map(|entry| entry.at)
            .chain(export.comments.iter().map(|comment| comment.at))
            .all(is_in_range)
        {
            return Err(InvalidInput::new(
                "events",
                "This export is damaged: it has a time before 1970.",
            )
            .into());
        }

        let log = export.events.iter().map(|entry| (entry.at, &entry.event)).collect();
        let batch = self.engine.store.sessions().begin_batch().await?;
        let Some(mut transaction) =
            batch.insert(export.id.clone(), &transcript.spec, log, ownership).await?
        else {
            return Ok(ImportResult { id: export.id, created: false });
        };
        if transcript.state.is_active() {
            transaction.enter(SessionState::Interrupted).await?;
        }
        for (digest, bytes) in contents {
            transaction.put_file(digest, &bytes).await?;
        }
        for snapshot in snapshots {
            snapshot.store(&mut transaction, ownership.owner).await?;
        }
        for mut comment in export.comments {
            // Anyone can edit an export, so another person's name on a comment is trusted only when
            // an admin imports it.
            if !self.engine.caller.is_admin() && comment.author != self.engine.caller.name() {
                comment.author = Some(format!("{} (imported)", comment.author.unwrap_or_default()));
            }
            transaction.add_comment(&comment).await?;
        }
        transaction.update_metadata(&metadata, 0).await?;
        transaction.set_decided_on(export.decided_on).await?;
        transaction.commit().await?;
        self.engine.audit("imported a session", export.id.as_str()).await;
        Ok(ImportResult { id: export.id, created: true })
    }

    /// Returns the id of the account that will own an import, or `None` if there are no accounts.
    async fn import_owner(&self, owner: Option<&str>) -> Result<Option<i64>> {
        match (&*self.engine.caller, owner) {
            (Caller::Command { .. }, Some(name)) => {
                Ok(Some(self.engine.team().account_to_manage(name).await?.id))
            }
            (Caller::Command { .. }, None) => {
                let accounts = self.engine.store.accounts().all().await?.into_iter();
                let admins =
                    accounts.filter(|account| account.active && account.role == AccountRole::Admin);
                Ok(admins.map(|account| account.id).min())
            }
            (_, Some(_)) => Err(Error::Forbidden("An import is its importer's own.".to_owned())),
            (_, None) => Ok(self.engine.ownership(false).owner),
        }
    }

    /// Applies the configured limits to a session from the earlier Bun tool before it runs. That
    /// tool had no limits, so its sessions may exceed them when they are imported.
    pub(crate) async fn validate_import_before_running(
        &self,
        transcript: &Transcript,
    ) -> Result<()> {
        if is_from_original_tool(transcript) {
            validate_limits(
                &self.engine.store.sessions().log(&transcript.id).await?,
                &self.engine.host.config.limits,
            )?;
        }
        Ok(())
    }
}

fn is_from_original_tool(transcript: &Transcript) -> bool {
    transcript.entries.iter().any(|entry| matches!(entry.event, Event::Imported { .. }))
}

fn validate_seat_count(
    transcript: &Transcript,
    limits: &ConfiguredLimits,
) -> std::result::Result<(), InvalidInput> {
    let seats = transcript.speakers().count();
    let max = limits.seats.max(2);
    if seats <= max {
        return Ok(());
    }
    let message =
        format!("This session has {seats} seats, over the limit of {max} (limits.seats).");
    Err(InvalidInput::new("seats", message))
}

/// Validates every event against the limits, and not only the final transcript, because a fork can
/// start from any event.
fn validate_limits(
    log: &[LogEntry],
    limits: &ConfiguredLimits,
) -> std::result::Result<(), InvalidInput> {
    let require_within = |what: &str, text: &str, max: usize, setting: &str| {
        if text.len() <= max {
            return Ok(());
        }
        let limit = size(max as u64);
        let message =
            format!("This session has {what} over the limit of {limit} (limits.{setting}).");
        Err(InvalidInput::new("events", message))
    };
    let text = |what, text: &str| require_within(what, text, limits.text_bytes, "text_bytes");
    // A review splits its change into parts and has two rounds for each. There are no more parts
    // than entries in `files`.
    let max_review_rounds = match log.first().map(|first| &first.event) {
        Some(Event::Created { spec }) => {
            spec.change.as_ref().map_or(0, |change| 2 * change.files.len())
        }
        _ => 0,
    };
    let validate_round_count = |rounds: u32| {
        if rounds as usize <= max_review_rounds {
            Ok(rounds)
        } else {
            limits.validate_round_count(rounds)
        }
    };
    let documents = log.iter().flat_map(|entry| entry.event.documents());
    limits.context(&documents.cloned().collect::<Vec<_>>())?;
    for LogEntry { event, .. } in log {
        match event {
            Event::Created { spec } => {
                let files = spec.change.iter().flat_map(|change| change.files.iter().cloned());
                review::source::mask_secrets_and_validate(
                    &mut LocalChangeUpload {
                        files: files.collect(),
                        ..LocalChangeUpload::default()
                    },
                    limits,
                )?;
                validate_round_count(spec.rounds)?;
                let (topic, skill) = spec.topic.split_at(spec.task().len());
                text("a topic", topic)?;
                require_within("a skill", skill, limits.context_bytes, "context_bytes")?;
                for other in [&spec.instructions, &spec.check, &spec.label].into_iter().flatten() {
                    text("instructions, a check or a label", other)?;
                }
            }
            Event::Continued { rounds, follow_up, .. } => {
                limits.validate_round_count(*rounds)?;
                text("a follow-up", follow_up.as_deref().unwrap_or_default())?;
            }
            Event::Rebuttal { round, claims } => {
                limits.validate_round_count(*round)?;
                text("claims", &claims.concat())?;
            }
            Event::Asked { text: question, .. } => text("a question", question)?,
            Event::Answered { turn, .. } => {
                require_within("an answer", &turn.text, limits.reply_bytes, "reply_bytes")?
            }
            Event::Note { text: note } | Event::Dismissed { why: note, .. } => {
                text("a note", note)?
            }
            Event::TurnFinished { turn } => {
                validate_round_count(turn.round)?;
                require_within("a turn", &turn.text, limits.reply_bytes, "reply_bytes")?;
            }
            Event::Summarised { text, .. } => {
                require_within("a summary", text, limits.reply_bytes, "reply_bytes")?;
            }
            _ => {}
        }
    }
    Ok(())
}
