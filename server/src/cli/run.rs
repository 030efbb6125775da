//! Starting, following and steering sessions.

use engine::{Error, Placement, Result, Started};
use protocol::{
    Document, Estimate, Fork, InvalidInput, ModeDescription, Request, SessionId, SteerAction,
    text::headline,
};
use reqwest::Method;
use transcript::Transcript;

use super::{
    Context, Exit,
    args::{ContextArgs, ResumeArgs},
    follow::{Replay, follow, print_ending},
    input,
    outputs::Outputs,
    review,
    start_args::Start,
    terminal::TextStyle,
};

/// How a session that exists is set going.
pub enum Restart {
    Steer(SteerAction),
    Fork(Fork),
}

pub async fn start(start: Start, context: &Context) -> Result<Exit> {
    let Start {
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
    let mut warnings = Vec::from_iter(
        input::files_among(&words, &mode.topic_name, config).filter(|_| source.is_none()),
    );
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
        if let Some(source) = source {
            let files = review::Files { output: output.as_deref(), report: &report };
            if let Some(exit) =
                review::prepare(source, &mut request, as_source, files, context).await?
            {
                return Ok(Some(exit));
            }
        }
        if context.remote.is_none() {
            seats_chosen = fill_seats(&mut request, context).await?;
        }
        Ok::<_, Error>(None)
    };
    let read = context.shutdown.run_until_cancelled(read_input).await;
    if let Some(exit) = read.unwrap_or(Ok(Some(Exit::Interrupted)))? {
        return Ok(exit);
    }
    warnings.extend(request.context.iter().chain(&request.draft).flat_map(Document::warnings));
    let mut estimate = estimate(&request, context).await?;
    estimate.seats_chosen |= seats_chosen;
    estimate.warnings.splice(..0, warnings);
    if dry_run {
        return Ok(super::dry_run::print(&estimate, context));
    }
    let outputs =
        (!detach).then(|| Outputs::prepare(&mode, output, out, report, context)).transpose()?;
    let has_become_private = estimate.private && !request.private;
    let started = context.link().await?.start(request, placement(detach)).await?;
    if has_become_private {
        context.terminal.progress("This session is private, because a private one is attached.");
    }
    if let Some(notice) = estimate.background_notice() {
        context.terminal.progress(notice);
    }
    if estimate.seats_chosen {
        context.terminal.progress(&format!("Seats: {}.", estimate.seating()));
    }
    warn(&estimate.warnings, context);
    run_to_end(started, outputs, context).await
}

/// The preset's settings, if they are for `mode`.
async fn preset_for(name: &str, mode: &ModeDescription, context: &Context) -> Result<Request> {
    let preset = match context.link().await?.preset(name).await {
        Err(Error::NotFound(why)) => return Err(InvalidInput::new("preset", why).into()),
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

async fn fill_seats(request: &mut Request, context: &Context) -> Result<bool> {
    match context.existing_engine().await? {
        Some(engine) => context.host.fill_seats(request, engine.backend_statuses()).await,
        None => context.host.fill_seats(request, context.host.backend_statuses()).await,
    }
}

/// Checks `request`, and makes no database for that. A server has limits and backends of its own.
pub async fn estimate(request: &Request, context: &Context) -> Result<Estimate> {
    let Some(remote) = &context.remote else {
        if let Some(engine) = context.existing_engine().await? {
            return engine.estimate(request.clone()).await;
        }
        let mut request = request.clone();
        let seats_chosen = fill_seats(&mut request, context).await?;
        let admitted = context.host.admit(request, &context.caller)?;
        return Ok(Estimate { seats_chosen, ..context.host.estimate(&admitted, false).await });
    };
    match remote.call(Method::POST, "estimate", Some(serde_json::json!(request))).await {
        // An older server has no such route.
        Err(Error::NotFound(_)) => Ok(Estimate::default()),
        other => other,
    }
}

pub fn warn(warnings: &[String], context: &Context) {
    for warning in &warnings {
        context.terminal.say(TextStyle::BOLD, warning);
    }
}

/// The context that a session is given as it goes on.
pub async fn added_context(flags: ContextArgs, context: &Context) -> Result<Vec<Document>> {
    let read = input::context(flags.context, flags.as_source, &context.host.config);
    let documents = until_interrupted(read, context).await?;
    warn(&documents.iter().flat_map(Document::warnings).collect::<Vec<_>>(), context);
    for word in documents.iter().filter_map(Document::possible_session_id) {
        if context.link().await?.find(word).await.is_ok_and(|id| id.as_str().ends_with(word)) {
            warn(&[Document::bare_id_warning(word)], context);
        }
    }
    Ok(documents)
}

async fn until_interrupted<T>(
    read: impl Future<Output = std::result::Result<T, InvalidInput>>,
    context: &Context,
) -> Result<T> {
    let read = context.shutdown.run_until_cancelled(read).await;
    Ok(read.ok_or_else(|| Error::Conflict("Interrupted.".to_owned()))??)
}

/// A note or a follow-up from its words on the command line, or `None` if there are none.
pub async fn read_text(
    field: &str,
    words: Vec<String>,
    context: &Context,
) -> Result<Option<String>> {
    if words.is_empty() {
        return Ok(None);
    }
    let config = &context.host.config;
    warn(input::files_among(&words, &field.replace('_', "-"), config).as_slice(), context);
    until_interrupted(input::words(field, words, config), context).await.map(Some)
}

pub async fn restart(
    name: &str,
    restart: Restart,
    flags: ResumeArgs,
    context: &Context,
) -> Result<Exit> {
    context.terminal.set_quiet(flags.quiet);
    context.terminal.set_hides_turns(!flags.turns);
    let link = context.link().await?;
    let id = match restart {
        Restart::Steer(_) => link.find_own(name).await?,
        Restart::Fork(_) => link.find_to_fork(name).await?,
    };
    let transcript = link.transcript(&id).await?;
    name_session(name, &transcript, context);
    let outputs = (!flags.detach)
        .then(|| Outputs::prepare(&transcript.mode, flags.output, flags.out, flags.report, context))
        .transpose()?;
    let started = match restart {
        Restart::Steer(steer) => link.steer(&id, steer, placement(flags.detach)).await?,
        Restart::Fork(fork) => link.fork(&id, fork, placement(flags.detach)).await?,
    };
    if started.claim.is_none() && !flags.detach && context.remote.is_none() {
        context.terminal.progress("Another process runs this session. Following it.");
    }
    run_to_end(started, outputs, context).await
}

pub async fn watch(name: &str, context: &Context) -> Result<Exit> {
    let link = context.link().await?;
    let id = link.find(name).await?;
    let since = link.transcript(&id).await?.seq;
    let transcript =
        follow(Started { id, since, claim: None }, Replay::Everything, "", context).await?;
    if !context.json {
        review::print_report(&transcript, context);
    }
    Ok(print_ending(&transcript, "", context))
}

/// Steering that starts nothing.
pub async fn send_steering(name: &str, steer: SteerAction, context: &Context) -> Result<Exit> {
    let link = context.link().await?;
    let id = link.find_own(name).await?;
    let is_note = matches!(steer, SteerAction::Note { .. });
    link.steer(&id, steer, Placement::Queue).await?;
    let transcript = link.transcript(&id).await?;
    name_session(name, &transcript, context);
    let said = match transcript.control_request {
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
    context.terminal.progress(&said);
    if context.json {
        context.terminal.json(&serde_json::json!({"id": id, "status": transcript.state.status()}));
    }
    Ok(Exit::Done)
}

/// Says which session `name` has turned out to mean, unless it was the whole id.
pub fn name_session(name: &str, Transcript { id, spec, .. }: &Transcript, context: &Context) {
    if name != id.as_str() {
        context.terminal.progress(&format!("Session {id}: {}", headline(&spec.topic, 60)));
    }
}

fn placement(detach: bool) -> Placement {
    if detach { Placement::Queue } else { Placement::Here }
}

/// With no `outputs`, the session was left to a worker.
async fn run_to_end(started: Started, outputs: Option<Outputs>, context: &Context) -> Result<Exit> {
    let Some(outputs) = outputs else { return queued(&started.id, context).await };
    let transcript = follow(started, Replay::Nothing, &outputs.flags, context).await?;
    if context.json {
        context.terminal.json(&transcript.report());
    } else {
        super::printer::print_outcome(&transcript, context);
    }
    let exit = print_ending(&transcript, &outputs.flags, context);
    outputs.write(&transcript, context)?;
    let review = transcript.review().filter(|_| exit != Exit::Interrupted);
    Ok(review.map_or(exit, |review| outputs.report.exit(&review)))
}

async fn queued(id: &SessionId, context: &Context) -> Result<Exit> {
    let link = context.link().await?;
    let state = link.transcript(id).await?.state;
    if context.json {
        context.terminal.json(&serde_json::json!({"id": id, "status": state.status()}))
    } else {
        context.terminal.line(TextStyle::PLAIN, id.as_str())
    }
    let pending =
        link.activity().await?.sessions.into_iter().find(|pending| pending.session.id == *id);
    let standing = match pending {
        Some(pending) if state == protocol::State::Queued => format!("Queued. {}", pending.why),
        _ => state.explain(),
    };
    context.terminal.progress(&format!(
        "{standing} Follow it with {}.",
        context.advice(&format!("watch {}", id.short()))
    ));
    Ok(Exit::Done)
}
