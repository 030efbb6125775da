//! `modelrunner runners`. It needs no database.

use std::path::Path;

use clap::Subcommand;
use engine::Result;
use protocol::{
    Effort, InvalidInput,
    runner::{FileAction, FileChange, NewRunners, Runtime, USUAL_MODELS},
};

use super::{Context, Exit, input, terminal::TextStyle};

const MODELS_FILE: &str = ".agents/aced/models.toml";

#[derive(Subcommand)]
pub enum Runners {
    /// Write a definition for each model that lacks one, and link it into each runtime
    Add {
        /// [default: `models` in .agents/aced/models.toml, or opus, sonnet and haiku]
        #[arg(value_name = "MODEL")]
        models: Vec<String>,
        /// Set or change their effort: low, medium, high, xhigh or max
        #[arg(long)]
        effort: Option<Effort>,
        /// claude, cursor or codex; can be repeated [default: claude]
        #[arg(long, value_delimiter = ',')]
        runtime: Vec<Runtime>,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Show each runner's model, path and effort
    List,
    /// Delete these runners' definitions and links
    Remove {
        #[arg(required = true, value_name = "MODEL|PATH")]
        names: Vec<String>,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
}

pub async fn run(action: Option<Runners>, context: &Context) -> Result<Exit> {
    match action.unwrap_or(Runners::List) {
        Runners::List => list(context).await,
        Runners::Add { models, effort, runtime, yes } => {
            add(NewRunners { models, effort, runtimes: runtime, no_links: false }, yes, context)
                .await
        }
        Runners::Remove { names, yes } => remove(&names, yes, context).await,
    }
}

async fn list(context: &Context) -> Result<Exit> {
    let runners = match context.remote {
        Some(_) => context.link().await?.runners().await?,
        None => context.host.runners()?.list(),
    };
    if context.json {
        context.terminal.json(&runners);
    } else if runners.is_empty() {
        context.terminal.progress("There are no runners. `modelrunner runners add` makes them.");
    } else {
        let mut rows = vec![["MODEL", "PATH", "EFFORT"].map(str::to_owned).to_vec()];
        rows.extend(runners.into_iter().map(|runner| {
            vec![runner.model, runner.path, runner.effort.unwrap_or_else(|| "-".to_owned())]
        }));
        context.terminal.table(&rows);
    }
    Ok(Exit::Done)
}

/// From this folder's file, or else the home's.
async fn listed_models(home: &Path, context: &Context) -> Result<Option<Vec<String>>> {
    #[derive(serde::Deserialize)]
    struct Listed {
        #[serde(default)]
        models: Vec<String>,
    }
    let Some(file) =
        [MODELS_FILE.into(), home.join(MODELS_FILE)].into_iter().find(|file| file.exists())
    else {
        return Ok(None);
    };
    let text =
        input::text("models", &file, context.host.config.limits.text_bytes, "text_bytes").await?;
    let refuse = |error: toml::de::Error| {
        InvalidInput::new(
            "models",
            format!(
                "{}: {}. Write it like: models = [\"opus\", \"sonnet\"]",
                file.display(),
                error.message().trim()
            ),
        )
    };
    Ok(Some(toml::from_str::<Listed>(&text).map_err(refuse)?.models)
        .filter(|models| !models.is_empty()))
}

async fn add(mut new: NewRunners, yes: bool, context: &Context) -> Result<Exit> {
    context.check_is_local()?;
    let family = context.host.runners()?;
    let terminal = &context.terminal;
    if new.models.is_empty() {
        new.models = listed_models(&family.home, context)
            .await?
            .unwrap_or_else(|| USUAL_MODELS.map(str::to_owned).into());
    }
    let models = new
        .models
        .iter()
        .map(|model| runners::model_name(model))
        .collect::<std::result::Result<Vec<_>, _>>()?;
    let effort = new.effort.map(|effort| format!(", with effort {effort}")).unwrap_or_default();
    terminal.say(TextStyle::PLAIN, &format!("Runners for these models{effort}:"));
    for model in models {
        let place = family.place(model);
        terminal.say(
            TextStyle::PLAIN,
            &format!(
                "  {model}  {}{}",
                place.display(),
                if place.exists() { " (exists)" } else { "" }
            ),
        );
    }
    if !input::confirm("Write them, and link them?", yes, context).await? {
        return Ok(Exit::Failed);
    }
    let exit = report(&family.add(&new)?, context);
    terminal.progress("Compare them on a task with `modelrunner sweep \"TASK\"`.");
    Ok(exit)
}

async fn remove(names: &[String], yes: bool, context: &Context) -> Result<Exit> {
    context.check_is_local()?;
    let family = context.host.runners()?;
    let names: Vec<String> = names
        .iter()
        .map(|name| context.host.config.expand(Path::new(name)).display().to_string())
        .collect();
    let files: String =
        family.files_of(&names)?.iter().map(|file| format!("\n  {}", file.display())).collect();
    context.terminal.say(TextStyle::PLAIN, &format!("To be deleted:{files}"));
    if !input::confirm("Delete them?", yes, context).await? {
        return Ok(Exit::Failed);
    }
    Ok(report(&family.remove(&names)?, context))
}

fn report(changes: &[FileChange], context: &Context) -> Exit {
    if context.json {
        context.terminal.json(&changes)
    } else {
        changes
            .iter()
            .for_each(|change| context.terminal.line(TextStyle::PLAIN, &change.to_string()))
    }
    if changes.iter().any(|change| change.action == FileAction::Skipped) {
        Exit::Failed
    } else {
        Exit::Done
    }
}
