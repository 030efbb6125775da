//! The `Form` component. It shows a refusal beside its field and in view, confirms success, and
//! keeps what was typed when a live update rebuilds it.

use std::collections::BTreeMap;

use leptos::{context::Provider, ev, html, prelude::*};
use wasm_bindgen::JsCast;

use super::{FormState, HtmlFormValues, dom};
use crate::{IntoErasedView, browser, parts::MessageText, sending::IdempotencyField};

/// What has been typed into the page's forms and not yet sent, by their `draft_key`.
#[derive(Clone, Copy)]
struct Drafts {
    values: StoredValue<BTreeMap<String, HtmlFormValues>>,
    /// The key of the form that was last typed in.
    latest: StoredValue<String>,
}

pub(crate) fn provide_drafts() {
    provide_context(Drafts { values: StoredValue::default(), latest: StoredValue::default() });
}

impl Drafts {
    /// Fills the form with its draft, and takes the focus back if the form lost it by being rebuilt.
    fn attach(self, key: String, state: FormState, element: NodeRef<html::Form>) {
        let draft = self.values.read_value().get(&key).cloned();
        let was_being_typed = draft.is_some() && *self.latest.read_value() == key;
        state.typed.set_value(draft);
        Effect::new(move |_: Option<Option<()>>| {
            let form =
                element.get().filter(|_| was_being_typed && browser::find(":focus").is_none())?;
            let field = form.query_selector("textarea, input:not([type])").ok()??;
            let field: web_sys::HtmlInputElement = field.unchecked_into();
            field.focus().ok()?;
            field.set_selection_range(u32::MAX, u32::MAX).ok()
        });
        let forget = move |is_done: &bool, _: Option<&bool>, _| {
            if *is_done {
                self.values.write_value().remove(&key);
            }
        };
        Effect::watch(move || state.is_done.get(), forget, false);
    }
}

#[component]
pub(crate) fn Form(
    state: FormState,
    #[prop(optional)] class: &'static str,
    /// The form's name for screen readers.
    #[prop(optional, into)]
    label: Option<String>,
    /// The message that confirms success, where the page does not otherwise show it.
    #[prop(optional)]
    done: &'static str,
    /// A name that is the same each time that this form is rendered on the page.
    #[prop(optional_no_strip)]
    draft_key: Option<String>,
    #[prop(optional)] has_files: bool,
    #[prop(optional)] node_ref: NodeRef<html::Form>,
    children: Children,
) -> impl IntoView {
    let drafts = use_context::<Drafts>().zip(draft_key);
    if let Some((drafts, key)) = drafts.clone() {
        drafts.attach(key, state, node_ref);
    }
    let on_input = move |_| {
        if state.is_done.get_untracked() {
            state.is_done.set(false);
        }
        if let (Some((drafts, key)), Some(form)) = (&drafts, node_ref.get_untracked()) {
            drafts.values.write_value().insert(key.clone(), dom::read_form(&form));
            drafts.latest.set_value(key.clone());
        }
    };
    let on_submit = move |submit: ev::SubmitEvent| {
        if let Some(send) = state.send {
            send.run((submit, state));
        }
    };
    let reveal = move |has_error: &bool, _: Option<&bool>, _| {
        if *has_error && let Some(form) = node_ref.get_untracked() {
            request_animation_frame(move || _ = dom::reveal_error(&form));
        }
    };
    Effect::watch(move || state.error.read().is_some(), reveal, false);

    let other_error = move || {
        let error =
            state.error.get().filter(|error| !state.fields.read_value().contains(&error.field))?;
        Some(
            view! { <p class="error" role="alert" tabindex="-1" autofocus=true><MessageText text=error.message /></p> },
        )
    };
    let confirmation = (!done.is_empty())
        .then(|| view! { <p class="done" role="status">{move || state.is_done.get().then_some(done)}</p> });
    let contents = view! {
        {state.send.is_none().then(|| view! { <IdempotencyField name="once" /> })}
        <Provider value=state>{children()}</Provider>
        {other_error}
        {confirmation}
    };
    view! {
        <form class=class aria-label=label action=state.address.get_value() method="post" enctype=has_files.then_some("multipart/form-data") node_ref=node_ref on:input=on_input on:submit=on_submit>
            {contents.erased()}
        </form>
    }
}

/// Whether one of the page's forms shows the refusal of this request.
#[cfg(feature = "ssr")]
#[derive(Clone, Copy)]
struct RefusalClaim(StoredValue<bool>);

#[cfg(feature = "ssr")]
pub(crate) fn provide_refusal_claim() {
    provide_context(RefusalClaim(StoredValue::new(false)));
}

#[cfg(feature = "ssr")]
pub(super) fn claim_refusal() {
    if let Some(RefusalClaim(is_claimed)) = use_context() {
        is_claimed.set_value(true);
    }
}

/// Renders the success of the form that was posted to this page, or its refusal if the page no
/// longer has that form.
#[cfg(feature = "ssr")]
pub(crate) fn result_banner() -> AnyView {
    use super::FormPostResult;

    match FormPostResult::in_this_request() {
        FormPostResult::Refused { error, .. } => {
            let claim = use_context::<RefusalClaim>();
            // The closure runs when the page is rendered, by which time every form has been built.
            let banner = move || {
                let is_claimed = claim.is_some_and(|RefusalClaim(is_claimed)| is_claimed.get_value());
                (!is_claimed).then(|| view! { <p class="callout bad" role="alert"><MessageText text=error.message.clone() /></p> })
            };
            banner.erased()
        }
        FormPostResult::Done { message, secret } => view! {
            <div class="callout good" role="status">
                {message}
                {secret.map(|secret| view! { <p class="secret"><code id="secret">{secret}</code> <crate::parts::CopyButton from="#secret" what="the secret" /></p> })}
            </div>
        }
        .erased(),
        _ => ().erased(),
    }
}
