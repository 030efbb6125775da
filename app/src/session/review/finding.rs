//! The card for one review finding, and the form that dismisses it.

use leptos::prelude::*;
use protocol::{Finding, FindingStatus};
use review::ReviewResults;

use crate::{
    IntoErasedView,
    form::{Checkbox, Form, FormState, initial_value},
    page::PageError,
    session::live::{LiveSession, TranscriptRenderTarget},
    visitor::visitor,
};

#[server(name = DismissFinding, prefix = "/page-data", endpoint = "dismiss")]
pub(crate) async fn dismiss_finding(
    id: String,
    finding: u32,
    why: Option<String>,
    undo: bool,
    repository: Option<String>,
) -> Result<(), PageError> {
    let engine = crate::request::engine()?;
    let dismiss =
        protocol::SteerAction::Dismiss { finding, why, undo, repository: repository.is_some() };
    Ok(engine
        .steer(&engine.find_own(&id).await?, dismiss, engine::RunLocation::Queue)
        .await
        .map(drop)?)
}

/// Returns the CSS classes for the status and severity that the page's filters match against.
pub(super) fn classes(finding: &Finding) -> String {
    format!("is-{} is-{}", finding.status, finding.severity)
}

pub(super) fn card(live: LiveSession, review: Memo<ReviewResults>, finding: Finding) -> AnyView {
    let detail = |(label, text): (&'static str, String)| view! { <dt>{label}</dt> <dd class="plain" dir="auto">{text}</dd> };
    let commands = (!finding.commands.is_empty() && finding.proof.is_none()).then(|| view! { <dt>"The checker ran"</dt> <dd><pre tabindex="0">{finding.commands.join("\n")}</pre></dd> });
    let provenance = review.read_untracked().provenance(&finding);
    let is_waiting = finding.status == FindingStatus::Unverified && finding.evidence.is_empty();
    let is_active = live.memo(|transcript| transcript.state.is_active());
    let settled = if finding.is_proved() { "proved" } else { finding.status.as_str() };
    let status = move || if is_waiting && is_active.get() { "being checked" } else { settled };
    let may_change =
        live.render_target == TranscriptRenderTarget::Page && visitor().may_write && finding.id > 0;
    let undo = finding.status == FindingStatus::Dismissed;
    let id = finding.id;
    let is_in_diff = live.transcript.with_untracked(|transcript| {
        transcript.spec.change.iter().any(|change| super::diff::has_marker(change, &finding))
    });
    view! {
        <article class=format!("finding {}", classes(&finding)) id=format!("finding-{id}")>
            <p class="label">{format!("{} · ", review::severity_label(&finding))} {status} {finding.unplaced.then_some(" · its quoted lines were not found")}</p>
            <h3 dir="auto">{format!("{id}. {}", finding.title)}</h3>
            <p class="faint"><a href=is_in_diff.then(|| format!("#lines-{id}"))>{finding.place()}</a> {format!(" · {provenance}")}</p>
            <pre tabindex="0">{finding.quote.clone()}</pre>
            <dl>{review::details(&finding).into_iter().map(detail).collect_view()} {commands} {super::proof::details(live, &finding)}</dl>
            {(may_change && (undo || finding.is_open())).then(|| dismiss_form(live, id, undo))}
        </article>
    }
    .erased()
}

fn dismiss_form(live: LiveSession, finding: u32, undo: bool) -> AnyView {
    let state = FormState::function::<DismissFinding>(drop);
    let has_repository = live.transcript.with_untracked(|transcript| {
        transcript.spec.change.iter().any(|change| change.repository().is_some())
    });
    view! {
        <Form state draft_key=Some(format!("dismiss-{finding}-{undo}"))>
            <input type="hidden" name="id" value=live.id() />
            <input type="hidden" name="finding" value=finding />
            <input type="hidden" name="undo" value=undo.to_string() />
            {(!undo).then(|| view! { <input name="why" value=initial_value("why") dir="auto" placeholder="Why it is wrong or does not matter" aria-label=format!("Why finding {finding} is dismissed") /> })}
            {(!undo && has_repository).then(|| view! { <Checkbox name="repository" label="On every branch" /> })}
            <button class="button">{if undo { "Restore" } else { "Dismiss" }}</button>
        </Form>
    }
    .erased()
}
