//! The settings section for backgrounds, which are saved texts that tell the models about a user or
//! their team.

use leptos::prelude::*;
use protocol::api::BackgroundScope;

use super::fields::PostForm;
use crate::{
    IntoErasedView,
    form::{ShownValue, TextArea},
    page::PageError,
};

/// Renders the forms for the saved texts about the user and their team, or returns `None` for a
/// read-only visitor.
pub(super) async fn section(engine: &engine::Engine) -> Result<Option<AnyView>, PageError> {
    if !engine.caller().may_write() {
        return Ok(None);
    }
    let personal = engine.background(BackgroundScope::Personal).await?;
    let team = engine.background(BackgroundScope::Team).await?;
    let privacy_note = if engine.has_colleagues().await? {
        "Models may repeat what they are told. Yours is therefore sent only in private sessions, and where you ask for it."
    } else {
        "You can leave it out of any one session."
    };
    let editor = |name: &'static str,
                  seen: &'static str,
                  label: &'static str,
                  example: &'static str,
                  saved: String| {
        view! {
            <PostForm action=name label="Save the background">
                <ShownValue name=seen value=saved.clone() />
                <TextArea name label field="text" placeholder=example value=saved />
            </PostForm>
        }
        .erased()
    };
    let own = editor(
        "background",
        "seen_background",
        "About you",
        "I run operations, and I am not a lawyer.",
        personal,
    );
    let team = if engine.caller().is_admin() {
        let example = "We are twelve people in Berlin, and we sell software to clinics.";
        editor("team_background", "seen_team_background", "About the team", example, team)
    } else if team.is_empty() {
        ().erased()
    } else {
        view! { <p class="faint">"About the team, as an admin has written it:"</p> <div class="plain" dir="auto">{team}</div> }.erased()
    };
    Ok(Some(view! {
        <section id="background">
            <h2>"Background"</h2>
            <p class="faint">"The models are told this whenever you ask, debate, hold a panel or have a draft critiqued. " {privacy_note}</p>
            {own}
            {team}
        </section>
    }.erased()))
}
