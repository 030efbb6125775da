//! Builds the JSON that the MCP tools return about a session.

use protocol::{InvalidInput, text::clip};
use serde_json::{Value, json};
use transcript::{ClaimRow, FinalAnswer, Footnote, Transcript};

/// The maximum size of one text field in a result. Clients refuse or truncate a result of more than
/// about 25,000 tokens.
const PAGE_BYTES: usize = 20_000;

/// Returns the session's progress and results. Long texts are split into pages, and `page`, which
/// counts from 1, selects the one to return.
pub(super) fn session(
    transcript: &Transcript,
    origin: Option<&str>,
    with_transcript: bool,
    page: usize,
) -> Result<Value, InvalidInput> {
    let has_ended = !transcript.state.is_active();
    let review = transcript.review().filter(|_| has_ended);
    let last_exchange = transcript.quick_replies().pop().filter(|_| has_ended);
    let mut texts = vec![
        ("verdict", transcript.current_verdict_markdown()),
        ("result", transcript.result().filter(|_| has_ended).map(|turn| turn.text.clone())),
        ("review", review.as_ref().map(review::ReviewResults::markdown)),
        ("objections", transcript.objections().map(|turn| turn.marked_text())),
        ("answer_to_question", last_exchange.map(|last| transcript.reply_markdown(&last))),
    ];
    if with_transcript {
        texts.push(("transcript", Some(transcript.markdown(&transcript.spec.topic))));
    }

    let page_counts = texts.iter().filter_map(|(_, text)| Some(pages(text.as_deref()?).len()));
    let last_page =
        page_counts.chain(review.as_ref().map(super::reviews::pages)).max().unwrap_or(0).max(1);
    if !(1..=last_page).contains(&page) {
        return Err(InvalidInput::new(
            "page",
            format!("This result has the pages 1 to {last_page}."),
        ));
    }

    let answer = transcript.verdict().and(transcript.answer()).filter(|_| page == 1);
    let mut result = json!({
        "session_id": transcript.id,
        "url": origin.map(|origin| format!("{origin}/s/{}", transcript.id)),
        "status": transcript.state.status(),
        "finished": has_ended,
        "detail": transcript.explain_state(),
        "round": transcript.round(),
        "rounds": transcript.spec.rounds,
        "last_turn": transcript.turns().next_back().map_or(0, |turn| turn.number),
        "spend": transcript.spend.to_string(),
        "answer": answer.as_ref().map(structured),
        "page": page,
        "pages": last_page,
        "next_page": (page < last_page).then_some(page + 1),
    });
    if let Some(review) = review {
        for (field, value) in super::reviews::structured(review, page) {
            result[field] = value;
        }
    }
    for (field, text) in texts {
        result[field] = json!(text.as_deref().and_then(|text| pages(text).get(page - 1).copied()));
    }
    Ok(result)
}

/// Returns the answer as JSON, without its main text, which is in the result's `verdict` field.
fn structured(answer: &FinalAnswer) -> Value {
    let claim = |row: &ClaimRow| {
        let cells = answer.claims.seats.iter().zip(&row.cells);
        let models: serde_json::Map<String, Value> =
            cells.map(|(seat, cell)| (answer.names.with_role(seat), cell.label().into())).collect();
        json!({"text": row.claim.text, "decisive": row.claim.decisive, "agreement": row.summary, "models": models})
    };
    let unverified = |Footnote { quote, .. }: &Footnote| {
        Some(json!({"quote": clip(&quote.text, 500), "warning": quote.warning()?}))
    };
    let section = |section: &transcript::SectionAfterAnswer| {
        let items: Vec<&str> = section.items.iter().map(|(_, text)| text.as_str()).collect();
        json!({"heading": section.heading, "items": items})
    };
    json!({
        "question": clip(&answer.question, 2_000),
        "summary": answer.summary,
        "cautions": answer.cautions,
        "rulings": answer.rulings,
        "disagreements": answer.disagreements,
        "sections": answer.sections.iter().filter(|it| it.is_list).map(section).collect::<Vec<_>>(),
        "claims": answer.claims.rows.iter().map(claim).collect::<Vec<_>>(),
        "unverified_quotations": answer.footnotes.iter().filter_map(unverified).collect::<Vec<_>>(),
    })
}

/// Splits `text` into pages without losing anything. A page ends at a line break if there is one in
/// its second half.
fn pages(text: &str) -> Vec<&str> {
    let mut pages = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        let window = clip(rest, PAGE_BYTES);
        let line_end =
            window.rfind('\n').filter(|index| *index > PAGE_BYTES / 2 && window.len() < rest.len());
        let (page, after) = rest.split_at(line_end.map_or(window.len(), |index| index + 1));
        pages.push(page);
        rest = after;
    }
    pages
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_end_with_a_line_and_lose_nothing() {
        let text = "A line of the answer, with é.\n".repeat(2_000) + &"é".repeat(30_000);
        let pages = pages(&text);
        assert_eq!(pages.concat(), text);
        assert!(pages[0].ends_with('\n') && pages.iter().all(|page| page.len() <= PAGE_BYTES));
    }
}
