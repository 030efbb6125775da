//! Handles the forms on `/settings` and the pages under it. They are plain HTML form posts, because
//! some of the responses contain a secret that is shown only once.

use app::{FormPostResult, HtmlFormValues};
use axum::{
    Extension,
    extract::State,
    response::{IntoResponse, Redirect, Response},
};
use engine::{Engine, Result};
use protocol::{
    InvalidInput,
    api::{BackgroundScope, review::NewCodeHostToken},
    pages::AccountUpdate,
    text::count,
    webhooks::{NewWebhook, WebhookEvent, WebhookFormat},
};

use super::{
    ServerState,
    extract::PostedForm,
    identity::{THEME_COOKIE, set_cookie},
    pages,
};

const THEME_COOKIE_MAX_AGE_SECONDS: u64 = 400 * 24 * 3600;
const ALREADY_DONE_MESSAGE: &str = "That was done already, and was not done again. A token or a link is shown only \
                        once: if you have missed it, revoke it and make another.";

pub async fn submit(
    State(site): State<ServerState>,
    Extension(engine): Extension<Engine>,
    PostedForm(head, form): PostedForm,
) -> Response {
    if form.get("action") == "theme" {
        let preferences = app::CurrentUserContext::preferences(&form);
        return (
            set_cookie(&site.exposure, THEME_COOKIE, &preferences, THEME_COOKIE_MAX_AGE_SECONDS),
            Redirect::to("/settings"),
        )
            .into_response();
    }
    let origin = site.exposure.origin(&head.headers);
    let redacted_form = form.clone().without_passwords();
    let task_engine = engine.clone();
    match engine
        .do_once(redacted_form.key(), async move { perform(&task_engine, &form, &origin).await })
        .await
    {
        Ok(Some(done)) => pages::render(&site, head, done).await,
        Ok(None) => {
            let message = ALREADY_DONE_MESSAGE.to_owned();
            pages::render(&site, head, FormPostResult::Done { message, secret: None }).await
        }
        Err(error) => pages::refuse(&site, head, error, redacted_form).await,
    }
}

async fn perform(engine: &Engine, form: &HtmlFormValues, origin: &str) -> Result<FormPostResult> {
    let done = |message: &str| FormPostResult::Done { message: message.to_owned(), secret: None };
    let reveal =
        |message: String, secret: String| FormPostResult::Done { message, secret: Some(secret) };
    let link = |secret: String| format!("{origin}/welcome/{secret}");
    let name = form.get("name");
    let id = form.parse("id", "a number")?.unwrap_or(0);
    let role = form.parse("role", "a role")?.unwrap_or_default();
    let cap = form.dollars("cap")?;
    Ok(match form.get("action") {
        "password" => engine
            .team()
            .change_password(form.get("present_password"), form.get("password"))
            .await
            .map(|()| done("Your password is changed, and you are signed out everywhere else."))?,
        action @ ("background" | "team_background") => {
            let scope = if action == "background" {
                BackgroundScope::Personal
            } else {
                BackgroundScope::Team
            };
            if form.is_changed(action) {
                engine.set_background(scope, form.get(action)).await?;
                done("The background is saved.")
            } else {
                done("You had not changed the background.")
            }
        }
        "create_token" => {
            let token =
                engine.team().create_token(form.get("label"), form.get("scope") != "full").await?;
            reveal("Copy your token now. It is not shown again.".to_owned(), token)
        }
        "revoke_token" => {
            engine.team().revoke_token(id).await.map(|()| done("The token is revoked."))?
        }
        "invite" => reveal(
            "This link lets one person join. It is not shown again.".to_owned(),
            link(engine.team().invite(role).await?),
        ),
        "revoke_invitation" => engine
            .team()
            .revoke_invitation(id)
            .await
            .map(|()| done("The invitation is revoked."))?,
        "reset" => reveal(
            format!("Give {name} this link. It sets their password, once, within a day."),
            link(engine.team().reset_link(name).await?),
        ),
        "save_account" => {
            let changes =
                [("role", AccountUpdate::Role(role)), ("cap", AccountUpdate::MonthlyCap(cap))];
            let changes = changes.into_iter().filter(|(field, _)| form.is_changed(field));
            let changes: Vec<AccountUpdate> = changes.map(|(_, change)| change).collect();
            engine.team().change_account(name, &changes).await?;
            done(&format!("{name} is saved."))
        }
        action @ ("activate" | "deactivate") => {
            engine
                .team()
                .change_account(name, &[AccountUpdate::Active(action == "activate")])
                .await?;
            done(&format!("{name} is {action}d."))
        }
        "hand_over" => {
            let moved = engine.team().hand_over(name, form.get("to")).await?;
            done(&format!("{} has been given {}.", form.get("to"), count(moved, "session")))
        }
        "erase" if engine.caller().is_admin() && form.get("confirm").trim() != name => {
            return Err(InvalidInput::new(
                "confirm",
                format!("Nothing was erased, since you did not type {name}."),
            )
            .into());
        }
        "erase" => done(&format!(
            "{name} is erased, with {}.",
            count(engine.team().erase(name).await? as u64, "session")
        )),
        "retention" => {
            let deleted =
                engine.archive().set_retention(form.parse("days", "a number of days")?).await?;
            done(&format!(
                "The rule is saved. It has deleted {}.",
                count(deleted as u64, "session")
            ))
        }
        "add_webhook" => {
            let events = WebhookEvent::ALL
                .iter()
                .copied()
                .filter(|event| form.is_on(event.as_str()))
                .collect();
            let format = form.parse("format", "a format")?.unwrap_or_default();
            let added = engine
                .webhooks()
                .add(NewWebhook { url: form.get("url").to_owned(), format, events: Some(events) })
                .await?;
            match added.secret.filter(|_| format == WebhookFormat::Json) {
                Some(secret) => reveal(
                    "Its messages are signed with this secret, which is not shown again."
                        .to_owned(),
                    secret,
                ),
                None => done("The webhook is added."),
            }
        }
        "test_webhook" => match engine.webhooks().test(id).await? {
            sent if sent.delivered => done(&format!("The test has arrived. {}", sent.detail)),
            sent => {
                return Err(InvalidInput::new(
                    "",
                    format!("The test has not arrived. {}", sent.detail),
                )
                .into());
            }
        },
        "remove_webhook" => {
            engine.webhooks().remove(id).await.map(|()| done("The webhook is removed."))?
        }
        "add_code_host" => {
            let kind = form.parse("kind", "a code host")?;
            let patterns = form
                .get("repositories")
                .split([',', ' ', '\r', '\n'])
                .filter(|pattern| !pattern.is_empty());
            let new = NewCodeHostToken {
                kind: kind.ok_or_else(|| InvalidInput::new("kind", "Choose a kind of host."))?,
                url: form.get("url").to_owned(),
                token: form.get("key").to_owned(),
                repositories: patterns.map(str::to_owned).collect(),
            };
            let added = engine.add_code_host_token(new).await?;
            done(&format!("The token works. Reviews are posted as {}.", added.account))
        }
        "remove_code_host" => {
            engine.remove_code_host_token(id).await.map(|()| done("The token is removed."))?
        }
        "team_cap" if form.is_changed("cap") => {
            engine.team().set_team_cap(cap).await.map(|()| done("The cap is saved."))?
        }
        "team_cap" => engine.require_admin().map(|()| done("You had not changed the cap."))?,
        _ => {
            return Err(
                InvalidInput::new("action", "That is not something that this page does.").into()
            );
        }
    })
}
