//! The card for a judge's verdict: the answer, votes, disagreements, claims and footnotes.

use leptos::prelude::*;
use protocol::{OpeningAndFinalVotes, QuoteSource, SeatId, Verdict};
use transcript::{ClaimsVerbosity, Disagreement, Footnote, SectionAfterAnswer, Transcript};

use super::live::{LiveSession, TranscriptRenderTarget};
use crate::{
    IntoErasedView,
    parts::{MessageText, copy_text_button},
};

/// Returns the sequence number of the latest verdict, or `None` if there is none since the session
/// was last continued.
#[cfg(feature = "ssr")]
pub(super) fn current_verdict(transcript: &Transcript) -> Option<i64> {
    latest_verdict(transcript).filter(|seq| *seq > transcript.continued_at)
}

fn latest_verdict(transcript: &Transcript) -> Option<i64> {
    transcript.verdicts().next_back().map(|(seq, _)| seq)
}

/// Whether another verdict has since been written on the same question.
fn is_replaced(transcript: &Transcript, seq: i64) -> bool {
    let later = transcript.entries.iter().filter(|entry| entry.seq > seq);
    let next = later.map(|entry| &entry.event).find(|event| {
        matches!(event, protocol::Event::Verdict { .. } | protocol::Event::Continued { .. })
    });
    matches!(next, Some(protocol::Event::Verdict { .. }))
}

#[component]
pub(super) fn VerdictCard(live: LiveSession, verdict: Verdict, seq: i64) -> impl IntoView {
    let answer = live.transcript.with_untracked(|transcript| transcript.answer_from(seq, &verdict));
    let is_latest = live.memo(move |transcript| latest_verdict(transcript) == Some(seq));
    let is_replaced = live.memo(move |transcript| is_replaced(transcript, seq));
    let has_anchors = live.render_target != TranscriptRenderTarget::Comparison;
    let anchor = move || {
        let anchor = if is_latest.get() { "verdict".to_owned() } else { format!("verdict-{seq}") };
        has_anchors.then_some(anchor)
    };
    let claims_anchor = Memo::new(move |_| (has_anchors && is_latest.get()).then_some("claims"));
    let label = move || if is_replaced.get() { "Replaced answer" } else { "Answer" };
    let judge = format!(
        "{}, as judge{}",
        answer.names.model(&SeatId::Judge),
        live.transcript
            .with_untracked(|transcript| judge_turns_label(transcript, seq))
            .unwrap_or_default()
    );
    let markdown = answer.markdown(ClaimsVerbosity::Short);
    let copy = (live.render_target == TranscriptRenderTarget::Page)
        .then(|| copy_text_button("the answer".to_owned(), move || markdown.clone()));
    let section = |SectionAfterAnswer { heading, items, is_list, .. }: &SectionAfterAnswer| {
        let items = items.iter().map(|(index, _)| answer_html(live, seq, *index));
        let items = if *is_list {
            view! { <ul>{items.map(|item| view! { <li>{item}</li> }).collect_view()}</ul> }.erased()
        } else {
            items.collect_view().erased()
        };
        view! { <h3 dir="auto">{heading.clone()}</h3> {items} }
    };
    view! {
        <section class="verdict" id=anchor>
            <header><h2 class="label">{label}</h2> <span class="faint">{judge}</span> {copy}</header>
            {(!has_anchors).then(|| view! { <p class="faint" dir="auto">{protocol::text::headline(&answer.question, 400)}</p> })}
            {answer.cautions.iter().map(|text| view! { <p class="callout"><MessageText text=text.clone() /></p> }).collect_view()}
            <div class="answer">{answer_html(live, seq, 0)}</div>
            {answer.rulings.iter().map(|text| view! { <p class="ruling" dir="auto">{text.clone()}</p> }).collect_view()}
            {answer.votes.clone().map(|votes| view! { <VoteTable votes /> })}
            {disagreements(&answer.disagreements)}
            {answer.sections.iter().map(section).collect_view()}
            {super::claims::table(live, &answer, claims_anchor)}
            <Footnotes live seq footnotes=answer.footnotes.clone() />
            {answer.notes.iter().map(|text| view! { <p class="faint claims-note">{text.clone()}</p> }).collect_view()}
        </section>
    }.erased()
}

/// Renders one text of the verdict or quick reply that event `seq` stored, with links to its
/// footnotes. `index` 0 is the answer itself, and a verdict's other points follow in reading order.
pub(super) fn answer_html(live: LiveSession, seq: i64, index: usize) -> AnyView {
    let html = live.html.with_value(|html| html.get(&seq)?.get(index).cloned()).unwrap_or_default();
    html.with_footnote_links(&live.address(&format!("quote-{seq}-"))).show().erased()
}

fn disagreements(all: &[Disagreement]) -> Option<AnyView> {
    let one = |Disagreement { claim, sides, resolution }: &Disagreement| {
        let sides = sides.iter().map(|side| (side.who.clone(), side.reason.clone()));
        let resolution =
            resolution.clone().map(|text| (Disagreement::RESOLUTION_LABEL.to_owned(), text));
        let row = |(who, text): (String, String)| view! { <dt>{who}</dt> <dd dir="auto"><MessageText text /></dd> };
        view! {
            <div class="disagreement">
                <h4 dir="auto"><MessageText text=claim.clone() /></h4>
                <dl>{sides.chain(resolution).map(row).collect_view()}</dl>
            </div>
        }
    };
    (!all.is_empty()).then(|| {
        view! { <h3>{Disagreement::HEADING}</h3> {all.iter().map(one).collect_view()} }.erased()
    })
}

/// Returns a label with the numbers of the judge's turns for the verdict at `seq`. Without the
/// label, the turn numbers on the page would seem to have gaps.
fn judge_turns_label(transcript: &Transcript, seq: i64) -> Option<String> {
    let since = transcript
        .verdicts()
        .rfind(|(event_seq, _)| *event_seq < seq)
        .map_or(0, |(event_seq, _)| event_seq);
    let turns = transcript
        .all_turns()
        .filter(|(event_seq, turn)| (since..seq).contains(event_seq) && turn.seat == SeatId::Judge);
    match Vec::from_iter(turns.map(|(_, turn)| turn.number))[..] {
        [] => None,
        [only] => Some(format!(" · turn {only}")),
        [first, .., last] => Some(format!(" · turns {first} to {last}")),
    }
}

#[component]
pub(super) fn Footnotes(live: LiveSession, seq: i64, footnotes: Vec<Footnote>) -> impl IntoView {
    let footnote = |Footnote { number, quote, source }: &Footnote| {
        let address = match (quote.turn, quote.source) {
            (Some(turn), _) => Some(live.address(&format!("turn-{turn}"))),
            (None, Some(QuoteSource::Context)) => live.passage_address("", &quote.text),
            (None, Some(QuoteSource::Page | QuoteSource::File)) => {
                quote.document.as_ref().and_then(|name| live.passage_address(name, &quote.text))
            }
            _ => None,
        };
        let words_in_turn = quote.passage.clone().filter(|_| quote.turn.is_some());
        let (before, words, after) = quote.in_sentence();
        let [before, words, after] = [before, words, after].map(str::to_owned);
        let anchor = (live.render_target != TranscriptRenderTarget::Comparison)
            .then(|| format!("quote-{seq}-{number}"));
        view! {
            <li class="quote" class:unfound=!quote.found id=anchor>
                <q dir="auto">{(!before.is_empty()).then_some(before)}<mark>{words}</mark>{(!after.is_empty()).then_some(after)}</q>
                " " {source.clone().map(|source| view! { <a href=address data-words=words_in_turn dir="auto">{source}</a> })} " "
                {quote.warning().map(|warning| view! { <strong>{format!("⚠ {warning}")}</strong> })}
            </li>
        }
    };
    (!footnotes.is_empty()).then(|| {
        view! { <h3>{Footnote::heading(&footnotes)}</h3> <ol class="footnotes">{footnotes.iter().map(footnote).collect_view()}</ol> }.erased()
    })
}

#[component]
pub(super) fn VoteTable(votes: OpeningAndFinalVotes) -> impl IntoView {
    let row = |tally: protocol::OptionVoteCounts| view! { <tr><th scope="row">{tally.option}</th><td>{tally.opening}</td><td>{tally.closing}</td></tr> };
    view! {
        <table class="figures votes">
            <thead><tr><th>"Votes"</th><th>"Opening"</th><th>"Final"</th></tr></thead>
            <tbody>{votes.rows().into_iter().map(row).collect_view()}</tbody>
        </table>
        {votes.caution().map(|text| view! { <p class="callout">{text}</p> })}
    }
}
