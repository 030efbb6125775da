//! Dismisses a finding for its branch or for its whole repository, at a person's request.

use protocol::{Event, InvalidInput, SessionId, api::review::RepositoryDismissal};
use review::{FindingLedger, ledger};

use crate::{Engine, Error, Result, StartedSession};

impl Engine {
    /// Returns the repository-wide dismissals that the caller may see, newest first.
    pub async fn repository_dismissals(&self) -> Result<Vec<RepositoryDismissal>> {
        self.viewer()?;
        Ok(self.store.findings().repository_dismissals(None, self.ownership(true)).await?)
    }

    /// Dismisses a finding or, with `undo`, restores it. A branch's findings belong to the team, so
    /// anyone who may write and can see the review may do this.
    pub(crate) async fn dismiss(
        &self,
        id: &SessionId,
        number: u32,
        why: Option<&str>,
        undo: bool,
        is_for_repository: bool,
    ) -> Result<StartedSession> {
        self.listing(id).await?;
        self.require_write_access()?;
        let why = why.filter(|why| !why.trim().is_empty());
        let why = why.map(|why| self.host.config.limits.text("why", why)).transpose()?;
        let no_finding = || Error::NotFound(format!("This session has no finding {number}."));
        let transcript = crate::reads::transcript(&self.store, id).await?;
        let change = transcript.spec.change.clone().ok_or_else(no_finding)?;
        if is_for_repository && !undo && change.repository().is_none() {
            let message = "This review names no repository, so a finding can be dismissed only for its branch.";
            return Err(InvalidInput::new("repository", message).into());
        }
        let reader = self.ownership(true);
        let for_repository = match change.repository() {
            Some(repository) => {
                self.store.findings().repository_dismissals(Some(repository), reader).await?
            }
            None => Vec::new(),
        };

        let mut transaction = self.lock(id).await?;
        let mut transcript = transcript;
        for entry in transaction.events_after(transcript.seq).await? {
            transcript.apply(entry);
        }
        let session = transcript.as_review().ok_or_else(no_finding)?;
        let before = FindingLedger::of(&session).get(number).cloned().ok_or_else(no_finding)?;
        let why = why.or_else(|| before.dismissal.clone()).filter(|_| !undo).unwrap_or_default();
        let repository = !undo && (is_for_repository || before.dismissed_for_repository);
        let mut after = before.clone();
        if undo {
            ledger::restore(&mut after);
        } else {
            ledger::dismiss(&mut after, &why, repository);
        }
        if after != before {
            let dismissed =
                Event::Dismissed { finding: number, why: why.clone(), undo, repository };
            transaction.append(&[dismissed]).await?;
        }

        // Another review of the branch may have changed the dismissal since, so the branch's row is
        // updated even if this session's log needed no new event.
        if transaction.lock_branch().await?.is_some() {
            transaction.set_dismissal(number, Some(&*why).filter(|_| !undo && !repository)).await?;
            if undo || repository {
                let same = for_repository
                    .iter()
                    .filter(|dismissal| ledger::is_same_fault(&dismissal.finding, &after));
                for dismissal in same {
                    transaction.remove_repository_dismissal(dismissal).await?;
                }
            }
            if let Some(name) = change.repository().filter(|_| repository) {
                after.excerpt.clear();
                transaction.add_repository_dismissal(name, &after).await?;
            }
        }
        transaction.commit().await?;
        Ok(StartedSession { id: id.clone(), since: transcript.seq, lease: None })
    }
}
