//! The built-in modes, each in its own folder.

pub mod council;
pub mod critique;
pub mod debate;
pub mod panel;
pub mod prompt;
pub mod review;

/// The built-in modes, in the order in which they are listed for users.
pub(crate) static MODES: &[&dyn crate::ModeRules] = &[
    &council::CouncilMode,
    &debate::DebateMode,
    &critique::CritiqueMode,
    &panel::PanelMode,
    &review::ReviewMode,
    &prompt::AskOneModelMode,
];
