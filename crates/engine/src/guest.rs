//! Filters what the reader of a share link sees, unless the link includes the session's materials.
//!
//! Each value is rebuilt field by field, without `..`. A new field or event therefore does not
//! compile until someone decides whether a guest may see it.

use std::sync::Arc;

use protocol::{
    Change, ChangedFile, CheckedQuotation, Event, Finding, LogEntry, ParsedReviewReply, Proof,
    QuoteSource, ReplyChunk, SavedPage, SessionSpec, SessionStreamMessage, StreamDelta,
    TextWithQuotations, ToolGrant, Turn, Verdict, WebSearch, WorkspaceSnapshot,
};

use crate::Caller;

impl Caller {
    fn sees_materials(&self) -> bool {
        !matches!(self, Self::Guest(share) if !share.include_materials)
    }

    /// Returns the entry without the contents that this caller may not see. Entries are never
    /// dropped, so the log has no gaps.
    pub(crate) fn visible_event(&self, entry: LogEntry) -> LogEntry {
        let LogEntry { seq, at, event } = entry;
        LogEntry { seq, at, event: if self.sees_materials() { event } else { public_event(event) } }
    }

    pub(crate) fn visible_update(
        &self,
        update: Arc<SessionStreamMessage>,
    ) -> Option<Arc<SessionStreamMessage>> {
        if self.sees_materials() {
            return Some(update);
        }
        match &*update {
            SessionStreamMessage::Event(entry) => {
                Some(Arc::new(SessionStreamMessage::Event(self.visible_event(entry.clone()))))
            }
            SessionStreamMessage::Delta(StreamDelta { n: _, attempt: _, piece }) => {
                is_public_chunk(piece).then_some(update)
            }
        }
    }
}

/// Returns whether a guest may see the chunk. Thinking is hidden, because it quotes the context
/// freely.
fn is_public_chunk(chunk: &ReplyChunk) -> bool {
    match chunk {
        ReplyChunk::Text { text: _ }
        | ReplyChunk::Waiting { reason: _ }
        | ReplyChunk::Aside
        | ReplyChunk::Withdraw => true,
        ReplyChunk::Thinking { .. } | ReplyChunk::Step { .. } => false,
    }
}

fn public_event(event: Event) -> Event {
    match event {
        Event::Created { spec } => Event::Created { spec: Box::new(public_spec(*spec)) },
        Event::TurnFinished { turn } => Event::TurnFinished { turn: Box::new(public_turn(*turn)) },
        Event::Verdict { verdict } => {
            Event::Verdict { verdict: Box::new(public_verdict(*verdict)) }
        }
        Event::Answered { turn, quotes } => Event::Answered {
            turn: Box::new(public_turn(*turn)),
            quotes: quotes.into_iter().map(public_quote).collect(),
        },
        Event::Pooled { part, findings, left_out } => {
            Event::Pooled { part, findings: public_findings(findings), left_out }
        }
        Event::Setup { command: _, stage, output: _ } => {
            Event::Setup { command: "its setup".to_owned(), stage, output: String::new() }
        }
        Event::Proved { finding, proof } => Event::Proved { finding, proof: public_proof(&proof) },
        Event::Retested { finding, proof } => {
            Event::Retested { finding, proof: public_proof(&proof) }
        }
        Event::ContextAdded { documents: _ } => Event::ContextAdded { documents: Vec::new() },
        Event::FilesSaved { workspace, snapshot: _ } => {
            Event::FilesSaved { workspace, snapshot: WorkspaceSnapshot::default() }
        }
        // A query may repeat the context, and an address may have come from it.
        Event::Searched { seat, search: _, usage } => {
            Event::Searched { seat, search: WebSearch::default(), usage }
        }
        Event::PageSaved { page: _ } => Event::PageSaved { page: SavedPage::default() },
        Event::Checked { passed, output: _ } => Event::Checked { passed, output: String::new() },
        Event::Imported { config: _, reason } => {
            Event::Imported { config: serde_json::Value::Null, reason }
        }
        Event::State { state: _ }
        | Event::TurnStarted { number: _, round: _, seat: _ }
        | Event::TurnFailed { number: _, round: _, seat: _, failure: _, usage: _, retry_at: _ }
        | Event::SeatSkipped { seat: _, round: _, failure: _ }
        | Event::Summarised { seat: _, through_round: _, text: _, usage: _ }
        | Event::Abridged { seat: _, bytes: _ }
        | Event::Note { text: _ }
        | Event::Dismissed { finding: _, why: _, undo: _, repository: _ }
        | Event::Asked { seat: _, text: _ }
        | Event::Rebuttal { round: _, claims: _ }
        | Event::Requested { control_request: _ }
        | Event::Amended { amendment: _ }
        | Event::Continued { rounds: _, follow_up: _ }
        | Event::Forked { parent: _, turn: _ } => event,
    }
}

fn public_spec(spec: SessionSpec) -> SessionSpec {
    let tools = |tools: ToolGrant| ToolGrant {
        workspaces: tools.workspaces,
        network: tools.network,
        read: Vec::new(),
        folder: None,
        packages_from: None,
        granted_on: None,
    };
    SessionSpec {
        topic: spec.task().to_owned(),
        mode: spec.mode,
        seats: spec.seats,
        rounds: spec.rounds,
        style: spec.style,
        contrarian_every: spec.contrarian_every,
        judge_follows: spec.judge_follows,
        context_mode: spec.context_mode,
        options: spec.options,
        until_settled: spec.until_settled,
        interactive: spec.interactive,
        budget: spec.budget,
        tools: spec.tools.map(tools),
        web: spec.web,
        label: spec.label,
        max_retries: spec.max_retries,
        needs_every_seat: spec.needs_every_seat,
        mode_options: spec.mode_options,
        change: spec.change.map(|change| Arc::new(public_change(&change))),
        has_personal_background: spec.has_personal_background,
        team_background: None,
        context: Vec::new(),
        instructions: None,
        check: None,
        task_bytes: None,
    }
}

fn public_turn(turn: Turn) -> Turn {
    Turn {
        number: turn.number,
        round: turn.round,
        seat: turn.seat,
        agent: turn.agent,
        text: turn.text,
        stance: turn.stance,
        unreadable_vote: turn.unreadable_vote,
        conceded: turn.conceded,
        from_user: turn.from_user,
        // The cited sources are safe to show, because they hold only what the turn's text says.
        sources: turn.sources,
        review: turn.review.map(|blocks| {
            Box::new(ParsedReviewReply {
                findings: public_findings(blocks.findings),
                set_aside: public_findings(blocks.set_aside),
                checks: blocks.checks,
                problem: blocks.problem,
            })
        }),
        cut: turn.cut,
        tools_refused: turn.tools_refused,
        usage: turn.usage,
        thinking: String::new(),
        steps: Vec::new(),
    }
}

/// Returns the change without its contents. A guest sees only the files' names, and the lines that
/// findings quote.
fn public_change(change: &Change) -> Change {
    let file = |file: &ChangedFile| ChangedFile {
        path: file.path.clone(),
        renamed_from: file.renamed_from.clone(),
        notes: file.notes.clone(),
        part: file.part,
        digest: String::new(),
        hunks: Vec::new(),
    };
    Change {
        files: change.files.iter().map(file).collect(),
        unread: change.unread.clone(),
        earlier: public_findings(change.earlier.clone()),
        branch: None,
        guidance: None,
        commit_messages: String::new(),
        pull_request: None,
        snapshot: None,
        archive: None,
        is_searchable: change.is_searchable,
        notes: change.notes.clone(),
        settings_digest: String::new(),
        read_before: change.read_before.clone(),
        dormant: Vec::new(),
        found_at_start: Vec::new(),
        commit: change.commit.clone(),
        uncommitted: change.uncommitted,
        digest: change.digest.clone(),
        superseded: Vec::new(),
    }
}

fn public_findings(findings: Vec<Finding>) -> Vec<Finding> {
    let public = |finding: Finding| Finding {
        id: finding.id,
        file: finding.file,
        line: finding.line,
        end_line: finding.end_line,
        removed: finding.removed,
        quote: finding.quote,
        places: finding.places,
        unplaced: finding.unplaced,
        severity: finding.severity,
        reported_severity: finding.reported_severity,
        severity_reason: finding.severity_reason,
        pre_existing: finding.pre_existing,
        found_by_code: finding.found_by_code,
        checked_against: finding.checked_against,
        dismissed_for_repository: finding.dismissed_for_repository,
        status_before_dismissal: finding.status_before_dismissal,
        title: finding.title,
        why: finding.why,
        fix: finding.fix,
        also: finding.also,
        found_by: finding.found_by,
        status: finding.status,
        evidence: finding.evidence,
        checker: finding.checker,
        dismissal: finding.dismissal,
        new: finding.new,
        fingerprint: finding.fingerprint,
        part: finding.part,
        proof: finding.proof.as_deref().map(public_proof),
        commands: Vec::new(),
        replies: Vec::new(),
        excerpt: String::new(),
    };
    findings.into_iter().map(public).collect()
}

/// Returns only a proof's outcome, because its test, output and patch show the code.
fn public_proof(proof: &Proof) -> Box<Proof> {
    Box::new(Proof { state: proof.state, ..Proof::default() })
}

fn public_verdict(verdict: Verdict) -> Verdict {
    let points = |points: Vec<TextWithQuotations>| points.into_iter().map(public_point).collect();
    Verdict {
        question: verdict.question,
        missing: verdict.missing,
        ruling: verdict.ruling,
        summary: verdict.summary,
        answer: public_point(verdict.answer),
        other_answer: verdict.other_answer.map(public_point),
        option: verdict.option,
        next_step: points(verdict.next_step),
        missing_facts: points(verdict.missing_facts),
        claims: verdict.claims,
        claims_note: verdict.claims_note,
        seats_note: verdict.seats_note,
        agreed: points(verdict.agreed),
        disputed: points(verdict.disputed),
        changed_minds: points(verdict.changed_minds),
        would_change: points(verdict.would_change),
        votes: verdict.votes,
        cut: verdict.cut,
        partly_checked: verdict.partly_checked,
        headings: verdict.headings,
    }
}

fn public_point(point: TextWithQuotations) -> TextWithQuotations {
    TextWithQuotations {
        text: point.text,
        quotes: point.quotes.into_iter().map(public_quote).collect(),
    }
}

/// Returns the quote as a guest sees it. A quote from the context shows only the quoted words,
/// without the sentence around them.
fn public_quote(quote: CheckedQuotation) -> CheckedQuotation {
    CheckedQuotation {
        sentence: match quote.source {
            Some(QuoteSource::Context | QuoteSource::File | QuoteSource::Page) => {
                quote.passage.clone()
            }
            _ => quote.sentence,
        },
        text: quote.text,
        turn: quote.turn,
        found: quote.found,
        source: quote.source,
        passage: quote.passage,
        reason: quote.reason,
        // The reader of a share link is not told the names of the attached files. A web page's
        // address is what makes its quotation worth anything.
        document: quote.document.filter(|_| quote.source == Some(QuoteSource::Page)),
        at: quote.at,
    }
}
