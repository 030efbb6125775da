//! Start options as the command line, the form and MCP see them.

use super::{
    Request,
    fields::DECLARATIONS,
    values::{Arity, FlagField},
};
use crate::{ModeDescription, mode::ModeOption};

/// One option of one mode.
#[derive(Debug, Clone)]
pub struct StartOption {
    /// In a [`Request`].
    pub field: String,
    /// What the mode calls it, which is `field` unless it is one of the mode's seats.
    pub name: String,
    pub help: String,
    /// Without its dashes.
    pub flag: String,
    pub flag_alias: Option<&'static str>,
    pub flag_help: String,
    pub value_name: &'static str,
    pub arity: Arity,
    pub group: OptionGroup,
    /// Whether another agent may set it over MCP.
    pub for_agents: bool,
}

/// Where an option stands in `--help`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OptionGroup {
    Mode,
    Deciding,
    EveryMode,
    Tools,
}

pub(super) struct OptionDeclaration {
    pub field: &'static str,
    pub help: &'static str,
    pub flag: Flag,
    pub get: fn(&Request) -> &dyn FlagField,
    pub get_mut: fn(&mut Request) -> &mut dyn FlagField,
}

#[derive(Clone, Copy)]
pub(super) struct Flag {
    name: Option<&'static str>,
    alias: Option<&'static str>,
    help: Option<&'static str>,
    value_name: &'static str,
    group: OptionGroup,
    applies: fn(&ModeDescription) -> bool,
    for_agents: bool,
}

impl Flag {
    pub const SWITCH: Self = Self::value("");

    pub const fn value(value_name: &'static str) -> Self {
        let name = None;
        let alias = None;
        let help = None;
        Self {
            name,
            alias,
            help,
            value_name,
            group: OptionGroup::Mode,
            applies: |_| true,
            for_agents: false,
        }
    }

    /// Sets to false what is true by default.
    pub const fn off(name: &'static str, help: &'static str) -> Self {
        Self { help: Some(help), ..Self::SWITCH.named(name) }
    }

    pub const fn named(self, name: &'static str) -> Self {
        Self { name: Some(name), ..self }
    }

    pub const fn alias(self, alias: &'static str) -> Self {
        Self { alias: Some(alias), ..self }
    }

    pub const fn under(self, group: OptionGroup) -> Self {
        Self { group, ..self }
    }

    pub const fn when(self, applies: fn(&ModeDescription) -> bool) -> Self {
        Self { applies, ..self }
    }

    /// An option is kept from agents unless it says this, since it may grant access.
    pub const fn for_agents(self) -> Self {
        Self { for_agents: true, ..self }
    }
}

impl ModeDescription {
    /// Every option that it takes, its own first.
    pub fn start_options(&self) -> Vec<StartOption> {
        let shared = DECLARATIONS.iter().filter(|declared| (declared.flag.applies)(self));
        let shared = shared.map(|declared| self.shared_option(declared));
        self.own_options.iter().map(own_option).chain(shared).collect()
    }

    pub fn takes(&self, field: &str) -> bool {
        declaration(field).map_or_else(
            || self.own_options.iter().any(|own| own.name == field),
            |declared| (declared.flag.applies)(self),
        )
    }

    fn shared_option(
        &self,
        OptionDeclaration { field, help, flag, get, .. }: &OptionDeclaration,
    ) -> StartOption {
        let seat = self.single_seats().find(|seat| seat.field.as_str() == *field);
        let default = match *field {
            "rounds" => self.default_rounds.map(|rounds| rounds.to_string()),
            "agents" => self.seat_group().map(|group| group.default_size.to_string()),
            _ => seat.map(|seat| seat.default_backend.clone()),
        };
        let name = seat.map_or(*field, |seat| &seat.option_name);
        let mut help = seat.map_or(help.trim(), |seat| &seat.help).to_owned();
        help.extend(default.map(|default| format!(" [default: {default}]")));
        StartOption {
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

fn own_option(ModeOption { name, label, choices }: &ModeOption) -> StartOption {
    let help = format!("{label}: {}. The first is the default", choices.join(", "));
    StartOption {
        field: name.clone(),
        name: name.clone(),
        flag: name.replace('_', "-"),
        flag_alias: None,
        flag_help: help.clone(),
        help,
        value_name: "WORD",
        arity: Arity::One,
        group: OptionGroup::Mode,
        for_agents: true,
    }
}

fn declaration(field: &str) -> Option<&'static OptionDeclaration> {
    DECLARATIONS.iter().find(|declared| declared.field == field)
}

impl Request {
    /// Does what one use of the option's flag does. A switch ignores `text`.
    pub fn set(&mut self, field: &str, text: &str) -> Result<(), String> {
        match declaration(field) {
            Some(declared) => (declared.get_mut)(self).set(text)?,
            None => drop(self.mode_options.insert(field.to_owned(), text.into())),
        }
        Ok(())
    }

    /// The argument of each use of the option's flag that would give this request.
    pub fn arguments(&self, field: &str) -> Vec<String> {
        let own = || self.mode_options.get(field)?.as_str().map(str::to_owned);
        declaration(field).map_or_else(
            || own().into_iter().collect(),
            |declared| (declared.get)(self).arguments(),
        )
    }

    pub(super) fn field_that_does_not_apply(&self, mode: &ModeDescription) -> Option<&'static str> {
        let mut given = DECLARATIONS.iter().filter(|declared| (declared.get)(self).is_on());
        given.find(|declared| !(declared.flag.applies)(mode)).map(|declared| declared.field)
    }
}
