//! The `modelrunner background` command, which shows or saves what the models are told about a
//! person or a team.

use std::path::Path;

use clap::Subcommand;
use engine::Result;
use protocol::api::BackgroundScope;

use super::{CommandContext, CommandExitCode, input, terminal::TextStyle};

#[derive(Subcommand)]
pub enum SavedBackgroundSubcommand {
    /// Print your saved background
    Show {
        /// Print the team's instead
        #[arg(long)]
        team: bool,
    },
    /// Save the text on stdin as your background. An empty text removes it
    Set {
        /// Save the text as the team's background instead. Only an admin may
        #[arg(long)]
        team: bool,
    },
}

pub async fn run(
    action: SavedBackgroundSubcommand,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    let (SavedBackgroundSubcommand::Show { team } | SavedBackgroundSubcommand::Set { team }) =
        action;
    let (scope, whose) = if team {
        (BackgroundScope::Team, "The team's background")
    } else {
        (BackgroundScope::Personal, "Your background")
    };
    let terminal = &context.terminal;
    let is_set = matches!(action, SavedBackgroundSubcommand::Set { .. });
    if is_set {
        if std::io::IsTerminal::is_terminal(&std::io::stdin()) {
            terminal.progress("Type the background, and end it with Ctrl-D.");
        }
        let max_bytes = context.host.config.limits.background_bytes;
        let read = input::text("text", Path::new("-"), max_bytes, "background_bytes");
        let Some(text) = context.shutdown.run_until_cancelled(read).await else {
            return Ok(CommandExitCode::Interrupted);
        };
        context.connection().await?.set_background(scope, &text?).await?;
    }
    let saved = context.connection().await?.background(scope).await?;
    if context.json {
        terminal.json(&saved);
    } else if saved.text.is_empty() {
        terminal.progress(&format!("{whose} is empty."));
    } else if is_set {
        terminal.progress(&format!("{whose} is saved."));
    } else {
        terminal.line(TextStyle::PLAIN, &saved.text);
    }
    Ok(CommandExitCode::Done)
}
