//! A follow-up that one model answers, in one call.

use leptos::prelude::*;
use protocol::Quote;
use transcript::Transcript;

use super::{
    live::{Live, Purpose},
    turn::OpenTurnCard,
    verdict::{Footnotes, answer_html},
};
use crate::{
    Erase,
    parts::{Advice, copy_text_button},
};

#[derive(Clone, PartialEq)]
enum Outcome {
    Waiting,
    /// With the event that stored the reply, and the model that wrote it.
    Answered {
        seq: i64,
        author: String,
        text: String,
        quotes: Vec<Quote>,
    },
    Unanswered(String),
}

fn outcome(transcript: &Transcript, seq: i64) -> Option<Outcome> {
    let exchanges = transcript.exchanges();
    let is_open = transcript.open_question.is_some() && exchanges.last()?.seq == seq;
    let exchange = exchanges.iter().find(|exchange| exchange.seq == seq)?;
    Some(match exchange.answer {
        Some((seq, turn)) => Outcome::Answered {
            seq,
            author: transcript.byline(&turn.seat, &turn.author()),
            text: turn.text.clone(),
            quotes: exchange.quotes.to_vec(),
        },
        None if is_open => Outcome::Waiting,
        None => {
            let why = exchange.failure.map_or("", |failure| &failure.message);
            Outcome::Unanswered(format!("It was not answered. {why}"))
        }
    })
}

/// `seq` is the event that asked it.
#[component]
pub(super) fn QuickReply(live: Live, seq: i64) -> impl IntoView {
    let (asked, is_first) = live.transcript.with_untracked(|transcript| {
        let exchanges = transcript.exchanges();
        let own = exchanges.iter().position(|exchange| exchange.seq == seq);
        (own.map(|at| exchanges[at].text.to_owned()), own == Some(0))
    });
    let outcome = live.memo(move |transcript| outcome(transcript, seq));
    let answering = live.memo(move |transcript| {
        let open = transcript.open.iter().find(|open| open.is_answer());
        open.filter(|_| *outcome.read() == Some(Outcome::Waiting)).cloned()
    });
    let show = move |outcome| match outcome {
        Outcome::Waiting => ().erased(),
        Outcome::Unanswered(text) => view! { <p class="error"><Advice text /></p> }.erased(),
        Outcome::Answered { seq, author, text, quotes } => {
            let reply = live.transcript.with_untracked(|it| it.reply_from(seq, &text, &quotes));
            let markdown = reply.markdown(transcript::ClaimDetail::Short);
            let copy = (live.purpose == Purpose::Page)
                .then(|| copy_text_button("the reply".to_owned(), move || markdown.clone()));
            view! {
                <section class="verdict quick">
                    <header><h2 class="label">"Quick reply"</h2> <span class="faint">{author}</span> {copy}</header>
                    {reply.cautions.iter().map(|text| view! { <p class="callout">{text.clone()}</p> }).collect_view()}
                    <div class="answer">{answer_html(live, seq, 0)}</div>
                    <Footnotes live seq footnotes=reply.footnotes />
                </section>
            }
            .erased()
        }
    };
    view! {
        <section class="exchange" id=(is_first && live.purpose == Purpose::Page).then_some("questions")>
            <div class="plain asked" dir="auto">{asked}</div>
            {move || answering.get().map(|open| untrack(|| view! { <OpenTurnCard live open /> }))}
            {move || outcome.get().map(|outcome| untrack(|| show(outcome)))}
        </section>
    }
    .erased()
}
