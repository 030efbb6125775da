//! The sign-in page and the welcome page for invitation and password links. Neither needs the
//! visitor to be signed in.

use leptos::prelude::*;
use leptos_meta::Title;
use protocol::pages::PasswordLinkPurpose;

use crate::{
    FormPostResult, IntoErasedView,
    form::{Form, FormState, Input},
    page::PageError,
    parts::MessageText,
};

/// Renders the fields for a name and a password. `fixed_name` is a name that cannot be changed.
fn credentials(fixed_name: Option<String>, is_new: bool) -> AnyView {
    view! {
        <Input name="name" label="Name" readonly=fixed_name.is_some() value=fixed_name.unwrap_or_default() required=true autocomplete="username" />
        <Input name="password" kind="password" label=if is_new { "Password, of 10 characters or more" } else { "Password" } required=true autocomplete=if is_new { "new-password" } else { "current-password" } />
    }
    .erased()
}

/// Returns whether password sign-in is enabled, and the single sign-on button if that is
/// configured.
fn sign_in_methods(query: &str, value: &str) -> Result<(bool, Option<AnyView>), PageError> {
    let engine = crate::request::engine()?;
    let settings = &engine.host().config.sign_in;
    let address = crate::link(format!("/sign-in/oidc?{query}={}", crate::escape_for_url(value)));
    let button = settings.oidc.as_ref().map(|oidc| view! { <a class="button primary" href=address>{format!("Continue with {}", oidc.name)}</a> }.erased());
    Ok((settings.passwords, button))
}

pub(crate) async fn sign_in(next: Option<String>) -> Result<AnyView, PageError> {
    let hint = if crate::request::engine()?.team().has_accounts().await? {
        "No account, or lost your password? An admin can give you a link."
    } else {
        "There is no account yet. Open the link that the server printed when it started, or run `modelrunner users add NAME` there."
    };
    let refused = match FormPostResult::in_this_request() {
        FormPostResult::Refused { form, .. } => Some(form),
        _ => None,
    };
    let next = next.or_else(|| Some(refused.as_ref()?.get("next").to_owned())).unwrap_or_default();
    // A single sign-on error is shown at the provider's callback URL, so the form then needs an
    // explicit address. Without one, the URL's fragment is preserved through to the next page.
    let address = refused.filter(|form| !form.is_on("name")).map(|_| crate::link("/sign-in"));
    let state = FormState::posted_to(address).with_result_if(|_| true);
    let (has_passwords, sign_on) = sign_in_methods("next", &next)?;
    let is_main = sign_on.is_none();
    Ok(view! {
        <Title text="Sign in" />
        <Form state class="sign-in">
            <h1>"Sign in"</h1>
            <input type="hidden" name="next" value=next />
            {sign_on}
            {has_passwords.then(|| view! {
                {credentials(None, false)}
                <button class="button" class:primary=is_main>"Sign in"</button>
                <p class="faint"><MessageText text=hint /></p>
            })}
            {(!has_passwords && is_main).then(|| view! { <p>"This server's proxy signs people in, and has not named you. Open the server through the proxy."</p> })}
        </Form>
    }
    .erased())
}

pub(crate) async fn welcome(token: String) -> Result<AnyView, PageError> {
    let (heading, explanation, name) =
        match crate::request::engine()?.team().welcome(&token).await? {
            PasswordLinkPurpose::FirstAdmin => (
                "Make the first admin",
                "You will own the sessions made so far. From then on, everyone has to sign in."
                    .to_owned(),
                None,
            ),
            PasswordLinkPurpose::Invitation { role } => {
                ("Join the team", format!("You are invited, with the role of {role}."), None)
            }
            PasswordLinkPurpose::Reset { name } => (
                "Set your password",
                "This also signs you out everywhere else.".to_owned(),
                Some(name),
            ),
        };
    let state = FormState::posted_to(None).with_result_if(|_| true);
    let (has_passwords, sign_on) = sign_in_methods("link", &token)?;
    let is_main = sign_on.is_none();
    Ok(view! {
        <Title text=heading />
        <Form state class="sign-in">
            <h1>{heading}</h1>
            <p>{explanation}</p>
            {sign_on}
            {has_passwords.then(|| view! {
                {credentials(name, true)}
                <button class="button" class:primary=is_main>"Continue"</button>
            })}
        </Form>
    }
    .erased())
}
