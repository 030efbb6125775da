//! The confirmation for whatever cannot be undone.

use leptos::prelude::*;

use crate::IntoErasedView;

/// A section of a form that lists what an action will affect, above the button that does it.
/// `children` are the list's items.
#[component]
pub(crate) fn Confirm(
    #[prop(into)] summary: String,
    #[prop(into)] button: String,
    /// The name and value that the button submits.
    #[prop(default = "action")]
    name: &'static str,
    #[prop(into)] value: String,
    /// For a list that can change, a field's name and a value that identifies the list. The server
    /// acts only on that list.
    #[prop(optional)]
    listed: Option<(&'static str, String)>,
    #[prop(optional)] open: bool,
    children: Children,
) -> impl IntoView {
    view! {
        <details class="confirm" open=open>
            <summary>{summary}</summary>
            <p>"This cannot be undone. It affects:"</p>
            <ul tabindex="0">{children()}</ul>
            {listed.map(|(name, value)| view! { <input type="hidden" name=name value=value /> })}
            <button class="button bad" name=name value=value formnovalidate=true>{button}</button>
        </details>
    }
    .erased()
}
