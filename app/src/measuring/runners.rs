//! The `/runners` page, which lists and manages runners (subagent definitions pinned to one model).

use leptos::prelude::*;
use protocol::{
    Effort,
    runner::{RunnerFileChangeOutcome, RunnerSubagentFile, Runtime, SUGGESTED_MODELS},
};
use serde::{Deserialize, Serialize};

use crate::{
    IntoErasedView,
    form::{Checkbox, Confirm, Form, FormState, Input, Select},
    page::{PageError, reload},
    parts::{MessageText, as_choice},
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SubagentFilesPageData {
    /// Each runner (a subagent definition pinned to one model), with the files that removing it
    /// would delete. The files are listed only for a visitor who may manage runners.
    runners: Vec<(RunnerSubagentFile, Vec<String>)>,
    may_manage: bool,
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
    /// The files that the page listed for the removal, one on each line.
    listed: String,
    models: String,
    effort: String,
    runtimes: std::collections::BTreeMap<String, String>,
}

#[server(name = ManageRunners, prefix = "/page-data", endpoint = "manage-runners")]
async fn manage_runners(form: RunnerFormFields) -> Result<Vec<RunnerFileChangeOutcome>, PageError> {
    let engine = crate::request::engine()?;
    if !form.remove.is_empty() {
        let current =
            load().await?.runners.into_iter().find(|(runner, _)| runner.model == form.remove);
        if current.is_some_and(|(_, files)| !files.iter().eq(form.listed.lines())) {
            let message = "Nothing was removed, because this runner's files have changed. Load the page again.";
            return Err(engine::Error::Conflict(message.to_owned()).into());
        }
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
    let may_manage = initial.may_manage;
    let suggests_models = initial.runners.is_empty();
    let page = RwSignal::new(initial);
    let changes = RwSignal::new(Vec::new());
    let new_form = move || {
        FormState::function::<ManageRunners>(move |changed_files| {
            changes.set(changed_files);
            reload(page, load());
        })
    };
    let changed_files = move || {
        let line = |change: RunnerFileChangeOutcome| view! { <li>{change.to_string()}</li> };
        (!changes.read().is_empty()).then(|| view! {
            <div class="callout good" role="status"><ul class="files faint">{changes.get().into_iter().map(line).collect_view()}</ul></div>
        })
    };
    view! {
        <h1>"Runners"</h1>
        <p>
            <MessageText text="A runner pins a neutral executor to one model. Put one in any seat as `runner:opus`, or compare them all on a task in a " />
            <a href=crate::link("/studies")>"sweep"</a> "."
        </p>
        <ul class="rules"><For each=move || page.get().runners key=|(runner, files)| (runner.path.clone(), runner.effort.clone(), files.clone()) children=move |runner| row(runner, new_form()) /></ul>
        {if may_manage {
            add_form(suggests_models, new_form())
        } else {
            view! { <p class="faint">"Only an admin adds and removes runners."</p> }.erased()
        }}
        {changed_files}
    }
    .erased()
}

fn row(
    (RunnerSubagentFile { model, path, effort }, files): (RunnerSubagentFile, Vec<String>),
    state: FormState,
) -> AnyView {
    let name = model.clone();
    let removal = (!files.is_empty()).then(|| view! {
        <Form state>
            <Confirm summary=format!("Remove {name}") button="Delete these files" name="form[remove]" value=name listed=("form[listed]", files.join("\n"))>
                {files.into_iter().map(|file| view! { <li>{file}</li> }).collect_view()}
            </Confirm>
        </Form>
    });
    view! { <li><strong>{model}</strong> {effort.map(|effort| format!(" · effort {effort}"))} <div class="faint">{path}</div> {removal}</li> }.erased()
}

fn add_form(suggests_models: bool, state: FormState) -> AnyView {
    let efforts = [(String::new(), "Unchanged".to_owned())]
        .into_iter()
        .chain(Effort::ALL.iter().map(as_choice))
        .collect();
    let runtime = |runtime: &Runtime| {
        view! { <Checkbox name=format!("form[runtimes][{runtime}]") label=format!("Link for {runtime}") checked=*runtime == Runtime::Claude /> }
    };
    let models = if suggests_models { SUGGESTED_MODELS.join(" ") } else { String::new() };
    view! {
        <Form state class="stack" done="Done. The files that changed are listed below.">
            <div class="row">
                <Input name="form[models]" label="Models" required=true value=models />
                <Select name="form[effort]" label="Effort" choices=efforts class="short" />
            </div>
            <div class="actions"><button class="button primary">"Add"</button> {Runtime::ALL.iter().map(runtime).collect_view()}</div>
        </Form>
    }
    .erased()
}
