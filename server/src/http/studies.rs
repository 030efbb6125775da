//! Handles the forms on `/studies`. A sweep or an eval starts only after its cost has been shown.

use app::{FormPostResult, HtmlFormValues};
use axum::{
    Extension,
    extract::State,
    response::{IntoResponse, Redirect, Response},
};
use engine::{Engine, Result, RunLocation};
use protocol::{
    CostEstimate, InvalidInput,
    study::{EvalRequest, ModelSweepRequest, StudyId},
};

use super::{ServerState, extract::PostedForm, pages};

/// The number of arithmetic questions in an eval that brings none of its own.
const DEFAULT_QUESTIONS: usize = 20;

enum StudyFormOutcome {
    Started(StudyId),
    /// Nothing has started. These sentences describe what would.
    Estimated(Vec<String>),
}

pub async fn submit(
    State(site): State<ServerState>,
    Extension(engine): Extension<Engine>,
    PostedForm(head, mut form): PostedForm,
) -> Response {
    match perform(&engine, &mut form).await {
        Ok(StudyFormOutcome::Started(id)) => {
            Redirect::to(&format!("/studies/{id}")).into_response()
        }
        Ok(StudyFormOutcome::Estimated(warnings)) => {
            pages::render(&site, head, FormPostResult::Warned { form, warnings }).await
        }
        Err(error) => pages::refuse(&site, head, error, form).await,
    }
}

async fn perform(engine: &Engine, form: &mut HtmlFormValues) -> Result<StudyFormOutcome> {
    engine.require_write_access()?;
    let studies = engine.studies();
    let key = form.key();
    let id = if form.get("kind") == "sweep" {
        let request = sweep_request(form)?;
        let estimate = studies.estimate_sweep(request.clone()).await?;
        if let Some(sentences) = unconfirmed_cost(form, &request, &estimate) {
            return Ok(StudyFormOutcome::Estimated(sentences));
        }
        studies.start_sweep(request, RunLocation::Queue, key).await?
    } else {
        move_file_into_box(form)?;
        let request = eval_request(form)?;
        let estimate = studies.estimate_eval(request.clone()).await?;
        if let Some(sentences) = unconfirmed_cost(form, &request, &estimate) {
            return Ok(StudyFormOutcome::Estimated(sentences));
        }
        studies.start_eval(request, RunLocation::Queue, key).await?
    };
    Ok(StudyFormOutcome::Started(id))
}

/// Returns `None` if the user has pressed Start beside the cost of exactly this request. Otherwise
/// it returns the sentences to show, and records in the form that they were shown.
fn unconfirmed_cost(
    form: &mut HtmlFormValues,
    request: &impl serde::Serialize,
    estimate: &CostEstimate,
) -> Option<Vec<String>> {
    let models: Vec<String> = estimate.seats.iter().map(|seat| seat.agent.label()).collect();
    let sentences = vec![format!("It runs {}.", protocol::text::list(&models)), estimate.summary()];
    let fingerprint = engine::digest(serde_json::json!([request, sentences]).to_string());
    if form.is_on("start") && form.get("shown") == fingerprint {
        return None;
    }
    form.set("shown", &fingerprint);
    Some(sentences)
}

fn sweep_request(form: &HtmlFormValues) -> Result<ModelSweepRequest, InvalidInput> {
    let text = |name: &str| Some(form.get(name).trim().to_owned()).filter(|text| !text.is_empty());
    let runners: Vec<String> =
        form.names().filter_map(|name| name.strip_prefix("runner:")).map(str::to_owned).collect();
    if runners.is_empty() {
        return Err(InvalidInput::new("runners", "Choose at least one runner."));
    }
    Ok(ModelSweepRequest {
        task: form.get("task").to_owned(),
        runners,
        repeat: form.parse("repeat", "a whole number")?,
        check: text("check"),
        expect: text("expect"),
        private: form.is_on("private"),
        max_budget: form.dollars("max_budget")?,
        ..ModelSweepRequest::default()
    })
}

/// Moves an uploaded file's text into the box of questions, where it survives the next submission.
fn move_file_into_box(form: &mut HtmlFormValues) -> Result<(), InvalidInput> {
    let Some(text) = form.remove("file") else { return Ok(()) };
    if text.trim().is_empty() {
        return Err(InvalidInput::new(
            "file",
            "This file has no plain text. Save a spreadsheet as CSV first.",
        ));
    }
    if !form.get("questions").trim().is_empty() {
        return Err(InvalidInput::new(
            "file",
            "Give the questions in the box or as a file, and not both.",
        ));
    }
    form.set("questions", &text);
    Ok(())
}

fn eval_request(form: &HtmlFormValues) -> Result<EvalRequest, InvalidInput> {
    let questions = match form.get("questions") {
        text if text.trim().is_empty() => studies::arithmetic(DEFAULT_QUESTIONS, 1),
        text => studies::read_questions(text)
            .map_err(|reason| InvalidInput::new("questions", reason))?,
    };
    let seats = form.get("seats").lines().map(str::trim).filter(|line| !line.is_empty());
    let seats: Result<_, String> = seats.map(str::parse).collect();
    Ok(EvalRequest {
        questions,
        seats: seats.map_err(|reason| InvalidInput::new("seats", reason))?,
        rounds: form.parse("rounds", "a whole number")?,
        private: form.is_on("private"),
        max_budget: form.dollars("max_budget")?,
        ..EvalRequest::default()
    })
}
