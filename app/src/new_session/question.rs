//! The question, its files, and earlier sessions that asked much the same.

use leptos::prelude::*;
use protocol::{SessionSummary, text::clip};

use super::{SharedFormPage, fields::Area};
use crate::{
    Erase, Form,
    files::{FilePicker, Files},
    page::PageError,
    parts::SessionRow,
};

#[server(prefix = "/page-data", endpoint = "similar")]
async fn load_similar(topic: String) -> Result<Vec<SessionSummary>, PageError> {
    Ok(crate::request::engine()?.archive().similar(&topic).await?)
}

#[component]
pub(super) fn Question(typed: RwSignal<Form>, files: Files) -> impl IntoView {
    let page = expect_context::<SharedFormPage>();
    // With no script the server says so, since the mode can change under the field.
    let needs_topic = RwSignal::new(false);
    Effect::new(move || {
        needs_topic.set(!typed.read().mode(&page.modes).is_ok_and(|mode| mode.takes_change()))
    });
    view! {
        <Area name="topic" label="The question, claim or task" placeholder="Ask a question, or describe a decision or a task" is_main=true required=needs_topic class="topic".to_owned() />
        <FilePicker files field=|_| "kept".to_owned() is_upload=true />
    }
    .erased()
}

#[component]
pub(super) fn Similar(typed: RwSignal<Form>) -> impl IntoView {
    let page = expect_context::<SharedFormPage>();
    let topic = Memo::new(move |_| clip(typed.read().get("topic"), 2_000).to_owned());
    let similar = RwSignal::new(page.similar.clone());
    crate::browser::when_settled(topic, move |asked| async move {
        if let Ok(found) = load_similar(asked.clone()).await
            && topic.get_untracked() == asked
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
