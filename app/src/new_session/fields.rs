//! The input components of the new-session form. Each shows its initial value and its own error.

use leptos::prelude::*;
use protocol::{Effort, InvalidInput};
use wasm_bindgen::JsCast;

use super::state::{InitialFormValues, SharedNewSessionPage};
use crate::{
    IntoErasedView,
    models::ALL_MODELS,
    parts::{MessageText, as_choice, escape_html},
};

pub(super) fn initial_value(name: &str) -> String {
    expect_context::<InitialFormValues>().0.get(name).to_owned()
}

/// Returns the form's error if it concerns one of the fields in `names`.
pub(super) fn error_in(names: &[&str]) -> Option<InvalidInput> {
    expect_context::<SharedNewSessionPage>()
        .error
        .clone()
        .filter(|error| names.contains(&error.field.as_str()))
}

fn is_invalid(name: &str) -> Option<&'static str> {
    error_in(&[name]).map(|_| "true")
}

#[component]
pub(super) fn FieldError(#[prop(into)] name: String) -> impl IntoView {
    error_in(&[&name]).map(
        |error| view! { <span class="error" role="alert"><MessageText text=error.message /></span> },
    )
}

#[component]
pub(super) fn TextField(
    name: &'static str,
    label: &'static str,
    #[prop(optional, into)] placeholder: Signal<String>,
    #[prop(default = "numeric")] input_mode: &'static str,
) -> impl IntoView {
    view! {
        <label class="field">
            <span>{label}</span>
            <input name=name value=initial_value(name) placeholder=placeholder inputmode=input_mode aria-invalid=is_invalid(name) />
            <FieldError name />
        </label>
    }
}

#[component]
pub(super) fn TextAreaField(
    name: &'static str,
    label: &'static str,
    placeholder: &'static str,
    #[prop(optional)] is_main: bool,
    #[prop(optional, into)] required: Signal<bool>,
    #[prop(optional)] class: String,
) -> impl IntoView {
    view! {
        <label class=format!("field wide {class}")>
            <span>{label}</span>
            <textarea name=name rows="3" placeholder=placeholder required=required autofocus=is_main dir="auto" aria-invalid=is_invalid(name) inner_html=escape_html(&initial_value(name))></textarea>
            <FieldError name />
        </label>
    }
}

#[component]
pub(super) fn CheckboxField(
    name: &'static str,
    label: &'static str,
    #[prop(optional)] class: String,
) -> impl IntoView {
    view! {
        <label class=format!("check wide {class}")>
            <input type="checkbox" name=name checked=!initial_value(name).is_empty() />
            {label}
            <FieldError name />
        </label>
    }
}

fn options(name: &str, choices: impl IntoIterator<Item = (String, String)>) -> AnyView {
    crate::parts::options(&initial_value(name), choices)
}

fn efforts(unset: &str) -> impl Iterator<Item = (String, String)> {
    [(String::new(), unset.to_owned())].into_iter().chain(Effort::ALL.iter().map(as_choice))
}

#[component]
pub(super) fn SelectField(
    #[prop(into)] name: String,
    #[prop(into)] label: String,
    choices: Vec<(String, String)>,
) -> impl IntoView {
    view! {
        <label class="field">
            <span>{label}</span>
            <select name=name.clone()>{options(&name, choices)}</select>
            <FieldError name />
        </label>
    }
}

/// The inputs for one seat's backend, model, effort and point of view. `unset` is the label of an
/// extra option that leaves the seat at its default.
#[component]
pub(super) fn SeatInputs(
    #[prop(into)] name: String,
    #[prop(into)] label: String,
    #[prop(optional)] unset: Option<&'static str>,
    #[prop(optional)] without_framing: bool,
    #[prop(optional)] class: String,
) -> impl IntoView {
    let page = expect_context::<SharedNewSessionPage>();
    let backends = page.backends.iter().map(|backend| {
        let label = protocol::Agent::on(&backend.name).label();
        (backend.name.clone(), if backend.ready { label } else { format!("{label} (not ready)") })
    });
    let mut choices: Vec<(String, String)> = Vec::new();
    if let Some(label) = unset {
        choices.push((String::new(), label.to_owned()));
    }
    choices.extend(backends);
    choices.extend(page.runners.iter().map(as_choice));
    // A preset may name a backend or runner (a subagent definition pinned to one model) that no
    // longer exists.
    let chosen = initial_value(&name);
    if !chosen.is_empty() && choices.iter().all(|(choice, _)| *choice != chosen) {
        choices.push((chosen.clone(), format!("{chosen} (not set up)")));
    }

    let backend = RwSignal::new(chosen);
    let text = |part: &str, placeholder: &'static str| {
        let field = format!("{name}_{part}");
        let is_model = part == "model";
        let list = move || is_model.then(|| format!("{ALL_MODELS}-{}", backend.get()));
        view! { <input class=part.to_owned() value=initial_value(&field) name=field.clone() list=list autocomplete="off" placeholder=placeholder aria-label=format!("{label}: {part}") /> }
    };
    // Changing the backend clears the model, because a model name belongs to one backend.
    let model = format!("[name={name}_model]");
    let change = move |event| {
        backend.set(event_target_value(&event));
        if let Some(field) = crate::browser::find(&model) {
            field.unchecked_ref::<web_sys::HtmlInputElement>().set_value("");
        }
    };
    let effort = format!("{name}_effort");
    view! {
        <fieldset class=format!("field seat-choice {class}")>
            <legend>{label.clone()}</legend>
            <select name=name.clone() aria-label=format!("{label}: backend") aria-invalid=is_invalid(&name) on:input=change>{options(&name, choices)}</select>
            {text("model", "Default model")}
            <select name=effort.clone() aria-label=format!("{label}: effort")>{options(&effort, efforts("Usual effort"))}</select>
            {(!without_framing).then(|| text("framing", "A point of view, if any"))}
            <FieldError name=name.clone() />
        </fieldset>
    }
    .erased()
}
