//! What users add to a session (its title, tags, comments and share links), and the server function
//! that edits them.

use std::collections::BTreeMap;

use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use super::{annotations::load_extras, live::LiveSession};
use crate::{
    IntoErasedView,
    form::{Form, FormState},
    page::{PageError, reload},
    sending::IdempotencyField,
};

/// The fields of all the forms that manage a session, as typed. Missing fields are blank.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ManageSessionFormFields {
    id: String,
    once: String,
    action: String,
    /// Depending on `action`: a title, a comment, the tokens of share links, or the ids that the trash
    /// page listed.
    text: String,
    tags: String,
    /// A checkbox that, depending on `action`, makes the session private, or makes a share link
    /// also show the context, thinking, tool output and files.
    switch: String,
    /// Depending on `action`: a turn's number, a comment's id, or the number of days until a share
    /// link expires.
    number: String,
    keep: String,
    decision: String,
    review_on: String,
    outcome: String,
    outcome_note: String,
    /// The values that the form's other fields had when the page was rendered, keyed by field name.
    /// They show which fields the user has edited.
    seen: BTreeMap<String, String>,
}

#[server(name = ManageSession, prefix = "/page-data", endpoint = "file")]
pub async fn file_session(form: ManageSessionFormFields) -> Result<(), PageError> {
    let engine = crate::request::engine()?;
    match form.action.as_str() {
        "empty_trash" => {
            let listed: Vec<_> = form.text.split(',').filter_map(|id| id.parse().ok()).collect();
            let removed = engine.archive().empty_trash(Some(&listed)).await?.len();
            leptos_axum::redirect(&format!("/archive?trash=true&removed={removed}"));
        }
        "restore" => {
            engine.archive().undelete(&form.id).await?;
            leptos_axum::redirect("/archive?trash=true");
        }
        "undo" => {
            leptos_axum::redirect(&format!("/s/{}", engine.archive().undelete(&form.id).await?))
        }
        action => {
            let id = engine.find_own(&form.id).await?;
            let leaves = action == "delete";
            let key = engine::IdempotencyKey::of_form(&form.once, &form);
            engine.do_once(key, form.perform(engine.clone(), id.clone())).await?;
            if leaves {
                leptos_axum::redirect(&format!("/archive?deleted={id}"));
            }
        }
    }
    Ok(())
}

#[cfg(feature = "ssr")]
impl ManageSessionFormFields {
    async fn perform(self, engine: engine::Engine, id: protocol::SessionId) -> engine::Result<()> {
        use protocol::{
            InvalidInput,
            archive::{CreateShareLinkRequest, MetadataPatch},
        };

        let number = crate::form::optional::<u32>("number", &self.number, "a whole number")?;
        match self.action.as_str() {
            "delete" => engine.archive().delete(&id).await,
            action @ ("star" | "unstar") => {
                let star =
                    MetadataPatch { starred: Some(action == "star"), ..MetadataPatch::default() };
                engine.archive().update_metadata(&id, star).await.map(drop)
            }
            "edit" => {
                let current = engine.listing(&id).await?.metadata;
                engine.archive().update_metadata(&id, self.edit_patch(current.tags)).await.map(drop)
            }
            "decide" => engine.archive().update_metadata(&id, self.decision()).await.map(drop),
            "share" => {
                let expires_in_seconds = number.map(|days| days.saturating_mul(24 * 3600));
                let new = CreateShareLinkRequest {
                    include_materials: !self.switch.is_empty(),
                    expires_in_seconds,
                };
                engine.archive().share(&id, new).await.map(drop)
            }
            "revoke" => {
                for token in self.text.split(',') {
                    engine.archive().revoke_share(&id, token).await?;
                }
                Ok(())
            }
            "restore_comment" => {
                engine.archive().restore_comment(&id, number.unwrap_or(0).into()).await
            }
            "comment" => {
                engine.archive().comment(&id, number.unwrap_or(0), &self.text).await.map(drop)
            }
            "delete_comment" => {
                engine.archive().delete_comment(&id, number.unwrap_or(0).into()).await
            }
            _ => {
                let refusal = "That is not something that can be done with a session.";
                Err(InvalidInput::new("action", refusal).into())
            }
        }
    }

    fn decision(&self) -> protocol::archive::MetadataPatch {
        let changed =
            |name: &str, typed| crate::form::changed(typed, self.seen.get(name)).map(str::to_owned);
        protocol::archive::MetadataPatch {
            decision: changed("decision", &self.decision),
            review_on: changed("review_on", &self.review_on),
            outcome: changed("outcome", &self.outcome),
            outcome_note: changed("outcome_note", &self.outcome_note),
            ..Default::default()
        }
    }

    /// Returns a patch with only the fields that the user changed. Tags that someone else added or
    /// removed since the page was rendered stay that way.
    fn edit_patch(&self, current_tags: Vec<String>) -> protocol::archive::MetadataPatch {
        let changed = |name: &str, typed| crate::form::changed(typed, self.seen.get(name));
        let list = |text: &str| Vec::from_iter(text.split(',').map(protocol::archive::tag));
        let tags = changed("tags", &self.tags).map(list).map(|typed| {
            let Some(seen) = self.seen.get("tags").map(|seen| list(seen)) else { return typed };
            let kept =
                current_tags.into_iter().filter(|tag| typed.contains(tag) || !seen.contains(tag));
            kept.chain(typed.iter().filter(|tag| !seen.contains(tag)).cloned()).collect()
        });
        protocol::archive::MetadataPatch {
            title: changed("text", &self.text).map(str::to_owned),
            tags,
            private: changed("switch", &self.switch).map(|switch| !switch.is_empty()),
            keep: changed("keep", &self.keep).map(|switch| !switch.is_empty()),
            ..Default::default()
        }
    }
}

/// A form that manages the session, and then reloads its annotations.
#[component]
pub(super) fn MetadataForm(
    live: LiveSession,
    #[prop(optional)] class: &'static str,
    #[prop(optional)] done: &'static str,
    #[prop(optional)] draft_key: Option<String>,
    #[prop(optional, into)] on_success: Option<Callback<()>>,
    children: Children,
) -> impl IntoView {
    let state = FormState::function::<ManageSession>(move |()| {
        if let Some(on_success) = on_success {
            on_success.try_run(());
        }
        if !live.is_leaving.get_value() {
            reload(live.annotations, load_extras(live.id()));
        }
    });
    Effect::new(move || {
        if state.error.read().is_some() {
            live.is_leaving.set_value(false);
        }
    });
    view! {
        <Form state class done draft_key>
            <input type="hidden" name="form[id]" value=live.id() /> <IdempotencyField name="form[once]" /> {children()}
        </Form>
    }
    .erased()
}
