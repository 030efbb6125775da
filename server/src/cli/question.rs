//! The `modelrunner question` command, which asks the judge or one seat a follow-up in a single
//! call.

use clap::Args;
use engine::{Error, Result, RunLocation};
use protocol::{SessionOverrides, SteerAction};

use super::{
    CommandContext, CommandExitCode,
    args::BudgetArgs,
    follow::{EarlierEventsToPrint, follow},
    run::{print_resolved_session, read_text},
};

#[derive(Args)]
pub struct FollowUpQuestionArgs {
    /// The session's id, a unique part of it, or `latest`
    id: String,
    /// What to ask; `-` reads stdin
    #[arg(required = true)]
    text: Vec<String>,
    /// A seat's name, id or position [default: the judge or, with none, the seat that spoke last]
    #[arg(long)]
    seat: Option<String>,
    #[command(flatten)]
    budget: BudgetArgs,
}

pub async fn run(
    FollowUpQuestionArgs { id: name, text, seat, budget }: FollowUpQuestionArgs,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    let text = read_text("question", text, context).await?.unwrap_or_default();
    let connection = context.connection().await?;
    let id = connection.find_own(&name).await?;
    print_resolved_session(&name, &connection.transcript(&id).await?, context);
    let changes = SessionOverrides {
        max_budget: budget.max_budget,
        max_tokens: budget.max_tokens,
        ..SessionOverrides::default()
    };
    let started = connection
        .steer(&id, SteerAction::Question { text, seat, changes }, RunLocation::Here)
        .await?;
    // Do not print the answer as it streams. It is printed below, once its quotations have been
    // checked.
    context.terminal.set_quiet(true);
    let since = started.since;
    let transcript = follow(started, EarlierEventsToPrint::Nothing, "", context).await?;
    let quick_replies = transcript.quick_replies();
    let own = quick_replies.iter().find(|exchange| exchange.seq > since);
    if context.json {
        context.terminal.json(&transcript.report());
    }
    match own {
        Some(exchange) if exchange.answer.is_some() => {
            if !context.json {
                context.terminal.markdown(&transcript.reply_markdown(exchange));
            }
            Ok(CommandExitCode::Done)
        }
        _ if context.shutdown.is_cancelled() => Ok(CommandExitCode::Interrupted),
        _ => {
            let reason =
                own.and_then(|exchange| exchange.failure).map(|failure| format!(" {failure}"));
            Err(Error::SessionFailed(format!(
                "The question was not answered.{}",
                reason.unwrap_or_default()
            )))
        }
    }
}
