//! The page with the results of one study, which refreshes while the study runs. A study is a sweep
//! (which model does a task best?) or an eval (does arguing improve the answers?).

use leptos::prelude::*;
use protocol::{
    Status,
    study::{Study, StudyKind, StudyQuestionWithTrials, StudyTrial},
    text::{count, headline},
};
use serde::{Deserialize, Serialize};

use super::plot::plot;
use crate::{
    IntoErasedView,
    form::{Confirm, Form, FormState, Input},
    page::{PageError, polled_signal},
    parts::{LocalTime, MessageText},
};

/// The data for the results page of a study, which is a batch of sessions that compares models or
/// ways of using them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StudyPageData {
    pub study: Study,
    /// Whether the visitor may stop and resume the study.
    may_change: bool,
    /// The labels of the agents that took part in the study's sessions.
    models: Vec<String>,
}

#[server(name = LoadStudy, prefix = "/page-data", endpoint = "study")]
pub async fn load(id: String) -> Result<StudyPageData, PageError> {
    let engine = crate::request::engine()?;
    let study = engine.studies().study(&id, std::time::Duration::ZERO).await?;
    // Every question in the study is put to the same seats, so the sessions for the first question
    // are enough to list the models.
    let mut models = std::collections::BTreeSet::new();
    for trial in study.items.iter().take(1).flat_map(|item| &item.trials) {
        let Ok(transcript) = engine.transcript(&trial.session).await else { continue };
        let used = |seat: &protocol::Seat| {
            let turn = transcript.all_turns().find(|(_, turn)| turn.seat == seat.id);
            turn.map_or(&seat.agent, |(_, turn)| &turn.agent).label()
        };
        models.extend(transcript.spec.seats.iter().map(used));
    }
    let may_change = engine.caller().may_change(study.listing.owner.as_deref());
    Ok(StudyPageData { may_change, models: models.into_iter().collect(), study })
}

#[server(name = SteerStudy, prefix = "/page-data", endpoint = "steer-study")]
async fn steer_study(
    id: String,
    action: String,
    #[server(default)] max_budget: String,
    #[server(default)] max_tokens: String,
) -> Result<(), PageError> {
    use crate::form::optional;

    let engine = crate::request::engine()?;
    let budget = protocol::Budget {
        usd: crate::form::dollars("max_budget", &max_budget)?,
        tokens: optional("max_tokens", &max_tokens, "a whole number")?,
    };
    match action.as_str() {
        "resume" => engine.studies().resume_study(&id, budget, engine::RunLocation::Queue).await?,
        "delete" => engine
            .studies()
            .delete_study(&id)
            .await
            .inspect(|_| leptos_axum::redirect("/studies"))?,
        "stop" => engine.studies().stop_study(&id).await?,
        _ => {
            return Err(protocol::InvalidInput::new(
                "action",
                "That is not something a study can do.",
            )
            .into());
        }
    };
    Ok(())
}

pub fn view(initial: StudyPageData) -> AnyView {
    let listing = initial.study.listing.clone();
    let may_change = initial.may_change;
    let id = listing.id.to_string();
    let trials = initial.study.items.iter().map(|item| item.trials.len() as u64).sum();
    let export = crate::link(format!("/api/v1/studies/{}/export?format=", listing.id));
    let latest = match listing.status {
        Status::Completed => RwSignal::new(initial),
        _ => polled_signal(initial, move || load(id.clone())),
    };
    let status = Memo::new(move |_| latest.read().study.listing.status);
    let progress = move || {
        latest.with(|StudyPageData { study: Study { listing, spend, .. }, models, .. }| {
            format!(
                "{} · {} · {} made, {} planned · {} · {}",
                models.join(", "),
                listing.progress(),
                count(spend.calls.into(), "call"),
                listing.calls,
                spend.token_count(),
                spend.cost()
            )
        })
    };
    view! {
        <div class="side-by-side study">
            <header class="heading">
                <p class="label">
                    <span>{format!("{} · ", listing.kind)} <LocalTime at=listing.created_at /></span>
                    <span class=move || format!("status {}", status.get())>{move || status.get().as_str()}</span>
                </p>
                <h1 dir="auto">{listing.title.clone()}</h1>
                <p class="faint">{progress}</p>
                <p class="actions"><a href=format!("{export}csv") download="">"Export CSV"</a> <a href=format!("{export}json") download="">"Export JSON"</a></p>
            </header>
            {move || latest.read().study.why.clone().map(|text| view! { <p class="callout"><MessageText text /></p> })}
            {may_change.then(|| steering_form(listing.id.to_string(), status))}
            {move || results(&latest.read().study)}
            {may_change.then(|| delete_form(listing.id.to_string(), trials))}
        </div>
    }
    .erased()
}

fn steering_form(id: String, status: Memo<Status>) -> AnyView {
    let state = FormState::function::<SteerStudy>(drop);
    let fields = move || match status.get() {
        Status::Completed => ().erased(),
        status if status.is_active() => {
            view! { <button class="button" name="action" value="stop">"Stop"</button> }.erased()
        }
        _ => view! {
            <Input name="max_budget" label="New budget, $" input_mode="decimal" />
            <Input name="max_tokens" label="New token limit" input_mode="numeric" />
            <button class="button primary" name="action" value="resume">"Resume"</button>
        }
        .erased(),
    };
    view! { <Form state class="row"><input type="hidden" name="id" value=id /> {fields}</Form> }
        .erased()
}

fn delete_form(id: String, trials: u64) -> AnyView {
    view! {
        <Form state={FormState::function::<SteerStudy>(drop).leaving()} class="danger">
            <input type="hidden" name="id" value=id />
            <Confirm summary="Delete this study" button="Delete it for good" value="delete">
                <li>"Its figures"</li>
                <li>{format!("The transcripts of its {}", count(trials, "trial"))}</li>
            </Confirm>
        </Form>
    }
    .erased()
}

fn table(
    name: &'static str,
    class: &'static str,
    headings: Vec<String>,
    rows: Vec<AnyView>,
) -> AnyView {
    view! {
        <div class="scrolls" role="region" aria-label=name tabindex="0">
            <table class=class>
                <thead><tr>{headings.into_iter().map(|heading| view! { <th scope="col">{heading}</th> }).collect_view()}</tr></thead>
                <tbody>{rows}</tbody>
            </table>
        </div>
    }
    .erased()
}

fn results(study: &Study) -> AnyView {
    let mut figures = study.table();
    let figure_headings = figures.remove(0);
    let figure_row = |mut cells: Vec<String>| {
        view! { <tr><th scope="row">{cells.remove(0)}</th>{cells.into_iter().map(|cell| view! { <td>{cell}</td> }).collect_view()}</tr> }.erased()
    };
    let is_sweep = study.listing.kind == StudyKind::Sweep;
    let first_heading = if is_sweep { "Trial" } else { "Question" };
    let headings = [first_heading.to_owned()]
        .into_iter()
        .chain(study.arms.iter().map(|arm| arm.name.clone()))
        .collect();
    let trial = |trial: &StudyTrial| {
        view! {
            <td>
                <a class=trial.outcome.map(|outcome| outcome.as_str()) href=crate::link(format!("/s/{}", trial.session))>{study.outcome_label(trial)}</a>
                <div class="plain" dir="auto">{trial.answer.clone().filter(|answer| !answer.is_empty())}</div>
                {trial.check_output.clone().filter(|output| !output.is_empty()).map(|output| view! { <details><summary class="faint">"The check's output"</summary><div class="plain">{output}</div></details> })}
            </td>
        }
    };
    let item =
        |StudyQuestionWithTrials { question, expected, trials }: &StudyQuestionWithTrials| {
            let expected = (!expected.is_empty()).then(|| view! { <div class="faint">{format!("Expected: {}", headline(expected, 100))}</div> });
            view! { <tr><th scope="row" dir="auto">{headline(question, 300)} {expected}</th>{trials.iter().map(trial).collect_view()}</tr> }.erased()
        };
    view! {
        <ul class="findings">{study.findings().into_iter().map(|finding| view! { <li>{finding}</li> }).collect_view()}</ul>
        {plot(study)}
        {table("Figures", "figures", figure_headings, figures.into_iter().map(figure_row).collect())}
        <section>
            <h2 class="label">{if is_sweep { "The outputs, side by side" } else { "Every question" }}</h2>
            {table("Trials", if is_sweep { "trials outputs" } else { "trials" }, headings, study.items.iter().map(item).collect())}
        </section>
    }
    .erased()
}
