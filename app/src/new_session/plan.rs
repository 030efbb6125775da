//! What the form comes to as it stands: its seats, its calls and their cost.

use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Form, browser, files::Files, page::PageError};

/// Of these, only the size matters.
const MATERIALS: [&str; 4] = ["topic", "context", "draft", "diff"];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// Each seat's name and agent.
    pub seats: Vec<(String, String)>,
    /// Its calls and cost or, if it would be refused, why.
    pub summary: String,
    /// The earlier sessions and the backgrounds that the models are sent.
    pub notice: String,
}

/// The form without its materials, and their tokens to the next hundred, so that typing changes neither often.
fn outline(form: &Form, file_tokens: u64) -> (Form, u32) {
    let mut fields = form.fields.clone();
    let tokens = MATERIALS
        .iter()
        .filter_map(|name| fields.remove(*name))
        .map(|text| protocol::text::tokens(&text));
    let tokens = (tokens.sum::<u64>() + file_tokens).next_multiple_of(100);
    (Form { fields, documents: Vec::new() }, tokens.try_into().unwrap_or(u32::MAX))
}

#[cfg(feature = "ssr")]
impl Plan {
    pub(super) async fn of(engine: &engine::Engine, form: &Form, more_tokens: u64) -> Self {
        let (mut form, tokens) = outline(
            form,
            more_tokens + form.documents.iter().map(protocol::Document::tokens).sum::<u64>(),
        );
        form.set("topic", "(any)");
        let estimate = async {
            engine.preview(form.to_request(&super::modes_on_form())?, tokens.into()).await
        };
        match estimate.await {
            Ok(estimate) => Self {
                summary: estimate.summary(),
                notice: notice(&form, &estimate),
                seats: estimate
                    .seats
                    .into_iter()
                    .map(|seat| (seat.name, seat.agent.label()))
                    .collect(),
            },
            Err(error) => Self { summary: error.to_string(), ..Self::default() },
        }
    }
}

#[cfg(feature = "ssr")]
fn notice(form: &Form, estimate: &protocol::Estimate) -> String {
    let mut sentences = Vec::from_iter(estimate.background_notice().map(str::to_owned));
    if let attached @ 1.. = form.attached_sessions().len() as u64 {
        sentences.push(format!(
            "With {} as context.",
            protocol::text::count(attached, "earlier session")
        ));
    }
    if estimate.private && !form.is_on("private") {
        sentences.push("This session will be private, because an attached one is.".to_owned());
    }
    sentences.join(" ")
}

#[server(prefix = "/page-data", endpoint = "plan")]
async fn load_plan(form: String, tokens: u32) -> Result<Plan, PageError> {
    let engine = crate::request::engine()?;
    engine.check_may_write()?;
    Ok(Plan::of(&engine, &crate::page::from_json(&form).unwrap_or_default(), tokens.into()).await)
}

/// `first`, and then the server's answer to each change of the form.
pub(super) fn follow(first: Plan, typed: RwSignal<Form>, files: Files) -> RwSignal<Plan> {
    let file_tokens =
        Memo::new(move |_| files.documents().iter().map(protocol::Document::tokens).sum());
    let plan = RwSignal::new(first);
    let asked = Memo::new(move |_| outline(&typed.read(), file_tokens.get()));
    browser::when_settled(asked, move |(form, tokens)| async move {
        let answer = load_plan(serde_json::to_string(&form).unwrap_or_default(), tokens).await;
        if let (Ok(answer), true) = (answer, asked.get_untracked() == (form, tokens)) {
            plan.set(answer);
        }
    });
    plan
}
