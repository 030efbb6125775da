//! The `/s/:id/fork?turn=N` page, whose form starts a new session from a turn of an existing one.

use leptos::prelude::*;
use protocol::{SessionSpec, text::headline};
use serde::{Deserialize, Serialize};

use super::steering::{ExtraFilePicker, OverrideFields, SteerSession};
use crate::{
    IntoErasedView,
    files::FormFiles,
    page::{FormError, unsent_text},
    sending::{self, IdempotencyField, ServerForm},
};

/// The data of the fork page: the parent session, and the turn after which the fork starts.
#[derive(Serialize, Deserialize)]
pub struct ForkPageData {
    id: String,
    /// The spec of the session that is being forked, with the context documents removed.
    spec: SessionSpec,
    turn: u32,
    citation: String,
}

#[cfg(feature = "ssr")]
pub async fn load(name: String, turn: Option<u32>) -> Result<ForkPageData, crate::page::PageError> {
    let (engine, id) = crate::request::resolve_session(&name).await?;
    let transcript = engine.transcript(&id).await?;
    let turn = turn.or(transcript.turns().next_back().map(|turn| turn.number)).unwrap_or(1);
    let citation = transcript.cite(turn);
    Ok(ForkPageData {
        id: id.to_string(),
        spec: SessionSpec { context: Vec::new(), ..transcript.spec },
        turn,
        citation,
    })
}

pub fn view(ForkPageData { id, spec, turn, citation }: ForkPageData) -> AnyView {
    let action = sending::leaving_action::<SteerSession>();
    let files = FormFiles::new(Vec::new());
    view! {
        <h1>"Fork a session"</h1>
        <p>
            "A new session starts from " <a href=crate::link(format!("/s/{id}"))>{headline(&spec.topic, 120)}</a>
            {format!(" as it stood after {citation}. The original stays as it is.")}
        </p>
        <ServerForm action attr:class="new">
            <input type="hidden" name="form[id]" value=id />
            <input type="hidden" name="form[turn]" value=turn />
            <IdempotencyField name="form[once]" />
            <label class="field wide">
                <span>"A note that the seats see next"</span>
                <textarea name="form[text]" rows="3" inner_html=unsent_text(action.value())></textarea>
            </label>
            <ExtraFilePicker files />
            <OverrideFields spec />
            <label class="field">
                <span>"More rounds"</span>
                <input name="form[rounds]" inputmode="numeric" placeholder="those that were left, or 1" />
            </label>
            <FormError outcome=action.value() />
            <button class="button primary" name="form[action]" value="fork" disabled=move || files.is_reading()>"Fork"</button>
        </ServerForm>
    }
    .erased()
}
