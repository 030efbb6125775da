//! The panel mode: many seats speak in parallel. Each sees only earlier rounds, so the answers in
//! the first round are independent.

use protocol::{
    Agent, Mode, ModeDescription, Role,
    mode::{
        ExpectedReplyContent, ResultSection, SeatGroupDefaults, SeatRoleDescription,
        SingleSeatOrGroup, SpeakingOrder, SpeakingStepInRound, StopRule, TurnVisibility,
    },
};
use transcript::Transcript;

use crate::{ModeRules, SeatPrompt, TurnRequest, fill, follow_up};

pub const MODE: Mode = Mode::new("panel");
const PANELIST: Role = Role::new("panelist");

pub(super) struct PanelMode;

impl ModeRules for PanelMode {
    fn describe(&self) -> ModeDescription {
        let default_agent = Agent { model: Some("sonnet".into()), ..Agent::on("claude") };
        ModeDescription {
            name: MODE,
            command: "chat".into(),
            about: "A panel answers side by side, reads each other and answers again".into(),
            title: "Panel".into(),
            tagline: "Several points of view discuss it over a few rounds.".into(),
            topic_name: "topic".into(),
            topic_help: "The question".into(),
            roles: vec![SeatRoleDescription {
                name: PANELIST,
                seating: Some(SingleSeatOrGroup::Group(SeatGroupDefaults {
                    default_size: 5,
                    default_agent,
                    wants_different_models: false,
                })),
                reply: ExpectedReplyContent::ProseAndStance,
                ..SeatRoleDescription::default()
            }],
            phases: vec![SpeakingStepInRound::new(
                [PANELIST],
                SpeakingOrder::Parallel,
                TurnVisibility::Blind,
            )],
            default_rounds: Some(5),
            stop_rules: vec![StopRule::Settled],
            result: vec![
                ResultSection::Verdict {
                    judge_name: "Synthesizer".into(),
                    sees: TurnVisibility::Everything,
                },
                ResultSection::Votes,
            ],
            runs_folder: Some("active/model-chat".into()),
            ..ModeDescription::default()
        }
    }

    fn prompt(&self, transcript: &Transcript, request: &TurnRequest) -> SeatPrompt {
        let spec = &transcript.spec;
        let size = transcript.speakers().count().to_string();
        let instructions =
            fill(include_str!("panelist.md"), &[("size", &size), ("name", &request.seat.name)]);
        let follow_up_cue = follow_up(transcript);
        let task = match request.round {
            _ if follow_up_cue.is_some() => {
                "That is the question now. Answer it directly, and take on other seats only where they \
             bear on that."
            }
            1 => "No seat has seen another's answer. Give your own.",
            round if round == spec.rounds => {
                "This is the last round. Answer the strongest point against you, then give your final \
             recommendation and any dissent that you want on record."
            }
            _ => "Answer the other seats, and take the question further.",
        };
        let follow_up_cue = follow_up_cue.unwrap_or_default();
        SeatPrompt {
            instructions,
            cue: format!("Round {} of {}. {follow_up_cue}{task}", request.round, spec.rounds),
        }
    }
}
