//! One person's data: giving it to them, giving their sessions to a colleague, and erasing it.

use protocol::{
    Invalid,
    accounts::{AuditFilter, PersonalData, account_name},
};

use super::Team;
use crate::{Error, Result};

impl Team<'_> {
    /// For that person, or for an admin.
    pub async fn personal_data(&self, name: &str) -> Result<PersonalData> {
        let (store, name) = (&self.engine.store, account_name(name)?);
        if self.engine.caller.name().as_ref() != Some(&name) {
            self.engine.check_admin()?;
        }
        let (account, _) = store
            .account(&name)
            .await?
            .ok_or_else(|| Error::NotFound(format!("There is no account {name}.")))?;
        let (owned, commented) = store.sessions_of(&account).await?;
        let audit = store
            .audit_log(
                &AuditFilter { actor: Some(name.clone()), ..AuditFilter::default() },
                u32::MAX,
            )
            .await?;
        let (_, background) = store.backgrounds(account.id).await?;
        let session_backgrounds = store.session_backgrounds_of(account.id).await?;
        let mut data = PersonalData {
            account,
            background,
            session_backgrounds,
            sessions: Vec::new(),
            comments: Default::default(),
            audit,
        };
        for id in owned {
            data.sessions.push(self.engine.archive().export(&id).await?);
        }
        for id in commented {
            let mut comments = store.comments(&id).await?;
            comments.retain(|comment| comment.author.as_ref() == Some(&name));
            data.comments.insert(id.to_string(), comments);
        }
        self.engine.audit("exported a person's data", &name).await;
        Ok(data)
    }

    /// Returns how many sessions `to` has been given. Private ones stay private, and are now theirs.
    pub async fn hand_over(&self, name: &str, to: &str) -> Result<u64> {
        let (from, to) = (self.account_to_manage(name).await?, self.account_to_manage(to).await?);
        if from.id == to.id || !to.active {
            return Err(Invalid::new("to", "Choose another account that is active.").into());
        }
        let moved = self.engine.store.hand_over(from.id, to.id).await?;
        self.engine.audit("handed over a person's sessions", &from.name).await;
        self.engine.audit("gave someone another's sessions", &to.name).await;
        Ok(moved)
    }

    /// Returns how many sessions went with the account.
    pub async fn erase(&self, name: &str) -> Result<usize> {
        let account = self.account_to_manage(name).await?;
        let alias = format!("(erased {})", account.id);
        let refusal = || match account.active {
            true => Error::Conflict(format!("Deactivate {name} first.")),
            false => {
                Error::Conflict(format!("A session that {name} owns is running. Stop it first."))
            }
        };
        let gone = self.engine.store.erase_account(&account, &alias).await?.ok_or_else(refusal)?;
        gone.iter().for_each(|id| _ = std::fs::remove_dir_all(self.engine.host.unsaved_folder(id)));
        self.engine.audit("erased a person's data", &alias).await;
        Ok(gone.len())
    }
}
