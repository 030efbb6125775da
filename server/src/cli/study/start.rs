//! The `modelrunner sweep` and `modelrunner eval` commands, which start a study.

use std::path::{Path, PathBuf};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use clap::Args;
use engine::Result;
use protocol::{
    InvalidInput, Network, Request, SeatRequest,
    study::{EvalQuestion, EvalRequest, ModelSweepRequest, SkillFile},
    text::count,
};

use super::{StudyRunOptions, run_to_end};
use crate::cli::{CommandContext, CommandExitCode, input, terminal::TextStyle};

const DEFAULT_QUESTIONS: u32 = 20;

#[derive(Args)]
struct DefaultAgentArgs {
    /// The backend of every seat that is not given its own
    #[arg(long)]
    backend: Option<SeatRequest>,
    /// The model of every seat that names none
    #[arg(long)]
    model: Option<String>,
    /// low, medium, high, xhigh or max
    #[arg(long)]
    effort: Option<protocol::Effort>,
}

#[derive(Args)]
pub struct SweepArgs {
    /// What each runner is to do; `-` reads stdin
    #[arg(required = true)]
    task: Vec<String>,
    /// An Agent Skill to do the task with: a folder with a SKILL.md
    #[arg(long, value_name = "DIR")]
    skill: Option<PathBuf>,
    /// The runners to compare, by model [default: every runner]
    #[arg(long, value_name = "MODEL", num_args = 1.., value_delimiter = ',')]
    runner: Vec<String>,
    /// How many times each runner does the task
    #[arg(long, value_name = "N", default_value_t = 1)]
    repeat: u32,
    /// A trial passes if this exits with 0 in its workspace. The reply is on its stdin
    #[arg(long, value_name = "COMMAND", conflicts_with = "expect")]
    check: Option<String>,
    /// A trial passes if its reply holds this
    #[arg(long, value_name = "TEXT", allow_negative_numbers = true)]
    expect: Option<String>,
    /// Let the trials read this too; can be repeated
    #[arg(long, value_name = "PATH")]
    read: Vec<String>,
    /// public, or none for the model endpoint alone [default: public]
    #[arg(long)]
    network: Option<Network>,
    #[command(flatten)]
    common: CommonStudyArgs,
}

#[derive(Args)]
pub struct EvalArgs {
    /// Questions and their answers, as CSV, JSON, JSON Lines or a spreadsheet; `-` reads stdin
    #[arg(required_unless_present = "task", conflicts_with = "task")]
    file: Option<PathBuf>,
    /// Make up questions of this kind
    #[arg(long, value_parser = ["arithmetic"])]
    task: Option<String>,
    /// How many questions [default: all in the file, or 20 made up]
    #[arg(long, visible_alias = "limit", value_name = "N")]
    questions: Option<u32>,
    /// The same seed makes up the same questions
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// How many seats [default: 3]
    #[arg(long, value_name = "N")]
    agents: Option<usize>,
    /// The panel's rounds [default: 2]
    #[arg(long, value_name = "N")]
    rounds: Option<u32>,
    /// One seat; repeat it for each
    #[arg(long, value_name = "BACKEND[:MODEL][=FRAMING]")]
    seat: Vec<SeatRequest>,
    #[command(flatten)]
    seating: DefaultAgentArgs,
    #[command(flatten)]
    common: CommonStudyArgs,
}

#[derive(Args)]
struct CommonStudyArgs {
    #[command(flatten)]
    running: StudyRunOptions,
    /// A name for the study in lists
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// Keep the study out of the team's lists
    #[arg(long)]
    private: bool,
    /// Say how many calls the study would make, and start nothing
    #[arg(long)]
    dry_run: bool,
}

impl CommonStudyArgs {
    /// Prints how many model calls the study will make, with any warnings about the sample requests
    /// in `sessions`. Returns whether to start the study, which is false for a dry run.
    async fn announce(
        &self,
        calls: u64,
        detail: &str,
        sessions: Vec<Request>,
        context: &CommandContext,
    ) -> Result<bool> {
        super::ensure_output_writable(self.running.output.as_deref(), context)?;
        let mut warnings = Vec::new();
        if context.remote.is_none() {
            for request in sessions {
                warnings.extend(crate::cli::run::estimate(&request, context).await?.warnings);
            }
        }
        for warning in &warnings {
            context.terminal.print_stderr(TextStyle::BOLD, warning);
        }
        let plan = format!("This makes {}: {detail}.", count(calls, "model call"));
        if !self.dry_run {
            context.terminal.print_stderr(TextStyle::BOLD, &plan);
        } else if context.json {
            context.terminal.json(&serde_json::json!({"calls": calls}));
        } else {
            context.terminal.line(TextStyle::PLAIN, &plan);
        }
        Ok(!self.dry_run)
    }
}

pub async fn sweep(flags: SweepArgs, context: &CommandContext) -> Result<CommandExitCode> {
    let SweepArgs { task, skill, runner, repeat, check, expect, read, network, common } = flags;
    let Some(task) = context
        .shutdown
        .run_until_cancelled(input::words("task", task, &context.host.config))
        .await
    else {
        return Ok(CommandExitCode::Interrupted);
    };
    let skill = skill.map(|folder| read_skill(&folder, context)).transpose()?.unwrap_or_default();
    let connection = context.connection().await?;
    let mut runners = if runner.is_empty() {
        connection.runners().await?.into_iter().map(|runner| runner.model).collect()
    } else {
        runner
    };
    let mut named = std::collections::HashSet::new();
    runners.retain(|model| named.insert(model.to_lowercase()));
    let budget = &common.running.budget;
    let request = ModelSweepRequest {
        task: task?,
        repeat: Some(repeat),
        label: common.label.clone(),
        private: common.private,
        max_budget: budget.max_budget,
        max_tokens: budget.max_tokens,
        ..ModelSweepRequest {
            skill,
            runners,
            check,
            expect,
            read,
            network,
            ..ModelSweepRequest::default()
        }
    };
    let detail = format!(
        "{} under each of {}. A trial that uses tools makes several requests",
        count(repeat.into(), "trial"),
        request.runners.join(", ")
    );
    let calls = u64::from(repeat) * request.runners.len() as u64;
    let runs = request.runners.iter().map(|model| studies::sweep_trial(&request, model));
    if calls > 0 && !common.announce(calls, &detail, runs.collect(), context).await? {
        return Ok(CommandExitCode::Done);
    }
    let id = connection.start_sweep(request, common.running.placement()).await?;
    run_to_end(id, common.running, context).await
}

fn read_skill(folder: &Path, context: &CommandContext) -> Result<Vec<SkillFile>> {
    let config = &context.host.config;
    let refuse = |reason: String| {
        InvalidInput::new(
            "skill",
            format!("{} cannot be used as a skill: {reason}.", folder.display()),
        )
    };
    let real = config.expand(folder).canonicalize().map_err(|error| refuse(error.to_string()))?;
    let real = if real.is_file() { real.parent().unwrap_or(&real) } else { &real };
    if !["SKILL.md", "skill.md"].iter().any(|name| real.join(name).exists()) {
        return Err(refuse("it has no SKILL.md".to_owned()).into());
    }
    let mut collected =
        sandbox::collect(real, config.limits.workspace_bytes, config.limits.workspace_files)
            .map_err(|error| refuse(error.to_string()))?;
    collected.files.retain(|file| !file.path.starts_with(".git/"));
    let is_secret = |file: &mut sandbox::WorkspaceFile| {
        let mut parts = Path::new(&file.path)
            .ancestors()
            .filter(|part| !part.as_os_str().is_empty())
            .map(|part| real.join(part));
        parts.any(|part| sandbox::is_secret(&part, part.is_dir()))
    };
    collected.left_out.extend(
        collected
            .files
            .extract_if(.., is_secret)
            .map(|file| format!("{}: it may hold a secret", file.path)),
    );
    for omitted in &collected.left_out {
        context.terminal.print_stderr(TextStyle::BOLD, &format!("Left out of the skill: {omitted}"))
    }
    let encode = |file: sandbox::WorkspaceFile| SkillFile {
        path: file.path,
        base64: BASE64_STANDARD.encode(file.contents),
        executable: file.executable,
    };
    Ok(collected.files.into_iter().map(encode).collect())
}

async fn questions(flags: &EvalArgs, context: &CommandContext) -> Result<Vec<EvalQuestion>> {
    let config = &context.host.config;
    let Some(file) = flags.file.as_ref().map(|file| config.expand(file)) else {
        let question_count = flags.questions.unwrap_or(DEFAULT_QUESTIONS) as usize;
        config.limits.validate_trial_count("questions", question_count * studies::ARMS.len())?;
        return Ok(studies::arithmetic(question_count, flags.seed));
    };
    let refuse =
        |reason: String| InvalidInput::new("file", format!("{}: {reason}", file.display()));
    let bytes = input::read_limited("file", &file, config.limits.file_bytes, "file_bytes").await?;
    let read = match documents::first_sheet(&bytes) {
        Some(rows) => {
            rows.map_err(|problem| format!("It {problem}")).and_then(studies::read_question_rows)
        }
        None => studies::read_questions(&input::decode("file", &file, &bytes)?),
    };
    let mut questions = read.map_err(refuse)?;
    questions.truncate(flags.questions.map_or(usize::MAX, |limit| limit as usize));
    Ok(questions)
}

pub async fn eval(flags: EvalArgs, context: &CommandContext) -> Result<CommandExitCode> {
    let Some(questions) = context.shutdown.run_until_cancelled(questions(&flags, context)).await
    else {
        return Ok(CommandExitCode::Interrupted);
    };
    let EvalArgs {
        agents,
        rounds,
        seat: seats,
        seating: DefaultAgentArgs { backend, model, effort },
        common,
        ..
    } = flags;
    let budget = &common.running.budget;
    let request = EvalRequest {
        questions: questions?,
        label: common.label.clone(),
        private: common.private,
        max_budget: budget.max_budget,
        max_tokens: budget.max_tokens,
        ..EvalRequest { seats, backend, agents, rounds, model, effort, ..EvalRequest::default() }
    };
    let panel = modes::spec_for(studies::eval_panel(&request), &context.host.config.limits)?;
    let question_count = request.questions.len() as u64;
    let council =
        modes::spec_for(studies::eval_council(&request, &panel), &context.host.config.limits)?;
    let panel_calls = modes::describe(&panel).max_calls(&panel);
    let council_calls = modes::describe(&council).max_calls(&council);
    let detail = format!(
        "{}, each with 1 for a single answer, {panel_calls} for a vote, {panel_calls} for a panel, 1 for an answer \
         at high effort and at most {council_calls} for a council",
        count(question_count, "question")
    );
    let calls = question_count * u64::from(studies::calls_per_question(&panel, &council));
    if !common.announce(calls, &detail, vec![studies::eval_panel(&request)], context).await? {
        return Ok(CommandExitCode::Done);
    }
    let id = context.connection().await?.start_eval(request, common.running.placement()).await?;
    run_to_end(id, common.running, context).await
}
