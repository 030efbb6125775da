//! The sign-in page and the welcome page for invitation and password links. Neither needs the
//! visitor to be signed in.

use leptos::prelude::*;
use leptos_meta::Title;
use protocol::{InvalidInput, pages::PasswordLinkPurpose};

use crate::{FormPostResult, IntoErasedView, page::PageError, parts::MessageText};

fn field_error(error: Option<&InvalidInput>, field: &str) -> AnyView {
    let error = error.filter(|error| error.field == field).map(|error| error.message.clone());
    error.map(|text| view! { <span class="error" role="alert">{text}</span> }).erased()
}

fn credentials(name: String, is_fixed: bool, is_new: bool, error: Option<InvalidInput>) -> AnyView {
    view! {
        <label class="field">
            <span>"Name"</span>
            <input name="name" value=name readonly=is_fixed required=true autocomplete="username" autocapitalize="none" />
            {field_error(error.as_ref(), "name")}
        </label>
        <label class="field">
            <span>{if is_new { "Password, of 10 characters or more" } else { "Password" }}</span>
            <input type="password" name="password" required=true autocomplete=if is_new { "new-password" } else { "current-password" } />
            {field_error(error.as_ref(), "password")}
        </label>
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
    let (form, error) = FormPostResult::in_this_request().refusal();
    let next = next.unwrap_or_else(|| form.get("next").to_owned());
    // A single sign-on error is shown at the provider's callback URL, so the form then needs an
    // explicit action.
    let action = (error.is_some() && !form.is_on("name")).then(|| crate::link("/sign-in"));
    let (has_passwords, sign_on) = sign_in_methods("next", &next)?;
    let is_main = sign_on.is_none();
    Ok(view! {
        <Title text="Sign in" />
        // When the form has no action, the URL's fragment is preserved through to the next page.
        <form class="sign-in" method="post" action=action>
            <h1>"Sign in"</h1>
            <input type="hidden" name="next" value=next />
            {field_error(error.as_ref(), "")}
            {sign_on}
            {has_passwords.then(|| view! {
                {credentials(form.get("name").to_owned(), false, false, error)}
                <button class="button" class:primary=is_main>"Sign in"</button>
                <p class="faint"><MessageText text=hint /></p>
            })}
            {(!has_passwords && is_main).then(|| view! { <p>"This server's proxy signs people in, and has not named you. Open the server through the proxy."</p> })}
        </form>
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
    let (form, error) = FormPostResult::in_this_request().refusal();
    let (has_passwords, sign_on) = sign_in_methods("link", &token)?;
    let is_main = sign_on.is_none();
    Ok(view! {
        <Title text=heading />
        <form class="sign-in" method="post">
            <h1>{heading}</h1>
            <p>{explanation}</p>
            {field_error(error.as_ref(), "")}
            {sign_on}
            {has_passwords.then(|| view! {
                {credentials(name.clone().unwrap_or_else(|| form.get("name").to_owned()), name.is_some(), true, error)}
                <button class="button" class:primary=is_main>"Continue"</button>
            })}
        </form>
    }
    .erased())
}
