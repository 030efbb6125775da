//! Follows a session until it ends. A command that drives a session prints it from the same feed as
//! any other watcher, so the terminal shows nothing that the browser does not.

use std::{
    io::{BufRead, IsTerminal, stderr, stdin, stdout},
    time::Duration,
};

use engine::{Error, Result, RunLocation, StartedSession, Worker};
use futures::future::OptionFuture;
use protocol::{Pause, SessionId, SessionOverrides, SessionState, SteerAction};
use tokio::sync::mpsc;
use transcript::Transcript;

use super::{
    CommandContext, CommandExitCode,
    answer_now::{AnswerNowOffer, OfferEvent},
    printer::SessionPrinter,
    terminal::TextStyle,
};
use crate::link::EngineConnection;

const POLL_INTERVAL: Duration = Duration::from_secs(2);
/// The number of consecutive database polls that may fail before the command stops following the
/// session.
const MAX_FAILED_POLLS: u32 = 6;

/// Which of a session's earlier events are printed before the new ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EarlierEventsToPrint {
    Everything,
    Nothing,
}

/// Prints a session as it runs, and returns its transcript. If this process holds the session's
/// lease (the exclusive right to run it), it also runs the session. `flags` are the command-line
/// flags to repeat in a suggested `resume` command.
pub async fn follow(
    started: StartedSession,
    replay: EarlierEventsToPrint,
    flags: &str,
    context: &CommandContext,
) -> Result<Transcript> {
    let connection = context.connection().await?;
    let worker = if let EngineConnection::Local(engine) = &connection {
        Some(engine.worker())
    } else {
        None
    };
    let StartedSession { id, since, lease } = started;
    // The session is run in a separate task, so that a slow reader of stdout cannot block it.
    let mut driver = lease.zip(worker.clone()).map(|(lease, worker)| {
        let shutdown = context.shutdown.clone();
        tokio::spawn(async move { worker.drive(lease, shutdown).await })
    });

    let already_shown_seq = if replay == EarlierEventsToPrint::Everything { 0 } else { since };
    let mut printer = SessionPrinter::new(id.clone(), already_shown_seq, context);
    let mut watcher = connection.watch(&id).await?;
    let started_on_server = worker.is_none() && replay == EarlierEventsToPrint::Nothing;
    let mut guidance = TerminalGuidanceReader::default();
    let mut answer_now = AnswerNowOffer::default();
    let mut poll_timer = tokio::time::interval(POLL_INTERVAL);
    // Session states from before this event number are out of date, so a session that was stopped
    // earlier and then resumed does not end the loop.
    let mut min_seq =
        if started_on_server { connection.transcript(&id).await?.seq } else { since.max(1) };
    let mut failed_polls = 0;

    loop {
        let current = printer.transcript().filter(|transcript| transcript.seq >= min_seq);
        if driver.is_none() && current.is_some_and(|transcript| transcript.state.is_over()) {
            break;
        }
        let paused_after_round = current
            .filter(|current| current.state == SessionState::Paused { reason: Pause::Guidance })
            .map(Transcript::round);
        tokio::select! {
            update = watcher.next() => {
                let update = update?;
                if context.json && replay == EarlierEventsToPrint::Everything {
                    context.terminal.json_line(&*update);
                }
                printer.handle_update(&update);
            }
            Some(driven) = async { Some(driver.as_mut()?.await) } => {
                driver = None;
                match driven.map_err(|error| Error::Internal(error.to_string())).flatten() {
                    // A conflict means that another process now runs the session. This process can
                    // still print its progress.
                    Ok(()) | Err(Error::Conflict(_)) => min_seq = connection.transcript(&id).await?.seq,
                    Err(error) => {
                        printer.break_line();
                        return Err(Error::Unavailable(format!("{error} Then run `modelrunner resume {}{flags}`.", id.short())));
                    }
                }
                if context.shutdown.is_cancelled() {
                    while printer.transcript().is_none_or(|transcript| transcript.seq < min_seq) {
                        printer.handle_update(&*watcher.next().await?);
                    }
                }
            }
            note = guidance.ask(paused_after_round, context), if driver.is_some() || started_on_server => guidance.answer(note, &connection, &id, context).await,
            event = answer_now.next(current), if (driver.is_some() || started_on_server) && !context.terminal.is_quiet() => {
                printer.break_line();
                match event {
                    OfferEvent::Show(offer) => context.terminal.print_stderr(TextStyle::BOLD, &offer),
                    OfferEvent::Accepted => {
                        let steer = SteerAction::WrapUp { now: true, changes: SessionOverrides::default() };
                        if let Err(error) = connection.steer(&id, steer, RunLocation::Queue).await {
                            context.terminal.error(&error.to_string());
                        }
                    }
                }
            }
            () = context.shutdown.cancelled(), if driver.is_none() => {
                // With no terminal this is probably a cancelled CI job. Nobody will come back for
                // the session, so it is stopped to end its spending.
                if started_on_server && !has_terminal() {
                    printer.break_line();
                    return stop(&connection, &id).await;
                }
                break;
            }
            _ = poll_timer.tick(), if driver.is_none() => {
                let poll = OptionFuture::from(worker.as_ref().map(Worker::notice_dead_commands));
                match poll.await.unwrap_or(Ok(())) {
                    Ok(()) => failed_polls = 0,
                    Err(error) if failed_polls >= MAX_FAILED_POLLS => return Err(error),
                    Err(_) => failed_polls += 1,
                }
            }
        }
    }

    printer.break_line();
    match printer.transcript() {
        Some(transcript) => Ok(transcript.clone()),
        None => connection.transcript(&id).await,
    }
}

fn has_terminal() -> bool {
    stdin().is_terminal() || stdout().is_terminal() || stderr().is_terminal()
}

async fn stop(connection: &EngineConnection, id: &SessionId) -> Result<Transcript> {
    match connection.steer(id, SteerAction::Stop, RunLocation::Queue).await {
        // A session that has just ended cannot be stopped.
        Ok(_) | Err(Error::Conflict(_)) => {}
        Err(error) => return Err(error),
    }
    let stopped = async {
        loop {
            let transcript = connection.transcript(id).await?;
            if transcript.state.is_over() {
                return Ok(transcript);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    match tokio::time::timeout(POLL_INTERVAL, stopped).await {
        Ok(transcript) => transcript,
        Err(_) => connection.transcript(id).await,
    }
}

/// Prints how the session ended and which command to run next, and returns the exit code.
pub fn print_ending(
    transcript: &Transcript,
    flags: &str,
    context: &CommandContext,
) -> CommandExitCode {
    let terminal = &context.terminal;
    let id = transcript.id.short();
    let state = &transcript.state;
    if transcript.mode.has_rounds() && state.is_over() {
        for line in super::printer::spend_lines(transcript) {
            terminal.progress(&line);
        }
    }
    let resume = context.suggest_command(&format!("resume {id}{flags}"));
    let advice = match state {
        SessionState::Completed { .. } if !transcript.mode.has_rounds() => {
            return CommandExitCode::Done;
        }
        SessionState::Completed { .. } => {
            terminal.progress(&format!(
                "{} Session {}.",
                transcript.explain_state(),
                transcript.id
            ));
            if terminal.is_terminal() && transcript.verdict().is_some() {
                let quick = context.suggest_command(&format!("question {id} TEXT"));
                let everyone = context.suggest_command(&format!("continue {id} TEXT"));
                terminal.progress(&format!(
                    "For a quick reply, run {quick}.\nTo ask everyone again, run {everyone}."
                ));
            }
            return CommandExitCode::Done;
        }
        SessionState::Failed { seat: Some(seat), .. } => {
            format!(
                "Every finished turn is saved. Go on with {resume}, or add `--seat {seat}=BACKEND[:MODEL]` to change the seat."
            )
        }
        SessionState::Paused { reason: Pause::Budget } => {
            format!("Run {resume} with a higher --max-budget or --max-tokens.")
        }
        _ if state.is_over() => format!("Go on with {resume}."),
        _ => format!(
            "No longer following it. Come back with {}.",
            context.suggest_command(&format!("watch {id}"))
        ),
    };
    let style =
        if matches!(state, SessionState::Failed { .. }) { TextStyle::BAD } else { TextStyle::BOLD };
    terminal.print_stderr(style, &format!("{}\n{advice}", transcript.explain_state()));
    if context.shutdown.is_cancelled() {
        CommandExitCode::Interrupted
    } else {
        CommandExitCode::Failed
    }
}

/// Asks the person at the terminal for guidance between rounds.
#[derive(Default)]
struct TerminalGuidanceReader {
    lines: Option<mpsc::Receiver<String>>,
    asked_after: u32,
    answered_after: u32,
}

impl TerminalGuidanceReader {
    /// Prompts for guidance and reads one line, if the session is paused after a round that has not
    /// been answered yet. Otherwise the future never completes. Returns `None` for a blank line or
    /// at the end of stdin.
    async fn ask(
        &mut self,
        paused_after_round: Option<u32>,
        context: &CommandContext,
    ) -> Option<String> {
        let Some(round) = paused_after_round.filter(|round| *round > self.answered_after) else {
            return std::future::pending().await;
        };
        if std::mem::replace(&mut self.asked_after, round) != round {
            context.terminal.print_stderr(
                TextStyle::BOLD,
                &format!(
                    "Round {round} is over. Type guidance for the seats, or press Enter to go on."
                ),
            );
        }
        let lines = self.lines.get_or_insert_with(|| {
            let (sender, lines) = mpsc::channel(1);
            std::thread::spawn(move || {
                stdin_lines().try_for_each(|line| sender.blocking_send(line))
            });
            lines
        });
        lines.recv().await.filter(|line| !line.trim().is_empty())
    }

    /// Resumes the session with the guidance that was typed, if any.
    async fn answer(
        &mut self,
        note: Option<String>,
        connection: &EngineConnection,
        id: &SessionId,
        context: &CommandContext,
    ) {
        let resume = SteerAction::Resume { note, changes: SessionOverrides::default() };
        match connection.steer(id, resume, RunLocation::Queue).await {
            Ok(_) => self.answered_after = self.asked_after,
            Err(error) => {
                context.terminal.error(&error.to_string());
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        }
    }
}

fn stdin_lines() -> impl Iterator<Item = String> {
    stdin()
        .lock()
        .split(b'\n')
        .map_while(|line| Some(String::from_utf8_lossy(&line.ok()?).into_owned()))
}
