//! The inputs for one seat of the new-session form.

use leptos::prelude::*;
use protocol::{Effort, InvalidInput};
use wasm_bindgen::JsCast;

use super::state::SharedNewSessionPage;
use crate::{
    IntoErasedView,
    form::{FieldError, FormState, field_error, initial_value},
    models::ALL_MODELS,
    parts::as_choice,
};

/// Returns the form's error if it concerns one of the fields in `names`.
pub(super) fn error_in(names: &[&str]) -> Option<InvalidInput> {
    let error = use_context::<FormState>()?.error.get_untracked();
    error.filter(|error| names.contains(&error.field.as_str()))
}

fn options(name: &str, choices: impl IntoIterator<Item = (String, String)>) -> AnyView {
    crate::parts::options(&initial_value(name), choices)
}

pub(super) fn efforts(unset: &str) -> Vec<(String, String)> {
    [(String::new(), unset.to_owned())]
        .into_iter()
        .chain(Effort::ALL.iter().map(as_choice))
        .collect()
}

/// The inputs for one seat's backend, model, effort and point of view. `unset` is the label of the
/// option that chooses no backend.
#[component]
pub(super) fn SeatInputs(
    #[prop(into)] name: String,
    #[prop(into)] label: String,
    #[prop(default = "Automatic")] unset: &'static str,
    #[prop(optional)] without_framing: bool,
    #[prop(optional)] class: String,
) -> impl IntoView {
    let page = expect_context::<SharedNewSessionPage>();
    let backends = page.backends.iter().map(|backend| {
        let label = protocol::Agent::on(&backend.name).label();
        (backend.name.clone(), if backend.ready { label } else { format!("{label} (not ready)") })
    });
    let mut choices = vec![(String::new(), unset.to_owned())];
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
    let error = field_error(&name, &label);
    view! {
        <fieldset class=format!("field seat-choice {class}")>
            <legend>{label.clone()}</legend>
            <select name=name.clone() aria-label=format!("{label}: backend") autofocus=error.get_untracked().is_some() aria-invalid=move || error.read().is_some().then_some("true") on:input=change>{options(&name, choices)}</select>
            {text("model", "Default model")}
            <select name=effort.clone() aria-label=format!("{label}: effort")>{options(&effort, efforts("Usual effort"))}</select>
            {(!without_framing).then(|| text("framing", "A point of view, if any"))}
            <FieldError error />
        </fieldset>
    }
    .erased()
}
