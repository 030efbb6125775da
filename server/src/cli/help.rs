//! The top-level help text, which shows examples and lists the commands in groups.

use clap::CommandFactory;

use super::args::Cli;

const EXAMPLES: &str = r#"Examples:
  modelrunner ask "Should we sign?" --context nda.pdf   Three models answer, and a judge combines them
  modelrunner review --base main                        Models review your branch, and check each other
  modelrunner demo                                      Replay a recorded session, with no model or key
  modelrunner serve                                     Add a model, ask and watch in the browser"#;

/// Each heading of the help text, with the names of its commands. A command that is in no group is
/// listed under "Start a session".
const GROUPS: [(&str, &str); 6] = [
    (
        "Follow and steer",
        "watch note pause stop resume verdict continue question dismiss apply fork queue",
    ),
    ("Find and keep", "sessions search export import backup restore"),
    ("Measure", "runners sweep eval studies"),
    ("Set up", "demo doctor backends background completions"),
    ("Serve a team", "serve worker users remote login logout"),
    ("Work with a coding agent", "mcp skill"),
];

pub fn command() -> clap::Command {
    let cli = Cli::command();
    let group_of = |name: &str| {
        GROUPS
            .iter()
            .position(|(_, names)| names.split(' ').any(|listed| listed == name))
            .map_or(0, |index| index + 1)
    };
    let headings = ["Start a session"].into_iter().chain(GROUPS.map(|(heading, _)| heading));
    let group = |(number, heading): (usize, &str)| {
        let commands = cli
            .get_subcommands()
            .filter(|command| !command.is_hide_set() && group_of(command.get_name()) == number);
        let line = |command: &clap::Command| {
            format!("\n  {:12} {}", command.get_name(), command.get_about().unwrap_or_default())
        };
        format!("{heading}:{}\n\n", commands.map(line).collect::<String>())
    };
    let groups: String = headings.enumerate().map(group).collect();
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{EXAMPLES}\n\n{groups}Options:\n{{options}}"
    );
    cli.help_template(template)
}
