//! How an option of a request appears on the command line.

use crate::ModeDescription;

/// The section of `--help` that lists an option.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CliHelpSection {
    Mode,
    Deciding,
    EveryMode,
    Tools,
}

/// How an option appears on the command line, and which modes accept it.
#[derive(Clone, Copy)]
pub(super) struct CliFlag {
    pub name: Option<&'static str>,
    pub alias: Option<&'static str>,
    pub help: Option<&'static str>,
    pub value_name: &'static str,
    pub group: CliHelpSection,
    pub applies: fn(&ModeDescription) -> bool,
    pub for_agents: bool,
}

impl CliFlag {
    pub const SWITCH: Self = Self::value("");

    pub const fn value(value_name: &'static str) -> Self {
        Self {
            name: None,
            alias: None,
            help: None,
            value_name,
            group: CliHelpSection::Mode,
            applies: |_| true,
            for_agents: false,
        }
    }

    /// Declares a switch such as `--no-verdict`, which turns off an option that is on by default.
    pub const fn off(name: &'static str, help: &'static str) -> Self {
        Self { help: Some(help), ..Self::SWITCH.named(name) }
    }

    pub const fn named(self, name: &'static str) -> Self {
        Self { name: Some(name), ..self }
    }

    pub const fn alias(self, alias: &'static str) -> Self {
        Self { alias: Some(alias), ..self }
    }

    pub const fn under(self, group: CliHelpSection) -> Self {
        Self { group, ..self }
    }

    pub const fn when(self, applies: fn(&ModeDescription) -> bool) -> Self {
        Self { applies, ..self }
    }

    /// Lets agents set the option over MCP. Options are hidden from agents by default, since an
    /// option may grant access.
    pub const fn for_agents(self) -> Self {
        Self { for_agents: true, ..self }
    }
}
