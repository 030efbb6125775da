//! The form's question field, its file picker, and the list of earlier sessions with a similar
//! question.

use leptos::prelude::*;
use protocol::{SessionSummary, text::clip};

use super::state::SharedNewSessionPage;
use crate::{
    HtmlFormValues, IntoErasedView,
    files::{FilePicker, FormFiles},
    form::TextArea,
    page::PageError,
    parts::SessionRow,
};

const MAX_OFFERED_PAGES: usize = 5;

#[server(prefix = "/page-data", endpoint = "similar")]
async fn load_similar(topic: String) -> Result<Vec<SessionSummary>, PageError> {
    Ok(crate::request::engine()?.archive().similar(&topic).await?)
}

#[component]
pub(super) fn QuestionField(typed: Memo<HtmlFormValues>, files: FormFiles) -> impl IntoView {
    let page = expect_context::<SharedNewSessionPage>();
    // The topic field gets its `required` attribute only after hydration. Without JavaScript the
    // attribute could not follow the chosen mode, so the server reports a missing topic instead.
    let needs_topic = RwSignal::new(false);
    let autofocus = page.error.is_none();
    Effect::new(move || {
        needs_topic.set(!typed.read().mode(&page.modes).is_ok_and(|mode| mode.takes_change()))
    });
    let offered = Memo::new(move |_| {
        let typed = typed.read();
        let mut addresses = protocol::web_addresses(typed.get("topic")).take(MAX_OFFERED_PAGES);
        addresses.find(|address| !files.has_page(address)).map(str::to_owned)
    });
    let offer = move |address: String| {
        let label = format!(
            "The models get the address {}, but not the page.",
            protocol::text::headline(&address, 60)
        );
        view! {
            <p class="page-offer faint scripted">
                <span>{label}</span> <button type="button" class="button" on:click=move |_| files.add_page(address.clone())>"Read the page"</button>
            </p>
        }
    };
    view! {
        <TextArea name="topic" label="The question, claim or task" placeholder="Ask a question, or describe a decision or a task" autofocus required=needs_topic class="topic" />
        {move || offered.get().filter(|_| !typed.read().is_on("web")).map(offer)}
        <FilePicker files field=|_| HtmlFormValues::UPLOAD_FIELD.to_owned() name="files" />
    }
    .erased()
}

#[component]
pub(super) fn SimilarSessions(typed: Memo<HtmlFormValues>) -> impl IntoView {
    let page = expect_context::<SharedNewSessionPage>();
    let topic = Memo::new(move |_| clip(typed.read().get("topic"), 2_000).to_owned());
    let similar = RwSignal::new(page.similar.clone());
    crate::browser::debounce(topic, move |query| async move {
        if query.is_empty() {
            similar.set(Vec::new());
        } else if let Ok(found) = load_similar(query.clone()).await
            && topic.get_untracked() == query
        {
            similar.set(found);
        }
    });
    view! {
        <div class="similar" aria-live="polite">
            {move || (!similar.read().is_empty()).then(|| view! {
                <h2 class="label">"Argued before"</h2>
                <ul class="sessions">{similar.get().into_iter().map(|session| view! { <SessionRow session /> }).collect_view()}</ul>
            })}
        </div>
    }
    .erased()
}
