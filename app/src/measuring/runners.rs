//! The `/runners` page, which lists and manages runners (subagent definitions pinned to one model),
//! and lists the studies (batches of sessions that compare models) that have been run.

use leptos::prelude::*;
use protocol::{
    Effort,
    runner::{RunnerFileChangeOutcome, RunnerSubagentFile, Runtime, SUGGESTED_MODELS},
    study::StudyProgressSummary,
};
use serde::{Deserialize, Serialize};

use crate::{
    IntoErasedView,
    page::{FormError, PageError, reload},
    parts::{LocalTime, MessageText, as_choice, options},
    sending::ServerForm,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SubagentFilesPageData {
    /// Each runner (a subagent definition pinned to one model), with the files that removing it
    /// would delete. The files are listed only for a visitor who may manage runners.
    runners: Vec<(RunnerSubagentFile, Vec<String>)>,
    may_manage: bool,
    studies: Vec<StudyProgressSummary>,
}

#[server(name = LoadRunners, prefix = "/page-data", endpoint = "runners")]
pub async fn load() -> Result<SubagentFilesPageData, PageError> {
    let engine = crate::request::engine()?;
    let family =
        engine.runners().require_may_manage_runners().and_then(|()| engine.host().runners()).ok();
    let with_files = |runner: RunnerSubagentFile| {
        let files = family
            .iter()
            .flat_map(|family| family.files_of(std::slice::from_ref(&runner.path)))
            .flatten();
        let files = files.map(|file| file.display().to_string()).collect();
        (runner, files)
    };
    Ok(SubagentFilesPageData {
        runners: engine.runners().list()?.into_iter().map(with_files).collect(),
        may_manage: family.is_some(),
        studies: engine.studies().list().await?,
    })
}

/// The fields of the forms that add and remove runners (subagent definitions pinned to one model),
/// as typed. Missing fields are blank.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunnerFormFields {
    /// The runner (a subagent definition pinned to one model) to remove. If this is blank, runners
    /// for `models` are added instead.
    remove: String,
    models: String,
    effort: String,
    runtimes: std::collections::BTreeMap<String, String>,
}

#[server(name = ManageRunners, prefix = "/page-data", endpoint = "manage-runners")]
async fn manage_runners(form: RunnerFormFields) -> Result<Vec<RunnerFileChangeOutcome>, PageError> {
    let engine = crate::request::engine()?;
    if !form.remove.is_empty() {
        return Ok(engine.runners().remove_runner(&form.remove).await?);
    }
    let new = protocol::runner::AddRunnerSubagentsRequest {
        models: form.models.replace(',', " ").split_whitespace().map(str::to_owned).collect(),
        effort: crate::form::optional("effort", &form.effort, "an effort")?,
        runtimes: form.runtimes.keys().filter_map(|name| name.parse().ok()).collect(),
        no_links: form.runtimes.is_empty(),
    };
    Ok(engine.runners().add_runners(&new).await?)
}

pub fn view(initial: SubagentFilesPageData) -> AnyView {
    let action = crate::sending::action::<ManageRunners>();
    let may_manage = initial.may_manage;
    let studies = initial.studies.clone();
    let page = RwSignal::new(initial);
    // The page is reloaded only on success, so that a refused form keeps what was typed.
    Effect::new(move || {
        if matches!(*action.value().read(), Some(Ok(_))) {
            reload(page, load());
        }
    });
    let changed_files = move || {
        let line = |change: RunnerFileChangeOutcome| view! { <li>{change.to_string()}</li> };
        let changes = action.value().get()?.ok()?;
        Some(
            view! { <div class="callout good" role="status"><ul class="files faint">{changes.into_iter().map(line).collect_view()}</ul></div> },
        )
    };
    view! {
        <h1>"Runners"</h1>
        <p><MessageText text="A runner pins a neutral executor to one model. Put one in any seat as `runner:opus`, or compare them all on a task with `modelrunner sweep`." /></p>
        {changed_files}
        <ul class="rules"><For each=move || page.get().runners key=|(runner, files)| (runner.path.clone(), runner.effort.clone(), files.clone()) children=move |runner| row(runner, action) /></ul>
        {move || if may_manage {
            add_form(page.read().runners.is_empty(), action)
        } else {
            view! { <p class="faint">"Only an admin adds and removes runners."</p> }.erased()
        }}
        <FormError outcome=Signal::derive(move || action.value().get().map(|outcome| outcome.map(drop))) />
        <section>
            <h2>"Sweeps and evals"</h2>
            <p class="faint"><MessageText text="`modelrunner eval FILE` measures whether a panel beats a vote on your own questions." /></p>
            <ul class="sessions">{studies.into_iter().map(study).collect_view()}</ul>
        </section>
    }
    .erased()
}

fn row(
    (RunnerSubagentFile { model, path, effort }, files): (RunnerSubagentFile, Vec<String>),
    action: ServerAction<ManageRunners>,
) -> AnyView {
    let name = model.clone();
    let removal = (!files.is_empty()).then(|| view! {
        <details>
            <summary class="faint">"Remove" <span class="unseen">{format!(" {name}")}</span></summary>
            <ServerForm action>
                <ul class="files faint">{files.into_iter().map(|file| view! { <li>{file}</li> }).collect_view()}</ul>
                <p><button class="button bad" name="form[remove]" value=name>"Delete these files"</button></p>
            </ServerForm>
        </details>
    });
    view! { <li><strong>{model}</strong> {effort.map(|effort| format!(" · effort {effort}"))} <div class="faint">{path}</div> {removal}</li> }.erased()
}

fn add_form(suggests_models: bool, action: ServerAction<ManageRunners>) -> AnyView {
    let efforts = [(String::new(), "Unchanged".to_owned())]
        .into_iter()
        .chain(Effort::ALL.iter().map(as_choice));
    let runtime = |runtime: &Runtime| {
        view! {
            <label class="check"><input type="checkbox" name=format!("form[runtimes][{runtime}]") checked=*runtime == Runtime::Claude />{format!("Link for {runtime}")}</label>
        }
    };
    view! {
        <ServerForm action attr:class="stack">
            <div class="row">
                <label class="field"><span>"Models"</span><input name="form[models]" required=true value=suggests_models.then(|| SUGGESTED_MODELS.join(" ")) /></label>
                <label class="field short"><span>"Effort"</span><select name="form[effort]">{options("", efforts)}</select></label>
            </div>
            <div class="actions"><button class="button primary">"Add"</button> {Runtime::ALL.iter().map(runtime).collect_view()}</div>
        </ServerForm>
    }
    .erased()
}

fn study(study: StudyProgressSummary) -> AnyView {
    view! {
        <li>
            <a class="title" dir="auto" href=crate::link(format!("/studies/{}", study.id))>{study.title.clone()}</a>
            <span class=format!("status {}", study.status)>{study.status.as_str()}</span>
            <p class="faint">{format!("{} · {} · ", study.kind, study.progress())} <LocalTime at=study.created_at /></p>
        </li>
    }
    .erased()
}
