//! The code that commands share to start a session, follow its progress and steer it.

use engine::{Error, Result, RunLocation, StartedSession, ValidatedRequest};
use protocol::{
    CostEstimate, DEMO_NOTICE, DEMO_QUESTION, Document, ForkRequest, InvalidInput, ModeDescription,
    Request, SessionId, SteerAction, text::headline,
};
use reqwest::Method;
use transcript::Transcript;

use super::{
    CommandContext, CommandExitCode,
    args::{ContextDocumentArgs, SessionOverrideArgs},
    follow::{EarlierEventsToPrint, follow, print_ending},
    input,
    outputs::OutputDestinations,
    review,
    start_args::StartSessionArgs,
    terminal::TextStyle,
};

/// How an existing session is run again: by steering it, or by forking it.
pub enum SteerOrForkRequest {
    Steer(SteerAction),
    Fork(ForkRequest),
}

pub async fn start(start: StartSessionArgs, context: &CommandContext) -> Result<CommandExitCode> {
    let StartSessionArgs {
        mut request,
        words,
        as_source,
        preset,
        quiet,
        turns,
        detach,
        dry_run,
        output,
        out,
        review,
    } = start;
    let (source, report) = review.unzip();
    let report = report.unwrap_or_default();
    context.terminal.set_quiet(quiet);
    context.terminal.set_hides_turns(!turns);
    let mode = modes::find(request.mode.as_ref())?;
    let config = &context.host.config;
    let mut warnings = Vec::new();
    if source.is_none() {
        warnings.extend(input::warning_about_file_names(&words, &mode.topic_name, config));
    }

    let mut seats_chosen = false;
    let read_input = async {
        request.topic = input::words("topic", words, config).await?;
        let typed = std::mem::take(&mut request.context).into_iter().map(|typed| typed.text);
        request.context = input::context(typed, as_source, config).await?;
        if let Some(typed) = &mut request.draft {
            *typed = input::draft(&typed.text, as_source, config).await?;
        }
        if let Some(name) = &preset {
            request =
                std::mem::take(&mut request).with_preset(preset_for(name, &mode, context).await?);
        }
        if source.is_none() {
            let may_ask = !(quiet || dry_run || context.json);
            warnings.extend(input::offer_pages(&mut request, may_ask, context).await?);
        }
        if let Some(source) = source {
            let files = review::ReviewOutputs { output: output.as_deref(), report: &report };
            if let Some(exit) =
                review::prepare(source, &mut request, as_source, files, context).await?
            {
                return Ok(Some(exit));
            }
        }
        if context.remote.is_none() {
            context.host.prepare_to_start(&request, &context.caller, !(dry_run || detach));
            seats_chosen = fill_seats(&mut request, context).await?;
        }
        Ok::<_, Error>(None)
    };
    let read = context.shutdown.run_until_cancelled(read_input).await;
    if let Some(exit) = read.unwrap_or(Ok(Some(CommandExitCode::Interrupted)))? {
        return Ok(exit);
    }

    warnings.extend(request.context.iter().chain(&request.draft).flat_map(Document::warnings));
    let was_private = request.private;
    let (mut estimate, session) = PreparedSession::new(request, dry_run, context).await?;
    estimate.seats_chosen |= seats_chosen;
    estimate.warnings.splice(..0, warnings);
    if dry_run {
        return Ok(super::dry_run::print(&estimate, context));
    }

    let outputs = if detach {
        None
    } else {
        Some(OutputDestinations::prepare(&mode, output, out, report, context)?)
    };
    let has_become_private = estimate.private && !was_private;
    let started = session.start(placement(detach), context).await?;
    if has_become_private {
        context.terminal.progress("This session is private, because a private one is attached.");
    }
    if let Some(notice) = estimate.background_notice() {
        context.terminal.progress(notice);
    }
    if estimate.seats_chosen {
        context.terminal.progress(&format!("Seats: {}.", estimate.seating()));
    }
    for notice in &estimate.look_ups {
        context.terminal.progress(notice);
    }
    warn(&estimate.warnings, context);
    run_to_end(started, outputs, context).await
}

pub async fn demo(context: &CommandContext) -> Result<CommandExitCode> {
    if !context.json {
        context.terminal.markdown(&format!("*{DEMO_NOTICE}*\n\n> {DEMO_QUESTION}"));
        context.terminal.line(TextStyle::PLAIN, "");
    }
    start(StartSessionArgs::demo()?, context).await
}

/// A session that has been estimated and has not been started.
enum PreparedSession {
    /// This machine's engine has validated the request, which includes reading any pages that it
    /// attaches.
    Validated(Box<ValidatedRequest>),
    /// The request will be validated when it starts, by a server or once there is a database.
    Estimated(Box<Request>),
}

impl PreparedSession {
    async fn new(
        request: Request,
        is_dry_run: bool,
        context: &CommandContext,
    ) -> Result<(CostEstimate, Self)> {
        if !is_dry_run
            && context.remote.is_none()
            && let Some(engine) = context.existing_engine().await?
        {
            let new = engine.validate_request(request).await?;
            return Ok((engine.estimate_validated(&new).await?, Self::Validated(Box::new(new))));
        }
        Ok((estimate(&request, context).await?, Self::Estimated(Box::new(request))))
    }

    async fn start(
        self,
        placement: RunLocation,
        context: &CommandContext,
    ) -> Result<StartedSession> {
        match self {
            Self::Validated(new) => context.engine().await?.start(*new, placement, None).await,
            Self::Estimated(request) => {
                context.connection().await?.start(*request, placement).await
            }
        }
    }
}

/// Returns the named preset's settings, or an error if it was saved for a different mode.
async fn preset_for(
    name: &str,
    mode: &ModeDescription,
    context: &CommandContext,
) -> Result<Request> {
    let preset = match context.connection().await?.preset(name).await {
        Err(Error::NotFound(reason)) => return Err(InvalidInput::new("preset", reason).into()),
        found => found?,
    };
    let saved_for = modes::find(preset.mode.as_ref())?;
    if saved_for.name != mode.name {
        let command = &saved_for.command;
        let message =
            format!("The preset {name:?} is for `modelrunner {command}`. Use that command.");
        return Err(InvalidInput::new("preset", message).into());
    }
    Ok(preset)
}

async fn fill_seats(request: &mut Request, context: &CommandContext) -> Result<bool> {
    match context.existing_engine().await? {
        Some(engine) => context.host.fill_seats(request, engine.backend_statuses()).await,
        None => context.host.fill_seats(request, context.host.backend_statuses()).await,
    }
}

/// Validates and estimates `request`, without creating a database. With `--server` the server does
/// this, because it has its own limits and backends.
pub async fn estimate(request: &Request, context: &CommandContext) -> Result<CostEstimate> {
    // An estimate needs only the names of the files that are uploaded apart from the request.
    let mut request = request.clone();
    for file in request.snapshot_files().filter(|file| !file.digest.is_empty()) {
        file.take_contents();
    }
    let Some(remote) = &context.remote else {
        if let Some(engine) = context.existing_engine().await? {
            return engine.estimate(request).await;
        }
        let seats_chosen = fill_seats(&mut request, context).await?;
        let admitted = context.host.validate_request(request, &context.caller)?;
        return Ok(CostEstimate { seats_chosen, ..context.host.estimate(&admitted, false).await });
    };
    remote.call(Method::POST, "estimate", Some(serde_json::json!(request))).await
}

pub fn warn(warnings: &[String], context: &CommandContext) {
    for warning in warnings {
        context.terminal.print_stderr(TextStyle::BOLD, warning);
    }
}

/// Reads the extra context for a session that is being continued or forked, and prints any
/// warnings.
pub async fn added_context(
    flags: ContextDocumentArgs,
    context: &CommandContext,
) -> Result<Vec<Document>> {
    let read = input::context(flags.context, flags.as_source, &context.host.config);
    let documents = until_interrupted(read, context).await?;
    warn(&documents.iter().flat_map(Document::warnings).collect::<Vec<_>>(), context);
    for word in documents.iter().filter_map(Document::possible_session_id) {
        if context.connection().await?.find(word).await.is_ok_and(|id| id.as_str().ends_with(word))
        {
            warn(&[Document::bare_id_warning(word)], context);
        }
    }
    Ok(documents)
}

async fn until_interrupted<T>(
    read: impl Future<Output = std::result::Result<T, InvalidInput>>,
    context: &CommandContext,
) -> Result<T> {
    let read = context.shutdown.run_until_cancelled(read).await;
    Ok(read.ok_or_else(|| Error::Conflict("Interrupted.".to_owned()))??)
}

/// Joins the command-line words of a note or a follow-up, or returns `None` if there are no words.
pub async fn read_text(
    field: &str,
    words: Vec<String>,
    context: &CommandContext,
) -> Result<Option<String>> {
    if words.is_empty() {
        return Ok(None);
    }
    let config = &context.host.config;
    warn(
        input::warning_about_file_names(&words, &field.replace('_', "-"), config).as_slice(),
        context,
    );
    until_interrupted(input::words(field, words, config), context).await.map(Some)
}

pub async fn restart(
    name: &str,
    restart: SteerOrForkRequest,
    flags: SessionOverrideArgs,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    context.terminal.set_quiet(flags.quiet);
    context.terminal.set_hides_turns(!flags.turns);
    let connection = context.connection().await?;
    let id = match restart {
        SteerOrForkRequest::Steer(_) => connection.find_own(name).await?,
        SteerOrForkRequest::Fork(_) => connection.find_to_fork(name).await?,
    };
    let transcript = connection.transcript(&id).await?;
    print_resolved_session(name, &transcript, context);
    let outputs = if flags.detach {
        None
    } else {
        Some(OutputDestinations::prepare(
            &transcript.mode,
            flags.output,
            flags.out,
            flags.report,
            context,
        )?)
    };
    let started = match restart {
        SteerOrForkRequest::Steer(steer) => {
            connection.steer(&id, steer, placement(flags.detach)).await?
        }
        SteerOrForkRequest::Fork(fork) => {
            connection.fork(&id, fork, placement(flags.detach)).await?
        }
    };
    if started.lease.is_none() && !flags.detach && context.remote.is_none() {
        context.terminal.progress("Another process runs this session. Following it.");
    }
    run_to_end(started, outputs, context).await
}

pub async fn watch(name: &str, context: &CommandContext) -> Result<CommandExitCode> {
    let connection = context.connection().await?;
    let id = connection.find(name).await?;
    let since = connection.transcript(&id).await?.seq;
    let transcript = follow(
        StartedSession { id, since, lease: None },
        EarlierEventsToPrint::Everything,
        "",
        context,
    )
    .await?;
    if !context.json {
        review::print_report(&transcript, context);
    }
    Ok(print_ending(&transcript, "", context))
}

/// Sends a note, a pause or a stop, none of which runs the session, and prints the effect.
pub async fn send_steering(
    name: &str,
    steer: SteerAction,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    let connection = context.connection().await?;
    let id = connection.find_own(name).await?;
    let is_note = matches!(steer, SteerAction::Note { .. });
    connection.steer(&id, steer, RunLocation::Queue).await?;
    let transcript = connection.transcript(&id).await?;
    print_resolved_session(name, &transcript, context);
    let message = match transcript.control_request {
        _ if is_note && transcript.state.is_active() => {
            "Every seat will see the note from its next turn.".to_owned()
        }
        _ if is_note => "The seats will see the note when the session is resumed.".to_owned(),
        Some(protocol::ControlRequest::Pause) => {
            "It will pause when the turns in flight have finished.".to_owned()
        }
        Some(_) => "Stopping. Every finished turn is saved.".to_owned(),
        None => transcript.state.explain(),
    };
    context.terminal.progress(&message);
    if context.json {
        context.terminal.json(&serde_json::json!({"id": id, "status": transcript.state.status()}));
    }
    Ok(CommandExitCode::Done)
}

/// Prints which session `name` resolved to, unless `name` was already the full id.
pub fn print_resolved_session(
    name: &str,
    Transcript { id, spec, .. }: &Transcript,
    context: &CommandContext,
) {
    if name != id.as_str() {
        context.terminal.progress(&format!("Session {id}: {}", headline(&spec.topic, 60)));
    }
}

fn placement(detach: bool) -> RunLocation {
    if detach { RunLocation::Queue } else { RunLocation::Here }
}

/// Follows the session to its end and writes its outputs. `outputs` is `None` with `--detach`, in
/// which case the session is left to a worker and only its id is printed.
async fn run_to_end(
    started: StartedSession,
    outputs: Option<OutputDestinations>,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    let Some(outputs) = outputs else { return print_queued(&started.id, context).await };
    let transcript =
        follow(started, EarlierEventsToPrint::Nothing, &outputs.flags, context).await?;
    if context.json {
        context.terminal.json(&transcript.report());
    } else {
        super::printer::print_outcome(&transcript, context);
    }
    let exit = print_ending(&transcript, &outputs.flags, context);
    outputs.write(&transcript, context)?;
    let Some(results) = transcript.review().filter(|_| exit != CommandExitCode::Interrupted) else {
        return Ok(exit);
    };
    let gate = outputs.report.exit(&results);
    if outputs.report.post { review::post(&transcript, gate, context).await } else { Ok(gate) }
}

async fn print_queued(id: &SessionId, context: &CommandContext) -> Result<CommandExitCode> {
    let connection = context.connection().await?;
    let state = connection.transcript(id).await?.state;
    if context.json {
        context.terminal.json(&serde_json::json!({"id": id, "status": state.status()}))
    } else {
        context.terminal.line(TextStyle::PLAIN, id.as_str())
    }
    let pending =
        connection.activity().await?.sessions.into_iter().find(|pending| pending.session.id == *id);
    let status_line = match pending {
        Some(pending) if state == protocol::SessionState::Queued => {
            format!("Queued. {}", pending.why)
        }
        _ => state.explain(),
    };
    context.terminal.progress(&format!(
        "{status_line} Follow it with {}.",
        context.suggest_command(&format!("watch {}", id.short()))
    ));
    Ok(CommandExitCode::Done)
}
