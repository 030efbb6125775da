//! The `modelrunner runners` command, which manages runners (subagent definition files, each pinned
//! to one model) and needs no database.

use std::path::Path;

use clap::Subcommand;
use engine::Result;
use protocol::{
    Effort, InvalidInput,
    runner::{
        AddRunnerSubagentsRequest, FileAction, RunnerFileChangeOutcome, Runtime, SUGGESTED_MODELS,
    },
};

use super::{CommandContext, CommandExitCode, input, terminal::TextStyle};

const MODELS_FILE: &str = ".agents/aced/models.toml";

#[derive(Subcommand)]
pub enum RunnersSubcommand {
    /// Write a definition for each model that lacks one, and link it into each runtime
    Add {
        /// The models that get a runner [default: `models` in .agents/aced/models.toml, or opus, sonnet and haiku]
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
        /// The runners to delete, by model or by the path of their definition
        #[arg(required = true, value_name = "MODEL|PATH")]
        names: Vec<String>,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
}

pub async fn run(
    action: Option<RunnersSubcommand>,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    match action.unwrap_or(RunnersSubcommand::List) {
        RunnersSubcommand::List => list(context).await,
        RunnersSubcommand::Add { models, effort, runtime, yes } => {
            add(
                AddRunnerSubagentsRequest { models, effort, runtimes: runtime, no_links: false },
                yes,
                context,
            )
            .await
        }
        RunnersSubcommand::Remove { names, yes } => remove(&names, yes, context).await,
    }
}

async fn list(context: &CommandContext) -> Result<CommandExitCode> {
    let runners = match context.remote {
        Some(_) => context.connection().await?.runners().await?,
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
    Ok(CommandExitCode::Done)
}

/// Returns the models listed in [`MODELS_FILE`], which is looked for in the current folder and then
/// in `home`.
async fn listed_models(home: &Path, context: &CommandContext) -> Result<Option<Vec<String>>> {
    #[derive(serde::Deserialize)]
    struct ModelsFile {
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
    Ok(Some(toml::from_str::<ModelsFile>(&text).map_err(refuse)?.models)
        .filter(|models| !models.is_empty()))
}

async fn add(
    mut new: AddRunnerSubagentsRequest,
    yes: bool,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    context.require_local()?;
    let runner_files = context.host.runners()?;
    let terminal = &context.terminal;
    if new.models.is_empty() {
        new.models = listed_models(&runner_files.home, context)
            .await?
            .unwrap_or_else(|| SUGGESTED_MODELS.map(str::to_owned).into());
    }
    let models = new
        .models
        .iter()
        .map(|model| runners::model_name(model))
        .collect::<std::result::Result<Vec<_>, _>>()?;
    context.host.refuse_mistyped_runners(&new.models).await?;
    let effort = new.effort.map(|effort| format!(", with effort {effort}")).unwrap_or_default();
    terminal.print_stderr(TextStyle::PLAIN, &format!("Runners for these models{effort}:"));
    for model in models {
        let definition_path = runner_files.definition_path(model);
        terminal.print_stderr(
            TextStyle::PLAIN,
            &format!(
                "  {model}  {}{}",
                definition_path.display(),
                if definition_path.exists() { " (exists)" } else { "" }
            ),
        );
    }
    if !input::confirm("Write them, and link them?", yes, context).await? {
        return Ok(CommandExitCode::Failed);
    }
    let exit = report(&runner_files.add(&new)?, context);
    terminal.progress("Compare them on a task with `modelrunner sweep \"TASK\"`.");
    Ok(exit)
}

async fn remove(names: &[String], yes: bool, context: &CommandContext) -> Result<CommandExitCode> {
    context.require_local()?;
    let runner_files = context.host.runners()?;
    let names: Vec<String> = names
        .iter()
        .map(|name| context.host.config.expand(Path::new(name)).display().to_string())
        .collect();
    let files: String = runner_files
        .files_of(&names)?
        .iter()
        .map(|file| format!("\n  {}", file.display()))
        .collect();
    context.terminal.print_stderr(TextStyle::PLAIN, &format!("To be deleted:{files}"));
    if !input::confirm("Delete them?", yes, context).await? {
        return Ok(CommandExitCode::Failed);
    }
    Ok(report(&runner_files.remove(&names)?, context))
}

fn report(changes: &[RunnerFileChangeOutcome], context: &CommandContext) -> CommandExitCode {
    if context.json {
        context.terminal.json(&changes)
    } else {
        for change in changes {
            context.terminal.line(TextStyle::PLAIN, &change.to_string());
        }
    }
    if changes.iter().any(|change| change.action == FileAction::Skipped) {
        CommandExitCode::Failed
    } else {
        CommandExitCode::Done
    }
}
