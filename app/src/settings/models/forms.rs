//! The forms on the Models page. Adding a backend and changing one share their fields.

use engine::HostedProvider;
use leptos::prelude::*;
use protocol::{BackendKind, PriceTableStatus, pages::BackendDescription};

use crate::{
    HtmlFormValues, IntoErasedView,
    form::{
        Checkbox, Confirm, Form, FormState, Input, Select, ShownValue, TextArea, choices,
        initial_value,
    },
    settings::fields::KeyInput,
};

/// The placeholder that the form shows for a stored header's value. A header that is submitted with
/// this placeholder keeps its stored value.
pub const STORED_HEADER_PLACEHOLDER: &str = "(stored)";

const EDITABLE_FIELDS: [&str; 6] =
    ["base_url", "model", "context_tokens", "images", "headers", "prices"];

pub(super) fn add_form() -> AnyView {
    let state = FormState::page(PATH, |form| form.get("action") == "add");
    let kinds = BackendKind::ALL.iter().copied();
    let kinds = kinds.filter(|kind| kind.is_api() && *kind != BackendKind::Responses);
    let choice = |kind: BackendKind| {
        let chosen = initial_value("kind").parse().unwrap_or(BackendKind::Anthropic);
        let hint = match (kind, HostedProvider::of(kind)) {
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
    let fields = BackendFormInputs::default();
    view! {
        <Form state class="card stack adding">
            <fieldset class="field"><legend>"Add a provider"</legend><div class="chips">{kinds.map(choice).collect_view()}</div></fieldset>
            <KeyInput label="Key" placeholder="Paste it here" />
            <Checkbox name="more" label="Set an address, a model, headers or prices" class="more" />
            <div class="stack optional">
                <div class="fields">
                    {fields.text_input("base_url", "Address", "The provider's own")}
                    {fields.text_input("name", "Name", "The provider's")}
                </div>
                {fields.details(true)}
            </div>
            <div class="actions">
                <button class="button primary" name="action" value="add">"Test and save"</button>
                <span class="faint">"The test is one tiny model call. The key is stored encrypted, and never shown again."</span>
            </div>
        </Form>
    }
    .erased()
}

/// Renders the form that changes or removes a backend.
pub(super) fn edit_form(backend: &BackendDescription, is_api: bool) -> AnyView {
    let BackendDescription { name, kind, has_key, is_stored, .. } = backend.clone();
    let state = FormState::page(PATH, |form| {
        ["change", "remove"].contains(&form.get("action")) && form.get("name") == name
    });
    let fields = BackendFormInputs {
        stored: stored_values(backend),
        set_in_config: backend.set_in_config.to_vec(),
    };
    let (summary, save, remove, removed) = if kind.is_some() {
        (
            "Change or remove",
            "Test and save",
            "Remove it and its key",
            "The backend, its key and its settings. Sessions and presets that use it will need another",
        )
    } else {
        (
            "Change its settings",
            "Save",
            "Remove what was set here",
            "The settings that were made on this page",
        )
    };
    view! {
        <details open=state.has_come_back()>
            <summary>{summary}</summary>
            <Form state class="stack" label=format!("Change {name}")>
                <input type="hidden" name="name" value=name.clone() />
                {EDITABLE_FIELDS.map(|field| view! { <ShownValue name=format!("seen_{field}") value=fields.stored.get(field) /> })}
                {kind.map(|kind| view! {
                    <input type="hidden" name="kind" value=kind.as_str() />
                    <div class="fields">
                        {fields.text_input("base_url", "Address", "The provider's own")}
                        <KeyInput label="New key" placeholder=if has_key { "The stored one" } else { "None" } />
                    </div>
                })}
                {fields.details(is_api)}
                <p><button class="button" name="action" value="change">{save}</button></p>
                {is_stored.then(|| view! { <Confirm summary=format!("Remove {name}") button=remove value="remove"><li>{removed}</li></Confirm> })}
            </Form>
        </details>
    }
    .erased()
}

pub(super) fn price_table(status: &PriceTableStatus) -> AnyView {
    view! {
        <section id="prices">
            <h2>"Prices"</h2>
            <p class=if status.is_old { "callout" } else { "faint" }>{status.describe()}</p>
            <Form state=FormState::page(PATH, |form| form.get("action") == "prices") class="row" has_files=true>
                <Input name="table" kind="file" label="Fetch them from models.dev, or choose a saved copy of its api.json" />
                <button class="button" name="action" value="prices">"Refresh prices"</button>
            </Form>
        </section>
    }
    .erased()
}

/// Gives each field that the user left as it was shown the value that is stored now, so that a page
/// that has been open for a while does not undo someone else's change.
pub fn refresh_unchanged_fields(form: &mut HtmlFormValues, backend: &BackendDescription) {
    let stored = stored_values(backend);
    for field in EDITABLE_FIELDS {
        if form.has(field) && !form.is_changed(field) {
            form.set(field, stored.get(field));
        }
    }
}

fn stored_values(backend: &BackendDescription) -> HtmlFormValues {
    let headers =
        backend.header_names.iter().map(|name| format!("{name}: {STORED_HEADER_PLACEHOLDER}"));
    let prices = backend.prices.iter().map(|(model, price)| price.format_entry(model));
    let mut form = HtmlFormValues::default();
    form.set("base_url", backend.base_url.as_deref().unwrap_or_default());
    form.set("model", backend.model.as_deref().unwrap_or_default());
    form.set(
        "context_tokens",
        &backend.context_tokens.map(|tokens| tokens.to_string()).unwrap_or_default(),
    );
    form.set("images", &backend.images.map(|images| images.to_string()).unwrap_or_default());
    form.set("headers", &headers.collect::<Vec<_>>().join("\n"));
    form.set("prices", &prices.collect::<Vec<_>>().join("\n"));
    form
}

/// Renders a backend's inputs with its stored values, and marks those that `config.toml` sets.
#[derive(Default)]
struct BackendFormInputs {
    stored: HtmlFormValues,
    set_in_config: Vec<&'static str>,
}

impl BackendFormInputs {
    /// Renders the settings that every backend has, wherever its URL and key come from.
    fn details(&self, takes_headers: bool) -> AnyView {
        let choices = choices([("", "As its server says"), ("true", "Yes"), ("false", "No")]);
        let is_fixed = self.set_in_config.contains(&"images");
        let headers = takes_headers.then(|| {
            self.text_area(
                "headers",
                "Headers",
                "One on each line, like x-team: search. Values are stored encrypted.",
            )
        });
        view! {
            <div class="fields narrow">
                {self.text_input("model", "Default model", "Its usual one")}
                {self.text_input("context_tokens", "Context size, in tokens", "The model's own")}
                <Select name="images" label=self.label("images", "Takes images") choices value=self.stored.get("images") disabled=is_fixed />
            </div>
            {self.text_area("prices", "Prices", "Dollars for a million input and output tokens, like 2, 10. For one model: my-model = 2, 10")}
            {headers}
        }
        .erased()
    }

    fn label(&self, name: &'static str, label: &str) -> String {
        if !self.set_in_config.contains(&name) {
            label.to_owned()
        } else if matches!(name, "headers" | "prices") {
            format!("{label}, besides those in config.toml")
        } else {
            format!("{label} (config.toml)")
        }
    }

    fn text_input(&self, name: &'static str, label: &str, placeholder: &'static str) -> AnyView {
        let is_fixed = self.set_in_config.contains(&name);
        view! { <Input name label=self.label(name, label) value=self.stored.get(name) placeholder disabled=is_fixed autocomplete="off" /> }.erased()
    }

    fn text_area(&self, name: &'static str, label: &str, hint: &'static str) -> AnyView {
        view! { <TextArea name label=self.label(name, label) value=self.stored.get(name) rows=2 hint /> }.erased()
    }
}

pub(super) const PATH: &str = "/settings/models";
