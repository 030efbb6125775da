//! The `modelrunner skill` command, which installs the Agent Skill that teaches a coding agent to
//! use modelrunner.

use std::{fs, path::PathBuf};

use clap::Subcommand;
use engine::{Error, Result};

use super::{CommandContext, CommandExitCode, terminal::TextStyle};

const SKILL: &str = include_str!("SKILL.md");

#[derive(Subcommand)]
pub enum SkillSubcommand {
    /// Write the model-chat Agent Skill
    Install {
        /// The folder of skills, such as .claude/skills or ~/.agents/skills
        #[arg(long, value_name = "DIR", default_value = "~/.claude/skills")]
        dir: PathBuf,
        /// Replace a skill of that name that differs
        #[arg(long)]
        force: bool,
    },
}

pub fn run(
    SkillSubcommand::Install { dir, force }: SkillSubcommand,
    context: &CommandContext,
) -> Result<CommandExitCode> {
    let folder = context.host.config.expand(&dir).join("model-chat");
    let file = folder.join("SKILL.md");
    if !force && fs::read(&file).is_ok_and(|existing| existing != SKILL.as_bytes()) {
        return Err(Error::Conflict(format!(
            "{} is there already, and differs. Add --force to replace it.",
            file.display()
        )));
    }
    let written = fs::create_dir_all(&folder).and_then(|()| fs::write(&file, SKILL));
    written
        .map_err(|error| Error::Setup(format!("{} cannot be written: {error}.", file.display())))?;
    if context.json {
        context.terminal.json(&serde_json::json!({"path": file.display().to_string()}))
    } else {
        context.terminal.line(TextStyle::PLAIN, &file.display().to_string())
    }
    context.terminal.progress("Ask your agent for a model chat, or type /model-chat.");
    Ok(CommandExitCode::Done)
}
