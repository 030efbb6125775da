//! The registry of modes, which finds a mode by its name.

use std::sync::{Arc, LazyLock, PoisonError, RwLock};

use protocol::{
    ConfiguredLimits, InvalidInput, LogEntry, Mode, ModeDescription, Request, Role, SessionId,
    SessionSpec, mode::SeatRoleDescription, text::headline,
};
use transcript::Transcript;

use crate::{SeatPrompt, TurnRequest, builtin};

/// The interface that a mode implements: its description, and the prompts for its seats.
pub trait ModeRules: Sync {
    fn describe(&self) -> ModeDescription;

    /// Returns the prompt for one turn. It is called for every role of the mode except the judge.
    fn prompt(&self, transcript: &Transcript, request: &TurnRequest) -> SeatPrompt;
}

type RegisteredMode = (Arc<ModeDescription>, &'static dyn ModeRules);

static REGISTRY: LazyLock<RwLock<Vec<RegisteredMode>>> = LazyLock::new(|| {
    RwLock::new(builtin::MODES.iter().map(|rules| (Arc::new(rules.describe()), *rules)).collect())
});

/// Adds a mode that is not built in. Call this before any other function of this crate.
pub fn register(rules: &'static dyn ModeRules) {
    let mut entries = REGISTRY.write().unwrap_or_else(PoisonError::into_inner);
    entries.push((Arc::new(rules.describe()), rules));
}

fn entries() -> impl Iterator<Item = RegisteredMode> {
    REGISTRY.read().unwrap_or_else(PoisonError::into_inner).clone().into_iter()
}

pub fn all() -> impl Iterator<Item = Arc<ModeDescription>> {
    entries().map(|(mode, _)| mode)
}

/// Finds the mode with this name or command. Returns the default mode if `name` is `None`.
pub fn find(name: Option<&Mode>) -> Result<Arc<ModeDescription>, InvalidInput> {
    let default = builtin::debate::MODE;
    let name = name.unwrap_or(&default);
    let is_named =
        |mode: &Arc<ModeDescription>| *name == mode.name || name.as_str() == mode.command;
    all().find(is_named).ok_or_else(|| {
        let names: Vec<String> = all().map(|mode| mode.name.to_string()).collect();
        let name = headline(name.as_str(), 40);
        InvalidInput::new(
            "mode",
            format!("{name:?} is not a mode. Choose from: {}.", names.join(", ")),
        )
    })
}

pub fn spec_for(request: Request, limits: &ConfiguredLimits) -> Result<SessionSpec, InvalidInput> {
    let mode = find(request.mode.as_ref())?;
    request.into_spec(&mode, limits)
}

/// Returns the description of `spec`'s mode. An unknown mode, such as one from a newer release,
/// gets a minimal description that is just enough for its turns to be read.
pub fn describe(spec: &SessionSpec) -> Arc<ModeDescription> {
    let Some(mut mode) = all().find(|mode| mode.name == spec.mode) else {
        let name = spec.mode.clone();
        let default_rounds = Some(spec.rounds);
        return Arc::new(ModeDescription { name, default_rounds, ..ModeDescription::default() });
    };
    // A seat may have a role from another mode. For example, an eval (a comparison of ways to
    // answer questions) takes a vote by running a panel whose seats each answer alone in such a
    // role.
    for seat in &spec.seats {
        if !mode.has_role(&seat.role)
            && let Some((other, _)) = mode_with_role(&seat.role)
        {
            let mode = Arc::make_mut(&mut mode);
            mode.roles
                .push(SeatRoleDescription { seating: None, ..other.role(&seat.role).clone() });
            if let Some(first) = mode.phases.first_mut() {
                first.roles.push(seat.role.clone());
            }
        }
    }
    mode
}

/// Builds a transcript from `log`, or returns `None` if the log does not begin with a `created`
/// event.
pub fn fold(id: SessionId, log: impl IntoIterator<Item = LogEntry>) -> Option<Transcript> {
    Transcript::fold(id, log, describe)
}

fn mode_with_role(role: &Role) -> Option<RegisteredMode> {
    entries().find(|(mode, _)| mode.has_role(role))
}

/// Returns the rules that supply the prompt for `role` in a session of `mode`.
pub(crate) fn rules_for(mode: &Mode, role: &Role) -> Option<&'static dyn ModeRules> {
    let own = entries().find(|(known, _)| known.name == *mode && known.has_role(role));
    own.or_else(|| mode_with_role(role)).map(|(_, rules)| rules)
}
