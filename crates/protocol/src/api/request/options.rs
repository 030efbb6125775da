//! Descriptions of the start options, from which the command line, the form and MCP are built.

use super::{
    Request,
    fields::{DECLARATIONS, StartOptionDefinition},
    flag::CliHelpSection,
    values::FlagArity,
};
use crate::{ModeDescription, mode::ModeOption};

/// One option that a mode accepts when a session starts.
#[derive(Debug, Clone)]
pub struct SessionOptionDescription {
    /// The name of the option's field in a [`Request`].
    pub field: String,
    /// The mode's name for the option. The name equals `field`, unless the option fills one of the
    /// mode's seats.
    pub name: String,
    pub help: String,
    /// The name of the command-line flag, without its leading dashes.
    pub flag: String,
    pub flag_alias: Option<&'static str>,
    pub flag_help: String,
    pub value_name: &'static str,
    pub arity: FlagArity,
    pub group: CliHelpSection,
    /// Whether another agent may set the option over MCP.
    pub for_agents: bool,
}

impl ModeDescription {
    /// Returns every option that the mode accepts, with the mode's own options first.
    pub fn start_options(&self) -> Vec<SessionOptionDescription> {
        let shared = DECLARATIONS.iter().filter(|declared| (declared.flag.applies)(self));
        let shared = shared.map(|declared| self.shared_option(declared));
        self.own_options.iter().map(own_option).chain(shared).collect()
    }

    pub fn takes(&self, field: &str) -> bool {
        match declaration(field) {
            Some(declared) => (declared.flag.applies)(self),
            None => self.own_options.iter().any(|own| own.name == field),
        }
    }

    fn shared_option(
        &self,
        StartOptionDefinition { field, help, flag, get, .. }: &StartOptionDefinition,
    ) -> SessionOptionDescription {
        let seat = self.single_seats().find(|seat| seat.field.as_str() == *field);
        let default = match *field {
            "rounds" => self.default_rounds.map(|rounds| rounds.to_string()),
            "agents" => self.seat_group().map(|group| group.default_size.to_string()),
            _ => seat.map(|seat| seat.default_backend.clone()),
        };
        let name = seat.map_or(*field, |seat| &seat.option_name);
        let mut help = seat.map_or(help.trim(), |seat| &seat.help).to_owned();
        if let Some(default) = default {
            help += &format!(" [default: {default}]");
        }
        SessionOptionDescription {
            field: (*field).to_owned(),
            name: name.to_owned(),
            flag: flag.name.unwrap_or(name).replace('_', "-"),
            flag_alias: flag.alias,
            flag_help: flag.help.unwrap_or(&help).to_owned(),
            help,
            value_name: flag.value_name,
            arity: get(&Request::default()).arity(),
            group: flag.group,
            for_agents: flag.for_agents,
        }
    }
}

fn own_option(ModeOption { name, label, choices }: &ModeOption) -> SessionOptionDescription {
    let help = format!("{label}: {}. The first is the default", choices.join(", "));
    SessionOptionDescription {
        field: name.clone(),
        name: name.clone(),
        flag: name.replace('_', "-"),
        flag_alias: None,
        flag_help: help.clone(),
        help,
        value_name: "WORD",
        arity: FlagArity::One,
        group: CliHelpSection::Mode,
        for_agents: true,
    }
}

fn declaration(field: &str) -> Option<&'static StartOptionDefinition> {
    DECLARATIONS.iter().find(|declared| declared.field == field)
}

impl Request {
    /// Sets `field` as one use of its flag with the argument `text` would. A switch ignores `text`.
    pub fn set(&mut self, field: &str, text: &str) -> Result<(), String> {
        match declaration(field) {
            Some(declared) => (declared.get_mut)(self).set(text)?,
            None => drop(self.mode_options.insert(field.to_owned(), text.into())),
        }
        Ok(())
    }

    /// Returns the arguments that reproduce `field` on a command line, one for each use of its
    /// flag.
    pub fn arguments(&self, field: &str) -> Vec<String> {
        let own = || self.mode_options.get(field)?.as_str().map(str::to_owned);
        declaration(field).map_or_else(
            || own().into_iter().collect(),
            |declared| (declared.get)(self).arguments(),
        )
    }

    pub(super) fn field_that_does_not_apply(&self, mode: &ModeDescription) -> Option<&'static str> {
        let mut set_options = DECLARATIONS.iter().filter(|declared| (declared.get)(self).is_set());
        set_options.find(|declared| !(declared.flag.applies)(mode)).map(|declared| declared.field)
    }
}
