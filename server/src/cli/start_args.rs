//! The commands that start a session: one for each mode, with a flag for each option that it takes.

use std::path::PathBuf;

use clap::{
    Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, Subcommand, error::ErrorKind,
};
use protocol::{
    ModeDescription, Request, SeatRequest,
    api::request::{CliHelpSection, FlagArity, SessionOptionDescription},
};

use super::review::{ChangeSourceArgs, ReviewReportArgs};

/// A command line that starts a session, before its files have been read.
#[derive(Default)]
pub struct StartSessionArgs {
    /// The request so far. Its context still holds the typed values and not the files' contents,
    /// and its topic is still in `words`.
    pub request: Request,
    pub words: Vec<String>,
    pub as_source: bool,
    pub preset: Option<String>,
    pub quiet: bool,
    pub turns: bool,
    pub detach: bool,
    pub dry_run: bool,
    pub output: Option<PathBuf>,
    pub out: Option<PathBuf>,
    /// The flags that only `modelrunner review` has.
    pub review: Option<(ChangeSourceArgs, ReviewReportArgs)>,
}

impl StartSessionArgs {
    /// Returns the arguments that ask the demo backend the question whose replies it has recorded.
    pub fn demo() -> engine::Result<Self> {
        let request = Request {
            mode: Some(modes::find(Some(&"ask".into()))?.name.clone()),
            backend: Some(SeatRequest::on("demo")),
            ..Request::default()
        };
        Ok(Self { request, words: vec![protocol::DEMO_QUESTION.to_owned()], ..Self::default() })
    }
}

impl Subcommand for StartSessionArgs {
    fn augment_subcommands(cli: Command) -> Command {
        cli.subcommands(modes::all().map(|mode| command(&mode)))
    }

    fn augment_subcommands_for_update(cli: Command) -> Command {
        Self::augment_subcommands(cli)
    }

    fn has_subcommand(name: &str) -> bool {
        modes::all().any(|mode| mode.command == name)
    }
}

impl FromArgMatches for StartSessionArgs {
    fn from_arg_matches(cli: &ArgMatches) -> Result<Self, clap::Error> {
        let refuse = |reason: String| clap::Error::raw(ErrorKind::ValueValidation, reason);
        let (name, flags) =
            cli.subcommand().ok_or(clap::Error::new(ErrorKind::MissingSubcommand))?;
        let mode = modes::find(Some(&name.into())).map_err(|invalid| refuse(invalid.message))?;
        let texts = |id: &str| flags.get_many::<String>(id).into_iter().flatten().cloned();
        let path = |id: &str| flags.try_get_one::<PathBuf>(id).ok().flatten().cloned();
        let mut request = Request { mode: Some(mode.name.clone()), ..Request::default() };
        for SessionOptionDescription { field, arity, .. } in mode.start_options() {
            let values: Vec<String> = match arity {
                FlagArity::Switch if flags.get_flag(&field) => vec![String::new()],
                FlagArity::Switch => Vec::new(),
                FlagArity::One | FlagArity::Many => texts(&field).collect(),
            };
            for value in &values {
                request.set(&field, value).map_err(refuse)?;
            }
        }
        let review = || {
            Ok::<_, clap::Error>((
                ChangeSourceArgs::from_arg_matches(flags)?,
                ReviewReportArgs::from_arg_matches(flags)?,
            ))
        };
        Ok(Self {
            request,
            review: mode.takes_change().then(review).transpose()?,
            words: texts("topic").collect(),
            as_source: flags.get_flag("as_source"),
            preset: flags.try_get_one::<String>("preset").ok().flatten().cloned(),
            quiet: flags.get_flag("quiet"),
            turns: flags.try_get_one("turns").ok().flatten() == Some(&true),
            detach: flags.get_flag("detach"),
            dry_run: flags.get_flag("dry_run"),
            output: path("output"),
            out: path("out"),
        })
    }

    fn update_from_arg_matches(&mut self, cli: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(cli).map(|start| *self = start)
    }
}

fn command(mode: &ModeDescription) -> Command {
    let topic = Arg::new("topic")
        .value_name(mode.topic_name.to_uppercase())
        .help(format!("{}; `-` reads stdin", mode.topic_help))
        .action(ArgAction::Append);
    let mut command = Command::new(mode.command.clone());
    let topic = if mode.takes_change() {
        command = ReviewReportArgs::augment_args(ChangeSourceArgs::augment_args(command));
        topic.long(mode.topic_name.clone()).value_name("TEXT").help(mode.topic_help.clone())
    } else if mode.takes("draft") {
        topic.required_unless_present("draft")
    } else {
        topic.required(true)
    };
    let switch = |id: &'static str, flag: &'static str, group| {
        Arg::new(id).long(flag).action(ArgAction::SetTrue).help_heading(heading(group))
    };
    let path = |flag: &'static str, value_name: &'static str| {
        let arg = Arg::new(flag).long(flag).value_name(value_name).conflicts_with("detach");
        arg.value_parser(clap::value_parser!(PathBuf))
    };
    let out = mode.runs_folder.as_ref().map(|folder| {
        path("out", "DIR").help(format!("Where each run's folder goes [default: {folder}]"))
    });
    let preset = mode.has_rounds().then(|| {
        Arg::new("preset")
            .long("preset")
            .value_name("NAME")
            .help("Start from a preset's settings, context and files. Other flags override it")
            .help_heading(heading(CliHelpSection::EveryMode))
    });
    let turns = (mode.has_fixed_rounds && mode.has_verdict()).then(|| {
        switch("turns", "turns", CliHelpSection::Mode)
            .help("At a terminal, show each model's whole reply and not only its progress")
            .conflicts_with("quiet")
    });
    command
        .about(mode.about.clone())
        .visible_aliases((mode.name.as_str() != mode.command).then(|| mode.name.to_string()))
        .arg(topic)
        .args(mode.start_options().into_iter().map(flag))
        .args(out)
        .args(turns)
        .args(preset)
        .args([
            path("output", "FILE")
                .help("Write the answer or the last draft to this file")
                .help_heading(heading(CliHelpSection::EveryMode)),
            switch("as_source", "as-source", CliHelpSection::EveryMode)
                .help("Send a web page, notebook, e-mail or RTF file as it is written"),
            switch("quiet", "quiet", CliHelpSection::EveryMode)
                .short('q')
                .help("Print only the result"),
            switch("detach", "detach", CliHelpSection::EveryMode)
                .help("Leave the session to a worker, and print its id"),
            switch("dry_run", "dry-run", CliHelpSection::EveryMode)
                .help("Print the session's seats, calls and likely cost, and start nothing"),
            switch("keep_sandbox", "sandbox", CliHelpSection::Tools)
                .help("Run tools in the sandbox, which is the default with --tools")
                .conflicts_with("sandbox"),
        ])
}

fn flag(option: SessionOptionDescription) -> Arg {
    let SessionOptionDescription {
        field,
        flag,
        flag_alias,
        flag_help,
        value_name,
        arity,
        group,
        ..
    } = option;
    let arg =
        Arg::new(field.clone()).long(flag).visible_aliases(flag_alias).help_heading(heading(group));
    let arg = match arity {
        FlagArity::Switch => return arg.help(flag_help).action(ArgAction::SetTrue),
        FlagArity::One => arg.help(flag_help),
        FlagArity::Many => {
            arg.help(format!("{flag_help}; can be repeated")).action(ArgAction::Append)
        }
    };
    let validate = move |text: &str| Request::default().set(&field, text).map(|()| text.to_owned());
    arg.value_name(value_name).allow_negative_numbers(true).value_parser(validate)
}

fn heading(group: CliHelpSection) -> Option<&'static str> {
    match group {
        CliHelpSection::Mode => None,
        CliHelpSection::Deciding => Some("Deciding"),
        CliHelpSection::EveryMode => Some("Every mode"),
        CliHelpSection::Tools => Some("Tools"),
    }
}
