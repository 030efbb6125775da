//! The body of a review's page: the findings, and the diff with each finding marked on its lines.
//! The filters are implemented in CSS alone.

mod diff;
mod finding;
mod proof;

use leptos::prelude::*;
use protocol::{Change, Finding, FindingStatus, Severity, UnreviewedFile, text::count};
use review::ReviewResults;

#[cfg(feature = "ssr")]
pub(crate) use self::finding::DismissFinding;
use super::{
    conversation::QuickReplies,
    live::{LiveSession, TranscriptRenderTarget},
    rows::TranscriptRows,
};
use crate::{IntoErasedView, parts::MessageText, visitor::visitor};

/// Renders the part of a review's page between the heading and the cost table.
pub(super) fn body(live: LiveSession, controls: AnyView) -> AnyView {
    // While a review runs, its controls stay below the turns that are being written.
    let is_over = live.transcript.with_untracked(|transcript| transcript.state.is_over());
    let (above, below) = if is_over { (Some(controls), None) } else { (None, Some(controls)) };
    let links = view! { <a href="#findings">"Findings"</a> <a href="#change">"Change"</a> <a href="#turns">"Turns"</a> };
    view! {
        <super::outline::Outline live>{links}</super::outline::Outline>
        {report(live)}
        <QuickReplies live />
        {above}
        <div id="turns"><TranscriptRows live span=Signal::stored(0..i64::MAX) shown_above=Signal::stored(None) /></div>
        {below}
    }
    .erased()
}

fn report(live: LiveSession) -> AnyView {
    let Some(change) = live.transcript.with_untracked(|transcript| transcript.spec.change.clone())
    else {
        return ().erased();
    };
    let review = live.memo(|transcript| transcript.review().unwrap_or_default());
    let is_running =
        live.memo(|transcript| !transcript.state.is_over() && transcript.open_question.is_none());
    let findings = Memo::new(move |_| review.read().all_findings().cloned().collect::<Vec<_>>());
    let summary = move || {
        if is_running.get() && findings.read().is_empty() {
            "The models are reading the change.".to_owned()
        } else {
            review.read().summary()
        }
    };
    let gaps = move || {
        let gap =
            |text: &String| view! { <p class="callout bad"><MessageText text=text.clone() /></p> };
        (!is_running.get()).then(|| review.read().unfinished.iter().map(gap).collect_view())
    };
    let cards = move |is_minor: bool| {
        let matching = move || {
            findings.get().into_iter().filter(move |finding| review::is_folded(finding) == is_minor)
        };
        let key = |finding: &Finding| serde_json::to_string(finding).unwrap_or_default();
        view! { <For each=matching key=key children=move |finding| finding::card(live, review, finding) /> }
    };
    let minor = Memo::new(move |_| {
        findings.read().iter().filter(|finding| review::is_folded(finding)).count() as u64
    });
    view! {
        <section class="review-report" id="findings" aria-label="Findings">
            <h2 role="status">{summary}</h2>
            <p class="faint">{review.read_untracked().subject()} " " {branch_notice(live, &change)}</p>
            {pull_request_links(live, &change)}
            {gaps}
            {filters(findings)}
            {cards(false)}
            <details class="minor" hidden=move || minor.get() == 0 open=live.render_target == TranscriptRenderTarget::File>
                <summary>{move || count(minor.get(), "minor finding")}</summary>
                {cards(true)}
            </details>
            {move || unread(&review.read())}
            {move || remarks(&review.read())}
            <h3 id="change" hidden=change.files.is_empty()>"The change"</h3>
            {diff::files(&change, findings)}
        </section>
    }
    .erased()
}

fn pull_request_links(live: LiveSession, change: &Change) -> Option<AnyView> {
    let url = change
        .pull_request
        .as_ref()
        .map(|it| it.url.clone())
        .filter(|url| protocol::is_web_address(url))?;
    let may_post = live.render_target == TranscriptRenderTarget::Page && visitor().may_write;
    let is_running = live.memo(|transcript| transcript.state.is_active());
    let post = may_post.then(|| view! {
        <a class="button" href=format!("{}/post", live.base.get_value()) hidden=move || is_running.get()>"Preview and post"</a>
    });
    Some(view! { <p class="actions">{post} <a href=url rel="noreferrer">"Open the pull request"</a></p> }.erased())
}

/// Renders a notice that says whether later reviews will know this review's findings and
/// dismissals.
fn branch_notice(live: LiveSession, change: &Change) -> Option<AnyView> {
    if live.render_target != TranscriptRenderTarget::Page || !visitor().has_app_access {
        return None;
    }
    let Some(branch) = &change.branch else {
        let text = "This review has no branch, so later reviews will not know its findings or dismissals. Name a branch when you start one, and they will.";
        return Some(text.erased());
    };
    let name = branch.rsplit_once('@').map_or(&**branch, |(name, _)| name);
    let branch = if name.is_empty() { "this folder".to_owned() } else { format!("“{name}”") };
    let text = move || {
        let whose = if live.annotations.read().metadata.private {
            "Only its owner's private"
        } else {
            "Later"
        };
        format!("{whose} reviews of {branch} will know its findings and dismissals. ")
    };
    let list = change.repository().map(|_| {
        view! { <a href=crate::link("/settings/dismissals")>"See what is dismissed for whole repositories."</a> }
    });
    Some(view! { {text} {list} }.erased())
}

fn filters(findings: Memo<Vec<Finding>>) -> AnyView {
    let filter = move |word: &'static str, is_on: bool| {
        let counts = move |finding: &&Finding| {
            [finding.status.as_str(), finding.severity.as_str()].contains(&word)
        };
        let number = Memo::new(move |_| findings.read().iter().filter(counts).count());
        view! { <label hidden=move || number.get() == 0><input type="checkbox" value=word checked=is_on />{move || format!("{word} {}", number.get())}</label> }
    };
    // Refuted findings are hidden until the reader ticks their filter.
    let states = FindingStatus::ALL
        .iter()
        .map(|status| filter(status.as_str(), *status != FindingStatus::Refuted));
    let severities = Severity::ALL.iter().rev().map(|severity| filter(severity.as_str(), true));
    view! {
        <div class="finding-filters" hidden=move || findings.read().is_empty()>
            <fieldset aria-label="Show by state">{states.collect_view()}</fieldset>
            <fieldset aria-label="Show by severity">{severities.collect_view()}</fieldset>
        </div>
    }
    .erased()
}

fn unread(review: &ReviewResults) -> Option<AnyView> {
    let item = |unread: &UnreviewedFile| view! { <li><code>{unread.file.clone()}</code> " " <span class="faint">{ReviewResults::unread_reason(unread)}</span></li> };
    let items = review.unread.iter().map(item).collect_view();
    (!review.unread.is_empty())
        .then(|| view! { <h3>"Not read"</h3> <ul class="files">{items}</ul> }.erased())
}

fn remarks(review: &ReviewResults) -> Option<AnyView> {
    let item = |remark: &review::ReplyThatReportedNothing| view! { <p class="label">{review.name_of(&remark.seat)}</p> <div class="plain" dir="auto">{remark.text.clone()}</div> };
    let items = review.remarks.iter().map(item).collect_view();
    (!review.remarks.is_empty()).then(|| view! { <h3>"What the models said"</h3> {items} }.erased())
}
