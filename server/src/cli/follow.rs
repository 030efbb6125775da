//! Staying with a session until it ends. A command that drives a session prints it from the same
//! feed as any other watcher, so the terminal shows nothing that the browser does not.

use std::{
    io::{BufRead, IsTerminal, stderr, stdin, stdout},
    time::Duration,
};

use engine::{Error, Placement, Result, Started, Worker};
use futures::future::OptionFuture;
use protocol::{Pause, SessionId, SessionOverrides, State, SteerAction};
use tokio::sync::mpsc;
use transcript::Transcript;

use super::{Context, Exit, printer::Printer, terminal::TextStyle};
use crate::link::Connection;

const CHECK_EVERY: Duration = Duration::from_secs(2);
/// Checks in a row that the database may fail before a watcher gives up.
const MAX_FAILED_CHECKS: u32 = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Replay {
    Everything,
    Nothing,
}

/// `flags` are those that a `resume` would have to repeat.
pub async fn follow(
    started: Started,
    replay: Replay,
    flags: &str,
    context: &Context,
) -> Result<Transcript> {
    let link = context.link().await?;
    let worker = if let Connection::Local(engine) = &link { Some(engine.worker()) } else { None };
    let Started { id, since, claim } = started;
    // A task of its own, so that a slow reader of stdout cannot hold up the session.
    let mut driver = claim.zip(worker.clone()).map(|(claim, worker)| {
        let shutdown = context.shutdown.clone();
        tokio::spawn(async move { worker.drive(claim, shutdown).await })
    });
    let quiet_through = if replay == Replay::Everything { 0 } else { since };
    let mut printer = Printer::new(id.clone(), quiet_through, context);
    let mut watcher = link.watch(&id).await?;
    let began_it_on_a_server = worker.is_none() && replay == Replay::Nothing;
    let mut guidance = GuidancePrompt::default();
    let mut checks = tokio::time::interval(CHECK_EVERY);
    // A halt counts only from this event on.
    let mut last_known =
        if began_it_on_a_server { link.transcript(&id).await?.seq } else { since.max(1) };
    let mut failed_checks = 0;

    loop {
        let now = printer.transcript().filter(|transcript| transcript.seq >= last_known);
        if driver.is_none() && now.is_some_and(|transcript| transcript.state.is_over()) {
            break;
        }
        let waits_at = now
            .filter(|now| now.state == State::Paused { reason: Pause::Guidance })
            .map(Transcript::round);
        tokio::select! {
            update = watcher.next() => {
                let update = update?;
                if context.json && replay == Replay::Everything {
                    context.terminal.json_line(&*update);
                }
                printer.take(&update);
            }
            Some(driven) = async { Some(driver.as_mut()?.await) } => {
                driver = None;
                match driven.map_err(|error| Error::Setup(error.to_string())).flatten() {
                    // Someone else has the session now, and it can still be followed.
                    Ok(()) | Err(Error::Conflict(_)) => last_known = link.transcript(&id).await?.seq,
                    Err(error) => {
                        printer.break_line();
                        return Err(Error::Setup(format!("{error} Then run `modelrunner resume {}{flags}`.", id.short())));
                    }
                }
                if context.shutdown.is_cancelled() {
                    while printer.transcript().is_none_or(|transcript| transcript.seq < last_known) {
                        printer.take(&*watcher.next().await?);
                    }
                }
            }
            note = guidance.ask(waits_at, context), if driver.is_some() || began_it_on_a_server => guidance.answer(note, &link, &id, context).await,
            () = context.shutdown.cancelled(), if driver.is_none() => {
                // A cancelled job has nobody who could come back for the session, or stop its spending.
                if began_it_on_a_server && !has_terminal() {
                    printer.break_line();
                    return stop(&link, &id).await;
                }
                break;
            }
            _ = checks.tick(), if driver.is_none() => match OptionFuture::from(worker.as_ref().map(Worker::notice_dead_commands)).await.unwrap_or(Ok(())) {
                Err(error) if failed_checks >= MAX_FAILED_CHECKS => return Err(error),
                outcome => failed_checks = if outcome.is_ok() { 0 } else { failed_checks + 1 },
            },
        }
    }

    printer.break_line();
    match printer.transcript() {
        Some(transcript) => Ok(transcript.clone()),
        None => link.transcript(&id).await,
    }
}

fn has_terminal() -> bool {
    stdin().is_terminal() || stdout().is_terminal() || stderr().is_terminal()
}

async fn stop(link: &Connection, id: &SessionId) -> Result<Transcript> {
    match link.steer(id, SteerAction::Stop, Placement::Queue).await {
        // A session that has just ended cannot be stopped.
        Ok(_) | Err(Error::Conflict(_)) => {}
        Err(error) => return Err(error),
    }
    let stopped = async {
        loop {
            let transcript = link.transcript(id).await?;
            if transcript.state.is_over() {
                return Ok(transcript);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    match tokio::time::timeout(CHECK_EVERY, stopped).await {
        Ok(transcript) => transcript,
        Err(_) => link.transcript(id).await,
    }
}

/// Says how the session ended and what can be done about it.
pub fn print_ending(transcript: &Transcript, flags: &str, context: &Context) -> Exit {
    let terminal = &context.terminal;
    let id = transcript.id.short();
    let state = &transcript.state;
    if transcript.mode.has_rounds() && state.is_over() {
        for line in super::printer::spend_lines(transcript).iter() {
            terminal.progress(line);
        }
    }
    let resume = context.advice(&format!("resume {id}{flags}"));
    let advice = match state {
        State::Completed { .. } if !transcript.mode.has_rounds() => return Exit::Done,
        State::Completed { .. } => {
            terminal.progress(&format!(
                "{} Session {}.",
                transcript.explain_state(),
                transcript.id
            ));
            if terminal.is_terminal() && transcript.verdict().is_some() {
                let quick = context.advice(&format!("question {id} TEXT"));
                let everyone = context.advice(&format!("continue {id} TEXT"));
                terminal.progress(&format!(
                    "For a quick reply, run {quick}.\nTo ask everyone again, run {everyone}."
                ));
            }
            return Exit::Done;
        }
        State::Failed { seat: Some(seat), .. } => {
            format!(
                "Every finished turn is saved. Go on with {resume}, or add `--seat {seat}=BACKEND[:MODEL]` to change the seat."
            )
        }
        State::Paused { reason: Pause::Budget } => {
            format!("Run {resume} with a higher --max-budget or --max-tokens.")
        }
        _ if state.is_over() => format!("Go on with {resume}."),
        _ => format!(
            "No longer following it. Come back with {}.",
            context.advice(&format!("watch {id}"))
        ),
    };
    let style =
        if matches!(state, State::Failed { .. }) { TextStyle::BAD } else { TextStyle::BOLD };
    terminal.say(style, &format!("{}\n{advice}", transcript.explain_state()));
    if context.shutdown.is_cancelled() { Exit::Interrupted } else { Exit::Failed }
}

/// Asks the person at the terminal for guidance between rounds.
#[derive(Default)]
struct GuidancePrompt {
    lines: Option<mpsc::Receiver<String>>,
    asked_after: u32,
    answered_after: u32,
}

impl GuidancePrompt {
    /// Waits for ever unless the session waits. At the end of stdin there is no guidance.
    async fn ask(&mut self, waits_at: Option<u32>, context: &Context) -> Option<String> {
        let Some(round) = waits_at.filter(|round| *round > self.answered_after) else {
            return std::future::pending().await;
        };
        if std::mem::replace(&mut self.asked_after, round) != round {
            context.terminal.say(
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

    async fn answer(
        &mut self,
        note: Option<String>,
        link: &Connection,
        id: &SessionId,
        context: &Context,
    ) {
        let resume = SteerAction::Resume { note, changes: SessionOverrides::default() };
        match link.steer(id, resume, Placement::Queue).await {
            Ok(_) => self.answered_after = self.asked_after,
            Err(error) => {
                context.terminal.error(&error.to_string());
                tokio::time::sleep(CHECK_EVERY).await;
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
