//! The `modelrunner users` command, which manages accounts. It needs no sign-in, because anyone
//! with direct access to the database already has more rights than any account.

use clap::Subcommand;
use engine::{Config, Result, ServerRecord};
use protocol::{accounts::AccountRole, pages::AccountUpdate, text::count};

use super::{CommandContext, CommandExitCode, input, service, terminal::TextStyle};

#[derive(Subcommand)]
pub enum UsersSubcommand {
    /// List the accounts
    List,
    /// Add an account. The password is read from the terminal or stdin; with none, a link sets it
    Add {
        /// The account's name
        name: String,
        /// admin, member or viewer. The first account is always an admin
        #[arg(long, default_value = "member")]
        role: AccountRole,
    },
    /// Print a link that lets one person join
    Invite {
        /// admin, member or viewer
        #[arg(long, default_value = "member")]
        role: AccountRole,
    },
    /// Print a link that sets an account's password
    Reset {
        /// The account's name
        name: String,
    },
    /// Make an account an admin, a member or a viewer
    Role {
        /// The account's name
        name: String,
        /// admin, member or viewer
        role: AccountRole,
    },
    /// Shut an account out, and end its sign-ins, tokens and streams. Its sessions stay
    Deactivate {
        /// The account's name
        name: String,
    },
    /// Let an account in again
    Activate {
        /// The account's name
        name: String,
    },
    /// Print a person's sessions, comments and actions as JSON
    Export {
        /// The account's name
        name: String,
    },
    /// Give all of a person's sessions to another account
    HandOver {
        /// The account's name
        name: String,
        /// The account that gets the sessions
        to: String,
    },
    /// Erase a deactivated account with its sessions and comments, for good
    Erase {
        /// The account's name
        name: String,
        /// Confirm the removal, which cannot be undone
        #[arg(long, required = true)]
        yes: bool,
    },
    /// Print a new API token for an account
    Token {
        /// The account's name
        name: String,
        /// What the token is for
        #[arg(long, default_value = "command line")]
        label: String,
        /// Make a token that can read, and change nothing
        #[arg(long)]
        read_only: bool,
    },
}

pub async fn run(
    action: Option<UsersSubcommand>,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    let engine = context.local_engine().await?;
    let terminal = &context.terminal;
    let print = |key: &str, value: String| {
        if context.json {
            terminal.json(&serde_json::json!({key: value}))
        } else {
            terminal.line(TextStyle::PLAIN, &value)
        }
    };
    let origin = link_origin(engine.team().server().await?, &context.host.config);
    let print_link = |secret: String| print("link", format!("{origin}/welcome/{secret}"));
    match action.unwrap_or(UsersSubcommand::List) {
        UsersSubcommand::List => list(context).await?,
        UsersSubcommand::Add { name, role } => {
            protocol::accounts::account_name(&name)?;
            let prompt = "Type a password, or press Enter to get a link that sets one.";
            let Some(password) = input::secret(prompt, context).await else {
                return Ok(CommandExitCode::Interrupted);
            };
            let account = engine
                .team()
                .add_account(
                    &name,
                    role,
                    Some(password.as_str()).filter(|password| !password.is_empty()),
                )
                .await?;
            terminal.progress(&format!(
                "Added {} as {}. The server needs a sign-in.",
                account.name, account.role
            ));
            if password.is_empty() {
                print_link(engine.team().reset_link(&name).await?);
            }
        }
        UsersSubcommand::Invite { role } => print_link(engine.team().invite(role).await?),
        UsersSubcommand::Reset { name } => print_link(engine.team().reset_link(&name).await?),
        UsersSubcommand::Token { name, label, read_only } => {
            print("token", engine.team().token_for(&name, &label, read_only).await?)
        }
        UsersSubcommand::Export { name } => {
            let mut pieces = engine.team().personal_data(&name).await?;
            while let Some(piece) = futures::TryStreamExt::try_next(&mut pieces).await? {
                terminal.json_text(&piece);
            }
        }
        UsersSubcommand::HandOver { name, to } => terminal.progress(&format!(
            "{to} has been given {}.",
            count(engine.team().hand_over(&name, &to).await?, "session")
        )),
        UsersSubcommand::Erase { name, .. } => terminal.progress(&format!(
            "{name} is erased, with {}.",
            count(engine.team().erase(&name).await? as u64, "session")
        )),
        UsersSubcommand::Role { name, role } => {
            change(&name, AccountUpdate::Role(role), context).await?
        }
        UsersSubcommand::Deactivate { name } => {
            change(&name, AccountUpdate::Active(false), context).await?
        }
        UsersSubcommand::Activate { name } => {
            change(&name, AccountUpdate::Active(true), context).await?
        }
    }
    Ok(CommandExitCode::Done)
}

/// Returns the base URL for links to the server. A server may have been given its address by a
/// flag, which this command's configuration does not show, so the address that the server recorded
/// in the database is used unless the configuration is more likely to be right.
pub(super) fn link_origin(server: Option<ServerRecord>, config: &Config) -> String {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let has_url = is_set("MODELRUNNER_PUBLIC_URL") || config.public_url.is_some();
    let has_port = is_set("MODELRUNNER_PORT") || config.port.is_some();
    let prefers_recorded_origin = |server: &ServerRecord| {
        if server.is_running && server.is_public {
            true
        } else if server.is_running || server.is_public {
            !has_url
        } else {
            !has_url && !has_port
        }
    };
    server
        .filter(prefers_recorded_origin)
        .map_or_else(|| service::configured_origin(config), |server| server.origin)
}

async fn change(name: &str, change: AccountUpdate, context: &CommandContext) -> Result<()> {
    context.engine().await?.team().change_account(name, &[change]).await?;
    list(context).await
}

async fn list(context: &CommandContext) -> Result<()> {
    let accounts = context.engine().await?.team().accounts().await?;
    if context.json {
        context.terminal.json(&accounts);
    } else if accounts.is_empty() {
        context.terminal.progress("There are no accounts. `modelrunner users add NAME` makes the first admin, and turns sign-in on.");
    } else {
        let mut rows = vec![["NAME", "ROLE", "STATUS"].map(str::to_owned).to_vec()];
        let status = |active| if active { "active" } else { "deactivated" }.to_owned();
        rows.extend(
            accounts.into_iter().map(|account| {
                vec![account.name, account.role.to_string(), status(account.active)]
            }),
        );
        context.terminal.table(&rows);
    }
    Ok(())
}
