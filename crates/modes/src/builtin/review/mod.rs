//! The review mode, which adapts the `review` crate to the interface of a mode.

use protocol::{
    Agent, ConfiguredLimits, Ending, Event, Mode, ModeDescription, Role, SessionKind,
    mode::{
        ExpectedReplyContent, SeatGroupDefaults, SeatRoleDescription, SingleSeatOrGroup,
        SpeakingOrder, SpeakingStepInRound, TurnVisibility,
    },
};
use review::{
    BorrowedReviewTranscript, FindOrCheckStep, ledger, prompts,
    steps::{self, NextReviewStep, ReviewTurnRequest},
};
use transcript::Transcript;

use crate::{ModeRules, NextStep, SeatPrompt, TurnRequest};

pub const MODE: Mode = Mode::new("review");
const REVIEWER: Role = Role::new("reviewer");

pub(super) struct ReviewMode;

impl ModeRules for ReviewMode {
    fn describe(&self) -> ModeDescription {
        let seats = SeatGroupDefaults {
            default_size: 2,
            default_agent: Agent::on("claude"),
            wants_different_models: true,
        };
        ModeDescription {
            name: MODE,
            kind: SessionKind::Review,
            command: "review".into(),
            about: "Different models review a change or a document, and another seat tries to refute each finding".into(),
            title: "Review".into(),
            tagline: "Models look for faults in a change or a document, and check each other's findings.".into(),
            topic_name: "focus".into(),
            topic_help: "What to look at most".into(),
            roles: vec![SeatRoleDescription {
                name: REVIEWER,
                seating: Some(SingleSeatOrGroup::Group(seats)),
                reply: ExpectedReplyContent::Findings,
                ..SeatRoleDescription::default()
            }],
            phases: vec![SpeakingStepInRound::new([REVIEWER], SpeakingOrder::Parallel, TurnVisibility::Nothing)],
            default_rounds: Some(2),
            has_fixed_rounds: true,
            ..ModeDescription::default()
        }
    }

    fn prompt(&self, transcript: &Transcript, request: &TurnRequest) -> SeatPrompt {
        let stage = FindOrCheckStep::of_round(request.round);
        let cue =
            transcript.as_review().map(|session| prompts::cue(&session, &request.seat.id, stage));
        SeatPrompt {
            instructions: prompts::instructions(
                &transcript.spec,
                stage,
                transcript.has_searchable_files(),
            ),
            cue: cue.unwrap_or_default(),
        }
    }
}

pub(crate) fn next(session: &BorrowedReviewTranscript) -> NextStep {
    let request = |ReviewTurnRequest { number, stage, seat }| TurnRequest {
        number,
        round: stage.round(),
        seat,
        first_side: None,
    };
    match steps::next(session) {
        NextReviewStep::Ask(calls) => NextStep::Speak(calls.into_iter().map(request).collect()),
        NextReviewStep::Pool { .. } => NextStep::Conclude,
        NextReviewStep::Retest { finding } => NextStep::Retest { finding },
        NextReviewStep::Halt(state) => NextStep::Halt(state),
        NextReviewStep::Finish => NextStep::Finish { ending: Ending::Rounds, winner: None },
    }
}

pub(crate) fn conclusion(session: &BorrowedReviewTranscript, limits: &ConfiguredLimits) -> Event {
    let part = if let NextReviewStep::Pool { part } = steps::next(session) { part } else { 1 };
    ledger::pool(session, part, limits.findings)
}

pub(crate) fn can_continue_without(
    session: &BorrowedReviewTranscript,
    failed: &TurnRequest,
) -> bool {
    steps::can_continue_without(session, FindOrCheckStep::of_round(failed.round))
}
