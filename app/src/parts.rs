//! Components that several pages share.

use jiff::Timestamp;
use leptos::prelude::*;
use protocol::{
    SessionState, SessionSummary,
    archive::SearchMatch,
    text::{count, moment},
};

use crate::{IntoErasedView, browser, escape_for_url};

#[component]
pub fn StatusBadge(state: SessionState) -> impl IntoView {
    view! { <span class=format!("status {}", state.status())>{state.status().as_str()}</span> }
}

/// Renders a message, showing the parts between backticks as `<code>`.
#[component]
pub fn MessageText(#[prop(into)] text: String) -> impl IntoView {
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => part.to_owned().erased(),
        _ => view! { <code>{part.to_owned()}</code> }.erased(),
    };
    text.split('`').enumerate().filter(|(_, part)| !part.is_empty()).map(part).collect_view()
}

/// Renders a timestamp, in UTC on the server and in the browser's time zone after hydration.
#[component]
pub fn LocalTime(at: Timestamp, #[prop(optional)] time_only: bool) -> impl IntoView {
    let clock = jiff::tz::Offset::UTC.to_datetime(at).time();
    let text = RwSignal::new(if time_only { format!("{clock:.0} UTC") } else { moment(at) });
    Effect::new(move || text.set(browser::local_time(at, !time_only)));
    view! { <time datetime=at.to_string() data-time-only=time_only>{text}</time> }
}

/// A button that copies the text of the element that the CSS selector `from` matches. The button is
/// hidden without JavaScript.
#[component]
pub fn CopyButton(#[prop(into)] from: String, #[prop(into)] what: String) -> impl IntoView {
    view! { <button type="button" class="quiet scripted icon-copy" data-copies=from>"Copy"<span class="unseen">{format!(" {what}")}</span></button> }
}

/// Renders a button that copies the string that `text` returns.
pub fn copy_text_button(what: String, text: impl Fn() -> String + Send + 'static) -> AnyView {
    let copy = move |click: leptos::ev::MouseEvent| {
        browser::copy(event_target::<web_sys::Element>(&click), &text())
    };
    view! { <button type="button" class="quiet scripted icon-copy" aria-label=format!("Copy {what}") on:click=copy>"Copy"</button> }.erased()
}

/// Escapes HTML for the few places where Leptos writes text verbatim, such as inside a
/// `<textarea>`.
pub fn escape_html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

/// Renders the options of a `<select>` from pairs of a value and a label.
pub fn options(chosen: &str, choices: impl IntoIterator<Item = (String, String)>) -> AnyView {
    let option = |(value, label): (String, String)| {
        let selected = value == chosen;
        view! { <option value=value selected=selected>{label}</option> }
    };
    choices.into_iter().map(option).collect_view().erased()
}

/// Returns a pair for [`options`] whose label is the same as its value.
pub fn as_choice(value: impl ToString) -> (String, String) {
    (value.to_string(), value.to_string())
}

#[component]
pub fn Tags(tags: Vec<String>) -> impl IntoView {
    let tag = |tag: String| view! { <a class="tag" href=crate::link(format!("/archive?tag={}", escape_for_url(&tag)))>{tag.clone()}</a> };
    tags.into_iter().map(tag).collect_view()
}

#[component]
pub fn SessionRow(
    session: SessionSummary,
    #[prop(optional)] why: Option<String>,
    #[prop(optional)] matches: Vec<SearchMatch>,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    let backends: Vec<String> =
        session.backends.iter().map(|name| protocol::Agent::on(name).label()).collect();
    let length = if session.state.is_active() {
        format!("round {} of {}", session.round.max(1), session.rounds)
    } else {
        count(session.turns.into(), "turn")
    };
    let metadata = session.metadata.clone();
    let decided = metadata.decision.as_ref().map(|decision| {
        let follow_up = metadata
            .outcome
            .map(|outcome| outcome.describe().to_owned())
            .or(metadata.review_on.map(|day| format!("Look again on {day}")));
        format!(
            "Decided: {}{}",
            protocol::text::headline(decision, 160),
            follow_up.map(|text| format!(" · {text}")).unwrap_or_default()
        )
    });
    let facts = [
        Some(format!("{}{}", session.mode.label(), if session.is_fork { ", forked" } else { "" })),
        Some(backends.join(", ")),
        Some(length),
        Some(session.spend.cost()),
        metadata.owner,
        metadata.private.then(|| "private".to_owned()),
    ];
    let address = crate::link(format!("/s/{}", session.id));
    let found = |found: SearchMatch| {
        let anchor = found.turn.map_or_else(
            || match found.place.as_str() {
                "verdict" => "#verdict".to_owned(),
                "question" | "answer" => "#questions".to_owned(),
                "decision" | "outcome" => "#decision".to_owned(),
                _ => String::new(),
            },
            |turn| format!("#turn-{turn}"),
        );
        let words = escape_for_url(&first_marked_phrase(&found.snippet));
        view! { <a class="match" href=format!("{address}?mark={words}{anchor}")><span class="label">{found.label()}</span> <span dir="auto">{highlighted_snippet(found.snippet.clone())}</span></a> }
    };
    let (in_title, elsewhere): (Vec<SearchMatch>, Vec<SearchMatch>) =
        matches.into_iter().partition(|found| found.snippet.concat() == session.heading());
    let title = in_title
        .into_iter()
        .next()
        .map_or_else(|| session.heading().erased(), |found| highlighted_snippet(found.snippet));
    view! {
        <li>
            <a class="title" dir="auto" href=(!metadata.in_trash).then(|| address.clone())>
                {metadata.starred.then(|| view! { <span class="star" role="img" aria-label="Starred">"★"</span> })}
                {title}
            </a>
            <StatusBadge state=session.state.clone() />
            {session.answer.clone().map(|answer| view! { <p class="gist" dir="auto">{answer}</p> })}
            {decided.map(|text| view! { <p class="decided" dir="auto">{text}</p> })}
            <p class="faint">{facts.into_iter().flatten().map(|fact| fact + " · ").collect::<String>()} <LocalTime at=session.created_at /> <Tags tags=metadata.tags /></p>
            {why.map(|text| view! { <p><MessageText text /></p> })}
            {elsewhere.into_iter().map(found).collect_view()}
            {children.map(|children| children())}
        </li>
    }
    .erased()
}

/// Returns the first run of matched words in a search result's snippet, whose pieces alternate
/// between other text and matches.
fn first_marked_phrase(snippet: &[String]) -> String {
    let is_in_run = |(index, piece): &(usize, &String)| {
        index % 2 == 1 || !piece.contains(char::is_alphanumeric)
    };
    let run = snippet.iter().enumerate().skip(1).take_while(is_in_run);
    run.map(|(_, piece)| piece.as_str()).collect()
}

fn highlighted_snippet(snippet: Vec<String>) -> AnyView {
    let pieces = snippet.into_iter().enumerate().filter(|(_, piece)| !piece.is_empty());
    pieces
        .map(
            |(index, piece)| {
                if index % 2 == 0 {
                    piece.erased()
                } else {
                    view! { <mark>{piece}</mark> }.erased()
                }
            },
        )
        .collect_view()
        .erased()
}
