//! The fields of a [`super::Form`]. Each starts with what was typed into it, if the form has come
//! back from the server, and shows its own error.

use leptos::prelude::*;

use super::{FormState, state::with_typed};
use crate::{
    IntoErasedView,
    parts::{MessageText, escape_html, options},
};

/// Returns the surrounding form's error for `field`, with the field called by its `label`. A field
/// that is named like `form[tags]` gets the errors of `tags`.
pub(crate) fn field_error(field: &str, label: &str) -> Signal<Option<String>> {
    let field = field.rsplit('[').next().unwrap_or(field).trim_end_matches(']').to_owned();
    let label = format!("“{label}”");
    let state = use_context::<FormState>();
    if let Some(state) = state {
        state.fields.write_value().insert(field.clone());
    }
    Signal::derive(move || {
        let error = state?.error.get().filter(|error| error.field == field)?;
        let message = error.message.replace(&format!("`{field}`"), &label);
        Some(if field.contains('_') {
            message.replace(&format!(" {field}"), &format!(" {label}"))
        } else {
            message
        })
    })
}

#[component]
pub(crate) fn FieldError(error: Signal<Option<String>>) -> impl IntoView {
    let message = move || {
        error.get().map(|text| view! { <span class="error" role="alert" tabindex="-1"><MessageText text /></span> })
    };
    message.erased()
}

fn typed_or(name: &str, default: String) -> String {
    with_typed(|typed| typed.has(name).then(|| typed.get(name).to_owned()))
        .flatten()
        .unwrap_or(default)
}

fn invalid(
    error: Signal<Option<String>>,
) -> impl Fn() -> Option<&'static str> + Send + Sync + Copy {
    move || error.read().is_some().then_some("true")
}

fn labelled(
    class: &str,
    label: String,
    control: AnyView,
    hint: &'static str,
    error: Signal<Option<String>>,
) -> AnyView {
    view! {
        <div class=format!("field {class}")>
            <label><span>{label}</span>{control}</label>
            {(!hint.is_empty()).then(|| view! { <small class="faint">{hint}</small> })}
            <FieldError error />
        </div>
    }
    .erased()
}

#[component]
pub(crate) fn Input(
    #[prop(into)] name: String,
    #[prop(into)] label: String,
    /// The field that the server names in its errors, if that is not `name`.
    #[prop(optional)]
    field: Option<&'static str>,
    #[prop(optional, into)] value: String,
    #[prop(default = "text")] kind: &'static str,
    #[prop(optional, into)] placeholder: Signal<String>,
    #[prop(optional)] input_mode: Option<&'static str>,
    #[prop(optional)] autocomplete: Option<&'static str>,
    #[prop(optional)] list: Option<&'static str>,
    #[prop(optional)] required: bool,
    #[prop(optional)] disabled: bool,
    #[prop(optional)] readonly: bool,
    #[prop(optional)] hint: &'static str,
    #[prop(optional)] class: &'static str,
) -> impl IntoView {
    let error = field_error(field.unwrap_or(&name), &label);
    let value = (kind != "file").then(|| typed_or(&name, value));
    let control = view! {
        <input type=kind name=name value=value placeholder=placeholder inputmode=input_mode autocomplete=autocomplete list=list dir="auto" autocapitalize=autocomplete.map(|_| "none") spellcheck=autocomplete.map(|_| "false") required=required disabled=disabled readonly=readonly autofocus=error.get_untracked().is_some() aria-invalid=invalid(error) />
    };
    labelled(class, label, control.erased(), hint, error)
}

#[component]
pub(crate) fn TextArea(
    name: &'static str,
    #[prop(into)] label: String,
    /// The field that the server names in its errors, if that is not `name`.
    #[prop(optional)]
    field: Option<&'static str>,
    #[prop(optional, into)] value: String,
    #[prop(optional)] placeholder: &'static str,
    #[prop(default = 3)] rows: u8,
    #[prop(optional)] autofocus: bool,
    #[prop(optional, into)] required: Signal<bool>,
    #[prop(optional)] hint: &'static str,
    #[prop(optional, into)] class: String,
) -> impl IntoView {
    let error = field_error(field.unwrap_or(name), &label);
    let control = view! {
        <textarea name=name rows=rows placeholder=placeholder required=required dir="auto" autofocus=autofocus || error.get_untracked().is_some() aria-invalid=invalid(error) inner_html=escape_html(&typed_or(name, value))></textarea>
    };
    labelled(&format!("wide {class}"), label, control.erased(), hint, error)
}

/// A drop-down list of `choices`, each of which is a value and its label.
#[component]
pub(crate) fn Select(
    #[prop(into)] name: String,
    #[prop(into)] label: String,
    choices: Vec<(String, String)>,
    #[prop(optional, into)] value: String,
    #[prop(optional)] disabled: bool,
    #[prop(optional)] class: &'static str,
) -> impl IntoView {
    let error = field_error(&name, &label);
    let choices = options(&typed_or(&name, value), choices);
    let control = view! {
        <select name=name disabled=disabled autofocus=error.get_untracked().is_some() aria-invalid=invalid(error)>{choices}</select>
    };
    labelled(class, label, control.erased(), "", error)
}

pub(crate) fn choices<'a>(
    pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Vec<(String, String)> {
    pairs.into_iter().map(|(value, label)| (value.to_owned(), label.to_owned())).collect()
}

#[component]
pub(crate) fn Checkbox(
    #[prop(into)] name: String,
    #[prop(into)] label: String,
    #[prop(optional)] checked: bool,
    #[prop(optional, into)] class: String,
) -> impl IntoView {
    let error = field_error(&name, &label);
    let checked = with_typed(|typed| typed.is_on(&name)).unwrap_or(checked);
    view! {
        <label class=format!("check {class}")>
            <input type="checkbox" name=name checked=checked aria-invalid=invalid(error) />
            {label}
            <FieldError error />
        </label>
    }
    .erased()
}

/// A hidden field that records a field's value when the page was first rendered, so that the server
/// can tell whether the user changed it.
#[component]
pub(crate) fn ShownValue(#[prop(into)] name: String, #[prop(into)] value: String) -> impl IntoView {
    let value = typed_or(&name, value);
    view! { <input type="hidden" name=name value=value /> }
}
