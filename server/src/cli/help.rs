//! What `modelrunner` alone prints: examples, and the commands in groups.

use clap::CommandFactory;

use super::args::Cli;

const EXAMPLES: &str = r#"Examples:
  modelrunner ask "Should we sign?" --context nda.pdf   Three models answer, and a judge combines them
  modelrunner review --base main                        Models review your branch, and check each other
  modelrunner serve                                     Add a model, ask and watch in the browser"#;

/// A command that is in none of these starts a session.
const GROUPS: [(&str, &str); 6] = [
    (
        "Follow and steer",
        "watch note pause stop resume verdict continue question dismiss fork queue",
    ),
    ("Find and keep", "sessions search export import backup restore"),
    ("Measure", "runners sweep eval studies"),
    ("Set up", "doctor backends background completions"),
    ("Serve a team", "serve worker users remote login logout"),
    ("Work with a coding agent", "mcp skill"),
];

pub fn command() -> clap::Command {
    let cli = Cli::command();
    let group_of = |name: &str| {
        GROUPS
            .iter()
            .position(|(_, names)| names.split(' ').any(|it| it == name))
            .map_or(0, |at| at + 1)
    };
    let headings = ["Start a session"].into_iter().chain(GROUPS.map(|(heading, _)| heading));
    let group = |(number, heading): (usize, &str)| {
        let commands = cli
            .get_subcommands()
            .filter(|it| !it.is_hide_set() && group_of(it.get_name()) == number);
        let line = |it: &clap::Command| {
            format!("\n  {:12} {}", it.get_name(), it.get_about().unwrap_or_default())
        };
        format!("{heading}:{}\n\n", commands.map(line).collect::<String>())
    };
    let groups: String = headings.enumerate().map(group).collect();
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{EXAMPLES}\n\n{groups}Options:\n{{options}}"
    );
    cli.help_template(template)
}
