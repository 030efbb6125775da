//! The form parts that several settings pages share.

use leptos::prelude::*;

use crate::sending::IdempotencyField;

pub(super) fn cap_field_value(usd: Option<f64>) -> String {
    usd.map(|usd| usd.to_string()).unwrap_or_default()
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
        <form class="row" method="post" action=crate::link(page)>
            <IdempotencyField name="once" />
            {id.map(|id| view! { <input type="hidden" name="id" value=id /> })}
            {children.map(|children| children())}
            <button class="button" name="action" value=action>{label}</button>
        </form>
    }
}
