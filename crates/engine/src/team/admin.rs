//! Administration of accounts, spending and the audit log.

use jiff::Timestamp;
use protocol::{
    InvalidInput,
    accounts::{Account, AccountRole, AuditEntry, AuditFilter, MonthlySpending},
    pages::{AccountUpdate, ApiTokenOrInvitation},
};
use store::{CredentialKind, ServerRecord};

use super::AccountManager;
use crate::{Caller, Error, Result};

fn validate_cap(usd: Option<f64>) -> Result<()> {
    match usd {
        Some(usd) if !usd.is_finite() || usd < 0.0 => {
            Err(InvalidInput::new("cap", "A cap is a number of dollars, 0 or more.").into())
        }
        _ => Ok(()),
    }
}

fn describe_cap(usd: Option<f64>) -> String {
    usd.map_or_else(
        || "removed the monthly cap".to_owned(),
        |usd| format!("set the monthly cap to ${usd}"),
    )
}

impl AccountManager<'_> {
    fn require_may_manage_accounts(&self) -> Result<()> {
        self.engine.require_admin()?;
        if matches!(*self.engine.caller, Caller::Person(_)) {
            self.signed_in_person().map(drop)
        } else {
            Ok(())
        }
    }

    /// Returns the name of every account. Anyone on the team may call this.
    pub async fn names(&self) -> Result<Vec<String>> {
        self.engine.viewer()?;
        Ok(self
            .engine
            .store
            .accounts()
            .all()
            .await?
            .into_iter()
            .map(|account| account.name)
            .collect())
    }

    pub async fn accounts(&self) -> Result<Vec<Account>> {
        self.engine.require_admin()?;
        Ok(self.engine.store.accounts().all().await?)
    }

    pub(crate) async fn account_to_manage(&self, name: &str) -> Result<Account> {
        self.require_may_manage_accounts()?;
        let found =
            self.engine.store.accounts().get(&protocol::accounts::account_name(name)?).await?;
        Ok(found.ok_or_else(|| Error::NotFound(format!("There is no account {name}.")))?.0)
    }

    /// Adds an account. Without a password, its user cannot sign in until they have followed a
    /// [`Self::reset_link`].
    pub async fn add_account(
        &self,
        name: &str,
        role: AccountRole,
        password: Option<&str>,
    ) -> Result<Account> {
        self.require_may_manage_accounts()?;
        let account = self.create_account(name, role, password, None).await?;
        self.engine.audit(&format!("added an account as {}", account.role), &account.name).await;
        Ok(account)
    }

    /// Returns the secret of a link that lets one person join. If there are no accounts yet, the
    /// link creates the first admin.
    pub async fn invite(&self, role: AccountRole) -> Result<String> {
        self.require_may_manage_accounts()?;
        if !self.engine.store.accounts().any().await? {
            return self
                .issue(CredentialKind::FirstAdmin, None, AccountRole::Admin.as_str(), false)
                .await;
        }
        self.engine.audit("made an invitation", role.as_str()).await;
        self.issue(
            CredentialKind::Invitation,
            self.engine.ownership(false).owner,
            role.as_str(),
            false,
        )
        .await
    }

    /// Records the address at which this process serves pages, so that commands can print links to
    /// it.
    pub async fn announce_server(&self, origin: &str, is_public: bool) {
        // On a full disk this fails, and the server must still start.
        let _ = self.engine.store.workers().announce_server(origin, is_public).await;
    }

    /// Returns the server whose address commands use in the links that they print, if a server has
    /// ever run.
    pub async fn server(&self) -> Result<Option<ServerRecord>> {
        self.engine.require_admin()?;
        Ok(self.engine.store.workers().best_server().await?)
    }

    pub async fn invitations(&self) -> Result<Vec<ApiTokenOrInvitation>> {
        self.engine.require_admin()?;
        Ok(self.engine.store.credentials().list(CredentialKind::Invitation, None).await?)
    }

    pub async fn revoke_invitation(&self, id: i64) -> Result<()> {
        self.require_may_manage_accounts()?;
        for invitation in
            self.invitations().await?.into_iter().filter(|invitation| invitation.id == id)
        {
            self.engine.store.credentials().delete(id).await?;
            self.engine.audit("revoked an invitation", &invitation.label).await;
        }
        Ok(())
    }

    /// Returns the secret of a link that sets the account's password.
    pub async fn reset_link(&self, name: &str) -> Result<String> {
        let account = self.account_to_manage(name).await?;
        if !account.active {
            return Err(Error::Conflict(format!(
                "{name} is deactivated. Activate the account first."
            )));
        }
        self.engine.audit("made a password link", &account.name).await;
        self.issue(CredentialKind::Reset, Some(account.id), "", false).await
    }

    /// Creates an API token for another account, for scripts on a server where nobody uses a
    /// browser. Only the machine's user may do this, on the command line.
    pub async fn token_for(&self, name: &str, label: &str, read_only: bool) -> Result<String> {
        if !matches!(*self.engine.caller, Caller::Command { .. }) {
            return Err(Error::Forbidden("Everyone makes their own tokens.".to_owned()));
        }
        self.issue_token(self.account_to_manage(name).await?.id, label, read_only).await
    }

    /// Makes all of the changes or none.
    pub async fn change_account(&self, name: &str, changes: &[AccountUpdate]) -> Result<()> {
        let account = self.account_to_manage(name).await?;
        let action = |change: &AccountUpdate| {
            Ok(match *change {
                AccountUpdate::Role(role) => format!("set the role to {role}"),
                AccountUpdate::Active(true) => "activated an account".to_owned(),
                AccountUpdate::Active(false) => "deactivated an account".to_owned(),
                AccountUpdate::MonthlyCap(usd) => validate_cap(usd).map(|()| describe_cap(usd))?,
            })
        };
        let actions: Vec<String> = changes.iter().map(action).collect::<Result<_>>()?;
        if !self.engine.store.accounts().update(account.id, changes).await? {
            return Err(Error::Conflict(format!("{name} is the only admin. Make another first.")));
        }
        for action in actions {
            self.engine.audit(&action, &account.name).await;
        }
        if changes.iter().any(|change| matches!(change, AccountUpdate::Active(false))) {
            self.engine.stop_sessions_of(account.id).await?;
        }
        Ok(())
    }

    pub async fn set_team_cap(&self, usd: Option<f64>) -> Result<()> {
        self.require_may_manage_accounts()?;
        validate_cap(usd)?;
        self.engine.store.spending().set_team_cap(usd).await?;
        self.engine.audit(&describe_cap(usd), "the team").await;
        Ok(())
    }

    /// Returns the team's spending in `month`, which is `YYYY-MM` and defaults to the current
    /// month.
    pub async fn spending(&self, month: Option<&str>) -> Result<MonthlySpending> {
        self.engine.require_admin()?;
        let month =
            month.map_or_else(|| Timestamp::now().strftime("%Y-%m").to_string(), str::to_owned);
        if month.len() != 7 || format!("{month}-01").parse::<jiff::civil::Date>().is_err() {
            return Err(InvalidInput::new("month", "Write a month as YYYY-MM.").into());
        }
        Ok(self.engine.store.spending().of_month(month).await?)
    }

    /// Returns this month's spending, with only the caller's own rows.
    pub async fn own_spending(&self) -> Result<MonthlySpending> {
        self.engine.viewer()?;
        let name = self.engine.caller.account().map(|account| &account.name);
        let mut spending = self
            .engine
            .store
            .spending()
            .of_month(Timestamp::now().strftime("%Y-%m").to_string())
            .await?;
        spending.rows.retain(|row| row.person.as_ref() == name);
        Ok(spending)
    }

    /// Returns a page of the audit log, newest first.
    pub async fn audit_log(&self, filter: &AuditFilter) -> Result<Vec<AuditEntry>> {
        self.engine.require_admin()?;
        Ok(self.engine.store.audit_log().list(filter, protocol::accounts::AUDIT_PAGE_SIZE).await?)
    }

    /// Returns every audit entry that matches `filter`, as CSV.
    pub async fn export_audit_log(&self, filter: &AuditFilter) -> Result<String> {
        self.engine.require_admin()?;
        let entries = self.engine.store.audit_log().list(filter, u32::MAX).await?;
        self.engine.audit("exported the audit log", "the team").await;
        let row = |AuditEntry { id, at, actor, action, subject }| {
            [id.to_string(), at.to_string(), actor, action, subject]
        };
        Ok(studies::table_to_csv(
            ["id", "at", "actor", "action", "subject"],
            entries.into_iter().map(row),
        ))
    }
}
