//! An example mode. Several seats give ideas independently, and an editor makes a shortlist without
//! being told who gave each idea.

use modes::{ModeRules, SeatPrompt, TurnRequest};
use protocol::{
    Agent, Mode, ModeDescription, Role,
    mode::{
        ExpectedReplyContent, ModeOption, RequestFieldForSeatAgent, ResultSection,
        SeatAgentOptionDescription, SeatGroupDefaults, SeatRoleDescription, SingleSeatOrGroup,
        SpeakingOrder, SpeakingStepInRound, TurnVisibility,
    },
};
use transcript::Transcript;

const THINKER: Role = Role::new("thinker");
const EDITOR: Role = Role::new("editor");

pub struct Brainstorm;

impl ModeRules for Brainstorm {
    fn describe(&self) -> ModeDescription {
        let thinkers = SeatGroupDefaults {
            default_size: 3,
            default_agent: Agent::on("claude"),
            wants_different_models: false,
        };
        let editor =
            SeatAgentOptionDescription::new("Editor", RequestFieldForSeatAgent::Agent1, "codex")
                .option_named("editor")
                .described("Editor", "Who makes the shortlist");
        ModeDescription {
            name: Mode::new("brainstorm"),
            command: "ideas".into(),
            about: "Seats give ideas, and an editor makes a shortlist".into(),
            title: "Brainstorm".into(),
            tagline: "Ideas, then a shortlist.".into(),
            topic_name: "problem".into(),
            topic_help: "What the ideas are for".into(),
            roles: vec![
                SeatRoleDescription {
                    name: THINKER,
                    seating: Some(SingleSeatOrGroup::Group(thinkers)),
                    reply: ExpectedReplyContent::ProseAndStance,
                    ..SeatRoleDescription::default()
                },
                SeatRoleDescription {
                    name: EDITOR,
                    seating: Some(SingleSeatOrGroup::One(editor)),
                    reply: ExpectedReplyContent::Draft,
                    verb: Some("shortlists".into()),
                    ..SeatRoleDescription::default()
                },
            ],
            phases: vec![
                SpeakingStepInRound::new([THINKER], SpeakingOrder::Parallel, TurnVisibility::Blind),
                SpeakingStepInRound::new(
                    [EDITOR],
                    SpeakingOrder::Sequential,
                    TurnVisibility::Anonymous,
                ),
            ],
            default_rounds: Some(1),
            result: vec![ResultSection::Answer(EDITOR)],
            own_options: vec![ModeOption {
                name: "daring".into(),
                label: "Daring".into(),
                choices: vec!["safe".into(), "wild".into()],
            }],
            ..ModeDescription::default()
        }
    }

    fn prompt(&self, transcript: &Transcript, request: &TurnRequest) -> SeatPrompt {
        let daring = transcript.spec.mode_options.get("daring").map_or("", String::as_str);
        let cue = if request.seat.role == EDITOR {
            "Shortlist the ideas.".to_owned()
        } else {
            format!("Give one {daring} idea.")
        };
        SeatPrompt { instructions: format!("You are the {}.", request.seat.role), cue }
    }
}
