//! The `modelrunner apply` command, which writes a proved finding's patch into the working tree.

use std::path::Path;

use clap::Args;
use engine::{Error, Result};
use protocol::{InvalidInput, text::list};
use review::{proof::PlannedChanges, source::GitRepository};

use super::{CommandContext, CommandExitCode, run::print_resolved_session, terminal::TextStyle};

#[derive(Args)]
pub struct ApplyPatchArgs {
    /// The review
    id: String,
    /// The finding's number in the report
    finding: u32,
    /// Add the finding's test too
    #[arg(long)]
    with_test: bool,
    /// Show the patch, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(
    ApplyPatchArgs { id: name, finding: number, with_test, dry_run }: ApplyPatchArgs,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    let connection = context.connection().await?;
    let transcript = connection.transcript(&connection.find_own(&name).await?).await?;
    print_resolved_session(&name, &transcript, context);
    let invalid = |message: String| InvalidInput::new("finding", message);
    let review =
        transcript.review().ok_or_else(|| invalid("That session is not a review.".to_owned()))?;
    let finding = review.all_findings().find(|finding| finding.id == number);
    let finding =
        finding.ok_or_else(|| invalid(format!("That review has no finding {number}.")))?;
    if !finding.is_open() {
        return Err(invalid(format!("Finding {number} is {}.", finding.status)).into());
    }
    let proof = finding.proof.as_ref().filter(|proof| !proof.edits.is_empty()).ok_or_else(|| {
        invalid(format!("Finding {number} has no patch, because it was not proved. Only a review with --tools proves findings."))
    })?;

    let folder = Path::new(".");
    let root = GitRepository::find(folder)
        .map_or_else(|_| folder.to_owned(), |repository| repository.root);
    let changes = PlannedChanges::of(proof, with_test, &root)
        .map_err(|reason| Error::Conflict(format!("{reason} Nothing was changed.")))?;
    if !context.json {
        context.terminal.write(TextStyle::PLAIN, &changes.patch);
    }
    if !dry_run {
        changes.write().map_err(Error::Setup)?;
    }

    if context.json {
        context.terminal.json(&serde_json::json!({"applied": !dry_run, "files": changes.paths(), "patch": changes.patch}));
    }
    let done = if dry_run { "Would change" } else { "Changed" };
    context.terminal.progress(&format!(
        "\n{done} {}. {}",
        list(&changes.paths()),
        review::proof_summary(proof)
    ));
    Ok(CommandExitCode::Done)
}
