//! The state of one form: where it is sent, what was typed into it, and what came of that.

use std::collections::BTreeSet;

use leptos::{ev::SubmitEvent, prelude::*, server_fn::ServerFn};
use protocol::InvalidInput;

use super::HtmlFormValues;
use crate::{browser, page::PageError, sending};

/// Each [`super::Form`] needs a state of its own, which its fields find in the Leptos context.
#[derive(Clone, Copy)]
pub(crate) struct FormState {
    pub(super) address: StoredValue<Option<String>>,
    /// Sends the form to its server function. A form without this is posted by the browser.
    pub(super) send: Option<Callback<(SubmitEvent, Self)>>,
    /// The values with which the fields start, in place of their defaults.
    pub typed: StoredValue<Option<HtmlFormValues>>,
    pub error: RwSignal<Option<InvalidInput>>,
    pub(super) is_done: RwSignal<bool>,
    /// The fields that show their own error.
    pub(super) fields: StoredValue<BTreeSet<String>>,
    /// Whether success loads another page. The form then stays busy, and keeps its idempotency key.
    leaves: bool,
}

impl FormState {
    /// Returns the state of a form that the browser posts to `address`, or else to the page's own.
    pub fn posted_to(address: Option<String>) -> Self {
        Self {
            address: StoredValue::new(address),
            send: None,
            typed: StoredValue::new(None),
            error: RwSignal::new(None),
            is_done: RwSignal::new(false),
            fields: StoredValue::default(),
            leaves: false,
        }
    }

    /// Returns the state of a form that is posted to the page at `path`. If that has just refused a
    /// submission for which `is_own` holds, the form shows its values and its error.
    #[cfg(feature = "ssr")]
    pub fn page(path: &str, is_own: impl FnOnce(&HtmlFormValues) -> bool) -> Self {
        Self::posted_to(Some(crate::link(path))).with_result_if(is_own)
    }

    #[cfg(feature = "ssr")]
    pub fn with_result_if(self, is_own: impl FnOnce(&HtmlFormValues) -> bool) -> Self {
        let (form, error) = match super::FormPostResult::in_this_request() {
            super::FormPostResult::Refused { form, error } => (form, Some(error)),
            super::FormPostResult::Warned { form, .. } => (form, None),
            _ => return self,
        };
        if is_own(&form) {
            super::component::claim_refusal();
            self.typed.set_value(Some(form));
            self.error.set(error);
        }
        self
    }

    /// Whether the form has come back from the server, so that a section around it must be open.
    #[cfg(feature = "ssr")]
    pub fn has_come_back(self) -> bool {
        self.typed.read_value().is_some()
    }

    /// Returns the state of a form that calls the server function `S`, without a page load once the
    /// page is hydrated.
    pub fn function<S>(on_success: impl Fn(S::Output) + Clone + Send + Sync + 'static) -> Self
    where
        S: ServerFn<Error = PageError> + serde::de::DeserializeOwned + Clone + 'static,
    {
        let submissions = sending::submission_count();
        let send = move |(submit, state): (SubmitEvent, Self)| {
            let Ok(input) = S::from_event(&submit) else { return };
            submit.prevent_default();
            state.error.set(None);
            state.is_done.set(false);
            let on_success = on_success.clone();
            leptos::task::spawn_local(async move {
                match input.run_on_client().await {
                    Ok(output) => {
                        state.is_done.try_set(true);
                        on_success(output);
                        if state.leaves {
                            return;
                        }
                        submissions.count_one();
                    }
                    Err(error) => state.refuse(error),
                }
                sending::release_buttons();
            });
        };
        Self { send: Some(Callback::new(send)), ..Self::posted_to(Some(crate::link(S::url()))) }
    }

    pub fn leaving(self) -> Self {
        Self { leaves: true, ..self }
    }

    fn refuse(self, error: PageError) {
        let error = match error {
            PageError::Invalid(invalid) => invalid,
            PageError::Unreachable => {
                InvalidInput::new("", "No answer came from the server. Try again.")
            }
            other => InvalidInput::new("", other.to_string()),
        };
        // A live update may have removed the form while it was being sent.
        if let Some(Some(error)) = self.error.try_set(Some(error))
            && let Some(banner) = browser::find("#refusal")
        {
            banner.set_text_content(Some(&error.message));
            banner.set_hidden(false);
            banner.scroll_into_view();
        }
    }
}

/// Returns the values with which the surrounding form's fields start, if they are not the defaults.
pub(super) fn with_typed<T>(read: impl FnOnce(&HtmlFormValues) -> T) -> Option<T> {
    use_context::<FormState>()?.typed.with_value(|typed| typed.as_ref().map(read))
}

/// Returns what was typed into the surrounding form's field `name`, or an empty string.
pub(crate) fn initial_value(name: &str) -> String {
    with_typed(|typed| typed.get(name).to_owned()).unwrap_or_default()
}
