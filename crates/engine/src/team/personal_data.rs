//! Exports a person's data, hands their sessions over to a colleague, and erases their account.

use std::collections::BTreeMap;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use futures::{SinkExt, Stream, channel::mpsc};
use protocol::{
    InvalidInput, SessionId, SessionSummary,
    accounts::{Account, AuditFilter, PersonalDataExport, account_name},
};

use serde::Serialize;

use super::AccountManager;
use crate::{Engine, Error, Result, archive::transfer::stored_files_in, confirmation};

/// The number of bytes of a file that are encoded at once. It is a multiple of 3, so that the
/// base64 of the chunks can be concatenated.
const CHUNK_BYTES: usize = 3 * 256 * 1024;

/// The sessions that handing an account's over, or erasing the account, would affect.
pub struct AccountHoldings {
    pub account: Account,
    /// The account's sessions that the caller may see.
    pub sessions: Vec<SessionSummary>,
    /// The number of its other sessions, which are private.
    pub private_sessions: usize,
    /// The number of sessions that have a comment by the account.
    pub commented_sessions: usize,
    /// A text that changes whenever the list of its sessions does.
    pub fingerprint: String,
}

/// Writes a person's data as JSON, with at most one of their files in memory.
struct PersonalDataExportWriter(mpsc::Sender<Result<String>>);

impl PersonalDataExportWriter {
    async fn write(&mut self, text: impl Into<String>) -> Result<()> {
        let sent = self.0.send(Ok(text.into())).await;
        sent.map_err(|_| Error::Conflict("The download was cancelled.".to_owned()))
    }

    /// Writes all of `object` except its field `last`, and stops where that field's value begins.
    async fn open(&mut self, object: &impl Serialize, last: &str) -> Result<()> {
        let mut object = serde_json::json!(object);
        if let Some(fields) = object.as_object_mut() {
            fields.remove(last);
        }
        let mut text = object.to_string();
        text.pop();
        self.write(format!("{text},\"{last}\":")).await
    }

    async fn person(
        &mut self,
        engine: &Engine,
        data: &PersonalDataExport,
        owned: &[SessionId],
    ) -> Result<()> {
        self.open(data, "sessions").await?;
        self.write("[").await?;
        for (index, id) in owned.iter().enumerate() {
            if index > 0 {
                self.write(",").await?;
            }
            self.session(engine, id).await?;
        }
        self.write("]}\n").await
    }

    async fn session(&mut self, engine: &Engine, id: &SessionId) -> Result<()> {
        let export =
            engine.archive().export_without_files(engine.visible_session(id).await?).await?;
        self.open(&export, "files").await?;
        self.write("{").await?;
        let files: BTreeMap<&str, &str> = stored_files_in(&export.events).into_iter().collect();
        for (index, (digest, name)) in files.into_iter().enumerate() {
            let contents = crate::reads::file(&engine.store, id, digest, name).await?;
            let separator = if index > 0 { "," } else { "" };
            self.write(format!("{separator}{}:\"", serde_json::json!(digest))).await?;
            for chunk in contents.chunks(CHUNK_BYTES) {
                self.write(BASE64_STANDARD.encode(chunk)).await?;
            }
            self.write("\"").await?;
        }
        self.write("}}").await
    }
}

impl AccountManager<'_> {
    /// Streams the JSON of a [`PersonalDataExport`]. Only that person and admins may request it.
    pub async fn personal_data(
        &self,
        name: &str,
    ) -> Result<impl Stream<Item = Result<String>> + use<>> {
        let store = &self.engine.store;
        let name = account_name(name)?;
        if self.engine.caller.name().as_ref() != Some(&name) {
            self.engine.require_admin()?;
        }
        let (account, _) = store
            .accounts()
            .get(&name)
            .await?
            .ok_or_else(|| Error::NotFound(format!("There is no account {name}.")))?;
        let (owned, commented) = store.sessions().owned_by(&account).await?;
        let audit = store
            .audit_log()
            .list(&AuditFilter { actor: Some(name.clone()), ..AuditFilter::default() }, u32::MAX)
            .await?;
        let (_, background) = store.backgrounds().get(account.id).await?;
        let session_backgrounds = store.backgrounds().of_account_sessions(account.id).await?;
        let mut data = PersonalDataExport {
            account,
            background,
            session_backgrounds,
            sessions: Vec::new(),
            comments: Default::default(),
            audit,
        };
        for id in commented {
            let mut comments = store.comments().of_session(&id).await?;
            comments.retain(|comment| {
                comment
                    .author
                    .as_ref()
                    .is_some_and(|author| author.trim_end_matches(" (imported)") == name)
            });
            data.comments.insert(id.to_string(), comments);
        }
        self.engine.audit("exported a person's data", &name).await;
        let (sender, chunks) = mpsc::channel(1);
        let engine = self.engine.clone();
        tokio::spawn(async move {
            let mut writer = PersonalDataExportWriter(sender);
            if let Err(error) = writer.person(&engine, &data, &owned).await {
                let _ = writer.0.send(Err(error)).await;
            }
        });
        Ok(chunks)
    }

    pub async fn holdings(&self, name: &str) -> Result<AccountHoldings> {
        let account = self.account_to_manage(name).await?;
        let (owned, commented) = self.engine.store.sessions().owned_by(&account).await?;
        let sessions = self.engine.archive().summaries(&owned).await?;
        Ok(AccountHoldings {
            account,
            private_sessions: owned.len() - sessions.len(),
            commented_sessions: commented.len(),
            fingerprint: confirmation::fingerprint(&owned),
            sessions,
        })
    }

    /// Fails unless the account's sessions are still those with the fingerprint `listed`.
    pub async fn require_holdings(&self, name: &str, listed: &str) -> Result<()> {
        confirmation::require_as_listed(&self.holdings(name).await?.fingerprint, listed)
    }

    /// Transfers the sessions of `name` to the account `to`, and returns their number. Private
    /// sessions stay private, to their new owner.
    pub async fn hand_over(&self, name: &str, to: &str) -> Result<u64> {
        let from = self.account_to_manage(name).await?;
        let to = self.account_to_manage(to).await?;
        if from.id == to.id || !to.active {
            return Err(InvalidInput::new("to", "Choose another account that is active.").into());
        }
        let moved = self.engine.store.accounts().transfer_sessions(from.id, to.id).await?;
        self.engine.audit(&format!("handed over a person's sessions ({moved})"), &from.name).await;
        self.engine.audit("gave someone another's sessions", &to.name).await;
        Ok(moved)
    }

    /// Erases a deactivated account, and returns the number of sessions that were deleted with it.
    pub async fn erase(&self, name: &str) -> Result<usize> {
        let account = self.account_to_manage(name).await?;
        let alias = format!("(erased {})", account.id);
        let refusal = || {
            if account.active {
                Error::Conflict(format!("Deactivate {name} first."))
            } else {
                Error::Conflict(format!("A session that {name} owns is running. Stop it first."))
            }
        };
        let deleted =
            self.engine.store.accounts().erase(&account, &alias).await?.ok_or_else(refusal)?;
        self.engine.host.remove_unsaved(&deleted).await;
        self.engine.audit("erased a person's data", &alias).await;
        Ok(deleted.len())
    }
}
