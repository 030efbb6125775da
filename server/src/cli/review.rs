//! What `modelrunner review` has that other modes lack, and `modelrunner dismiss`.

use std::path::{Path, PathBuf};

use clap::Args;
use engine::{Error, Placement, Result};
use protocol::{Document, Finding, InvalidInput, Request, Severity, SteerAction, text::headline};
use review::{
    Outcome, Review, ReviewReport,
    source::{LocalChange, Selection, Source},
};

use super::{Context, Exit, input, outputs, run::name_session, terminal::TextStyle};
use crate::working_tree;

#[derive(Args, Default)]
pub struct SourceArgs {
    /// Files or folders to review whole [default: the uncommitted changes]
    #[arg(value_name = "PATH", conflicts_with_all = ["selection", "diff"])]
    paths: Vec<String>,
    /// Review only what is staged
    #[arg(long, group = "selection", conflicts_with = "diff")]
    staged: bool,
    /// Review all that has changed since this branch parted from REF, committed or not
    #[arg(long, value_name = "REF", group = "selection", conflicts_with = "diff")]
    base: Option<String>,
    /// Review one commit, against its first parent
    #[arg(long, value_name = "REF", group = "selection", conflicts_with = "diff")]
    commit: Option<String>,
    /// Review what B has changed since it parted from A, without anything uncommitted
    #[arg(long, value_name = "A..B", group = "selection", conflicts_with = "diff")]
    range: Option<String>,
}

#[derive(Args, Default, Clone)]
pub struct ReportArgs {
    /// Write a review's open findings to this file as SARIF
    #[arg(long, value_name = "FILE", conflicts_with = "detach")]
    pub sarif: Option<PathBuf>,
    /// Exit with 3 for a confirmed finding of this severity or above, and 1 for an unverified one: high, medium or low
    #[arg(long, value_name = "LEVEL", conflicts_with = "detach")]
    pub fail_on: Option<Severity>,
}

#[derive(Args)]
pub struct Dismiss {
    /// The review
    #[arg(required_unless_present = "list")]
    id: Option<String>,
    /// Its number in the report
    #[arg(required_unless_present = "list")]
    finding: Option<u32>,
    /// The reason, which is kept with it
    #[arg(long, value_name = "TEXT")]
    why: Option<String>,
    /// Take a dismissal back
    #[arg(long, conflicts_with = "why")]
    undo: bool,
    /// Dismiss it on every branch of its repository
    #[arg(long, conflicts_with = "undo")]
    repository: bool,
    /// List what is dismissed for a whole repository
    #[arg(long, conflicts_with_all = ["id", "why", "undo", "repository"])]
    list: bool,
}

/// Where a review's results are to be written.
pub struct Files<'a> {
    pub output: Option<&'a Path>,
    pub report: &'a ReportArgs,
}

/// Puts the change in `request`. If it has nothing to read and its branch has nothing open, this
/// reports that, makes no session, and returns how the command ends.
pub async fn prepare(
    source: SourceArgs,
    request: &mut Request,
    as_source: bool,
    files: Files<'_>,
    context: &Context,
) -> Result<Option<Exit>> {
    let mut change = read(source, request, as_source, context).await?;
    let is_empty = change.checkout.files.is_empty();
    let has_history = context.remote.is_some() || context.existing_engine().await?.is_some();
    let earlier = if has_history {
        working_tree::earlier_findings(&mut change, request.private, &context.link().await?).await?
    } else {
        Vec::new()
    };
    if is_empty && !(change.is_of_branch && earlier.iter().any(Finding::is_open)) {
        return report_empty(change, files, context).map(Some);
    }
    working_tree::add_to(request, change, earlier, &context.host.config.limits).await?;
    Ok(None)
}

/// `request`'s diffs are still the names that were typed.
async fn read(
    SourceArgs { paths, staged, base, commit, range }: SourceArgs,
    request: &mut Request,
    as_source: bool,
    context: &Context,
) -> Result<LocalChange> {
    let config = &context.host.config;
    let mut patches = Vec::new();
    let mut files = Vec::new();
    for Document { text: name, .. } in std::mem::take(&mut request.diff) {
        let bytes = input::within(
            "diff",
            &config.expand(Path::new(&name)),
            config.limits.change_bytes,
            "change_bytes",
        )
        .await?;
        patches.push((
            if name == "-" { "The input".to_owned() } else { name },
            documents::patch_text(&bytes),
        ));
    }
    for path in &paths {
        files.extend(input::named_files(path, as_source, config).await?);
    }
    let selection = base.map(Selection::Since).or(commit.map(Selection::Commit));
    let source = match selection.or(range.map(Selection::Range)) {
        _ if !paths.is_empty() => Source::Files(files),
        _ if !patches.is_empty() => Source::Patches(patches),
        Some(selection) => Source::Git(selection),
        None => Source::Git(if staged { Selection::Staged } else { Selection::Uncommitted }),
    };
    working_tree::read(".".into(), source, request, &config.limits).await
}

fn report_empty(change: LocalChange, files: Files, context: &Context) -> Result<Exit> {
    let Files { output, report: flags } = files;
    let protocol::Checkout { unread, commit, uncommitted, .. } = change.checkout;
    let review = Review { unread, commit, uncommitted, ..Review::default() };
    let exit = flags.exit(&review);
    let lines =
        ["There is nothing to review.".to_owned()].into_iter().chain(review.unread_markdown());
    let text = lines.collect::<Vec<_>>().join("\n");
    output.map(|file| write(file, &format!("{text}\n"), context)).transpose()?;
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

fn write(file: &Path, text: &str, context: &Context) -> Result<()> {
    let file = context.host.config.expand(file);
    outputs::write_file(&file, text)
        .map_err(|error| Error::Setup(format!("{} cannot be written: {error}.", file.display())))?;
    context.terminal.progress(&format!("Wrote {}", file.display()));
    Ok(())
}

impl ReportArgs {
    pub fn check(&self, is_review: bool, context: &Context) -> Result<()> {
        if !is_review && (self.sarif.is_some() || self.fail_on.is_some()) {
            return Err(
                InvalidInput::new("sarif", "--sarif and --fail-on are for a review.").into()
            );
        }
        self.sarif
            .iter()
            .try_for_each(|file| outputs::check_file(&context.host.config.expand(file)))
    }

    pub fn write_sarif(&self, review: &Review, context: &Context) -> Result<()> {
        self.sarif.iter().try_for_each(|file| write(file, &review.sarif(), context))
    }

    pub fn exit(&self, review: &Review) -> Exit {
        match review.outcome(self.fail_on) {
            Outcome::Passed => Exit::Done,
            Outcome::Undecided => Exit::Failed,
            Outcome::Failed => Exit::Findings,
        }
    }
}

pub async fn dismiss(
    Dismiss { id, finding, why, undo, repository, .. }: Dismiss,
    context: &Context,
) -> Result<Exit> {
    let (Some(name), Some(number)) = (id, finding) else { return list_dismissals(context).await };
    let link = context.link().await?;
    let id = link.find_own(&name).await?;
    link.steer(
        &id,
        SteerAction::Dismiss { finding: number, why, undo, repository },
        Placement::Queue,
    )
    .await?;
    let transcript = link.transcript(&id).await?;
    name_session(&name, &transcript, context);
    let review = transcript.review().unwrap_or_default();
    if let Some(finding) = review.all_findings().find(|finding| finding.id == number) {
        let has_branch = transcript.spec.change.iter().any(|change| change.branch.is_some());
        let sequel = if undo {
            ""
        } else if !has_branch {
            " This review has no branch, so later reviews will not know that."
        } else if finding.dismissed_for_repository {
            " It is not raised again on any branch while its lines are unchanged."
        } else {
            " It is not raised again on this branch while its lines are unchanged."
        };
        let Finding { title, status, .. } = finding;
        context.terminal.progress(&format!("Finding {number}, “{title}”, is {status}.{sequel}"));
    }
    if context.json {
        context.terminal.json(&transcript.report());
    }
    Ok(Exit::Done)
}

async fn list_dismissals(context: &Context) -> Result<Exit> {
    let dismissals = context.link().await?.repository_dismissals().await?;
    if context.json {
        context.terminal.json(&dismissals);
        return Ok(Exit::Done);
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
        format!("To take one back, run {}.", context.advice("dismiss ID NUMBER --undo"))
    });
    Ok(Exit::Done)
}

/// It prints nothing for a session that is no review.
pub fn print_report(transcript: &transcript::Transcript, context: &Context) {
    let Some(review) = transcript.review() else { return };
    context.terminal.progress("");
    context.terminal.line(TextStyle::PLAIN, &review.markdown());
    if review.all_findings().any(Finding::is_open) {
        let dismiss = context.advice(&format!("dismiss {} NUMBER", transcript.id.short()));
        context
            .terminal
            .progress(&format!("\nIf a finding is wrong, {dismiss} keeps it from coming back."));
    }
}
