//! `/settings/models`: the backends, and adding one with its key.

use engine::Service;
use leptos::prelude::*;
use leptos_meta::Title;
use protocol::{BackendKind, BackendSource, BackendStatus, Invalid, pages::StoredBackend};

use crate::{Erase, Form, Posted, page::PageError, parts::Advice, sending::IdempotencyField};

const PATH: &str = "/settings/models";

pub(crate) async fn page() -> Result<AnyView, PageError> {
    let engine = crate::request::engine()?;
    let (stored, mut backends) =
        (engine.backends().stored().await?, engine.backend_statuses().await?);
    backends.retain(|backend| backend.name != "demo");
    let posted = Posted::in_this_request();
    let (form, error) = posted.clone().refusal();
    let is_set_up = |it: &BackendStatus| it.ready || it.source != Some(BackendSource::BuiltIn);
    let (set_up, mut absent): (Vec<_>, Vec<_>) = backends.into_iter().partition(is_set_up);
    // The form above stands for the providers that have no key yet.
    let kind =
        |it: &BackendStatus| it.kind.as_ref().and_then(|kind| kind.parse::<BackendKind>().ok());
    absent.retain(|it| kind(it).is_none_or(|kind| !kind.is_api() || kind == BackendKind::Ollama));
    let row = |backend: BackendStatus| {
        let own = stored.iter().find(|it| it.name == backend.name).cloned();
        let is_refused = form.get("action") == "change" && form.get("name") == backend.name;
        row(kind(&backend), backend, own, Some(&form).filter(|_| is_refused))
    };
    let is_adding = form.get("action") == "add";
    let done = match posted {
        Posted::Done { message, .. } => Some(view! {
            <div class="callout good offer" role="status"><span>{message}</span> <a class="button" href=crate::link("/new")>"Ask a question"</a></div>
        }),
        _ => None,
    };
    let refusal = |error: Invalid| view! { <p class="callout bad" role="alert"><Advice text=error.message /></p> };
    Ok(view! {
        <Title text="Models" />
        <div class="settings">
            <p class="label"><a href=crate::link("/settings")>"Settings"</a></p>
            <h1>"Models"</h1>
            {done} {error.map(refusal)}
            {adding(&if is_adding { form.clone() } else { Form::default() })}
            {(!set_up.is_empty()).then(|| view! {
                <section><h2>"Set up"</h2><ul class="backends">{set_up.into_iter().map(row).collect_view()}</ul></section>
            })}
            <section>
                <h2>"Not ready on this machine"</h2>
                <ul class="backends">{absent.into_iter().map(row).collect_view()}</ul>
            </section>
            <p class="faint">{format!("Prices and context sizes are from models.dev, as of {}.", engine::prices_date())}</p>
        </div>
    }
    .erased())
}

fn adding(form: &Form) -> AnyView {
    let kinds = || {
        BackendKind::ALL
            .iter()
            .copied()
            .filter(|kind| kind.is_api() && *kind != BackendKind::Responses)
    };
    let chosen = form.get("kind").parse().unwrap_or(BackendKind::Anthropic);
    let choice = |kind: BackendKind| {
        let hint = match (kind, Service::of(kind)) {
            (BackendKind::Azure, _) => "Give your resource's address, and your deployment's name as the model.".erased(),
            (_, Some(service)) => view! { <a href=service.keys_page target="_blank" rel="noreferrer">{format!("Get a key from {}", kind.title())}</a> }.erased(),
            (BackendKind::Ollama, _) => "It needs no key, and an address only if it runs on another machine.".erased(),
            _ => "For llama.cpp, vLLM, LM Studio or a gateway. Give its address, and a key if it has one.".erased(),
        };
        let needs_address = kind.asks_for_address();
        view! {
            <label class="chip"><input type="radio" name="kind" value=kind.as_str() checked=kind == chosen data-needs-address=needs_address />{kind.title()}</label>
            <p class="hint faint">{hint}</p>
        }
    };
    let has_more = form.is_on("more");
    view! {
        <form class="card stack adding" method="post" action=crate::link(PATH)>
            <IdempotencyField name="once" />
            <fieldset class="field"><legend>"Add a provider"</legend><div class="chips">{kinds().map(choice).collect_view()}</div></fieldset>
            {key_field("Key", "Paste it here")}
            <label class="check more"><input type="checkbox" name="more" checked=has_more />"Set an address, a model or a name"</label>
            <div class="fields narrow optional">
                {field("base_url", "Address", form.get("base_url"), "The provider's own")}
                {field("model", "Default model", form.get("model"), "Its usual one")}
                {field("name", "Name", form.get("name"), "The provider's")}
            </div>
            <div class="actions">
                <button class="button primary" name="action" value="add">"Test and save"</button>
                <span class="faint">"The test is one tiny model call. The key is stored encrypted, and never shown again."</span>
            </div>
        </form>
    }
    .erased()
}

fn field(
    name: &'static str,
    label: &'static str,
    value: &str,
    placeholder: &'static str,
) -> AnyView {
    view! { <label class="field"><span>{label}</span><input name=name value=value.to_owned() placeholder=placeholder autocomplete="off" spellcheck="false" /></label> }.erased()
}

fn key_field(label: &'static str, placeholder: &'static str) -> AnyView {
    view! { <label class="field"><span>{label}</span><input type="password" name="key" placeholder=placeholder autocomplete="off" /></label> }.erased()
}

/// `refused` is what was typed into its own form, if that has just been refused.
fn row(
    kind: Option<BackendKind>,
    backend: BackendStatus,
    stored: Option<StoredBackend>,
    refused: Option<&Form>,
) -> AnyView {
    let source = match backend.source {
        Some(BackendSource::ConfigFile) if stored.is_some() => {
            "set in config.toml, in place of the one added here"
        }
        Some(BackendSource::Environment) if stored.is_some() => {
            "set in the environment, in place of the one added here"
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
    let model = |it: &protocol::ModelInfo| view! { <li><code>{it.id.clone()}</code> " " <span class="faint">{it.describe()}</span></li> };
    let models = (!backend.models.is_empty()).then(|| view! {
        <details><summary>"Its models"</summary><ul class="models" tabindex="0">{backend.models.iter().map(model).collect_view()}</ul></details>
    });
    let BackendStatus { name, ready, fix, .. } = backend;
    view! {
        <li>
            <form class="row" method="post" action=crate::link(PATH)>
                <input type="hidden" name="name" value=name.clone() />
                <p><strong>{name.clone()}</strong> " " <span class=if ready { "status completed" } else { "status" }>{if ready { "ready" } else { "not ready" }}</span><br /><span class="faint">{facts}</span></p>
                {(ready && kind.is_some()).then(|| view! { <button class="button" name="action" value="test" aria-label=format!("Test {name}")>"Test"</button> })}
            </form>
            {fix.map(|text| view! { <p><Advice text /></p> })}
            {models}
            {stored.map(|stored| changing(stored, refused))}
        </li>
    }
    .erased()
}

fn changing(
    StoredBackend { name, kind, base_url, model, has_key }: StoredBackend,
    refused: Option<&Form>,
) -> AnyView {
    let value = |field: &str, stored: Option<String>| {
        refused.map_or(stored.unwrap_or_default(), |form| form.get(field).to_owned())
    };
    view! {
        <details open=refused.is_some()>
            <summary>"Change or remove"</summary>
            <form class="stack" method="post" action=crate::link(PATH) aria-label=format!("Change {name}")>
                <IdempotencyField name="once" />
                <input type="hidden" name="name" value=name.clone() />
                <input type="hidden" name="kind" value=kind.as_str() />
                <div class="fields narrow">
                    {field("base_url", "Address", &value("base_url", base_url), "The provider's own")}
                    {field("model", "Default model", &value("model", model), "Its usual one")}
                    {key_field("New key", if has_key { "The stored one" } else { "None" })}
                </div>
                <div class="actions">
                    <button class="button" name="action" value="change">"Test and save"</button>
                    <button class="button bad" name="action" value="remove">"Remove it and its key"</button>
                </div>
            </form>
        </details>
    }
    .erased()
}
