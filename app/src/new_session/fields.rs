//! The form's controls. Each shows what was typed in it, and its own error.

use leptos::prelude::*;
use protocol::{Effort, InvalidInput};
use wasm_bindgen::JsCast;

use super::{InitialValues, SharedFormPage};
use crate::{
    Erase,
    models::ALL_MODELS,
    parts::{Advice, as_choice, escaped},
};

pub(super) fn value(name: &str) -> String {
    expect_context::<InitialValues>().0.get(name).to_owned()
}

/// The error, if it is about one of `names`.
pub(super) fn error_in(names: &[&str]) -> Option<InvalidInput> {
    expect_context::<SharedFormPage>()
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
        |error| view! { <span class="error" role="alert"><Advice text=error.message /></span> },
    )
}

#[component]
pub(super) fn Text(
    name: &'static str,
    label: &'static str,
    #[prop(optional, into)] placeholder: Signal<String>,
    #[prop(default = "numeric")] keys: &'static str,
) -> impl IntoView {
    view! {
        <label class="field">
            <span>{label}</span>
            <input name=name value=value(name) placeholder=placeholder inputmode=keys aria-invalid=is_invalid(name) />
            <FieldError name />
        </label>
    }
}

#[component]
pub(super) fn Area(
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
            <textarea name=name rows="3" placeholder=placeholder required=required autofocus=is_main dir="auto" aria-invalid=is_invalid(name) inner_html=escaped(&value(name))></textarea>
            <FieldError name />
        </label>
    }
}

#[component]
pub(super) fn Check(
    name: &'static str,
    label: &'static str,
    #[prop(optional)] class: String,
) -> impl IntoView {
    view! {
        <label class=format!("check wide {class}")>
            <input type="checkbox" name=name checked=!value(name).is_empty() />
            {label}
            <FieldError name />
        </label>
    }
}

fn options(name: &str, choices: impl IntoIterator<Item = (String, String)>) -> AnyView {
    crate::parts::options(&value(name), choices)
}

fn efforts(unset: &str) -> impl Iterator<Item = (String, String)> {
    [(String::new(), unset.to_owned())].into_iter().chain(Effort::ALL.iter().map(as_choice))
}

#[component]
pub(super) fn Choice(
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

/// `unset` is the label of a choice that leaves the seat to its default.
#[component]
pub(super) fn SeatChoice(
    #[prop(into)] name: String,
    #[prop(into)] label: String,
    #[prop(optional)] unset: Option<&'static str>,
    #[prop(optional)] unframed: bool,
    #[prop(optional)] class: String,
) -> impl IntoView {
    let page = expect_context::<SharedFormPage>();
    let backends = page.backends.iter().map(|backend| {
        let label = protocol::Agent::on(&backend.name).label();
        (backend.name.clone(), if backend.ready { label } else { format!("{label} (not ready)") })
    });
    let mut choices: Vec<(String, String)> = unset
        .map(|label| (String::new(), label.to_owned()))
        .into_iter()
        .chain(backends)
        .chain(page.runners.iter().map(as_choice))
        .collect();
    // A preset may name one that has gone since.
    let chosen = value(&name);
    if !chosen.is_empty() && choices.iter().all(|(choice, _)| *choice != chosen) {
        choices.push((chosen.clone(), format!("{chosen} (not set up)")));
    }
    let backend = RwSignal::new(chosen);
    let text = |part: &str, placeholder: &'static str| {
        let field = format!("{name}_{part}");
        let is_model = part == "model";
        let list = move || is_model.then(|| format!("{ALL_MODELS}-{}", backend.get()));
        view! { <input class=part.to_owned() value=value(&field) name=field.clone() list=list autocomplete="off" placeholder=placeholder aria-label=format!("{label}: {part}") /> }
    };
    // One backend's model means nothing to another.
    let model = format!("[name={name}_model]");
    let change = move |event| {
        backend.set(event_target_value(&event));
        for field in crate::browser::find(&model).iter() {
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
            {(!unframed).then(|| text("framing", "A point of view, if any"))}
            <FieldError name=name.clone() />
        </fieldset>
    }
    .erased()
}
