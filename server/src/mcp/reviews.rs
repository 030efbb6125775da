//! The parts of the MCP tools that only reviews need: reading a change from the agent's working
//! tree, and returning findings.

use std::path::PathBuf;

use engine::{Result, SharedEngineState};
use protocol::{Finding, InvalidInput, Request, input, text::abridge};
use review::{
    ReviewReport, ReviewResults,
    source::{ChangeSource, GitChangeSelection},
};
use rmcp::model::JsonObject;
use serde_json::{Value, json};

use super::schemas::GitChangeToolArgs;
use crate::{link::EngineConnection, pull_requests::NamedPullRequest, working_tree};

/// The size to which each text of a finding is shortened. The report in the result's `review` field
/// has the full texts.
const TEXT_BYTES: usize = 600;
const FINDINGS_PER_PAGE: usize = 15;
/// The size after which a page takes no more findings. A proof is never shortened.
const PAGE_BYTES: usize = 30_000;

impl GitChangeToolArgs {
    pub(super) fn take_from(arguments: &mut JsonObject) -> Result<Self> {
        let names = ["staged", "base", "commit", "range", "folder"];
        let own = names.into_iter().filter_map(|name| arguments.remove_entry(name));
        Ok(input::object(Value::Object(own.collect()))?)
    }

    /// Adds the selected change to `request`, and returns the repository's root. Does nothing and
    /// returns `None` if the request already has a diff. A pull request has no root either.
    pub(super) async fn add_to(
        self,
        request: &mut Request,
        host: &SharedEngineState,
        connection: &EngineConnection,
    ) -> Result<Option<PathBuf>> {
        let Self { staged, base, commit, range, folder } = self;
        let selections = [
            staged.then_some(GitChangeSelection::Staged),
            base.map(GitChangeSelection::Since),
            commit.map(GitChangeSelection::Commit),
            range.map(GitChangeSelection::Range),
        ];
        let mut selections: Vec<GitChangeSelection> = selections.into_iter().flatten().collect();
        if selections.len()
            + usize::from(!request.diff.is_empty())
            + usize::from(request.pr.is_some())
            > 1
        {
            let message = "Give only one of `diff`, `pr`, `staged`, `base`, `commit` and `range`.";
            return Err(InvalidInput::new("diff", message).into());
        }
        if !request.diff.is_empty() {
            return Ok(None);
        }
        let source = ChangeSource::Git(selections.pop().unwrap_or(GitChangeSelection::Uncommitted));
        let folder = host.config.expand(folder.as_deref().unwrap_or(".").as_ref());
        if let Some(name) = &request.pr {
            let named =
                NamedPullRequest::find(name, &folder, &host.config, Some(connection)).await?;
            return named.add_to(request, &host.config, Some(connection)).await.map(|()| None);
        }
        let limits = &host.config.limits;
        let mut change = working_tree::read(folder, source, request, limits).await?;
        let earlier =
            working_tree::earlier_findings(&mut change, request.private, connection).await?;
        let root = change.root.clone();
        working_tree::add_to(request, change, earlier, Some(connection), limits).await?;
        Ok(Some(root))
    }
}

pub(super) fn pages(review: &ReviewResults) -> usize {
    pages_of_findings(review).len()
}

fn pages_of_findings(review: &ReviewResults) -> Vec<Vec<Value>> {
    let mut pages: Vec<Vec<Value>> = Vec::new();
    let mut page_bytes = 0;
    for finding in review.all_findings().map(finding) {
        let bytes = finding.to_string().len();
        page_bytes += bytes;
        match pages
            .last_mut()
            .filter(|page| page.len() < FINDINGS_PER_PAGE && page_bytes <= PAGE_BYTES)
        {
            Some(page) => page.push(finding),
            None => {
                page_bytes = bytes;
                pages.push(vec![finding]);
            }
        }
    }
    pages
}

/// Returns the fields that a review adds to an MCP tool's result, with one page of its findings.
pub(super) fn structured(review: ReviewResults, page: usize) -> JsonObject {
    let findings = pages_of_findings(&review).into_iter().nth(page - 1).unwrap_or_default();
    let ReviewReport { gate, commit, unfinished, mut unread, .. } = review.into();
    unread.sort_by_key(|unread| !unread.blocks);
    unread.truncate(FINDINGS_PER_PAGE);
    let fields = [
        ("findings", json!(findings)),
        ("gate", json!(gate)),
        ("commit", json!(commit)),
        ("unfinished", json!(unfinished)),
        ("unread", json!(unread)),
    ];
    fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

fn finding(finding: &Finding) -> Value {
    let place = |place: &protocol::FindingLocation| json!({"file": place.file, "line": place.line, "removed": place.removed});
    json!({
        "id": finding.id,
        "status": finding.status,
        "severity": finding.severity,
        "reported_severity": finding.reported_severity,
        "pre_existing": finding.pre_existing,
        "new": finding.new,
        "title": finding.title,
        "file": finding.file,
        "line": (!finding.unplaced).then_some(finding.line),
        "places": finding.places.iter().map(place).collect::<Value>(),
        "quote": abridge(&finding.quote, TEXT_BYTES),
        "why": abridge(&finding.why, TEXT_BYTES),
        "evidence": abridge(&finding.evidence, TEXT_BYTES),
        "fix": abridge(&finding.fix, TEXT_BYTES),
        "proved": finding.is_proved(),
        "proof": finding.proof.as_ref().map(|proof| json!({
            "summary": review::proof_summary(proof),
            "command": proof.command,
            "files": proof.files,
            "output": proof.output,
            "patch": proof.patch,
        })),
        "dismissal": finding.dismissal.as_deref().map(|why| abridge(why, TEXT_BYTES)),
    })
}
