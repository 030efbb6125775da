//! `modelrunner question`.

use clap::Args;
use engine::{Error, Placement, Result};
use protocol::{SessionOverrides, SteerAction};

use super::{
    Context, Exit,
    args::BudgetArgs,
    follow::{Replay, follow},
    run::{name_session, read_text},
};

#[derive(Args)]
pub struct Question {
    id: String,
    /// `-` reads stdin
    #[arg(required = true)]
    text: Vec<String>,
    /// A seat's name, id or position [default: the judge or, with none, the seat that spoke last]
    #[arg(long)]
    seat: Option<String>,
    #[command(flatten)]
    budget: BudgetArgs,
}

pub async fn run(
    Question { id: name, text, seat, budget }: Question,
    context: &Context,
) -> Result<Exit> {
    let text = read_text("question", text, context).await?.unwrap_or_default();
    let link = context.link().await?;
    let id = link.find_own(&name).await?;
    name_session(&name, &link.transcript(&id).await?, context);
    let changes = SessionOverrides {
        max_budget: budget.max_budget,
        max_tokens: budget.max_tokens,
        ..SessionOverrides::default()
    };
    let started =
        link.steer(&id, SteerAction::Question { text, seat, changes }, Placement::Here).await?;
    // The answer is printed once its quotations have been checked.
    context.terminal.set_quiet(true);
    let since = started.since;
    let transcript = follow(started, Replay::Nothing, "", context).await?;
    let exchanges = transcript.exchanges();
    let own = exchanges.iter().find(|exchange| exchange.seq > since);
    if context.json {
        context.terminal.json(&transcript.report());
    }
    match own {
        Some(exchange) if exchange.answer.is_some() => {
            if !context.json {
                context.terminal.markdown(&transcript.reply_markdown(exchange));
            }
            Ok(Exit::Done)
        }
        _ if context.shutdown.is_cancelled() => Ok(Exit::Interrupted),
        _ => {
            let why =
                own.and_then(|exchange| exchange.failure).map(|failure| format!(" {failure}"));
            Err(Error::Setup(format!("The question was not answered.{}", why.unwrap_or_default())))
        }
    }
}
