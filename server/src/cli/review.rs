//! The parts of `modelrunner review` that other modes do not have, and the `modelrunner dismiss`
//! command.

use std::path::{Path, PathBuf};

use clap::Args;
use engine::{Error, Result, RunLocation};
use protocol::{Document, Finding, InvalidInput, Request, Severity, SteerAction, text::headline};
use review::{
    MergeGateOutcome, ReviewReport, ReviewResults,
    source::{ChangeSource, GitChangeSelection, LocalChange},
};

use super::{
    CommandContext, CommandExitCode, input, outputs, run::print_resolved_session,
    terminal::TextStyle,
};
use crate::{
    link::EngineConnection,
    pull_requests::{self, NamedPullRequest},
    working_tree,
};

#[derive(Args, Default, PartialEq)]
pub struct ChangeSourceArgs {
    /// Files or folders to review whole [default: the uncommitted changes]
    #[arg(value_name = "PATH", conflicts_with_all = ["selection", "diff", "pr"])]
    paths: Vec<String>,
    /// Review only what is staged
    #[arg(long, group = "selection", conflicts_with_all = ["diff", "pr"])]
    staged: bool,
    /// Review all that has changed since this branch parted from REF, committed or not
    #[arg(long, value_name = "REF", group = "selection", conflicts_with_all = ["diff", "pr"])]
    base: Option<String>,
    /// Review one commit, against its first parent
    #[arg(long, value_name = "REF", group = "selection", conflicts_with_all = ["diff", "pr"])]
    commit: Option<String>,
    /// Review what B has changed since it parted from A, without anything uncommitted
    #[arg(long, value_name = "A..B", group = "selection", conflicts_with_all = ["diff", "pr"])]
    range: Option<String>,
}

#[derive(Args, Default, Clone)]
pub struct ReviewReportArgs {
    /// Write a review's open findings to this file as SARIF
    #[arg(long, value_name = "FILE", conflicts_with = "detach")]
    pub sarif: Option<PathBuf>,
    /// Exit with 3 for a confirmed finding of this severity or above, and 1 for an unverified one: high, medium or low
    #[arg(long, value_name = "LEVEL", conflicts_with = "detach")]
    pub fail_on: Option<Severity>,
    /// Post the review to its pull request
    #[arg(long, conflicts_with = "detach")]
    pub post: bool,
}

#[derive(Args)]
pub struct DismissFindingArgs {
    /// The review
    #[arg(required_unless_present = "list")]
    id: Option<String>,
    /// The finding's number in the report
    #[arg(required_unless_present = "list")]
    finding: Option<u32>,
    /// The reason, which is kept with the finding
    #[arg(long, value_name = "TEXT")]
    why: Option<String>,
    /// Take a dismissal back
    #[arg(long, conflicts_with = "why")]
    undo: bool,
    /// Dismiss the finding on every branch of its repository
    #[arg(long, conflicts_with = "undo")]
    repository: bool,
    /// List what is dismissed for a whole repository
    #[arg(long, conflicts_with_all = ["id", "why", "undo", "repository"])]
    list: bool,
}

/// Where a review's results are to be written.
pub struct ReviewOutputs<'a> {
    pub output: Option<&'a Path>,
    pub report: &'a ReviewReportArgs,
}

/// Reads the change to review, adds it to `request` and returns `None`.
///
/// If the change is empty and its branch has no open findings, no session is needed. This then
/// reports that there is nothing to review, and returns the command's exit code.
pub async fn prepare(
    source: ChangeSourceArgs,
    request: &mut Request,
    as_source: bool,
    files: ReviewOutputs<'_>,
    context: &CommandContext,
) -> Result<Option<CommandExitCode>> {
    if let Some(name) = &request.pr {
        let config = &context.host.config;
        let connection = existing_connection(context).await?;
        let named =
            NamedPullRequest::find(name, Path::new("."), config, connection.as_ref()).await?;
        if files.report.post {
            named.require_token()?;
        }
        return named.add_to(request, config, connection.as_ref()).await.map(|()| None);
    }
    if files.report.post {
        return Err(
            InvalidInput::new("post", "--post needs a pull request. Name one with --pr.").into()
        );
    }
    let is_default_source = source == ChangeSourceArgs::default() && request.diff.is_empty();
    let mut change = read(source, request, as_source, context).await?;
    let is_empty = change.checkout.files.is_empty();
    let connection = existing_connection(context).await?;
    let earlier = match &connection {
        Some(connection) => {
            working_tree::earlier_findings(&mut change, request.private, connection).await?
        }
        None => Vec::new(),
    };
    if is_empty && !(change.is_of_branch && earlier.iter().any(Finding::is_open)) {
        if is_default_source {
            context.terminal.progress(
                "Only uncommitted changes were looked for. To review a branch's commits, name the branch that it left, as in `--base main`.",
            );
        }
        return report_empty(change, files, context).map(Some);
    }
    working_tree::add_to(
        request,
        change,
        earlier,
        connection.as_ref(),
        &context.host.config.limits,
    )
    .await?;
    Ok(None)
}

/// Returns the connection to the server or the database, or `None` if there is no database yet.
async fn existing_connection(context: &CommandContext) -> Result<Option<EngineConnection>> {
    let exists = context.remote.is_some() || context.existing_engine().await?.is_some();
    Ok(if exists { Some(context.connection().await?) } else { None })
}

/// Posts a review that has ended, and returns the command's exit code, given that of its gate.
///
/// The gate alone decides if the token may not comment, as in a fork's job, or if a later commit's
/// review is already there. Any other failure to post keeps the command from succeeding.
pub async fn post(
    transcript: &transcript::Transcript,
    gate: CommandExitCode,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    let connection = context.connection().await?;
    let posting = pull_requests::post(transcript, &context.host.config, &connection);
    match context.shutdown.run_until_cancelled(posting).await {
        None => Ok(CommandExitCode::Interrupted),
        Some(Ok(outcome)) => {
            context
                .terminal
                .print_stderr(TextStyle::PLAIN, &format!("{} {}", outcome.describe(), outcome.url));
            Ok(gate)
        }
        Some(Err(error)) => {
            context.terminal.print_stderr(TextStyle::BOLD, &error.to_string());
            let is_expected = matches!(error, Error::Forbidden(_) | Error::Conflict(_));
            Ok(if is_expected || gate != CommandExitCode::Done {
                gate
            } else {
                CommandExitCode::Failed
            })
        }
    }
}

/// Reads the change that the flags select. On entry, `request.diff` holds the file names that were
/// typed, and not yet their contents.
async fn read(
    ChangeSourceArgs { paths, staged, base, commit, range }: ChangeSourceArgs,
    request: &mut Request,
    as_source: bool,
    context: &CommandContext,
) -> Result<LocalChange> {
    let config = &context.host.config;
    let mut patches = Vec::new();
    let mut files = Vec::new();
    for Document { text: name, .. } in std::mem::take(&mut request.diff) {
        let bytes = input::read_limited(
            "diff",
            &config.expand(Path::new(&name)),
            config.limits.change_bytes,
            "change_bytes",
        )
        .await?;
        patches.push((if name == "-" { "The input".to_owned() } else { name }, bytes));
    }
    for path in &paths {
        files.extend(input::named_files(path, as_source, config).await?);
    }
    let selection = base.map(GitChangeSelection::Since).or(commit.map(GitChangeSelection::Commit));
    let source = match selection.or(range.map(GitChangeSelection::Range)) {
        _ if !paths.is_empty() => ChangeSource::Files(files),
        _ if !patches.is_empty() => ChangeSource::Patches(patches),
        Some(selection) => ChangeSource::Git(selection),
        None => ChangeSource::Git(if staged {
            GitChangeSelection::Staged
        } else {
            GitChangeSelection::Uncommitted
        }),
    };
    working_tree::read(".".into(), source, request, &config.limits).await
}

fn report_empty(
    change: LocalChange,
    files: ReviewOutputs,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    let ReviewOutputs { output, report: flags } = files;
    let protocol::LocalChangeUpload { unread, commit, uncommitted, .. } = change.checkout;
    let review = ReviewResults { unread, commit, uncommitted, ..ReviewResults::default() };
    let exit = flags.exit(&review);
    let lines =
        ["There is nothing to review.".to_owned()].into_iter().chain(review.unread_markdown());
    let text = lines.collect::<Vec<_>>().join("\n");
    if let Some(file) = output {
        write(file, &format!("{text}\n"), context)?;
    }
    flags.write_sarif(&review, context)?;
    if context.json {
        let mut report = serde_json::json!(ReviewReport::from(review));
        report["id"] = ().into();
        report["mode"] = "review".into();
        report["status"] = "completed".into();
        context.terminal.json(&report);
    } else {
        context.terminal.line(TextStyle::PLAIN, &text);
    }
    Ok(exit)
}

fn write(file: &Path, text: &str, context: &CommandContext) -> Result<()> {
    let file = context.host.config.expand(file);
    outputs::write_file(&file, text)
        .map_err(|error| Error::Setup(format!("{} cannot be written: {error}.", file.display())))?;
    context.terminal.progress(&format!("Wrote {}", file.display()));
    Ok(())
}

impl ReviewReportArgs {
    pub fn validate(&self, is_review: bool, context: &CommandContext) -> Result<()> {
        if !is_review && (self.sarif.is_some() || self.fail_on.is_some() || self.post) {
            return Err(InvalidInput::new(
                "sarif",
                "--sarif, --fail-on and --post are for a review.",
            )
            .into());
        }
        if let Some(file) = &self.sarif {
            outputs::ensure_file_writable(&context.host.config.expand(file))?;
        }
        Ok(())
    }

    pub fn write_sarif(&self, review: &ReviewResults, context: &CommandContext) -> Result<()> {
        if let Some(file) = &self.sarif {
            write(file, &review.sarif(), context)?;
        }
        Ok(())
    }

    pub fn exit(&self, review: &ReviewResults) -> CommandExitCode {
        match review.outcome(self.fail_on) {
            MergeGateOutcome::Passed => CommandExitCode::Done,
            MergeGateOutcome::Undecided => CommandExitCode::Failed,
            MergeGateOutcome::Failed => CommandExitCode::Findings,
        }
    }
}

pub async fn dismiss(
    DismissFindingArgs { id, finding, why, undo, repository, .. }: DismissFindingArgs,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    let (Some(name), Some(number)) = (id, finding) else { return list_dismissals(context).await };
    let connection = context.connection().await?;
    let id = connection.find_own(&name).await?;
    connection
        .steer(
            &id,
            SteerAction::Dismiss { finding: number, why, undo, repository },
            RunLocation::Queue,
        )
        .await?;
    let transcript = connection.transcript(&id).await?;
    print_resolved_session(&name, &transcript, context);
    let review = transcript.review().unwrap_or_default();
    if let Some(finding) = review.all_findings().find(|finding| finding.id == number) {
        let has_branch = transcript.spec.change.iter().any(|change| change.branch.is_some());
        let consequence = if undo {
            ""
        } else if !has_branch {
            " This review has no branch, so later reviews will not know that."
        } else if finding.dismissed_for_repository {
            " It is not raised again on any branch while its lines are unchanged."
        } else {
            " It is not raised again on this branch while its lines are unchanged."
        };
        let Finding { title, status, .. } = finding;
        context
            .terminal
            .progress(&format!("Finding {number}, “{title}”, is {status}.{consequence}"));
    }
    if context.json {
        context.terminal.json(&transcript.report());
    }
    Ok(CommandExitCode::Done)
}

async fn list_dismissals(context: &CommandContext) -> Result<CommandExitCode> {
    let dismissals = context.connection().await?.repository_dismissals().await?;
    if context.json {
        context.terminal.json(&dismissals);
        return Ok(CommandExitCode::Done);
    }
    for dismissal in &dismissals {
        let Finding { id, title, .. } = &dismissal.finding;
        let why = headline(dismissal.finding.dismissal.as_deref().unwrap_or_default(), 200);
        let line = format!(
            "{} {id}  {}: {title}. {why}",
            dismissal.session.short(),
            dismissal.finding.place()
        );
        context.terminal.line(TextStyle::PLAIN, line.trim_end());
    }
    context.terminal.progress(&if dismissals.is_empty() {
        "Nothing is dismissed for a whole repository.".to_owned()
    } else {
        format!("To take one back, run {}.", context.suggest_command("dismiss ID NUMBER --undo"))
    });
    Ok(CommandExitCode::Done)
}

/// Prints a review's report. Prints nothing if the session is not a review.
pub fn print_report(transcript: &transcript::Transcript, context: &CommandContext) {
    let Some(review) = transcript.review() else { return };
    context.terminal.progress("");
    context.terminal.line(TextStyle::PLAIN, &review.markdown());
    if let Some(proved) = review.all_findings().find(|finding| finding.is_proved()) {
        let apply =
            context.suggest_command(&format!("apply {} {}", transcript.id.short(), proved.id));
        context.terminal.progress(&format!(
            "\nTo take a patch, run {apply}. With --with-test, it adds the test too."
        ));
    }
    if review.all_findings().any(Finding::is_open) {
        let dismiss = context.suggest_command(&format!("dismiss {} NUMBER", transcript.id.short()));
        context
            .terminal
            .progress(&format!("\nIf a finding is wrong, {dismiss} keeps it from coming back."));
    }
}
