//! The server function behind every steering control on a session page, and the form fields that
//! those controls share.

use std::collections::BTreeMap;

use leptos::prelude::*;
use protocol::SessionSpec;
use serde::{Deserialize, Serialize};

use crate::{
    files::{FilePicker, FormFiles},
    form::Input,
    models::{ALL_MODELS, all_models, load_offers},
    page::PageError,
};

/// The fields of the steering and fork forms, as typed. Missing fields are blank.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SteeringForm {
    id: String,
    once: String,
    action: String,
    text: String,
    /// The id of the seat that is to give a quick reply.
    seat: String,
    turn: String,
    rounds: String,
    max_budget: String,
    max_tokens: String,
    seats: BTreeMap<String, String>,
    /// The references to the attached files as JSON, under keys that sort in the files' order.
    documents: BTreeMap<String, String>,
}

#[server(name = SteerSession, prefix = "/page-data", endpoint = "steer")]
pub(crate) async fn steer_session(form: SteeringForm) -> Result<(), PageError> {
    let engine = crate::request::engine()?;
    let text = form.text.clone();
    let key = engine::IdempotencyKey::of_form(&form.once, &form);
    let outcome = match form.action.as_str() {
        "fork" => {
            form.fork(&engine, key).await.map(|id| leptos_axum::redirect(&format!("/s/{id}")))
        }
        "dequeue" => async { engine.dequeue(&engine.find_own(&form.id).await?).await }.await,
        _ => engine.do_once(key, form.steer(engine.clone())).await.map(drop),
    };
    outcome.map_err(|error| crate::request::error_with_text(text, error))
}

#[cfg(feature = "ssr")]
mod actions {
    use engine::{Engine, Error, IdempotencyKey, Result, RunLocation};
    use protocol::{
        Document, ForkRequest, InvalidInput, SessionId, SessionOverrides, Status, SteerAction,
    };

    use crate::{UploadedDocument, form::optional};

    impl super::SteeringForm {
        fn changes(&self) -> Result<SessionOverrides> {
            let mut changes = SessionOverrides {
                max_budget: crate::form::dollars("max_budget", &self.max_budget)?,
                max_tokens: optional("max_tokens", &self.max_tokens, "a whole number")?,
                ..SessionOverrides::default()
            };
            for (seat, agent) in &self.seats {
                if let Some(agent) = optional(seat, agent, "BACKEND or BACKEND:MODEL")? {
                    changes.seats.insert(seat.clone(), agent);
                }
            }
            Ok(changes)
        }

        fn text(&self) -> Option<String> {
            Some(self.text.clone()).filter(|text| !text.trim().is_empty())
        }

        async fn context(&self, engine: &Engine) -> Result<Vec<Document>> {
            let uploads: Vec<_> =
                self.documents.values().map(|json| UploadedDocument::from_field(json)).collect();
            UploadedDocument::load_all(engine, &uploads, "files").await
        }

        fn rounds(&self) -> Result<Option<u32>> {
            Ok(optional("rounds", &self.rounds, "a whole number")?)
        }

        pub(super) async fn fork(
            &self,
            engine: &Engine,
            key: Option<IdempotencyKey>,
        ) -> Result<SessionId> {
            let id = engine.find_to_fork(&self.id).await?;
            let fork = ForkRequest {
                turn: optional("turn", &self.turn, "a turn")?,
                note: self.text(),
                rounds: self.rounds()?,
                context: self.context(engine).await?,
                changes: self.changes()?,
            };
            Ok(engine.fork(&id, fork, RunLocation::Queue, key).await?.id)
        }

        pub(super) async fn steer(self, engine: Engine) -> Result<()> {
            let id = engine.find_own(&self.id).await?;
            let text = self.text();
            let rounds = self.rounds()?;
            let changes = self.changes()?;
            if !self.documents.is_empty() && self.action != "continue" {
                let message =
                    "Only “Ask everyone again” can take new files. Choose that, or untick them.";
                return Err(InvalidInput::new("files", message).into());
            }
            let (steer, extra_note) = match self.action.as_str() {
                "note" => (SteerAction::Note { text: text.unwrap_or_default() }, None),
                "resume" => (SteerAction::Resume { note: text, changes }, None),
                "continue" => (
                    SteerAction::Continue {
                        follow_up: text,
                        rounds,
                        context: self.context(&engine).await?,
                        changes,
                    },
                    None,
                ),

                "question" => {
                    let seat = Some(self.seat.clone()).filter(|seat| !seat.is_empty());
                    (SteerAction::Question { text: text.unwrap_or_default(), seat, changes }, None)
                }
                "pause" => (SteerAction::Pause, text),
                "stop" => (SteerAction::Stop, text),
                // Wrapping up a completed session would pay for a second verdict, which the page
                // did not offer.
                "wrap_up" if engine.listing(&id).await?.state.status() == Status::Completed => {
                    return Err(Error::Conflict("This session has finished meanwhile.".to_owned()));
                }
                "wrap_up" | "verdict" => (SteerAction::WrapUp { now: false, changes }, text),
                "answer_now" => (SteerAction::WrapUp { now: true, changes }, text),
                _ => {
                    return Err(InvalidInput::new(
                        "action",
                        "That is not something a session can do.",
                    )
                    .into());
                }
            };

            // Text that was typed before pressing a button that takes none is sent as a note, so
            // that it is not lost.
            if let Some(text) = extra_note
                && let Err(refusal) =
                    engine.steer(&id, SteerAction::Note { text }, RunLocation::Queue).await
            {
                // The refused note stays in its text box, but a pause or stop must still take
                // effect.
                if matches!(steer, SteerAction::Pause | SteerAction::Stop) {
                    engine.steer(&id, steer, RunLocation::Queue).await?;
                }
                return Err(refusal);
            }
            engine.steer(&id, steer, RunLocation::Queue).await.map(drop)
        }
    }
}

/// The file picker for adding context to a continued or forked session. It needs JavaScript.
#[component]
pub(super) fn ExtraFilePicker(files: FormFiles) -> impl IntoView {
    view! { <div class="scripted"><FilePicker files field=|number| format!("form[documents][n{number:06}]") /></div> }
}

/// The fields that change the agents and budget of a resumed, continued or forked session. A blank
/// field changes nothing.
#[component]
pub(super) fn OverrideFields(spec: SessionSpec) -> impl IntoView {
    let seat = |seat: protocol::Seat| {
        view! {
            <Input name=format!("form[seats][{}]", seat.id) label=seat.name placeholder=seat.agent.to_string() list=ALL_MODELS autocomplete="off" />
        }
    };
    // Probing the backends is slow, so the models are loaded only when one of these fields gets the
    // focus.
    let backends = RwSignal::new(Vec::new());
    let load = move |_| {
        if backends.read_untracked().is_empty() {
            crate::page::reload(backends, load_offers());
        }
    };
    let unlimited = || "no limit".to_owned();
    view! {
        <div class="fields" on:focusin=load>
            <p class="faint wide">"To change a seat, choose a model or write one, such as claude:opus."</p>
            {move || all_models(&backends.read())}
            {spec.seats.into_iter().map(seat).collect_view()}
            <Input name="form[max_budget]" label="Budget in US dollars" input_mode="decimal" placeholder=spec.budget.usd.map_or_else(unlimited, |usd| usd.to_string()) />
            <Input name="form[max_tokens]" label="Token limit" input_mode="numeric" placeholder=spec.budget.tokens.map_or_else(unlimited, |n| n.to_string()) />
        </div>
    }
}
