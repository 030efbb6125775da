//! Protects forms against duplicate submissions and lost updates, with or without JavaScript.
//!
//! A form that spends money, grants access or adds something has an [`IdempotencyField`], and the
//! server carries out the same form under the same key only once. A form that shows stored values
//! has a [`ShownValue`] for each, and the server writes only the values that the user changed.

use leptos::{prelude::*, server_fn::ServerFn};

use crate::visitor::visitor;

/// A counter that rises each time one of the page's forms succeeds. It is part of the idempotency
/// key, so submitting the same values afterwards counts as a new request.
#[derive(Clone, Copy)]
struct FormSubmissionCount(RwSignal<u32>);

/// Provides the submission counter, which a page needs if it stays open after its forms are
/// submitted.
pub fn provide_submission_count() {
    let submissions = RwSignal::new(0);
    provide_context(FormSubmissionCount(submissions));
    Effect::new(move || {
        // Back can restore the page from the browser's cache, with an idempotency key that has
        // already been used.
        window_event_listener(leptos::ev::pageshow, move |shown| {
            if shown.persisted() {
                *submissions.write() += 1;
            }
        });
    });
}

#[component]
pub fn IdempotencyField(name: &'static str) -> impl IntoView {
    let page = visitor().form_key;
    let submissions = use_context::<FormSubmissionCount>();
    let key = move || {
        format!(
            "{page}-{}",
            submissions.map_or(0, |FormSubmissionCount(submissions)| submissions.get())
        )
    };
    view! { <input type="hidden" name=name value=key autocomplete="off" /> }
}

/// A form that calls its server function without a page load, once hydrated. This replaces Leptos's
/// `ActionForm`, which ignores the base path.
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

/// A hidden field that records a field's value when the page was rendered, so that the server can
/// tell whether the user changed it.
#[component]
pub fn ShownValue(name: &'static str, #[prop(into)] value: String) -> impl IntoView {
    view! { <input type="hidden" name=name value=value /> }
}

/// Creates the Leptos server action for a form that stays on its page after it is submitted.
pub fn action<S>() -> ServerAction<S>
where
    S: ServerFn<Output: Send + Sync, Error: Send + Sync> + Clone + Send + Sync + 'static,
{
    tracked_action(false)
}

/// Creates the action for a form that navigates to another page. The idempotency key does not
/// change on success, so another press before the new page loads counts as a duplicate.
pub fn leaving_action<S>() -> ServerAction<S>
where
    S: ServerFn<Output: Send + Sync, Error: Send + Sync> + Clone + Send + Sync + 'static,
{
    tracked_action(true)
}

fn tracked_action<S>(leaves: bool) -> ServerAction<S>
where
    S: ServerFn<Output: Send + Sync, Error: Send + Sync> + Clone + Send + Sync + 'static,
{
    let action = ServerAction::<S>::new();
    let submissions = use_context::<FormSubmissionCount>();
    let on_response = move || {
        let succeeded = action.value().with_untracked(|answer| matches!(answer, Some(Ok(_))));
        if succeeded && leaves {
            return;
        }
        if succeeded && let Some(FormSubmissionCount(submissions)) = submissions {
            *submissions.write() += 1;
        }
        release_buttons();
    };
    Effect::watch(move || action.version().get(), move |_, _, _| on_response(), false);
    action
}

fn release_buttons() {
    while let Some(button) = crate::browser::find("button[aria-busy]") {
        drop(button.remove_attribute("aria-busy"));
    }
}

/// Whether a handler cancelled this submission. Forms with a server function are excluded, because
/// they always prevent the default and then send the request themselves.
#[cfg(feature = "hydrate")]
fn is_cancelled(submit: &leptos::ev::SubmitEvent) -> bool {
    submit.default_prevented()
        && crate::browser::closest_to_target(submit, "form[action*='/page-data/']").is_none()
}

/// Marks a submit button as busy while its form is in flight, and ignores further clicks on it.
#[cfg(feature = "hydrate")]
pub fn guard_submit_buttons() {
    use leptos::ev;

    use crate::browser::closest_to_target;

    /// The time after which a button is enabled again. It is needed because no event tells a page
    /// that the user has cancelled the navigation.
    const MAX_BUSY_TIME: std::time::Duration = std::time::Duration::from_secs(30);

    window_event_listener(ev::submit, |submit| {
        if closest_to_target(&submit, "form[method=post]").is_some()
            && let Some(button) = submit.submitter()
            && !is_cancelled(&submit)
        {
            drop(button.set_attribute("aria-busy", "true"));
            set_timeout(move || drop(button.remove_attribute("aria-busy")), MAX_BUSY_TIME);
        }
    });
    window_event_listener(ev::click, |click| {
        // The response to a double click's first click may arrive, and free the button, before the
        // second click.
        let is_second_click = click.detail() > 1
            && closest_to_target(&click, "form button:not([type=button])").is_some();
        if is_second_click || closest_to_target(&click, "button[aria-busy]").is_some() {
            click.prevent_default();
        }
    });
    window_event_listener(ev::pageshow, |shown| {
        if shown.persisted() {
            release_buttons();
        }
    });
}
