//! The `modelrunner search` command, which searches the archive of sessions.

use clap::Args;
use engine::Result;
use jiff::civil::Date;
use protocol::{
    Mode, Status,
    archive::{SearchResult, SessionFilter},
    text::headline,
};

use super::{CommandContext, CommandExitCode, terminal::TextStyle};
use crate::link::EngineConnection;

#[derive(Args)]
pub struct SearchArgs {
    /// Words, '"a phrase"', 'this or that'. Quote the whole query to exclude a word: 'monorepo -bazel'
    query: Vec<String>,
    /// Such as council, review, debate or panel
    #[arg(long)]
    mode: Option<Mode>,
    /// Such as completed, running or failed
    #[arg(long)]
    status: Option<Status>,
    /// With a seat on this backend
    #[arg(long)]
    backend: Option<String>,
    /// Owned by this account
    #[arg(long, value_name = "NAME")]
    person: Option<String>,
    /// With this tag
    #[arg(long)]
    tag: Option<String>,
    /// Started on or after this day, in UTC
    #[arg(long, value_name = "YYYY-MM-DD")]
    from: Option<Date>,
    /// Started on or before this day, in UTC
    #[arg(long, value_name = "YYYY-MM-DD")]
    to: Option<Date>,
    /// Only the sessions that you have starred
    #[arg(long)]
    starred: bool,
    /// Only decisions that are due to be looked at again
    #[arg(long)]
    due: bool,
    /// Only decisions that turned out right, mixed or wrong
    #[arg(long)]
    outcome: Option<protocol::archive::DecisionOutcome>,
    /// How many to show
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
}

/// Returns up to `limit` matching sessions, fetching as many pages as necessary.
pub async fn list_pages(
    connection: &EngineConnection,
    mut filter: SessionFilter,
    limit: u32,
) -> Result<Vec<SearchResult>> {
    let mut sessions = Vec::new();
    loop {
        filter.limit = Some((limit - sessions.len() as u32).min(SessionFilter::MAX_LIMIT));
        let page = connection.list(&filter).await?;
        sessions.extend(page.sessions);
        filter.cursor = page.next_cursor;
        if filter.cursor.is_none() || sessions.len() >= limit as usize {
            return Ok(sessions);
        }
    }
}

pub async fn run(flags: SearchArgs, context: &CommandContext) -> Result<CommandExitCode> {
    let SearchArgs {
        query,
        mode,
        status,
        backend,
        person,
        tag,
        from,
        to,
        starred,
        due,
        outcome,
        limit,
    } = flags;
    let filter = SessionFilter {
        q: Some(query.join(" ")),
        mode,
        status,
        backend,
        person,
        tag,
        from,
        to,
        starred: starred.then_some(true),
        due: due.then_some(true),
        outcome,
        ..SessionFilter::default()
    };
    let sessions = list_pages(&context.connection().await?, filter, limit).await?;
    let terminal = &context.terminal;
    if context.json {
        terminal.json(&sessions);
        return Ok(CommandExitCode::Done);
    }
    if sessions.is_empty() {
        terminal.progress("No session matches.");
    }
    for SearchResult { session, matches } in &sessions {
        terminal.line(TextStyle::BOLD, &headline(&session.heading(), 100));
        if let Some(answer) = &session.answer {
            terminal.line(TextStyle::PLAIN, answer);
        }
        terminal.line(
            TextStyle::FAINT,
            &format!("{} · {} · {}", session.id, session.mode, session.state.status()),
        );
        for found in matches {
            terminal.write(TextStyle::FAINT, &format!("  {}: ", found.label()));
            for (piece, style) in
                found.snippet.iter().zip([TextStyle::PLAIN, TextStyle::MATCH].into_iter().cycle())
            {
                terminal.write(style, piece);
            }
            terminal.line(TextStyle::PLAIN, "");
        }
        terminal.line(TextStyle::PLAIN, "");
    }
    Ok(CommandExitCode::Done)
}
