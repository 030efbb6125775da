//! Exports a session's current result as one HTML file, for someone who will not read the whole
//! session.

use leptos::prelude::*;
use protocol::text::{headline, moment};
use transcript::{ClaimsVerbosity, Transcript};

use super::{export::document, html::SanitisedHtml, rendering::to_html};
use crate::IntoErasedView;

/// Returns the session's current result, without its turns, as an HTML document, or `None` if the
/// session has no result.
pub async fn brief_html(
    transcript: &Transcript,
    title: &str,
    style: &'static str,
) -> Option<String> {
    let (markdown, question, authors) = match transcript.review() {
        Some(review) => (review.markdown(), None, "Written by AI models.".to_owned()),
        None => {
            let answer = transcript.answer()?;
            (answer.markdown(ClaimsVerbosity::Short), Some(answer.question), answer.authors)
        }
    };
    let follow_up = question.filter(|question| *question != transcript.spec.topic);
    let heading = headline(follow_up.as_deref().unwrap_or(title), 300);
    let topic =
        follow_up.map(|_| format!("A follow-up to: {}", headline(&transcript.spec.topic, 300)));
    let origin = format!(
        "{authors} From the modelrunner session {}, {}.",
        transcript.id,
        moment(transcript.created_at)
    );
    let html = to_html(vec![markdown]).await.pop().map(SanitisedHtml::with_highlighted_warnings);
    let body = || {
        view! {
            <article class="brief">
                <h1 dir="auto">{heading}</h1>
                {topic.map(|text| view! { <p class="faint" dir="auto">{text}</p> })}
                {html.map(SanitisedHtml::show)}
                <p class="faint">{origin}</p>
            </article>
        }
        .erased()
    };
    Some(document(title, style, body))
}
