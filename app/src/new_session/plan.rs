//! A live preview of the session that the form would start: its seats, calls and cost.

use leptos::prelude::*;
use protocol::text::tokens;
use serde::{Deserialize, Serialize};

use crate::{HtmlFormValues, browser, page::PageError};

const RETRY_DELAY: std::time::Duration = std::time::Duration::from_secs(2);

/// The text that is shown beside the Start button about the session that the form would start.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct NewSessionPreview {
    /// Each seat's name and agent.
    pub seats: Vec<(String, String)>,
    /// The seats in one line. The form sends it back, and is not started if it would get others.
    pub seating: String,
    /// The estimated calls and cost, or the reason why the request would be refused.
    pub summary: String,
    /// A notice about the earlier sessions and the saved texts about the user and their team that
    /// the models will be sent.
    pub notice: String,
}

/// The form with its long texts replaced by their sizes, which are rounded up to a hundred tokens.
/// Typing a question seldom changes this, and so causes few preview requests.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct PreviewInput {
    form: HtmlFormValues,
    question_tokens: u64,
    context_tokens: u64,
}

impl PreviewInput {
    pub(super) fn of(form: &HtmlFormValues) -> Self {
        let mut form = form.without_bookkeeping();
        let mut take = |field: &str| form.remove(field).map_or(0, |text| tokens(text.trim()));
        let topic_tokens = take("topic");
        let context_tokens = take("context");
        let pasted_draft_tokens = take("draft");
        let draft_files = std::mem::take(&mut form.draft_uploads);
        let draft_tokens =
            pasted_draft_tokens + draft_files.iter().map(|upload| upload.tokens).sum::<u64>();
        if draft_tokens > 0 {
            form.set("draft", "(any)");
        }
        form.set("topic", "(any)");
        for upload in &mut form.uploads {
            upload.preview.clear();
        }
        Self {
            form,
            question_tokens: (topic_tokens + draft_tokens).next_multiple_of(100),
            context_tokens: context_tokens.next_multiple_of(100),
        }
    }

    #[cfg(feature = "ssr")]
    async fn estimate(&self, engine: &engine::Engine) -> engine::Result<protocol::CostEstimate> {
        let Self { form, question_tokens, context_tokens } = self;
        let modes = super::request::modes_on_form();
        // The number of a review's calls depends on how its change splits into parts.
        if form.mode(&modes)?.takes_change()
            && !form.is_on("pr")
            && (form.is_on("diff") || !form.uploads.is_empty())
        {
            // The texts that were left out of the input are priced through a stand-in of their size.
            let mut form = form.clone();
            let tokens = question_tokens.saturating_add(*context_tokens).min(1_000_000);
            form.set("context", &"one ".repeat(tokens as usize));
            return engine.estimate(form.to_request_with_files(engine).await?).await;
        }
        let request = form.to_request(&modes)?;
        let context_tokens = if request.context_mode == Some(protocol::ContextMode::None) {
            0
        } else {
            form.uploads
                .iter()
                .fold(*context_tokens, |sum, upload| sum.saturating_add(upload.tokens))
        };
        let tokens = question_tokens.saturating_add(context_tokens).min(u32::MAX.into());
        engine.preview(request, tokens).await
    }
}

#[cfg(feature = "ssr")]
impl NewSessionPreview {
    pub(super) async fn of(engine: &engine::Engine, input: PreviewInput) -> Self {
        let estimate = async {
            let estimate = input.estimate(engine).await?;
            super::require_models(engine, &estimate).await.map(|()| estimate)
        };
        match estimate.await {
            Ok(estimate) => Self {
                summary: estimate.summary(),
                seating: estimate.seating(),
                notice: notice(&input.form, &estimate),
                seats: estimate
                    .seats
                    .into_iter()
                    .map(|seat| (seat.name, seat.agent.label()))
                    .collect(),
            },
            Err(error) => Self {
                summary: super::load::without_commands(&error.to_string()),
                ..Self::default()
            },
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
    if form.is_on("pr")
        && form.mode(&super::request::modes_on_form()).is_ok_and(|mode| mode.takes_change())
    {
        sentences.push(
            "A large pull request is read in parts, and each part takes this many calls."
                .to_owned(),
        );
    }
    sentences.join(" ")
}

#[server(prefix = "/page-data", endpoint = "plan")]
async fn load_plan(form: String) -> Result<NewSessionPreview, PageError> {
    let engine = crate::request::engine()?;
    engine.require_write_access()?;
    Ok(NewSessionPreview::of(&engine, browser::from_json(&form).unwrap_or_default()).await)
}

/// The latest preview, and whether the form's settings have changed since it was made.
#[derive(Clone, Copy)]
pub(super) struct LivePreview {
    pub latest: RwSignal<NewSessionPreview>,
    pub is_outdated: Memo<bool>,
}

impl LivePreview {
    /// Starts with the preview of the form as it was rendered, and asks the server for a new one
    /// whenever the form changes.
    pub(super) fn track(
        initial: NewSessionPreview,
        rendered: &HtmlFormValues,
        form: Memo<HtmlFormValues>,
    ) -> Self {
        let latest = RwSignal::new(initial);
        let previewed = RwSignal::new(PreviewInput::of(rendered));
        let input = Memo::new(move |_| PreviewInput::of(&form.read()));
        let failures = RwSignal::new(0);
        // A failure changes this value, and so causes another attempt.
        let attempt = Memo::new(move |_| (input.get(), failures.get()));
        browser::debounce(attempt, move |(wanted, _): (PreviewInput, u32)| async move {
            if wanted == *previewed.read_untracked() {
                return;
            }
            let answer = load_plan(serde_json::to_string(&wanted).unwrap_or_default()).await;
            if *input.read_untracked() != wanted {
                return;
            }
            match answer {
                Ok(preview) => {
                    latest.set(preview);
                    previewed.set(wanted);
                }
                Err(_) => set_timeout(move || *failures.write() += 1, RETRY_DELAY),
            }
        });
        Self { latest, is_outdated: Memo::new(move |_| input.read().form != previewed.read().form) }
    }
}
