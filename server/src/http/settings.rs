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
    if form.get("action") == "preview_retention" {
        return match preview_retention(&engine, &form).await {
            Ok(days) => Redirect::to(&format!("/settings/retention?days={days}")).into_response(),
            Err(error) => pages::refuse(&site, head, error, form).await,
        };
    }
    let work = |engine: Engine, form: HtmlFormValues| async move {
        perform(&engine, &form, &origin).await
    };
    pages::perform_once(&site, engine, PostedForm(head, form), work).await
}

fn retention_days(form: &HtmlFormValues) -> Result<u32> {
    let days = form.parse("days", "a number of days")?;
    Ok(days.ok_or_else(|| InvalidInput::new("days", "Give a number of days."))?)
}

async fn preview_retention(engine: &Engine, form: &HtmlFormValues) -> Result<u32> {
    let days = retention_days(form)?;
    engine.archive().retention(Some(days)).await?;
    Ok(days)
}

async fn perform(engine: &Engine, form: &HtmlFormValues, origin: &str) -> Result<FormPostResult> {
    let done = FormPostResult::done;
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
            engine.team().require_holdings(name, form.get("listed")).await?;
            if !form.is_on("to") {
                return Err(InvalidInput::new("to", "Choose who gets the sessions.").into());
            }
            let moved = engine.team().hand_over(name, form.get("to")).await?;
            done(&format!("{} has been given {}.", form.get("to"), count(moved, "session")))
        }
        "erase" => {
            engine.team().require_holdings(name, form.get("listed")).await?;
            let deleted = engine.team().erase(name).await?;
            done(&format!("{name} is erased, with {}.", count(deleted as u64, "session")))
        }
        "keep_for_good" => engine
            .archive()
            .set_retention(None)
            .await
            .map(|_| done("Sessions are now kept for good."))?,
        "retention" => {
            let deleted = engine
                .archive()
                .set_previewed_retention(retention_days(form)?, form.get("listed"))
                .await?;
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
