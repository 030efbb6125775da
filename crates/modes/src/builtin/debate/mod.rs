//! The debate mode: seats A and B take turns, and an optional contrarian speaks between some
//! rounds.

use protocol::{
    Mode, ModeDescription, Role, Style,
    mode::{
        ExpectedReplyContent, RequestFieldForSeatAgent, ResultSection, SeatAgentOptionDescription,
        SeatRoleDescription, SingleSeatOrGroup, SpeakingOrder, SpeakingStepInRound, StopRule,
        TurnVisibility,
    },
};
use transcript::Transcript;

use crate::{ModeRules, SeatPrompt, TurnRequest, fill, follow_up};

pub const MODE: Mode = Mode::new("debate");
pub const PROPOSER: Role = Role::new("proposer");
const CHALLENGER: Role = Role::new("challenger");
pub const CONTRARIAN: Role = Role::new("contrarian");

pub(super) struct DebateMode;

fn debater(
    name: Role,
    verb: &str,
    side: &str,
    seat: SeatAgentOptionDescription,
) -> SeatRoleDescription {
    SeatRoleDescription {
        name,
        seating: Some(SingleSeatOrGroup::One(seat)),
        reply: ExpectedReplyContent::ProseAndStance,
        can_concede: true,
        verb: Some(verb.into()),
        side: Some(side.into()),
        ..SeatRoleDescription::default()
    }
}

impl ModeRules for DebateMode {
    fn describe(&self) -> ModeDescription {
        let a = SeatAgentOptionDescription::new("A", RequestFieldForSeatAgent::Agent1, "claude")
            .described("Seat A", "Seat A, which proposes or argues for");
        let b = SeatAgentOptionDescription::new("B", RequestFieldForSeatAgent::Agent2, "codex")
            .described("Seat B", "Seat B, which challenges or argues against");
        let contrarian = SeatAgentOptionDescription::new(
            "Contrarian",
            RequestFieldForSeatAgent::ContrarianBackend,
            "codex",
        )
        .described("Contrarian", "The contrarian");
        ModeDescription {
            name: MODE,
            command: "debate".into(),
            about: "Two models argue a question, and a judge writes the answer".into(),
            title: "Debate".into(),
            tagline: "Two models argue it out, and a judge sums up.".into(),
            topic_name: "topic".into(),
            topic_help: "The question or claim".into(),
            roles: vec![
                debater(PROPOSER, "proposes", "for", a),
                debater(CHALLENGER, "challenges", "against", b),
                SeatRoleDescription {
                    name: CONTRARIAN,
                    seating: Some(SingleSeatOrGroup::One(contrarian)),
                    searches: true,
                    mark: Some('!'),
                    ..SeatRoleDescription::default()
                },
            ],
            phases: vec![
                SpeakingStepInRound::new(
                    [PROPOSER, CHALLENGER],
                    SpeakingOrder::Sequential,
                    TurnVisibility::Everything,
                ),
                SpeakingStepInRound::new(
                    [CONTRARIAN],
                    SpeakingOrder::BetweenRounds,
                    TurnVisibility::Everything,
                ),
            ],
            default_rounds: Some(5),
            stop_rules: vec![StopRule::Concession, StopRule::Settled],
            result: vec![
                ResultSection::Verdict {
                    judge_name: "Judge".into(),
                    sees: TurnVisibility::Everything,
                },
                ResultSection::Votes,
            ],
            ..ModeDescription::default()
        }
    }

    fn prompt(&self, transcript: &Transcript, request: &TurnRequest) -> SeatPrompt {
        let spec = &transcript.spec;
        let is_proposer = request.seat.role == PROPOSER;
        let follow_up_cue = follow_up(transcript);
        if request.seat.role == CONTRARIAN {
            let follow_up_cue = follow_up_cue.unwrap_or_default();
            return SeatPrompt {
                instructions: include_str!("contrarian.md").to_owned(),
                cue: format!(
                    "Round {} of {} is over. {follow_up_cue}Give your challenge.",
                    request.round, spec.rounds
                ),
            };
        }

        let side = match (spec.style, is_proposer) {
            (Style::Exploratory, true) => include_str!("proposer.md"),
            (Style::Exploratory, false) => include_str!("challenger.md"),
            (Style::Adversarial, true) => include_str!("for.md"),
            (Style::Adversarial, false) => include_str!("against.md"),
        };
        let contrarian =
            if spec.contrarian_every.is_some() { include_str!("with_contrarian.md") } else { "" };
        let instructions =
            fill(include_str!("debater.md"), &[("side", side), ("contrarian", contrarian)]);

        let task = match (request.round, is_proposer) {
            _ if follow_up_cue.is_some() => {
                "That is the question now. Answer it directly, and take on the other seat only where it \
             bears on that."
            }
            (1, true) => "Open the debate.",
            (round, _) if round == spec.rounds => {
                "This is your last turn. Answer the strongest point against you, then say where you \
             end up and what remains open."
            }
            (_, true) => "Answer B, and take the question further.",
            (_, false) => "Answer A, and take the question further.",
        };
        let name = &request.seat.name;
        let follow_up_cue = follow_up_cue.unwrap_or_default();
        let cue = format!(
            "Round {} of {}. You are {name}. {follow_up_cue}{task}",
            request.round, spec.rounds
        );
        SeatPrompt { instructions, cue }
    }
}
