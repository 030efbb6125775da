//! Finding a mode by its name.

use std::sync::{Arc, LazyLock, PoisonError, RwLock};

use protocol::{
    Event, InvalidInput, Limits, LogEntry, Mode, ModeDescription, Request, Role, SessionId, Spec,
    mode::RoleDescription, text::headline,
};
use transcript::Transcript;

use crate::{SeatPrompt, TurnRequest, builtin};

/// All that a mode has to supply.
pub trait Rules: Sync {
    fn describe(&self) -> ModeDescription;

    /// For each of its roles but the judge.
    fn prompt(&self, transcript: &Transcript, request: &TurnRequest) -> SeatPrompt;
}

type Entry = (Arc<ModeDescription>, &'static dyn Rules);

static REGISTRY: LazyLock<RwLock<Vec<Entry>>> = LazyLock::new(|| {
    RwLock::new(builtin::MODES.iter().map(|rules| (Arc::new(rules.describe()), *rules)).collect())
});

/// Adds a mode that is not built in. Call it before anything else.
pub fn register(rules: &'static dyn Rules) {
    let mut entries = REGISTRY.write().unwrap_or_else(PoisonError::into_inner);
    entries.push((Arc::new(rules.describe()), rules));
}

fn entries() -> impl Iterator<Item = Entry> {
    REGISTRY.read().unwrap_or_else(PoisonError::into_inner).clone().into_iter()
}

pub fn all() -> impl Iterator<Item = Arc<ModeDescription>> {
    entries().map(|(mode, _)| mode)
}

/// The mode with this name or command, or the default one.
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

pub fn spec_for(request: Request, limits: &Limits) -> Result<Spec, InvalidInput> {
    let mode = find(request.mode.as_ref())?;
    request.into_spec(&mode, limits)
}

/// The description of `spec`'s mode. One that only a newer release has is described just well
/// enough for its turns to be read.
pub fn describe(spec: &Spec) -> Arc<ModeDescription> {
    let Some(mut mode) = all().find(|mode| mode.name == spec.mode) else {
        let name = spec.mode.clone();
        let default_rounds = Some(spec.rounds);
        return Arc::new(ModeDescription { name, default_rounds, ..ModeDescription::default() });
    };
    // An eval's vote is a panel whose seats answer alone, in a role of another mode.
    for seat in &spec.seats {
        if !mode.has_role(&seat.role)
            && let Some((other, _)) = declaring(&seat.role)
        {
            let mode = Arc::make_mut(&mut mode);
            mode.roles.push(RoleDescription { seating: None, ..other.role(&seat.role).clone() });
            for first in mode.phases.iter_mut().take(1) {
                first.roles.push(seat.role.clone());
            }
        }
    }
    mode
}

/// `None` if the log does not begin with a `created` event.
pub fn fold(id: SessionId, log: impl IntoIterator<Item = LogEntry>) -> Option<Transcript> {
    let mut log = log.into_iter();
    let mut transcript = Transcript::fold(id, log.next(), describe)?;
    for recorded in log {
        apply(&mut transcript, recorded);
    }
    Some(transcript)
}

/// Folds in a stored event, which an earlier release may have written.
pub fn apply(transcript: &mut Transcript, mut recorded: LogEntry) {
    if let Event::Verdict { verdict } = &mut recorded.event {
        crate::verdict::restore_quoted_words(verdict, transcript);
    }
    transcript.apply(recorded);
}

fn declaring(role: &Role) -> Option<Entry> {
    entries().find(|(mode, _)| mode.has_role(role))
}

/// The rules that have the words for `role` in a session of `mode`.
pub(crate) fn rules_for(mode: &Mode, role: &Role) -> Option<&'static dyn Rules> {
    let own = entries().find(|(known, _)| known.name == *mode && known.has_role(role));
    own.or_else(|| declaring(role)).map(|(_, rules)| rules)
}
