//! `--dry-run`: what a command would come to.

use engine::Result;
use protocol::{Estimate, Event, LogEntry, Request};

use super::{
    Context, Exit,
    args::{ContextArgs, ResumeArgs},
    run,
    terminal::TextStyle,
};

pub fn print(estimate: &Estimate, context: &Context) -> Exit {
    if context.json {
        context.terminal.json(estimate);
    } else {
        run::warn(&estimate.warnings, context);
        context.terminal.line(
            TextStyle::PLAIN,
            &format!("Seats: {}.\n{}", estimate.seating(), estimate.summary()),
        );
        if let Some(notice) = estimate.background_notice() {
            context.terminal.line(TextStyle::PLAIN, notice);
        }
    }
    Exit::Done
}

/// For a session that goes on after `turn`, by `more` rounds or else to its own end. The prices are this machine's.
pub async fn rest(
    name: &str,
    turn: Option<u32>,
    more: Option<u32>,
    has_note: bool,
    added: ContextArgs,
    flags: &ResumeArgs,
    context: &Context,
) -> Result<Exit> {
    let link = context.link().await?;
    let mut session = link.transcript(&link.find_to_fork(name).await?).await?;
    let brings_news = has_note || !added.context.is_empty();
    let amended =
        session.amendment(&flags.changes())?.map(|amendment| Event::Amended { amendment });
    for event in amended
        .into_iter()
        .chain([Event::ContextAdded { documents: run::added_context(added, context).await? }])
    {
        session.apply(LogEntry { seq: session.seq + 1, at: session.created_at, event });
    }
    let turn = turn.unwrap_or(u32::MAX);
    let round =
        session.turns().filter(|it| it.number <= turn).map(|it| it.round).max().unwrap_or(0);
    let mut inherited = session.clone();
    inherited.entries.retain(|entry| entry.event.spoken_turn().is_none_or(|it| it.number <= turn));
    let own_end = || modes::fork_rounds(&inherited, brings_news).unwrap_or(session.spec.rounds);
    let rounds = more.map_or_else(own_end, |more| round.saturating_add(more));
    Ok(print(
        &context.host.estimate_rest(
            &session,
            turn,
            context.host.config.limits.round_count(rounds)?,
        ),
        context,
    ))
}

pub async fn batch(jobs: &[Request], context: &Context) -> Result<Exit> {
    let mut estimates = Vec::new();
    for (index, job) in jobs.iter().enumerate() {
        estimates.push(run::estimate(job, context).await.map_err(|error| error.in_job(index))?);
    }
    if context.json {
        context.terminal.json(&estimates);
    }
    for (estimate, number) in estimates.iter().zip(1..).filter(|_| !context.json) {
        context.terminal.line(
            TextStyle::PLAIN,
            &format!("Job {number}: {}. {}", estimate.seating(), estimate.summary()),
        );
    }
    Ok(Exit::Done)
}
