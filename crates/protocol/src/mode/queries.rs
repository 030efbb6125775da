//! Methods that answer questions about a mode from its description.

use super::{
    ExpectedReplyContent, ModeDescription, REBUTTAL, RequestFieldForSeatAgent, ResultSection,
    SeatAgentOptionDescription, SeatGroupDefaults, SeatRoleDescription, SessionKind,
    SingleSeatOrGroup, SpeakingOrder, SpeakingStepInRound, StopRule, TurnVisibility,
};
use crate::{Agent, Role, Seat, SeatId, SessionSpec, Style};

static DEFAULT_ROLE: SeatRoleDescription = SeatRoleDescription {
    name: Role::new(""),
    seating: None,
    reply: ExpectedReplyContent::Prose,
    can_concede: false,
    searches: false,
    verb: None,
    side: None,
    mark: None,
};

impl ModeDescription {
    /// Returns a role's description. The judge and unknown roles get a default description, which
    /// allows plain prose and nothing else.
    pub fn role(&self, name: &Role) -> &SeatRoleDescription {
        self.roles.iter().find(|role| role.name == *name).unwrap_or(&DEFAULT_ROLE)
    }

    pub fn has_role(&self, name: &Role) -> bool {
        *name == Role::JUDGE || self.roles.iter().any(|role| role.name == *name)
    }

    /// Returns the phase in which `role` speaks, or `None` for a role with no phase, such as the
    /// judge.
    pub fn phase_of(&self, role: &Role) -> Option<&SpeakingStepInRound> {
        self.phases.iter().find(|phase| phase.roles.contains(role))
    }

    pub fn schedule_of(&self, role: &Role) -> SpeakingOrder {
        self.phase_of(role).map(|phase| phase.schedule).unwrap_or_default()
    }

    pub fn speaks_in_parallel(&self, role: &Role) -> bool {
        self.schedule_of(role) == SpeakingOrder::Parallel
    }

    pub fn has_schedule(&self, schedule: SpeakingOrder) -> bool {
        self.phases.iter().any(|phase| phase.schedule == schedule)
    }

    pub fn visibility_for(&self, role: &Role) -> TurnVisibility {
        let as_judge = self.verdict().filter(|_| *role == Role::JUDGE).map(|(_, sees)| sees);
        as_judge.or(self.phase_of(role).map(|phase| phase.sees)).unwrap_or_default()
    }

    pub fn single_seats(&self) -> impl Iterator<Item = &SeatAgentOptionDescription> {
        self.roles.iter().filter_map(|role| match &role.seating {
            Some(SingleSeatOrGroup::One(seat)) => Some(seat),
            _ => None,
        })
    }

    pub fn seat_group(&self) -> Option<&SeatGroupDefaults> {
        self.roles.iter().find_map(|role| match &role.seating {
            Some(SingleSeatOrGroup::Group(group)) => Some(group),
            _ => None,
        })
    }

    pub fn has_seat(&self, field: RequestFieldForSeatAgent) -> bool {
        self.single_seats().any(|seat| seat.field == field)
    }

    pub fn has_rounds(&self) -> bool {
        self.default_rounds.is_some()
    }

    /// Whether the mode's seats can argue for and against.
    pub fn has_sides(&self) -> bool {
        self.roles.iter().any(|role| role.side.is_some())
    }

    pub fn has_votes(&self) -> bool {
        self.result.contains(&ResultSection::Votes)
    }

    /// Whether the mode reviews a change, in which case a request needs no topic.
    pub fn takes_change(&self) -> bool {
        self.kind == SessionKind::Review
    }

    /// Whether a session can be continued and forked.
    pub fn can_continue(&self) -> bool {
        self.kind != SessionKind::Review
    }

    /// Whether the mode's seats are sent the backgrounds: the standing information that the
    /// session's owner and the team have saved.
    pub fn takes_background(&self) -> bool {
        self.kind == SessionKind::Argument
    }

    pub fn has_verdict(&self) -> bool {
        self.verdict().is_some()
    }

    fn verdict(&self) -> Option<(&str, TurnVisibility)> {
        self.result.iter().find_map(|section| match section {
            ResultSection::Verdict { judge_name, sees } => Some((judge_name.as_str(), *sees)),
            _ => None,
        })
    }

    /// The role whose last turn is the result, if there is one.
    pub fn result_author(&self) -> Option<&Role> {
        self.result.iter().find_map(|section| match section {
            ResultSection::Drafts(role) | ResultSection::Answer(role) => Some(role),
            _ => None,
        })
    }

    /// The role whose turns are drafts of the result, if there is one.
    pub fn drafter(&self) -> Option<&Role> {
        self.result.iter().find_map(|section| match section {
            ResultSection::Drafts(role) => Some(role),
            _ => None,
        })
    }

    /// The seats that speak in every round.
    pub fn speakers<'a>(&'a self, spec: &'a SessionSpec) -> impl Iterator<Item = &'a Seat> {
        spec.seats.iter().filter(|seat| {
            seat.id != SeatId::Judge && self.schedule_of(&seat.role) != SpeakingOrder::BetweenRounds
        })
    }

    /// Returns the number of model calls that `spec` makes if it runs to its last round and no call
    /// is repeated.
    pub fn max_calls(&self, spec: &SessionSpec) -> u32 {
        let between_rounds = spec
            .contrarian_every
            .and_then(|every| spec.rounds.saturating_sub(1).checked_div(every));
        let readings = if spec.style == Style::Adversarial { 2 } else { 1 };
        let calls = self.speakers(spec).count() as u32 * spec.rounds
            + between_rounds.unwrap_or(0)
            + spec.judge().map_or(0, |_| readings);
        if self.rebuttal(spec) == "never" { calls } else { 2 * calls }
    }

    /// Returns the setting that decides whether the seats get a round to answer the verdict:
    /// `never`, `auto` or `always`.
    pub fn rebuttal<'a>(&self, spec: &'a SessionSpec) -> &'a str {
        if self.stop_rules.contains(&StopRule::Undisputed) && spec.judge().is_some() {
            spec.mode_options.get(REBUTTAL).map_or("auto", String::as_str)
        } else {
            "never"
        }
    }

    /// Returns the name of the request field that filled `seat`.
    pub fn field_of(&self, spec: &SessionSpec, seat: &Seat) -> &'static str {
        match &self.role(&seat.role).seating {
            Some(SingleSeatOrGroup::One(seat)) => seat.field.as_str(),
            Some(SingleSeatOrGroup::Group(_)) => "seats",
            None if seat.id == SeatId::Judge && !spec.judge_follows => "judge",
            None => "backend",
        }
    }

    /// Adds or replaces the judge's seat, if the mode has a judge. The judge gets `agent` if one is
    /// passed. Otherwise an explicitly chosen judge is kept, and any other gets the first seat's
    /// agent.
    pub fn seat_judge(&self, spec: &mut SessionSpec, agent: Option<Agent>) {
        let is_kept = spec.judge().is_some() && agent.is_none() && !spec.judge_follows;
        let Some((name, _)) = self.verdict().filter(|_| !is_kept) else { return };
        spec.judge_follows = agent.is_none();
        let Some(agent) = agent.or_else(|| Some(spec.seats.first()?.agent.clone())) else { return };
        spec.seats.retain(|seat| seat.id != SeatId::Judge);
        spec.seats.push(Seat {
            id: SeatId::Judge,
            name: name.to_owned(),
            role: Role::JUDGE,
            agent,
            framing: None,
            without_tools: false,
        });
    }
}
