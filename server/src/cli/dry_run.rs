//! The `--dry-run` flag, which estimates a command's calls and cost without starting anything.

use engine::Result;
use protocol::{CostEstimate, Event, LogEntry, Request, ReviewMaterial};

use super::{
    CommandContext, CommandExitCode,
    args::{ContextDocumentArgs, SessionOverrideArgs},
    run,
    terminal::TextStyle,
};

pub fn print(estimate: &CostEstimate, context: &CommandContext) -> CommandExitCode {
    if context.json {
        context.terminal.json(estimate);
    } else {
        run::warn(&estimate.warnings, context);
        context.terminal.line(
            TextStyle::PLAIN,
            &format!("Seats: {}.\n{}", estimate.seating(), estimate.summary()),
        );
        let notices = estimate.look_ups.iter().map(String::as_str);
        for notice in estimate.background_notice().into_iter().chain(notices) {
            context.terminal.line(TextStyle::PLAIN, notice);
        }
        if let Some(review) = &estimate.review {
            print_review_material(review, context);
        }
    }
    CommandExitCode::Done
}

fn print_review_material(review: &ReviewMaterial, context: &CommandContext) {
    let unread: Vec<String> =
        review.unread.iter().map(|it| format!("{}: {}", it.file, it.reason)).collect();
    let also = if review.files.is_empty() { &[] } else { &review.also[..] };
    let sections = [
        ("Would be sent", &review.files[..]),
        ("Would be sent with them", also),
        ("Unchanged since the last review", &review.unchanged),
        ("Would not be sent", &unread),
    ];
    for (heading, items) in sections.into_iter().filter(|(_, items)| !items.is_empty()) {
        context.terminal.line(TextStyle::PLAIN, &format!("\n{heading}:\n  {}", items.join("\n  ")));
    }
}

/// Prints the estimate for continuing or forking a session after `turn`. The session would run for
/// `extra_rounds` more rounds or, if that is `None`, to its planned end. The estimate uses this
/// machine's prices, even with `--server`.
pub async fn estimate_continuation(
    name: &str,
    turn: Option<u32>,
    extra_rounds: Option<u32>,
    has_note: bool,
    added: ContextDocumentArgs,
    flags: &SessionOverrideArgs,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    let connection = context.connection().await?;
    let mut session = connection.transcript(&connection.find_to_fork(name).await?).await?;
    let has_new_input = has_note || !added.context.is_empty();
    let mut events = Vec::new();
    if let Some(amendment) = session.amendment(&flags.changes())? {
        events.push(Event::Amended { amendment });
    }
    events.push(Event::ContextAdded { documents: run::added_context(added, context).await? });
    for event in events {
        session.apply(LogEntry { seq: session.seq + 1, at: session.created_at, event });
    }

    let turn = turn.unwrap_or(u32::MAX);
    let round = session
        .turns()
        .filter(|spoken| spoken.number <= turn)
        .map(|spoken| spoken.round)
        .max()
        .unwrap_or(0);
    let mut inherited = session.clone();
    inherited
        .entries
        .retain(|entry| entry.event.spoken_turn().is_none_or(|spoken| spoken.number <= turn));
    let planned_rounds =
        || modes::fork_rounds(&inherited, has_new_input).unwrap_or(session.spec.rounds);
    let rounds =
        extra_rounds.map_or_else(planned_rounds, |extra_rounds| round.saturating_add(extra_rounds));
    let rounds = context.host.config.limits.validate_round_count(rounds)?;
    Ok(print(&context.host.estimate_rest(&session, turn, rounds), context))
}

pub async fn batch(jobs: &[Request], context: &CommandContext) -> Result<CommandExitCode> {
    let mut estimates = Vec::new();
    for (index, job) in jobs.iter().enumerate() {
        estimates.push(run::estimate(job, context).await.map_err(|error| error.in_job(index))?);
    }
    if context.json {
        context.terminal.json(&estimates);
        return Ok(CommandExitCode::Done);
    }
    for (estimate, number) in estimates.iter().zip(1..) {
        context.terminal.line(
            TextStyle::PLAIN,
            &format!("Job {number}: {}. {}", estimate.seating(), estimate.summary()),
        );
    }
    Ok(CommandExitCode::Done)
}
