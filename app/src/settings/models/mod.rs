//! The `/settings/models` page, which lists the backends and adds new ones with their keys.

mod forms;
mod search;

use leptos::prelude::*;
use leptos_meta::Title;
use protocol::{BackendKind, BackendSource, BackendStatus, pages::BackendDescription};

use self::forms::PATH;
pub use self::forms::{STORED_HEADER_PLACEHOLDER, refresh_unchanged_fields};
use crate::{
    FormPostResult, IntoErasedView,
    form::{Form, FormState, result_banner},
    page::PageError,
    parts::MessageText,
};

pub(crate) async fn page() -> Result<AnyView, PageError> {
    let engine = crate::request::engine()?;
    let descriptions = engine.backends().descriptions().await?;
    let prices = engine.backends().price_status().await?;
    let search_service = engine.backends().search_service().await?;
    let mut backends = engine.backend_statuses().await?;
    backends.retain(|backend| backend.name != "demo");
    let description = |name: &str| descriptions.iter().find(|description| description.name == name);
    let is_set_up = |backend: &BackendStatus| {
        let is_stored = description(&backend.name).is_some_and(|description| description.is_stored);
        backend.ready || is_stored || backend.source != Some(BackendSource::BuiltIn)
    };
    let (set_up, mut absent): (Vec<_>, Vec<_>) = backends.into_iter().partition(is_set_up);
    // API providers that have no key yet are not listed, because the "Add a provider" form offers
    // them.
    let kind = |backend: &BackendStatus| {
        backend.kind.as_ref().and_then(|kind| kind.parse::<BackendKind>().ok())
    };
    absent.retain(|backend| {
        kind(backend).is_none_or(|kind| !kind.is_api() || kind == BackendKind::Ollama)
    });
    let row = |backend: BackendStatus| {
        let own = description(&backend.name);
        row(kind(&backend), backend, own)
    };
    let result = match FormPostResult::in_this_request() {
        FormPostResult::Done { message, .. } => view! {
            <div class="callout good offer" role="status"><span>{message}</span> <a class="button" href=crate::link("/new")>"Ask a question"</a></div>
        }.erased(),
        _ => result_banner(),
    };
    Ok(view! {
        <Title text="Models" />
        <div class="settings">
            <p class="label"><a href=crate::link("/settings")>"Settings"</a></p>
            <h1>"Models"</h1>
            {result}
            {forms::add_form()}
            {(!set_up.is_empty()).then(|| view! {
                <section><h2>"Set up"</h2><ul class="backends">{set_up.into_iter().map(row).collect_view()}</ul></section>
            })}
            <section>
                <h2>"Not ready on this machine"</h2>
                <ul class="backends">{absent.into_iter().map(row).collect_view()}</ul>
            </section>
            {search::section(search_service)}
            {forms::price_table(&prices)}
        </div>
    }
    .erased())
}

/// Renders one backend on the Models settings page.
fn row(
    kind: Option<BackendKind>,
    backend: BackendStatus,
    description: Option<&BackendDescription>,
) -> AnyView {
    let has_unused_key =
        description.is_some_and(|description| description.has_key && description.kind.is_none());
    let source = match backend.source {
        Some(BackendSource::ConfigFile) if has_unused_key => {
            "set in config.toml, in place of the key that was added here"
        }
        Some(BackendSource::Environment) if has_unused_key => {
            "set in the environment, in place of the key that was added here"
        }
        Some(BackendSource::ConfigFile) => "set in config.toml",
        Some(BackendSource::Environment) => "set in the environment",
        Some(BackendSource::Stored) => "added here",
        Some(BackendSource::BuiltIn) | None => "",
    };
    let default = backend.default_model.as_ref().map(|model| format!("{model} by default"));
    let facts = [
        kind.map(|kind| kind.title().to_owned()),
        Some(backend.finding()),
        default,
        Some(source.to_owned()),
    ];
    let facts =
        facts.into_iter().flatten().filter(|fact| !fact.is_empty()).collect::<Vec<_>>().join(" · ");
    let model = |model: &protocol::ModelInfo| view! { <li><code>{model.id.clone()}</code> " " <span class="faint">{model.describe()}</span></li> };
    let models = (!backend.models.is_empty()).then(|| view! {
        <details><summary>"Its models"</summary><ul class="models" tabindex="0">{backend.models.iter().map(model).collect_view()}</ul></details>
    });
    let BackendStatus { name, ready, fix, .. } = backend;
    let state =
        FormState::page(PATH, |form| form.get("action") == "test" && form.get("name") == name);
    view! {
        <li>
            <Form state class="row">
                <input type="hidden" name="name" value=name.clone() />
                <p><strong>{name.clone()}</strong> " " <span class=if ready { "status completed" } else { "status" }>{if ready { "ready" } else { "not ready" }}</span><br /><span class="faint">{facts}</span></p>
                {(ready && kind.is_some()).then(|| view! { <button class="button" name="action" value="test" aria-label=format!("Test {name}")>"Test"</button> })}
            </Form>
            {fix.map(|text| view! { <p><MessageText text /></p> })}
            {models}
            {description.map(|description| forms::edit_form(description, kind.is_some_and(BackendKind::is_api)))}
        </li>
    }
    .erased()
}
