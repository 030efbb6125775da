//! The council mode (`ask`): a few different models answer independently, and argue only where they
//! differ.

use protocol::{
    Agent, Event, Mode, ModeDescription, Role,
    mode::{
        ExpectedReplyContent, ModeOption, REBUTTAL, ResultSection, SeatGroupDefaults,
        SeatRoleDescription, SingleSeatOrGroup, SpeakingOrder, SpeakingStepInRound, StopRule,
        TurnVisibility,
    },
};
use transcript::Transcript;

use crate::{ModeRules, SeatPrompt, TurnRequest, fill, follow_up};

pub const MODE: Mode = Mode::new("council");
const MEMBER: Role = Role::new("member");

pub(super) struct CouncilMode;

impl ModeRules for CouncilMode {
    fn describe(&self) -> ModeDescription {
        let seats = SeatGroupDefaults {
            default_size: 3,
            default_agent: Agent::on("claude"),
            wants_different_models: true,
        };
        ModeDescription {
            name: MODE,
            command: "ask".into(),
            about: "Several models answer independently, and a judge combines the best of each".into(),
            title: "Ask".into(),
            tagline: "Several models answer independently. You get one answer, and see where they disagree.".into(),
            topic_name: "question".into(),
            topic_help: "What to decide, find out or write".into(),
            roles: vec![SeatRoleDescription {
                name: MEMBER,
                seating: Some(SingleSeatOrGroup::Group(seats)),
                reply: ExpectedReplyContent::ProseAndStance,
                ..SeatRoleDescription::default()
            }],
            phases: vec![SpeakingStepInRound::new([MEMBER], SpeakingOrder::Parallel, TurnVisibility::Blind)],
            default_rounds: Some(1),
            has_fixed_rounds: true,
            stop_rules: vec![StopRule::Undisputed],
            result: vec![
                ResultSection::Verdict { judge_name: "Judge".into(), sees: TurnVisibility::Anonymous },
                ResultSection::Votes,
            ],
            own_options: vec![ModeOption {
                name: REBUTTAL.into(),
                label: "A second round where the models disagree".into(),
                choices: ["auto", "never", "always"].map(Into::into).into(),
            }],
            ..ModeDescription::default()
        }
    }

    fn prompt(&self, transcript: &Transcript, request: &TurnRequest) -> SeatPrompt {
        let size = transcript.speakers().count().to_string();
        let instructions =
            fill(include_str!("member.md"), &[("size", &size), ("name", &request.seat.name)]);
        let rebuttal = transcript.entries.iter().find_map(|entry| match &entry.event {
            Event::Rebuttal { round, claims } if *round == request.round => Some(claims),
            _ => None,
        });
        let follow_up_cue = follow_up(transcript);
        let task = match rebuttal {
            Some(claims) if !claims.is_empty() => {
                "Speak to the claims in the last <verdict> tag, and to nothing else. For each, say \
                 whether you agree with it now, answer the strongest reason on the other side, and \
                 give any correction that your answer needs."
            }
            Some(_) => "Answer the strongest point against you, and say where you stand now.",
            None if follow_up_cue.is_some() => {
                "That is the request now. Answer it directly and in full."
            }
            None if request.round == 1 => "No seat has seen another's answer. Give your own.",
            None => {
                "Give your whole answer again, improved by the other answers and by any note or \
                 material that has been added."
            }
        };
        let cue = format!(
            "Round {} of {}. {}{task}",
            request.round,
            transcript.spec.rounds,
            follow_up_cue.unwrap_or_default()
        );
        SeatPrompt { instructions, cue }
    }
}
