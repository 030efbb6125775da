//! What keeps a form to what its user saw and meant, with or without a script.
//!
//! A form that pays, grants or adds something has a [`IdempotencyField`], and the server carries out the same form
//! under the same key only once. A form that shows stored values has a [`ShownValue`] for each, and the
//! server writes only those that were changed.

use leptos::{prelude::*, server_fn::ServerFn};

use crate::visitor::visitor;

/// Rises when one of the page's forms has been carried out, after which the same words are meant anew.
#[derive(Clone, Copy)]
struct Sent(RwSignal<u32>);

/// For a page that stays open after its forms are sent.
pub fn provide() {
    let sent = RwSignal::new(0);
    provide_context(Sent(sent));
    Effect::new(move || {
        // Back can bring the page out of the browser's cache, as it was when its form was sent.
        window_event_listener(leptos::ev::pageshow, move |shown| {
            if shown.persisted() {
                *sent.write() += 1;
            }
        });
    });
}

#[component]
pub fn IdempotencyField(name: &'static str) -> impl IntoView {
    let page = visitor().form_key;
    let sent = use_context::<Sent>();
    let key = move || format!("{page}-{}", sent.map_or(0, |Sent(sent)| sent.get()));
    view! { <input type="hidden" name=name value=key autocomplete="off" /> }
}

/// A form that a live page sends to its server function by itself. Leptos's own knows no base path.
#[component]
pub fn ServerForm<S>(
    action: ServerAction<S>,
    #[prop(optional)] node_ref: NodeRef<leptos::html::Form>,
    children: Children,
) -> impl IntoView
where
    S: ServerFn<Output: Send + Sync, Error: Send + Sync>
        + serde::de::DeserializeOwned
        + Clone
        + Send
        + Sync
        + 'static,
{
    let send = move |submit: leptos::ev::SubmitEvent| {
        if let Ok(input) = S::from_event(&submit) {
            submit.prevent_default();
            action.dispatch(input);
        }
    };
    view! { <form action=crate::link(S::url()) method="post" node_ref=node_ref on:submit=send>{children()}</form> }
}

/// The value that a field was shown with.
#[component]
pub fn ShownValue(name: &'static str, #[prop(into)] value: String) -> impl IntoView {
    view! { <input type="hidden" name=name value=value /> }
}

/// What was `typed`, unless it is what was `seen`.
#[cfg(feature = "ssr")]
pub fn changed<'a>(typed: &'a str, seen: Option<&String>) -> Option<&'a str> {
    seen.is_none_or(|seen| seen.trim() != typed.trim()).then_some(typed)
}

/// The action of a form that stays on its page.
pub fn action<S>() -> ServerAction<S>
where
    S: ServerFn<Output: Send + Sync, Error: Send + Sync> + Clone + Send + Sync + 'static,
{
    watched(false)
}

/// The action of a form that leads to another page. Until that has come, a further press is a repeat.
pub fn leaving_action<S>() -> ServerAction<S>
where
    S: ServerFn<Output: Send + Sync, Error: Send + Sync> + Clone + Send + Sync + 'static,
{
    watched(true)
}

fn watched<S>(leaves: bool) -> ServerAction<S>
where
    S: ServerFn<Output: Send + Sync, Error: Send + Sync> + Clone + Send + Sync + 'static,
{
    let action = ServerAction::<S>::new();
    let sent = use_context::<Sent>();
    let answered =
        move || match (action.value().with_untracked(|answer| matches!(answer, Some(Ok(_)))), sent)
        {
            (true, _) if leaves => {}
            (true, Some(Sent(sent))) => {
                *sent.write() += 1;
                free_buttons();
            }
            _ => free_buttons(),
        };
    Effect::watch(move || action.version().get(), move |_, _, _| answered(), false);
    action
}

fn free_buttons() {
    while let Some(button) = crate::browser::find("button[aria-busy]") {
        drop(button.remove_attribute("aria-busy"));
    }
}

/// Only a form with a server function sends itself after its default has been prevented.
#[cfg(feature = "hydrate")]
fn is_held_back(submit: &leptos::ev::SubmitEvent) -> bool {
    submit.default_prevented()
        && crate::hydrate::around(submit, "form[action*='/page-data/']").is_none()
}

/// A button shows that its form is on its way, and cannot send it again meanwhile.
#[cfg(feature = "hydrate")]
pub fn watch_buttons() {
    use leptos::ev;

    use crate::hydrate::around;

    /// Nothing tells a page that its reader has stopped the next one from loading.
    const BUSY_AT_MOST: std::time::Duration = std::time::Duration::from_secs(30);

    window_event_listener(ev::submit, |submit| {
        if let Some(button) = around(&submit, "form[method=post]")
            .and(submit.submitter())
            .filter(|_| !is_held_back(&submit))
        {
            drop(button.set_attribute("aria-busy", "true"));
            set_timeout(move || drop(button.remove_attribute("aria-busy")), BUSY_AT_MOST);
        }
    });
    window_event_listener(ev::click, |click| {
        // The answer to a double click's first half may have come before its second.
        let is_second_half =
            click.detail() > 1 && around(&click, "form button:not([type=button])").is_some();
        if is_second_half || around(&click, "button[aria-busy]").is_some() {
            click.prevent_default();
        }
    });
    window_event_listener(ev::pageshow, |shown| {
        if shown.persisted() {
            free_buttons();
        }
    });
}
