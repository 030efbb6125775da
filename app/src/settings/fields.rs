//! The form parts that several settings pages share.

use leptos::prelude::*;

use crate::form::{Confirm, Form, FormState, Input};

pub(super) fn cap_field_value(usd: Option<f64>) -> String {
    usd.map(|usd| usd.to_string()).unwrap_or_default()
}

fn state_of(page: &str, action: &str, id: Option<i64>) -> FormState {
    let id = id.map(|id| id.to_string()).unwrap_or_default();
    FormState::page(page, |form| form.get("action") == action && form.get("id") == id)
}

/// A settings form with one submit button, which posts `action` to `page`.
#[component]
pub(super) fn PostForm(
    action: &'static str,
    label: &'static str,
    #[prop(optional)] id: Option<i64>,
    #[prop(default = "/settings")] page: &'static str,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    view! {
        <Form state=state_of(page, action, id) class="row">
            {id.map(|id| view! { <input type="hidden" name="id" value=id /> })}
            {children.map(|children| children())}
            <button class="button" name="action" value=action>{label}</button>
        </Form>
    }
}

/// A settings form that removes the item `id` for good. `children` list what that affects.
#[component]
pub(super) fn RemovalForm(
    action: &'static str,
    summary: &'static str,
    button: &'static str,
    id: i64,
    #[prop(default = "/settings")] page: &'static str,
    children: Children,
) -> impl IntoView {
    view! {
        <Form state=state_of(page, action, Some(id))>
            <input type="hidden" name="id" value=id />
            <Confirm summary button value=action>{children()}</Confirm>
        </Form>
    }
}

/// The field for an API key or a token. After a refusal it holds an encrypted stand-in for the key.
#[component]
pub(super) fn KeyInput(
    label: &'static str,
    #[prop(optional)] placeholder: &'static str,
    #[prop(default = "key")] field: &'static str,
) -> impl IntoView {
    view! { <Input name="key" kind="password" label field placeholder autocomplete="off" /> }
}
