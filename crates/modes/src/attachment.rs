//! Turns an earlier session or a recorded decision into a context document for the models. Neither
//! document names a model.

use protocol::{Document, Event, Verdict, archive::SessionMetadata, prose::with_closed_fence};
use transcript::Transcript;

use crate::wording::paragraphs;

const DECISION_NAME: &str = "recorded decision";

/// Renders a verdict for the models to read: the answer, its further sections and the disputed
/// claims.
pub(crate) fn verdict_text(verdict: &Verdict) -> String {
    let mut parts = vec![with_closed_fence(&verdict.answer.text)];
    for (heading, points) in verdict.sections() {
        let own = points.iter().filter(|point| !verdict.repeats_claim(point));
        let items: String = own.map(|point| format!("\n- {}", point.text)).collect();
        if !items.is_empty() {
            parts.push(format!("## {heading}{items}"));
        }
    }
    for claim in &verdict.claims {
        if claim.cells.iter().any(|cell| cell.stand == protocol::ClaimSide::Disputes) {
            let mut line = format!("Disputed: {}", claim.text);
            if let Some(reason) = &claim.holds_because {
                line += &format!("\nFor: {reason}");
            }
            if let Some(reason) = &claim.disputes_because {
                line += &format!("\nAgainst: {reason}");
            }
            parts.push(line);
        }
    }
    paragraphs(parts.iter().map(String::as_str))
}

fn decision_text(metadata: &SessionMetadata) -> Option<String> {
    let day = metadata.decided_on.map(|day| format!(" on {day}")).unwrap_or_default();
    let decision = metadata.decision.as_ref().map(|text| format!("What was decided{day}: {text}"));
    let outcome = metadata.outcome_text().map(|text| format!("The outcome: {text}"));
    let parts: Vec<String> = decision.into_iter().chain(outcome).collect();
    (!parts.is_empty()).then(|| parts.join("\n\n"))
}

/// Returns a document with the session's decision and outcome, or `None` if there is nothing that
/// its models have not already been sent.
pub fn decision_document(transcript: &Transcript, metadata: &SessionMetadata) -> Option<Document> {
    let last_sent =
        transcript.documents().filter(|it| it.name.as_deref() == Some(DECISION_NAME)).last();
    let withdrawn =
        || last_sent.map(|_| "The decision that was recorded has been removed.".to_owned());
    let text = decision_text(metadata).or_else(withdrawn)?;
    let has_changed = last_sent.is_none_or(|last_sent| last_sent.text != text);
    has_changed.then(|| Document { name: Some(DECISION_NAME.to_owned()), ..Document::pasted(text) })
}

/// Returns a document with a session's questions, answers, decision and outcome. The session's
/// turns and its own context are left out.
pub fn session_document(transcript: &Transcript, metadata: &SessionMetadata) -> Document {
    let day = transcript.created_at.strftime("%Y-%m-%d");
    let mut parts = vec![
        format!("An earlier session with AI models, from {day}."),
        format!("The question: {}", transcript.spec.task()),
    ];

    let mut has_answer = false;
    // If a question has several answers, only the last is kept, because it replaced the others.
    let mut last_answer = None;
    for entry in &transcript.entries {
        match &entry.event {
            Event::Verdict { verdict } => {
                let text = format!("The answer:\n\n{}", verdict_text(verdict));
                match last_answer {
                    Some(index) => parts[index] = text,
                    None => {
                        last_answer = Some(parts.len());
                        parts.push(text);
                    }
                }
                has_answer = true;
            }
            Event::Continued { follow_up: Some(text), .. } | Event::Asked { text, .. } => {
                last_answer = None;
                parts.push(format!("A follow-up: {text}"));
            }
            Event::Answered { turn, .. } => parts.push(format!("The reply:\n\n{}", turn.text)),
            _ => {}
        }
    }

    if !has_answer {
        let result = transcript
            .as_review()
            .as_ref()
            .map(review::prompts::for_question)
            .or_else(|| transcript.result_text())
            .map(|text| format!("The result:\n\n{text}"));
        parts.push(result.unwrap_or_else(|| "It has no answer.".to_owned()));
    }
    if let Some(objections) = transcript.objections() {
        parts.push(format!("Objections that stood:\n\n{}", objections.text));
    }
    if let Some(decision) = decision_text(metadata) {
        parts.push(decision);
    }
    Document {
        name: Some(format!("{}{}", Document::SESSION_PREFIX, transcript.id)),
        ..Document::pasted(parts.join("\n\n"))
    }
}
