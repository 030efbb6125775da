//! Generates shell completions, man pages, the command reference and the list of routes from the
//! program's own definitions.

use clap::{Arg, CommandFactory};
use engine::{Error, Result};

use super::{
    CommandExitCode,
    args::{Cli, CliSubcommand},
    terminal::{TerminalOutput, TextStyle},
};

pub fn run(command: &CliSubcommand, terminal: &TerminalOutput) -> Result<CommandExitCode> {
    let mut cli = Cli::command().disable_help_subcommand(true);
    let text = match command {
        CliSubcommand::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut cli, "modelrunner", &mut script);
            String::from_utf8_lossy(&script).into_owned()
        }
        CliSubcommand::Manual { man: Some(folder) } => {
            let written = clap_mangen::generate_to(cli, folder);
            return written.map(|()| CommandExitCode::Done).map_err(|error| {
                Error::Setup(format!("{} cannot be written: {error}.", folder.display()))
            });
        }
        CliSubcommand::Manual { man: None } => reference(),
        _ => crate::http::all_routes().join("\n") + "\n",
    };
    terminal.write(TextStyle::PLAIN, &text);
    Ok(CommandExitCode::Done)
}

fn reference() -> String {
    let cli = Cli::command();
    let mut page = "# Command reference\n\n`make manual` writes this page from the program's own definitions. Every command takes:\n".to_owned();
    page += &table(&cli);
    for command in cli.get_subcommands() {
        describe(command, "modelrunner", &mut page);
    }
    page
}

fn describe(command: &clap::Command, parent: &str, page: &mut String) {
    if command.is_hide_set() {
        return;
    }
    let name = format!("{parent} {}", command.get_name());
    let aliases: String =
        command.get_visible_aliases().map(|alias| format!(" Also `{alias}`.")).collect();
    *page += &format!(
        "\n## {name}\n\n{}.{aliases}\n{}",
        command.get_about().unwrap_or_default(),
        table(command)
    );
    for command in command.get_subcommands() {
        describe(command, &name, page);
    }
}

fn table(command: &clap::Command) -> String {
    let row = |argument: &Arg| {
        let takes_value = argument.get_action().takes_values();
        let value = argument
            .get_value_names()
            .map_or_else(|| argument.get_id().as_str().to_uppercase(), |names| names.join(" "));
        let mut words = Vec::new();
        if let Some(long) = argument.get_long() {
            words.push(format!("--{long}"));
        }
        if takes_value {
            words.push(value);
        }
        let default = argument
            .get_default_values()
            .first()
            .filter(|_| takes_value)
            .map(|value| format!(" [default: {}]", value.display()));
        let variable = argument.get_env().map(|name| format!(" [env: {}]", name.display()));
        let about = format!(
            "{}{}{}",
            argument.get_help().unwrap_or_default(),
            default.unwrap_or_default(),
            variable.unwrap_or_default()
        );
        let aliases = argument.get_visible_aliases().unwrap_or_default().into_iter();
        let aliases: String = aliases.map(|alias| format!(" [also: --{alias}]")).collect();
        format!(
            "| `{}` | {}{aliases} |\n",
            words.join(" ").replace('|', "\\|"),
            about.trim().replace('|', "\\|")
        )
    };
    let rows: String = command.get_arguments().map(row).collect();
    if rows.is_empty() { rows } else { format!("\n| Argument | |\n|---|---|\n{rows}") }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_reference_in_the_manual_is_current() {
        assert!(
            super::reference() == include_str!("../../../docs/reference/commands.md"),
            "run `make manual`"
        );
    }
}
