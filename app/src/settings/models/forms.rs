//! The forms on the Models page. Adding a backend and changing one share their fields.

use engine::HostedProvider;
use leptos::prelude::*;
use protocol::{BackendKind, PriceTableStatus, pages::BackendDescription};

use crate::{HtmlFormValues, IntoErasedView, sending::IdempotencyField};

/// The placeholder that the form shows for a stored header's value. A header that is submitted with
/// this placeholder keeps its stored value.
pub const STORED_HEADER_PLACEHOLDER: &str = "(stored)";

const EDITABLE_FIELDS: [&str; 6] =
    ["base_url", "model", "context_tokens", "images", "headers", "prices"];

pub(super) fn add_form(form: &HtmlFormValues) -> AnyView {
    let kinds = BackendKind::ALL.iter().copied();
    let kinds = kinds.filter(|kind| kind.is_api() && *kind != BackendKind::Responses);
    let chosen = form.get("kind").parse().unwrap_or(BackendKind::Anthropic);
    let choice = |kind: BackendKind| {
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
    let fields = BackendFormInputs { form, set_in_config: &[] };
    let has_more = form.is_on("more");
    view! {
        <form class="card stack adding" method="post" action=crate::link(PATH)>
            <IdempotencyField name="once" />
            <fieldset class="field"><legend>"Add a provider"</legend><div class="chips">{kinds.map(choice).collect_view()}</div></fieldset>
            {key_field("Key", "Paste it here")}
            <label class="check more"><input type="checkbox" name="more" checked=has_more />"Set an address, a model, headers or prices"</label>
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
        </form>
    }
    .erased()
}

/// Renders the form that changes or removes a backend. `refused` is what was typed into this form,
/// if the server has just refused it.
pub(super) fn edit_form(
    backend: &BackendDescription,
    is_api: bool,
    refused: Option<&HtmlFormValues>,
) -> AnyView {
    let stored = stored_values(backend);
    let fields = BackendFormInputs {
        form: refused.unwrap_or(&stored),
        set_in_config: &backend.set_in_config,
    };
    let shown_values = EDITABLE_FIELDS.map(|field| {
        let name = format!("seen_{field}");
        let value = refused.map_or(stored.get(field), |form| form.get(&name)).to_owned();
        view! { <input type="hidden" name=name value=value /> }
    });
    let name = backend.name.clone();
    let connection = backend.kind.map(|kind| {
        view! {
            <input type="hidden" name="kind" value=kind.as_str() />
            <div class="fields">
                {fields.text_input("base_url", "Address", "The provider's own")}
                {key_field("New key", if backend.has_key { "The stored one" } else { "None" })}
            </div>
        }
    });
    let (summary, save, remove) = if backend.kind.is_some() {
        ("Change or remove", "Test and save", "Remove it and its key")
    } else {
        ("Change its settings", "Save", "Remove what was set here")
    };
    let remove = backend.is_stored.then(
        || view! { <button class="button bad" name="action" value="remove">{remove}</button> },
    );
    view! {
        <details open=refused.is_some()>
            <summary>{summary}</summary>
            <form class="stack" method="post" action=crate::link(PATH) aria-label=format!("Change {name}")>
                <IdempotencyField name="once" />
                <input type="hidden" name="name" value=name.clone() />
                {shown_values}
                {connection}
                {fields.details(is_api)}
                <div class="actions"><button class="button" name="action" value="change">{save}</button> {remove}</div>
            </form>
        </details>
    }
    .erased()
}

pub(super) fn price_table(status: &PriceTableStatus) -> AnyView {
    view! {
        <section id="prices">
            <h2>"Prices"</h2>
            <p class=if status.is_old { "callout" } else { "faint" }>{status.describe()}</p>
            <form class="row" method="post" action=crate::link(PATH) enctype="multipart/form-data">
                <label class="field"><span>"Fetch them from models.dev, or choose a saved copy of its api.json"</span><input type="file" name="table" accept=".json" /></label>
                <button class="button" name="action" value="prices">"Refresh prices"</button>
            </form>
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

/// Renders a backend's inputs with the values in `form`, and marks those that `config.toml` sets.
struct BackendFormInputs<'a> {
    form: &'a HtmlFormValues,
    set_in_config: &'a [&'static str],
}

impl BackendFormInputs<'_> {
    /// Renders the settings that every backend has, wherever its URL and key come from.
    fn details(&self, takes_headers: bool) -> AnyView {
        let choice = |value: &'static str, label: &'static str| {
            let is_chosen = self.form.get("images") == value;
            view! { <option value=value selected=is_chosen>{label}</option> }
        };
        let choices =
            [choice("", "As its server says"), choice("true", "Yes"), choice("false", "No")];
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
                <label class="field"><span>{self.label("images", "Takes images")}</span><select name="images" disabled=is_fixed>{choices}</select></label>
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
        let value = self.form.get(name).to_owned();
        let is_fixed = self.set_in_config.contains(&name);
        view! {
            <label class="field"><span>{self.label(name, label)}</span>
                <input name=name value=value placeholder=placeholder disabled=is_fixed autocomplete="off" spellcheck="false" />
            </label>
        }
        .erased()
    }

    fn text_area(&self, name: &'static str, label: &str, hint: &'static str) -> AnyView {
        let value = crate::parts::escape_html(self.form.get(name));
        view! {
            <label class="field"><span>{self.label(name, label)}</span>
                <textarea name=name rows="2" autocomplete="off" spellcheck="false" inner_html=value></textarea>
                <small class="faint">{hint}</small>
            </label>
        }
        .erased()
    }
}

pub(super) fn key_field(label: &'static str, placeholder: &'static str) -> AnyView {
    view! { <label class="field"><span>{label}</span><input type="password" name="key" placeholder=placeholder autocomplete="off" /></label> }.erased()
}

pub(super) const PATH: &str = "/settings/models";
