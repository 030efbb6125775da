//! What people add to a session (its title, tags, comments and links), and the function that changes it.

use leptos::prelude::*;
use protocol::archive::{Comment, Filing, Share};
use serde::{Deserialize, Serialize};

use super::live::Live;
use crate::{
    Erase,
    page::{PageError, reload},
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Extras {
    pub filing: Filing,
    pub comments: Vec<Comment>,
    pub shares: Vec<Share>,
    pub may_change: bool,
}

#[server(prefix = "/page-data", endpoint = "extras")]
pub(super) async fn load_extras(id: String) -> Result<Extras, PageError> {
    let (engine, id) = crate::server::named(&id).await?;
    Extras::of(&engine, &id).await
}

#[cfg(feature = "ssr")]
impl Extras {
    pub async fn of(engine: &engine::Engine, id: &protocol::SessionId) -> Result<Self, PageError> {
        let filing = engine.listing(id).await?.filing;
        if matches!(engine.caller(), engine::Caller::Guest(_)) {
            let filing = Filing { title: filing.title, ..Filing::default() };
            return Ok(Self { filing, ..Self::default() });
        }
        let may_change = engine.caller().may_change(filing.owner.as_deref());
        let shares = if may_change { engine.shares(id).await? } else { Vec::new() };
        Ok(Self { filing, comments: engine.comments(id).await?, shares, may_change })
    }
}

/// A form's fields as they were typed. Those that it lacks are blank.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FilingOrder {
    id: String,
    action: String,
    text: String,
    tags: String,
    /// A checkbox: private, or with the materials.
    switch: String,
    /// A turn, a comment, or how many days a link lasts.
    number: String,
}

#[server(name = FileSession, prefix = "/page-data", endpoint = "file")]
pub async fn file_session(order: FilingOrder) -> Result<(), PageError> {
    use protocol::{
        Invalid,
        archive::{NewShare, Refiling},
    };

    let engine = crate::server::engine()?;
    let FilingOrder { id, action, text, tags, switch, number } = order;
    let (number, is_on) =
        (crate::form::optional::<u32>("number", &number, "a whole number")?, !switch.is_empty());
    let session = async || engine.find(&id).await;
    match action.as_str() {
        "empty_trash" => drop(engine.empty_trash().await?),
        "restore" => drop(engine.undelete(&id).await?),
        "undo" => leptos_axum::redirect(&format!("/s/{}", engine.undelete(&id).await?)),
        "delete" => {
            let id = session().await?;
            engine.delete(&id).await?;
            leptos_axum::redirect(&format!("/archive?deleted={id}"));
        }
        "star" | "unstar" => drop(
            engine
                .refile(
                    &session().await?,
                    Refiling { starred: Some(action == "star"), ..Refiling::default() },
                )
                .await?,
        ),
        "edit" => {
            let tags = Some(tags.split(',').map(str::to_owned).collect());
            engine
                .refile(
                    &session().await?,
                    Refiling { title: Some(text), tags, private: Some(is_on), starred: None },
                )
                .await?;
        }
        "share" => {
            let expires_in_seconds = number.map(|days| days.saturating_mul(24 * 3600));
            engine
                .share(&session().await?, NewShare { include_materials: is_on, expires_in_seconds })
                .await?;
        }
        "revoke" => engine.revoke_share(&session().await?, &text).await?,
        "comment" => drop(engine.comment(&session().await?, number.unwrap_or(0), &text).await?),
        "delete_comment" => {
            engine.delete_comment(&session().await?, number.unwrap_or(0).into()).await?
        }
        _ => {
            return Err(Invalid::new(
                "action",
                "That is not something that can be done with a session.",
            )
            .into());
        }
    }
    Ok(())
}

/// An action after which the page shows what has changed.
pub(super) fn filing_action(live: Live) -> ServerAction<FileSession> {
    let action = ServerAction::<FileSession>::new();
    Effect::new(move || match action.value().get() {
        Some(Ok(())) if !live.is_leaving.get_value() => reload(live.extras, load_extras(live.id())),
        Some(Err(_)) => live.is_leaving.set_value(false),
        _ => {}
    });
    action
}

#[component]
pub(super) fn FilingForm(
    live: Live,
    action: ServerAction<FileSession>,
    #[prop(optional)] class: &'static str,
    children: Children,
) -> impl IntoView {
    view! { <ActionForm action attr:class=class><input type="hidden" name="order[id]" value=live.id() /> {children()}</ActionForm> }.erased()
}
