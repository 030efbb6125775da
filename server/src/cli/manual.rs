//! Generates shell completions, man pages, the command reference and the list of routes from the
//! program's own definitions.

use std::collections::BTreeMap;

use clap::{Arg, Command, CommandFactory};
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

/// The number of commands that must have a flag, with one meaning, for it to be described only once.
const MIN_COMMANDS_SHARING: usize = 3;

fn reference() -> String {
    let cli = Cli::command();
    let commands = visible_commands(&cli, "modelrunner");
    let shared = shared_flags(&commands);
    let mut page = "# Command reference\n\n`make manual` writes this page from the program's own definitions. Every command takes:\n".to_owned();
    page += &table(cli.get_arguments().map(row));
    page += "\n## Shared flags\n\nEach command below lists the ones that it takes.\n";
    page += &table(shared.values().cloned());
    for (name, command) in commands {
        let aliases: String =
            command.get_visible_aliases().map(|alias| format!(" Also `{alias}`.")).collect();
        page += &format!("\n## {name}\n\n{}.{aliases}\n", command.get_about().unwrap_or_default());
        let is_shared = |argument: &&Arg| {
            argument.get_long().and_then(|flag| shared.get(flag)) == Some(&row(argument))
        };
        page += &table(command.get_arguments().filter(|it| !is_shared(it)).map(row));
        let flags = command.get_arguments().filter(is_shared).filter_map(Arg::get_long);
        let flags: Vec<String> = flags.map(|flag| format!("`--{flag}`")).collect();
        if !flags.is_empty() {
            page += &format!("\n[Shared flags](#shared-flags): {}.\n", flags.join(", "));
        }
    }
    page
}

/// Returns the subcommands of `parent` at every depth, each with its full name.
fn visible_commands<'a>(parent: &'a Command, parent_name: &str) -> Vec<(String, &'a Command)> {
    let mut commands = Vec::new();
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let name = format!("{parent_name} {}", command.get_name());
        let nested = visible_commands(command, &name);
        commands.push((name, command));
        commands.extend(nested);
    }
    commands
}

/// Returns the table row of each flag that many commands share. Where a flag has several meanings,
/// this is the most common one.
fn shared_flags<'a>(commands: &[(String, &'a Command)]) -> BTreeMap<&'a str, String> {
    let mut uses: BTreeMap<(&str, String), usize> = BTreeMap::new();
    for argument in commands.iter().flat_map(|(_, command)| command.get_arguments()) {
        if let Some(flag) = argument.get_long() {
            *uses.entry((flag, row(argument))).or_default() += 1;
        }
    }
    let mut common: Vec<_> =
        uses.into_iter().filter(|(_, count)| *count >= MIN_COMMANDS_SHARING).collect();
    // When the map is built, a later entry replaces an earlier one with the same flag.
    common.sort_by_key(|(_, count)| *count);
    common.into_iter().map(|(flag_and_row, _)| flag_and_row).collect()
}

fn table(rows: impl Iterator<Item = String>) -> String {
    let rows: String = rows.collect();
    if rows.is_empty() { rows } else { format!("\n| Argument | |\n|---|---|\n{rows}") }
}

fn row(argument: &Arg) -> String {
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
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_argument_has_a_description() {
        let cli = super::Cli::command();
        for (name, command) in super::visible_commands(&cli, "modelrunner") {
            for argument in command.get_arguments() {
                let help = argument.get_help().unwrap_or_default().to_string();
                let is_described = help.starts_with(char::is_alphabetic);
                assert!(is_described, "{name}: {} has only {help:?}", argument.get_id());
            }
        }
    }

    #[test]
    fn the_reference_in_the_manual_is_current() {
        assert!(
            super::reference() == include_str!("../../../docs/reference/commands.md"),
            "run `make manual`"
        );
    }
}
