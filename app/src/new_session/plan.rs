//! A live preview of the session that the form would start: its seats, calls and cost.

use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{HtmlFormValues, browser, files::FormFiles, page::PageError};

/// The free-text fields, which affect the preview only through their size.
const FREE_TEXT_FIELDS: [&str; 4] = ["topic", "context", "draft", "diff"];

/// The text that is shown beside the Start button about the session that the form would start.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct NewSessionPreview {
    /// Each seat's name and agent.
    pub seats: Vec<(String, String)>,
    /// The estimated calls and cost, or the reason why the request would be refused.
    pub summary: String,
    /// A notice about the earlier sessions and the saved texts about the user and their team that
    /// the models will be sent.
    pub notice: String,
}

/// Returns the form without its free text and files, and their size in tokens, rounded up to a
/// hundred. Typing seldom changes either value, so it causes few preview requests.
fn preview_input(form: &HtmlFormValues, file_tokens: u64) -> (HtmlFormValues, u32) {
    let mut fields = form.fields.clone();
    let tokens = FREE_TEXT_FIELDS
        .iter()
        .filter_map(|name| fields.remove(*name))
        .map(|text| protocol::text::tokens(&text));
    let tokens = (tokens.sum::<u64>() + file_tokens).next_multiple_of(100);
    (HtmlFormValues { fields, documents: Vec::new() }, tokens.try_into().unwrap_or(u32::MAX))
}

#[cfg(feature = "ssr")]
impl NewSessionPreview {
    pub(super) async fn of(
        engine: &engine::Engine,
        form: &HtmlFormValues,
        extra_tokens: u64,
    ) -> Self {
        let (mut form, tokens) = preview_input(
            form,
            extra_tokens + form.documents.iter().map(protocol::Document::tokens).sum::<u64>(),
        );
        form.set("topic", "(any)");
        let estimate = async {
            engine.preview(form.to_request(&super::request::modes_on_form())?, tokens.into()).await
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
fn notice(form: &HtmlFormValues, estimate: &protocol::CostEstimate) -> String {
    let mut sentences = Vec::from_iter(estimate.background_notice().map(str::to_owned));
    sentences.extend(estimate.look_ups.iter().cloned());
    let attached = form.attached_sessions().len() as u64;
    if attached > 0 {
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
async fn load_plan(form: String, tokens: u32) -> Result<NewSessionPreview, PageError> {
    let engine = crate::request::engine()?;
    engine.require_write_access()?;
    Ok(NewSessionPreview::of(
        &engine,
        &crate::browser::from_json(&form).unwrap_or_default(),
        tokens.into(),
    )
    .await)
}

/// Returns a signal that starts as `initial`, and takes a new preview from the server whenever the
/// form changes.
pub(super) fn track_form(
    initial: NewSessionPreview,
    typed: RwSignal<HtmlFormValues>,
    files: FormFiles,
) -> RwSignal<NewSessionPreview> {
    let file_tokens =
        Memo::new(move |_| files.documents().iter().map(protocol::Document::tokens).sum());
    let plan = RwSignal::new(initial);
    let input = Memo::new(move |_| preview_input(&typed.read(), file_tokens.get()));
    browser::debounce(input, move |(form, tokens)| async move {
        let answer = load_plan(serde_json::to_string(&form).unwrap_or_default(), tokens).await;
        let is_current = input.get_untracked() == (form, tokens);
        if is_current && let Ok(answer) = answer {
            plan.set(answer);
        }
    });
    plan
}
