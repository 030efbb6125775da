//! The card for one turn, which is either finished or still being written.

use std::time::Duration;

use leptos::prelude::*;
use protocol::{
    SeatId, Spend, ToolKind, ToolUse, Turn,
    text::{duration, headline},
};
use transcript::{PartialReply, UnfinishedTurn};

use super::{
    comments::Comments,
    live::{LiveSession, TranscriptRenderTarget},
    seats::{SeatMark, heading, name_beside_mark, seat_class, seat_mark_text, writes_drafts},
    streaming::StreamingText,
};
use crate::{IntoErasedView, browser, parts::copy_text_button, visitor::visitor};

/// Returns the CSS classes of a seat's card, and the header with the seat's badge, name and agent.
fn byline(live: LiveSession, id: &SeatId, round: u32, author: Option<String>) -> (String, AnyView) {
    live.transcript.with_untracked(|transcript| {
        let seat = transcript.spec.seat(id);
        let agent = author.or(seat.map(|seat| seat.agent.label())).unwrap_or_default();
        let name = heading(transcript, id, round);
        let is_named_by_model = seat.is_some_and(|seat| protocol::Seat::is_numbered_name(&seat.name));
        let agent = if is_named_by_model { agent.trim_end_matches(&name).trim_end_matches(':').to_owned() } else { agent };
        let mark = seat.map(|seat| seat_mark_text(transcript, seat));
        // If the name starts with the text of the seat's badge, such as "A", the visible heading
        // leaves that text out.
        let rest = mark.as_ref().and_then(|mark| name.strip_prefix(mark.as_str())?.trim_start_matches(',').strip_prefix(' '));
        let name = match rest {
            Some(rest) => view! { <h3><span class="unseen">{format!("{} ", name.split([' ', ',']).next().unwrap_or_default())}</span><span class="verb">{rest.to_owned()}</span></h3> }.erased(),
            None => view! { <h3>{name_beside_mark(&name)}</h3> }.erased(),
        };
        (seat_class(transcript, id), view! { {mark.map(|mark| view! { <SeatMark mark /> })} {name} <span class="faint agent">{agent}</span> }.erased())
    })
}

#[component]
pub(super) fn FinishedTurn(live: LiveSession, turn: Turn, seq: i64) -> impl IntoView {
    let (class, byline) = byline(live, &turn.seat, turn.round, Some(turn.author()));
    let cautions = turn.cautions();
    let Turn {
        number,
        round,
        thinking,
        steps,
        stance,
        conceded,
        sources,
        from_user,
        usage,
        seat,
        text,
        ..
    } = turn;
    let name = live.transcript.with_untracked(|transcript| transcript.name_of(&seat));
    let is_draft = live.transcript.with_untracked(|transcript| writes_drafts(transcript, &seat));
    let base = live.base.get_value();
    let is_page = live.render_target == TranscriptRenderTarget::Page;
    let visitor = visitor();
    let can_fork = live.transcript.with_untracked(|transcript| transcript.mode.can_continue());
    let is_revision = is_draft && round > 1;

    // Without JavaScript, the link's `comment` parameter opens the comment box instead.
    let comment = move |click: leptos::ev::MouseEvent| {
        click.prevent_default();
        live.commenting.set(Some(number));
    };
    let actions = is_page.then(|| view! {
        {is_revision.then(|| view! { <a href=format!("{base}/changes#draft-{round}")>"See what changed"</a> })}
        {copy_text_button(format!("turn {number}"), move || text.clone())}
        {visitor.may_write.then(|| view! {
            <a href=format!("{base}?comment={number}#turn-{number}") on:click=comment>"Comment"</a>
            {can_fork.then(|| view! { <a href=format!("{base}/fork?turn={number}")>"Fork here"</a> })}
        })}
    });
    let address = live.address(&format!("turn-{number}"));
    let anchor = (live.render_target != TranscriptRenderTarget::Comparison)
        .then(|| format!("turn-{number}"));
    view! {
        <article class=format!("turn {class}") id=anchor>
            <header>{byline} <a class="faint" href=address>{format!("turn {number}")}</a></header>
            {(!thinking.is_empty()).then(|| view! { <Thinking text=thinking /> })}
            {steps.into_iter().map(|step| view! { <ToolStep step=Signal::stored(step) /> }).collect_view()}
            {live.event_html(seq).pop().unwrap_or_default().show()}
            {cautions.map(|text| view! { <p class="callout">{text}</p> }).collect_view()}
            {super::citations::sources(live, sources)}
            {stance.map(|stance| view! {
                <p class="stance"><span dir="auto">{stance.position.clone()}</span> <span class="faint">{stance.details().join(" · ")}</span></p>
            })}
            {conceded.then(|| view! { <p class="conceded">{format!("{name} concedes.")}</p> })}
            <footer class="faint"><span>{(!from_user).then(|| Spend::from(&usage).to_string())}</span> {actions}</footer>
            {(is_page && visitor.has_app_access).then(|| view! { <Comments live turn=number /> })}
        </article>
    }
    .erased()
}

/// Derives a value from an attempt's partial reply. The memo keeps its last value after the turn
/// has ended.
fn reply_memo<T: Clone + Default + PartialEq + Send + Sync + 'static>(
    live: LiveSession,
    attempt: i64,
    derive: fn(&PartialReply) -> T,
) -> Memo<T> {
    Memo::new(move |last: Option<&T>| {
        live.partial_replies.with(|partial_replies| {
            partial_replies.get(attempt).map(derive).or_else(|| last.cloned()).unwrap_or_default()
        })
    })
}

#[component]
pub(super) fn OpenTurnCard(live: LiveSession, open: UnfinishedTurn) -> impl IntoView {
    let (class, byline) = byline(live, &open.seat, open.round, None);
    let attempt = open.attempt;
    let is_open =
        live.memo(move |transcript| transcript.open.iter().any(|open| open.attempt == attempt));
    let thinking = reply_memo(live, attempt, |reply| reply.thinking.clone());
    let has_thought = reply_memo(live, attempt, |reply| !reply.thinking.is_empty());
    let step_count = reply_memo(live, attempt, |reply| reply.steps.len());
    let step = move |index: usize| {
        // The tool call's last value is kept, because its view briefly outlives the partial reply
        // when the turn ends.
        let step = Memo::new(move |last: Option<&Option<ToolUse>>| {
            live.partial_replies
                .with(|partial_replies| partial_replies.get(attempt)?.steps.get(index).cloned())
                .or_else(|| last?.clone())
        });
        step.get_untracked().map(|first| view! { <ToolStep step=Signal::derive(move || step.get().unwrap_or_else(|| first.clone())) /> })
    };
    view! {
        <article class=format!("turn open {class}") aria-busy=move || is_open.get().to_string()>
            <header>{byline} {move || is_open.get().then(|| untrack(|| view! { <CurrentActivity live open=open.clone() /> }))}</header>
            {move || has_thought.get().then(|| view! { <Thinking text=thinking /> })}
            <For each=move || 0..step_count.get() key=|index| *index children=step />
            <StreamingText live attempt />
        </article>
    }
    .erased()
}

/// Shows what the seat is doing, and for how long it has been doing that.
#[component]
fn CurrentActivity(live: LiveSession, open: UnfinishedTurn) -> impl IntoView {
    let doing = reply_memo(live, open.attempt, |reply| reply.doing.clone());
    let since = StoredValue::new(open.since);
    let elapsed = RwSignal::new(String::new());
    Effect::watch(
        move || doing.get(),
        move |_, _, _| {
            since.set_value(browser::now());
            elapsed.set(String::new())
        },
        false,
    );
    browser::every(Duration::from_millis(500), move || {
        let seconds = browser::now().duration_since(since.get_value()).as_secs().max(0) as u64;
        elapsed.set(if seconds == 0 {
            String::new()
        } else {
            format!(" · {}", duration(seconds * 1000).replace(".0", ""))
        });
    });
    view! { <span class="doing">{move || format!("{}{}", doing.read().explain(), elapsed.get())}</span> }
}

#[component]
fn Thinking(#[prop(into)] text: Signal<String>) -> impl IntoView {
    view! { <details class="step"><summary>"Thinking"</summary><div class="plain">{text}</div></details> }
}

/// Shows a search, command or file operation, collapsed to one line.
#[component]
fn ToolStep(step: Signal<ToolUse>) -> impl IntoView {
    let kind = step.with_untracked(|step| step.kind);
    if kind == ToolKind::Remark {
        return view! { <div class="aside plain">{step.get_untracked().input}</div> }.erased();
    }
    let outcome = move || match &*step.read() {
        ToolUse { output: None, .. } => "running",
        ToolUse { failed: true, .. } => "failed",
        _ => "",
    };
    let output = move || {
        step.get().output.map_or_else(
            || "…".to_owned(),
            |text| if text.is_empty() { "(no output)".to_owned() } else { text },
        )
    };
    view! {
        <details class="step">
            <summary>
                {kind.as_str()} " " <code>{move || headline(&step.read().input, 80)}</code> " " <span class=outcome>{outcome}</span>
            </summary>
            <pre tabindex="0">{move || step.get().input}</pre>
            <pre tabindex="0">{output}</pre>
        </details>
    }
    .erased()
}
