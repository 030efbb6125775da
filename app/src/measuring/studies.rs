//! The `/studies` page, which starts sweeps and evals and lists those that have been run.

use leptos::prelude::*;
use leptos_meta::Title;
use protocol::study::StudyProgressSummary;

use crate::{
    FormPostResult, IntoErasedView,
    form::{Checkbox, FieldError, Form, FormState, Input, TextArea, field_error, initial_value},
    page::PageError,
    parts::LocalTime,
    visitor::visitor,
};

pub async fn page() -> Result<AnyView, PageError> {
    let engine = crate::request::engine()?;
    let studies = engine.studies().list().await?;
    let runners = engine.runners().list()?.into_iter().map(|runner| runner.model).collect();
    let forms = visitor().may_write.then(|| (sweep_form(runners), eval_form()));
    Ok(view! {
        <Title text="Studies" />
        <div class="settings">
            <h1>"Studies"</h1>
            <p>"A sweep finds which model does a task best. An eval measures whether arguing improves the answers to your questions."</p>
            {forms}
            {studies.is_empty().then(|| view! { <p class="faint">"No study has been run yet."</p> })}
            <ul class="sessions">{studies.into_iter().map(study_row).collect_view()}</ul>
        </div>
    }
    .erased())
}

/// A form whose Start button appears only once the cost of its values has been shown.
#[component]
fn StudyForm(kind: &'static str, summary: &'static str, children: Children) -> impl IntoView {
    let state = FormState::page("/studies", |form| form.get("kind") == kind);
    let cost = match FormPostResult::in_this_request() {
        FormPostResult::Warned { warnings, .. } if state.has_come_back() => {
            Some(warnings.join(" "))
        }
        _ => None,
    };
    let start = move |cost: String| {
        view! {
            <div class="callout offer" role="status" tabindex="-1" autofocus=true>
                <span>{format!("Nothing has started yet. {cost}")}</span>
                <input type="hidden" name="shown" value=initial_value("shown") />
                <button class="button primary" name="start" value="on">{format!("Start the {kind}")}</button>
            </div>
        }
    };
    view! {
        <details class="study-form" open=state.has_come_back()>
            <summary>{summary}</summary>
            <Form state class="stack card" label=summary has_files=true>
                <input type="hidden" name="kind" value=kind />
                {children()}
                <Input name="max_budget" label="Budget for the whole study, in US dollars" input_mode="decimal" placeholder="no limit" />
                <Checkbox name="private" label="Keep it private: only I find it" />
                <p><button class="button">"Show the cost"</button></p>
                {cost.map(start)}
            </Form>
        </details>
    }
    .erased()
}

fn sweep_form(runners: Vec<String>) -> AnyView {
    let runner = |model: String| view! { <Checkbox name=format!("runner:{model}") label=model checked=true /> };
    view! {
        <StudyForm kind="sweep" summary="New sweep">
            <TextArea name="task" label="The task" required=true hint="Each runner does it in a sandbox of its own, with a shell and the public internet." />
            <fieldset class="field">
                <legend>"Runners"</legend>
                {runners.is_empty().then(|| view! { <p>"There are none yet. " <a href=crate::link("/runners")>"Add a runner for each model to compare."</a></p> })}
                <div class="actions">{runners.into_iter().map(runner).collect_view()}</div>
                <FieldError error=field_error("runners", "Runners") />
            </fieldset>
            <div class="fields">
                <Input name="expect" label="Text that a right reply contains" placeholder="none" />
                <Input name="check" label="Or a shell command that checks the work" placeholder="none" />
                <Input name="repeat" label="Trials for each runner" input_mode="numeric" placeholder="1" />
            </div>
        </StudyForm>
    }
    .erased()
}

fn eval_form() -> AnyView {
    view! {
        <StudyForm kind="eval" summary="New eval">
            <TextArea name="questions" label="Questions with their right answers, as CSV or JSON Lines" rows=5 placeholder="question,answer\nWhat is 17 times 23?,391" hint="With none, it makes up 20 arithmetic questions." />
            <Input name="file" kind="file" label="Or choose their file" />
            <TextArea name="seats" label="Models, one to a line" placeholder="claude:opus\ncodex" hint="With none, it seats a panel of three as the first page would." />
            <Input name="rounds" label="Rounds" input_mode="numeric" placeholder="2" />
        </StudyForm>
    }
    .erased()
}

fn study_row(study: StudyProgressSummary) -> AnyView {
    view! {
        <li>
            <a class="title" dir="auto" href=crate::link(format!("/studies/{}", study.id))>{study.title.clone()}</a>
            <span class=format!("status {}", study.status)>{study.status.as_str()}</span>
            <p class="faint">{format!("{} · {} · ", study.kind, study.progress())} <LocalTime at=study.created_at /></p>
        </li>
    }
    .erased()
}
