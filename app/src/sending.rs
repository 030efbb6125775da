//! Protects forms against duplicate submissions, with or without JavaScript.
//!
//! A form that spends money, grants access or adds something has an [`IdempotencyField`], and the
//! server carries out the same form under the same key only once.

use leptos::prelude::*;

use crate::visitor::visitor;

/// A counter that rises each time one of the page's forms succeeds. It is part of the idempotency
/// key, so submitting the same values afterwards counts as a new request.
#[derive(Clone, Copy)]
pub struct FormSubmissionCount(RwSignal<u32>);

impl FormSubmissionCount {
    pub fn count_one(self) {
        self.0.try_update(|count| *count += 1);
    }
}

pub fn submission_count() -> FormSubmissionCount {
    use_context().unwrap_or_else(|| FormSubmissionCount(RwSignal::new(0)))
}

/// Provides the submission counter, which a page needs if it stays open after its forms are
/// submitted.
pub fn provide_submission_count() {
    let submissions = submission_count();
    provide_context(submissions);
    Effect::new(move || {
        // Back can restore the page from the browser's cache, with an idempotency key that has
        // already been used.
        window_event_listener(leptos::ev::pageshow, move |shown| {
            if shown.persisted() {
                submissions.count_one();
            }
        });
    });
}

#[component]
pub fn IdempotencyField(name: &'static str) -> impl IntoView {
    let page = visitor().form_key;
    let FormSubmissionCount(submissions) = submission_count();
    let key = move || format!("{page}-{}", submissions.get());
    view! { <input type="hidden" name=name value=key autocomplete="off" /> }
}

pub fn release_buttons() {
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
