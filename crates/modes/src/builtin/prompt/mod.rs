//! The prompt mode: one seat answers once.

use protocol::{
    Mode, ModeDescription, Role,
    mode::{
        ExpectedReplyContent, RequestFieldForSeatAgent, ResultSection, SeatAgentOptionDescription,
        SeatRoleDescription, SingleSeatOrGroup, SpeakingOrder, SpeakingStepInRound, TurnVisibility,
    },
};
use transcript::Transcript;

use crate::{ModeRules, SeatPrompt, TurnRequest};

pub const MODE: Mode = Mode::new("prompt");
pub const ASSISTANT: Role = Role::new("assistant");

pub(super) struct AskOneModelMode;

impl ModeRules for AskOneModelMode {
    fn describe(&self) -> ModeDescription {
        let seat = SeatAgentOptionDescription::new(
            "Assistant",
            RequestFieldForSeatAgent::Backend,
            "claude",
        )
        .described("Assistant", "Who answers");
        ModeDescription {
            name: MODE,
            kind: protocol::SessionKind::Prompt,
            command: "prompt".into(),
            about: "Ask one model, and print only its answer".into(),
            topic_name: "text".into(),
            topic_help: "What to ask".into(),
            roles: vec![SeatRoleDescription {
                name: ASSISTANT,
                seating: Some(SingleSeatOrGroup::One(seat)),
                reply: ExpectedReplyContent::Answer,
                ..SeatRoleDescription::default()
            }],
            phases: vec![SpeakingStepInRound::new(
                [ASSISTANT],
                SpeakingOrder::Sequential,
                TurnVisibility::Everything,
            )],
            result: vec![ResultSection::Answer(ASSISTANT)],
            ..ModeDescription::default()
        }
    }

    fn prompt(&self, transcript: &Transcript, _: &TurnRequest) -> SeatPrompt {
        let runner_instructions = transcript.spec.instructions.as_deref();
        let instructions = runner_instructions.unwrap_or(include_str!("assistant.md")).to_owned();
        SeatPrompt { instructions, cue: String::new() }
    }
}
