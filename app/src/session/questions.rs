//! Quick replies, which are follow-up questions that one model answers in one call.

use leptos::prelude::*;
use protocol::CheckedQuotation;
use transcript::Transcript;

use super::{
    live::{LiveSession, TranscriptRenderTarget},
    turn::OpenTurnCard,
    verdict::{Footnotes, answer_html},
};
use crate::{
    IntoErasedView,
    parts::{MessageText, copy_text_button},
};

#[derive(Clone, PartialEq)]
enum FollowUpQuestionState {
    Waiting,
    /// The question was answered. `seq` is the event that stored the reply, and `author` names the
    /// model that wrote it.
    Answered {
        seq: i64,
        author: String,
        text: String,
        quotes: Vec<CheckedQuotation>,
    },
    Unanswered(String),
}

fn reply_state(transcript: &Transcript, seq: i64) -> Option<FollowUpQuestionState> {
    let quick_replies = transcript.quick_replies();
    let is_open = transcript.open_question.is_some() && quick_replies.last()?.seq == seq;
    let exchange = quick_replies.iter().find(|exchange| exchange.seq == seq)?;
    Some(match exchange.answer {
        Some((seq, turn)) => FollowUpQuestionState::Answered {
            seq,
            author: transcript.byline(&turn.seat, &turn.author()),
            text: turn.text.clone(),
            quotes: exchange.quotes.to_vec(),
        },
        None if is_open => FollowUpQuestionState::Waiting,
        None => {
            let reason = exchange.failure.map_or("", |failure| &failure.message);
            FollowUpQuestionState::Unanswered(format!("It was not answered. {reason}"))
        }
    })
}

/// Renders a question and its quick reply. `seq` is the sequence number of the event that asked the
/// question.
#[component]
pub(super) fn QuickReply(live: LiveSession, seq: i64) -> impl IntoView {
    let (asked, is_first) = live.transcript.with_untracked(|transcript| {
        let quick_replies = transcript.quick_replies();
        let position = quick_replies.iter().position(|exchange| exchange.seq == seq);
        (position.map(|index| quick_replies[index].text.to_owned()), position == Some(0))
    });
    let reply_state = live.memo(move |transcript| reply_state(transcript, seq));
    let answering = live.memo(move |transcript| {
        let open = transcript.open.iter().find(|open| open.is_answer());
        open.filter(|_| *reply_state.read() == Some(FollowUpQuestionState::Waiting)).cloned()
    });
    let show = move |reply_state| match reply_state {
        FollowUpQuestionState::Waiting => ().erased(),
        FollowUpQuestionState::Unanswered(text) => {
            view! { <p class="error"><MessageText text /></p> }.erased()
        }
        FollowUpQuestionState::Answered { seq, author, text, quotes } => {
            let reply = live
                .transcript
                .with_untracked(|transcript| transcript.reply_from(seq, &text, &quotes));
            let markdown = reply.markdown(transcript::ClaimsVerbosity::Short);
            let copy = (live.render_target == TranscriptRenderTarget::Page)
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
        <section class="exchange" id=(is_first && live.render_target == TranscriptRenderTarget::Page).then_some("questions")>
            <div class="plain asked" dir="auto">{asked}</div>
            {move || answering.get().map(|open| untrack(|| view! { <OpenTurnCard live open /> }))}
            {move || reply_state.get().map(|reply_state| untrack(|| show(reply_state)))}
        </section>
    }
    .erased()
}
