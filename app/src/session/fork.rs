//! The `/s/:id/fork?turn=N` page, whose form starts a new session from a turn of an existing one.

use leptos::prelude::*;
use protocol::{SessionSpec, text::headline};
use serde::{Deserialize, Serialize};

use super::steering::{ExtraFilePicker, OverrideFields, SteerSession};
use crate::{
    IntoErasedView,
    files::FormFiles,
    form::{Form, FormState, Input, TextArea},
    page::unsent_text,
    sending::IdempotencyField,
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
pub async fn load(
    name: String,
    turn: Option<String>,
) -> Result<ForkPageData, crate::page::PageError> {
    let (engine, id) = crate::request::resolve_session(&name).await?;
    let transcript = engine.transcript(&id).await?;
    let turn = match turn {
        Some(wanted) => {
            transcript
                .turns()
                .find(|turn| turn.number.to_string() == wanted)
                .ok_or_else(|| {
                    crate::page::PageError::Refused(
                        404,
                        format!("This session has no turn {}.", headline(&wanted, 20)),
                    )
                })?
                .number
        }
        None => transcript.turns().next_back().map_or(1, |turn| turn.number),
    };
    let citation = transcript.cite(turn);
    Ok(ForkPageData {
        id: id.to_string(),
        spec: SessionSpec { context: Vec::new(), ..transcript.spec },
        turn,
        citation,
    })
}

pub fn view(ForkPageData { id, spec, turn, citation }: ForkPageData) -> AnyView {
    let files = FormFiles::remembered(format!("fork-{id}"));
    let state = FormState::function::<SteerSession>(move |()| files.clear()).leaving();
    let address = crate::link(format!("/s/{id}"));
    let topic = headline(&spec.topic, 120);
    view! {
        <h1>"Fork a session"</h1>
        <p>
            "A new session starts from " <a href=address>{topic}</a>
            {format!(" as it stood after {citation}. The original stays as it is.")}
        </p>
        <Form state class="new">
            <input type="hidden" name="form[id]" value=id />
            <input type="hidden" name="form[turn]" value=turn />
            <IdempotencyField name="form[once]" />
            <TextArea name="form[text]" field="note" label="A note that the seats see next" value=unsent_text() />
            <ExtraFilePicker files />
            <OverrideFields spec />
            <Input name="form[rounds]" label="More rounds" input_mode="numeric" placeholder="those that were left, or 1" />
            <button class="button primary" name="form[action]" value="fork" disabled=move || files.is_reading()>"Fork"</button>
        </Form>
    }
    .erased()
}
