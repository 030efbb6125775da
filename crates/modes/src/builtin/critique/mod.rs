//! The critique mode: the creator drafts and the critic finds faults, until the critic concedes.

use protocol::{
    Mode, ModeDescription, Role,
    mode::{
        ExpectedReplyContent, RequestFieldForSeatAgent, ResultSection, SeatAgentOptionDescription,
        SeatRoleDescription, SingleSeatOrGroup, SpeakingOrder, SpeakingStepInRound, StopRule,
        TurnVisibility,
    },
};
use transcript::Transcript;

use crate::{ModeRules, SeatPrompt, TurnRequest, follow_up};

pub const MODE: Mode = Mode::new("critique");
const CREATOR: Role = Role::new("creator");
const CRITIC: Role = Role::new("critic");

pub(super) struct CritiqueMode;

impl ModeRules for CritiqueMode {
    fn describe(&self) -> ModeDescription {
        let creator =
            SeatAgentOptionDescription::new("Creator", RequestFieldForSeatAgent::Agent1, "codex")
                .option_named("creator")
                .described("Creator", "Who drafts");
        let critic =
            SeatAgentOptionDescription::new("Critic", RequestFieldForSeatAgent::Agent2, "claude")
                .option_named("critic")
                .described("Critic", "Who finds faults");
        ModeDescription {
            name: MODE,
            command: "critique".into(),
            about: "One seat drafts and another finds faults, until none are left".into(),
            title: "Critique".into(),
            tagline: "One model writes a draft, and another finds its faults until it is good."
                .into(),
            topic_name: "task".into(),
            topic_help: "What to make".into(),
            roles: vec![
                SeatRoleDescription {
                    name: CREATOR,
                    seating: Some(SingleSeatOrGroup::One(creator)),
                    reply: ExpectedReplyContent::Draft,
                    ..SeatRoleDescription::default()
                },
                SeatRoleDescription {
                    name: CRITIC,
                    seating: Some(SingleSeatOrGroup::One(critic)),
                    can_concede: true,
                    mark: Some('?'),
                    ..SeatRoleDescription::default()
                },
            ],
            phases: vec![SpeakingStepInRound::new(
                [CREATOR, CRITIC],
                SpeakingOrder::Sequential,
                TurnVisibility::Everything,
            )],
            default_rounds: Some(5),
            stop_rules: vec![StopRule::Concession],
            result: vec![ResultSection::Drafts(CREATOR)],
            ..ModeDescription::default()
        }
    }

    fn prompt(&self, transcript: &Transcript, request: &TurnRequest) -> SeatPrompt {
        let is_creator = request.seat.role == CREATOR;
        let instructions =
            if is_creator { include_str!("creator.md") } else { include_str!("critic.md") };
        let follow_up_cue = follow_up(transcript);
        let task = match (is_creator, request.round) {
            (true, 2..) if follow_up_cue.is_some() => {
                "Revise your latest draft so that it does what that asks. Reply with the whole new \
             draft and nothing else."
            }
            (false, _) if follow_up_cue.is_some() => {
                "Review the latest draft against that and the task."
            }
            (true, 2) if transcript.result().is_some_and(|draft| draft.from_user) => {
                "The first draft is the person's own. Revise it, keeping their voice and whatever \
             nobody faulted. Reply with the whole new draft and nothing else."
            }
            (true, 1) => "Write your first draft.",
            (true, _) => {
                "Revise your latest draft. Reply with the whole new draft and nothing else."
            }
            (false, _) => "Review the latest draft.",
        };
        let follow_up_cue = follow_up_cue.unwrap_or_default();
        let cue =
            format!("Round {} of {}. {follow_up_cue}{task}", request.round, transcript.spec.rounds);
        SeatPrompt { instructions: instructions.to_owned(), cue }
    }
}
