use leptos::prelude::*;
use protocol::{Event, Point, Quote, Role, Transcript, Verdict, Votes};

use super::live::{Live, Purpose};
use crate::Erase;

/// The event that holds the verdict on the session as it stands.
pub(super) fn standing_verdict(transcript: &Transcript) -> Option<i64> {
    let mut verdicts =
        transcript.entries.iter().filter(|entry| matches!(entry.event, Event::Verdict { .. }));
    verdicts.next_back().map(|entry| entry.seq).filter(|seq| *seq > transcript.continued_at)
}

#[component]
pub(super) fn VerdictCard(live: Live, verdict: Verdict, seq: i64) -> impl IntoView {
    let (cautions, judge) = live.transcript.with_untracked(|transcript| {
        let cautions = verdict.cautions(&transcript.spec);
        let wrote = transcript.all_turns().rfind(|(at, turn)| *at < seq && turn.seat.is_judge());
        let seated = transcript.spec.seat_in(Role::Judge).map(|seat| &seat.agent);
        (cautions, wrote.map(|(_, turn)| &turn.agent).or(seated).map(|agent| agent.label()))
    });
    let is_standing = live.memo(move |transcript| {
        live.purpose != Purpose::Comparison && standing_verdict(transcript) == Some(seq)
    });
    let mut html = live.html_of(seq).into_iter();
    let mut point = |point: &Point| {
        let quotes = point
            .quotes
            .iter()
            .map(|quote| view! { <Quotation live quote=quote.clone() /> })
            .collect_view();
        (html.next().unwrap_or_default().show(), quotes).erased()
    };
    let answer = point(&verdict.answer);
    let other = verdict
        .other_answer
        .as_ref()
        .map(|other| view! { <h3>"Read in the other order"</h3> {point(other)} });
    let section = |(heading, points): (&'static str, &[Point])| {
        let items = points.iter().map(|one| view! { <li>{point(one)}</li> }).collect_view();
        (!points.is_empty()).then(|| view! { <h3>{heading}</h3> <ul>{items}</ul> })
    };
    let sections = verdict.sections().map(section).collect_view();
    view! {
        <section class="verdict" id=move || is_standing.get().then_some("verdict")>
            <header><h2 class="label">"Verdict"</h2> <span class="faint">{judge}</span></header>
            {cautions.into_iter().map(|text| view! { <p class="callout"><crate::parts::Advice text /></p> }).collect_view()}
            {verdict.ruling.as_ref().map(|ruling| view! { <p class="ruling">{ruling.explain()}</p> })}
            <div class="answer">{answer}</div>
            {other}
            {verdict.votes.clone().map(|votes| view! { <VoteTable votes /> })}
            {sections}
        </section>
    }.erased()
}

#[component]
fn Quotation(live: Live, quote: Quote) -> impl IntoView {
    let link = quote.turn.map(|number| {
        let source = live.transcript.with_untracked(|transcript| transcript.cite(number));
        let page =
            if live.purpose == Purpose::Comparison { live.base.get_value() } else { String::new() };
        view! { <a href=format!("{page}#turn-{number}")>{source}</a> }
    });
    view! {
        <blockquote class="quote" class:unfound=!quote.found>
            <q dir="auto">{quote.text}</q> " " {link} " "
            {(!quote.found).then(|| view! { <strong>"not found in the transcript"</strong> })}
        </blockquote>
    }
}

#[component]
pub(super) fn VoteTable(votes: Votes) -> impl IntoView {
    let row = |tally: protocol::Tally| view! { <tr><th scope="row">{tally.option}</th><td>{tally.opening}</td><td>{tally.closing}</td></tr> };
    view! {
        <table class="figures votes">
            <thead><tr><th>"Votes"</th><th>"Opening"</th><th>"Final"</th></tr></thead>
            <tbody>{votes.rows().into_iter().map(row).collect_view()}</tbody>
        </table>
    }
}
