//! Works out the events that a steering action produces, as a pure function of the transcript.

use protocol::{
    ConfiguredLimits, ControlRequest, Document, Event, Failure, FailureKind, InvalidInput,
    LogEntry, Pause, SessionOverrides, SessionState, SteerAction, api::request,
};
use transcript::Transcript;

use crate::{Error, Result};

pub(crate) const CANNOT_CONTINUE_REVIEW: &str = "A review is of one change, so it cannot be continued or forked. Review the change again, or ask a question about this one.";

/// The effect of a steering action: the events to append, and whether the session then runs.
#[derive(Debug, Default)]
pub(super) struct SteeringActionEffect {
    pub events: Vec<Event>,
    /// Whether the session should run after the events, if it is not running already.
    pub run: bool,
}

pub(super) fn with_events(mut transcript: Transcript, events: &[Event]) -> Transcript {
    for event in events {
        transcript.apply(LogEntry {
            seq: transcript.seq + 1,
            at: transcript.created_at,
            event: event.clone(),
        });
    }
    transcript
}

/// Returns the events that `steer` adds and whether the session then runs, or an error if the
/// session's state does not allow the action. `held` is whether a process holds the lease to run
/// the session.
pub(super) fn plan(
    transcript: &Transcript,
    steer: &SteerAction,
    held: bool,
    limits: &ConfiguredLimits,
) -> Result<SteeringActionEffect> {
    let state = &transcript.state;
    // A review from schema 12 or earlier may be marked as completed although it has work left.
    let completed = matches!(state, SessionState::Completed { .. })
        && transcript.as_review().is_none_or(|session| !review::steps::has_work_left(&session));
    let refuse = |reason: &str| Err(Error::Conflict(reason.to_owned()));
    let only = |event| Ok(SteeringActionEffect { events: vec![event], run: false });
    let halt = |control_request, state| {
        only(if held { Event::Requested { control_request } } else { Event::State { state } })
    };
    let note = |text: &str| Ok::<_, InvalidInput>(Event::Note { text: limits.text("note", text)? });
    let finished = "This session has finished. Continue it with a follow-up, or fork it.";
    let judging = held && transcript.is_judging();
    let open_question = transcript.open_question.as_ref();

    match steer {
        // A dismissal changes a branch's findings, and never the course of the session.
        SteerAction::Dismiss { .. } => Ok(SteeringActionEffect::default()),
        SteerAction::Continue { .. } if !transcript.mode.can_continue() => {
            refuse(CANNOT_CONTINUE_REVIEW)
        }
        SteerAction::Note { .. }
        | SteerAction::Pause
        | SteerAction::Stop
        | SteerAction::Resume { .. }
            if completed && open_question.is_none() && !transcript.mode.can_continue() =>
        {
            refuse("This review has finished.")
        }
        SteerAction::Pause | SteerAction::Stop if let Some(question) = open_question => {
            halt(ControlRequest::Stop, question.state_before.clone())
        }
        _ if open_question.is_some() && state.is_active() => {
            refuse("A question is being answered. Wait for the answer, or stop the session.")
        }
        SteerAction::Note { .. } | SteerAction::WrapUp { .. } | SteerAction::Continue { .. }
            if open_question.is_some() =>
        {
            refuse("A question was interrupted. Resume the session for its answer, or stop it.")
        }
        SteerAction::Question { .. } if !state.is_over() || held => {
            refuse("This session is still going. Send it a note, or ask once it has ended.")
        }
        SteerAction::Question { text, seat, changes } => {
            let Some(default_seat) =
                transcript.default_respondent().filter(|_| transcript.round() > 0)
            else {
                return refuse("No seat has spoken yet, so there is nothing to ask about.");
            };
            let named =
                seat.as_deref().map(|name| transcript.find_seat("seat", name)).transpose()?;
            let seat = named.unwrap_or_else(|| default_seat.clone());
            if transcript.spec.seat(&seat).is_none() {
                return Err(
                    InvalidInput::new("seat", "This session has no judge. Name a seat.").into()
                );
            }
            plan_to_run(
                transcript,
                changes,
                vec![Event::Asked { seat, text: limits.text("question", text)? }],
            )
        }
        SteerAction::Note { .. } | SteerAction::Resume { note: Some(_), .. } if judging => refuse(
            "The answer is being written, so no seat would see a note. When it is done, continue the session with a follow-up.",
        ),
        SteerAction::Resume { changes, .. } | SteerAction::WrapUp { changes, .. }
            if judging && !changes.seats.is_empty() =>
        {
            refuse(
                "The answer is being written. To change its seat, stop the session or wait until it is done.",
            )
        }
        SteerAction::Note { .. }
        | SteerAction::Pause
        | SteerAction::Stop
        | SteerAction::Resume { .. }
            if completed =>
        {
            refuse(finished)
        }
        SteerAction::Note { text } => only(note(text)?),
        SteerAction::Pause if state.is_active() => {
            halt(ControlRequest::Pause, SessionState::Paused { reason: Pause::Asked })
        }
        SteerAction::Stop if *state != SessionState::Stopped => {
            halt(ControlRequest::Stop, SessionState::Stopped)
        }
        SteerAction::Pause | SteerAction::Stop => Ok(SteeringActionEffect::default()),
        SteerAction::Resume { note: text, changes } => {
            let mut events: Vec<Event> =
                text.as_deref().map(note).transpose()?.into_iter().collect();
            events.push(Event::Requested { control_request: ControlRequest::GoOn });
            plan_to_run(transcript, changes, events)
        }
        SteerAction::WrapUp { now: true, .. } if completed => refuse("This session has finished."),
        SteerAction::WrapUp { now: true, changes } => {
            let awaited = transcript.awaited_seats();
            if awaited.is_empty() && !transcript.is_judging() {
                return refuse(
                    "The answer cannot leave out a seat now. That is possible in the last round of seats that write at once, when at least half have replied. Wrap up instead, which lets the running turns finish.",
                );
            }
            let skip = |seat: &protocol::Seat| Event::SeatSkipped {
                seat: seat.id.clone(),
                round: transcript.round(),
                failure: transcript.final_failure_of(&seat.id).cloned().unwrap_or_else(|| {
                    Failure::new(
                        FailureKind::Other,
                        "The answer was asked for before it had replied.",
                    )
                }),
            };
            let mut events = vec![Event::Requested { control_request: ControlRequest::WrapUp }];
            events.extend(awaited.into_iter().map(skip));
            plan_to_run(transcript, changes, events)
        }
        SteerAction::WrapUp { .. } if completed && !transcript.mode.has_verdict() => {
            refuse(&format!("A {} has no judge.", transcript.spec.mode))
        }
        SteerAction::WrapUp { .. } if transcript.round() == 0 && transcript.open.is_empty() => {
            refuse(
                "No seat has spoken yet, so there is nothing to wrap up. Stop the session instead.",
            )
        }
        SteerAction::WrapUp { changes, .. } => plan_to_run(
            transcript,
            changes,
            vec![Event::Requested { control_request: ControlRequest::WrapUp }],
        ),
        SteerAction::Continue { .. } if state.is_active() || held => {
            refuse("This session is still going. Send it a note, or continue it once it has ended.")
        }
        SteerAction::Continue { follow_up, rounds, context, changes } => {
            let more = limits.validate_round_count(rounds.unwrap_or(1))?;
            let last = if modes::has_turns_left(transcript) {
                transcript.spec.rounds
            } else {
                transcript.round()
            };
            let follow_up =
                follow_up.as_deref().map(|text| limits.text("follow_up", text)).transpose()?;
            let continued =
                Event::Continued { rounds: limits.validate_round_count(last + more)?, follow_up };
            let added = context_added_event(transcript, context.clone(), limits)?;
            plan_to_run(transcript, changes, added.into_iter().chain([continued]).collect())
        }
    }
}

/// Returns the event that adds `documents`, or `None` if there are none. Fails if the session's
/// whole context would then exceed the limits.
pub(crate) fn context_added_event(
    transcript: &Transcript,
    documents: Vec<Document>,
    limits: &ConfiguredLimits,
) -> Result<Option<Event>> {
    let documents = request::context(documents, limits)?;
    if documents.is_empty() {
        return Ok(None);
    }
    limits.context(&transcript.documents().chain(&documents).cloned().collect::<Vec<_>>())?;
    Ok(Some(Event::ContextAdded { documents }))
}

fn plan_to_run(
    transcript: &Transcript,
    changes: &SessionOverrides,
    mut events: Vec<Event>,
) -> Result<SteeringActionEffect> {
    if let Some(amendment) = transcript.amendment(changes)? {
        events.insert(0, Event::Amended { amendment });
    }
    let after = with_events(transcript.clone(), &events);
    if after.over_budget() && matches!(modes::next(&after), modes::NextStep::Speak(_)) {
        let tokens = after.spend.token_count();
        let cost = after.spend.cost();
        let message = format!(
            "The budget is spent ({tokens}, {cost}). Give a higher budget or token limit to go on."
        );
        return Err(InvalidInput::new("max_budget", message).into());
    }
    Ok(SteeringActionEffect { events, run: true })
}

#[cfg(test)]
mod tests {
    use protocol::{Ending, SeatId, Turn, Usage};
    use serde_json::{Value, json};

    use super::*;

    /// Returns a session of one round, whose first `turns` have been taken at 10 tokens each.
    fn session(mut request: Value, turns: usize, state: SessionState) -> Transcript {
        request["topic"] = "X".into();
        if request["mode"] != "council" {
            request["rounds"] = 1.into();
        }
        let spec =
            modes::spec_for(serde_json::from_value(request).unwrap(), &ConfiguredLimits::default());
        let spec = Box::new(spec.unwrap());
        let turn = |(seat, number)| {
            let usage = Usage { output_tokens: 10, ..Usage::default() };
            let turn = Turn { usage, ..Turn::new(number, 1, seat, "Words.".into()) };
            Event::TurnFinished { turn: Box::new(turn) }
        };
        let events: Vec<Event> = spec.seats.iter().zip(1..).take(turns).map(turn).collect();
        let created = LogEntry { seq: 1, at: Default::default(), event: Event::Created { spec } };
        let transcript = modes::fold("20260101000000-abcdef".parse().unwrap(), [created]).unwrap();
        with_events(with_events(transcript, &events), &[Event::State { state }])
    }

    fn debate(turns: usize, state: SessionState) -> Transcript {
        session(json!({}), turns, state)
    }

    fn completed() -> SessionState {
        SessionState::Completed { ending: Ending::Rounds, winner: None }
    }

    fn outcome(transcript: &Transcript, steer: Value, held: bool) -> Result<(Value, bool)> {
        let steer = serde_json::from_value(steer).unwrap();
        plan(transcript, &steer, held, &ConfiguredLimits::default())
            .map(|plan| (json!(plan.events), plan.run))
    }

    fn refusal(transcript: &Transcript, steer: Value, held: bool) -> String {
        outcome(transcript, steer, held).unwrap_err().to_string()
    }

    #[test]
    fn a_halt_is_asked_of_a_driver_and_entered_when_there_is_none() {
        let running = debate(1, SessionState::Running);
        let stop = json!({"action": "stop"});
        let asked = json!([{"type": "requested", "wish": "stop"}]);
        assert_eq!(outcome(&running, stop.clone(), true).unwrap(), (asked, false));
        let entered = json!([{"type": "state", "state": {"status": "stopped"}}]);
        assert_eq!(outcome(&running, stop, false).unwrap(), (entered, false));
    }

    #[test]
    fn halting_again_changes_nothing() {
        for action in ["stop", "pause"] {
            let again =
                outcome(&debate(1, SessionState::Stopped), json!({"action": action}), false);
            assert_eq!(again.unwrap(), (json!([]), false));
        }
    }

    #[test]
    fn a_resume_puts_its_changes_and_note_before_the_request() {
        let resume =
            json!({"action": "resume", "note": " Go. ", "changes": {"seats": {"2": "demo"}}});
        let (events, run) = outcome(&debate(1, SessionState::Stopped), resume, false).unwrap();
        assert_eq!(events[0]["amendment"]["seats"], json!({"B": {"backend": "demo"}}));
        assert_eq!(events[1], json!({"type": "note", "text": "Go."}));
        assert_eq!((&events[2]["wish"], run), (&json!("go_on"), true));
    }

    #[test]
    fn a_finished_session_can_only_be_continued_or_judged_again() {
        let finished = debate(2, completed());
        let note = json!({"action": "note", "text": "Late."});
        for steer in [note, json!({"action": "stop"}), json!({"action": "resume", "changes": {}})] {
            assert!(refusal(&finished, steer, false).contains("has finished"));
        }
        let wrap_up = json!({"action": "wrap_up", "changes": {}});
        assert!(outcome(&finished, wrap_up.clone(), false).unwrap().1);
        let critique = session(json!({"mode": "critique"}), 2, completed());
        assert_eq!(refusal(&critique, wrap_up, false), "A critique has no judge.");
    }

    #[test]
    fn more_rounds_are_added_only_to_a_halted_session_and_within_the_limit() {
        let more = |rounds| json!({"action": "continue", "rounds": rounds, "changes": {}});
        let finished = debate(2, completed());
        assert_eq!(outcome(&finished, more(2), false).unwrap().0[0]["rounds"], 3);
        assert!(refusal(&finished, more(100), false).contains("limits.rounds"));
        assert!(refusal(&debate(1, SessionState::Running), more(1), true).contains("still going"));
    }

    #[test]
    fn nothing_is_wrapped_up_before_the_first_turn() {
        let wrap_up = json!({"action": "wrap_up", "changes": {}});
        assert!(
            refusal(&debate(0, SessionState::Queued), wrap_up, false)
                .contains("No seat has spoken")
        );
    }

    #[test]
    fn an_answer_leaves_out_a_seat_only_once_half_have_replied() {
        let council = |turns| {
            session(json!({"mode": "council", "backend": "demo"}), turns, SessionState::Running)
        };
        let now = json!({"action": "wrap_up", "now": true, "changes": {}});
        assert!(refusal(&council(1), now.clone(), true).contains("at least half"));
        assert!(refusal(&debate(1, SessionState::Running), now.clone(), true).contains("Wrap up"));
        let (events, _) = outcome(&council(2), now, true).unwrap();
        assert_eq!(events.as_array().unwrap().len(), 2);
        assert_eq!(
            (&events[1]["type"], &events[1]["seat"]),
            (&json!("seat_skipped"), &json!("P3"))
        );
    }

    fn answered_now(council: Transcript) -> Transcript {
        let now = SteerAction::WrapUp { now: true, changes: SessionOverrides::default() };
        let events = plan(&council, &now, true, &ConfiguredLimits::default()).unwrap().events;
        with_events(council, &events)
    }

    fn council_with_third_seat_writing() -> Transcript {
        let council =
            session(json!({"mode": "council", "backend": "demo"}), 2, SessionState::Running);
        with_events(council, &[Event::TurnStarted { number: 3, round: 1, seat: SeatId::new("P3") }])
    }

    #[test]
    fn the_judge_is_not_charged_for_the_skipped_turn_whose_number_it_takes() {
        assert!(!answered_now(council_with_third_seat_writing()).has_abandoned_attempt(3));
    }

    #[test]
    fn a_reply_that_arrives_as_its_seat_is_skipped_is_not_called_missing() {
        let skipped = answered_now(council_with_third_seat_writing());
        assert_eq!(skipped.absences().len(), 1);
        let turn = Box::new(Turn::new(3, 1, &skipped.spec.seats[2], "Late.".into()));
        let kept = with_events(skipped, &[Event::TurnFinished { turn }]);
        assert_eq!(kept.absences().len(), 0);
        assert!(kept.entries.iter().all(|entry| kept.remark(&entry.event).is_none()));
    }

    #[test]
    fn a_seat_that_has_given_up_is_skipped_for_its_own_reason() {
        let failed = Event::TurnFailed {
            number: 3,
            round: 1,
            seat: SeatId::new("P3"),
            failure: Failure::new(FailureKind::Auth, "Not signed in."),
            usage: Usage::default(),
            retry_at: None,
        };
        let council = with_events(council_with_third_seat_writing(), &[failed]);
        assert_eq!(council.awaited_names(), None);
        assert_eq!(answered_now(council).absences()[0].reason, "Not signed in.");
    }

    #[test]
    fn answering_now_too_late_buys_no_second_answer() {
        let now = json!({"action": "wrap_up", "now": true, "changes": {}});
        assert_eq!(refusal(&debate(2, completed()), now, false), "This session has finished.");
    }

    #[test]
    fn a_note_that_no_seat_would_see_is_refused() {
        let started = Event::TurnStarted { number: 3, round: 1, seat: SeatId::Judge };
        let judging = with_events(debate(2, SessionState::Running), &[started]);
        let note = json!({"action": "note", "text": "Late."});
        assert!(refusal(&judging, note, true).contains("answer is being written"));
    }

    #[test]
    fn a_spent_budget_must_be_raised_to_go_on() {
        let spent =
            session(json!({"max_tokens": 5}), 1, SessionState::Paused { reason: Pause::Budget });
        let resume = |changes| json!({"action": "resume", "changes": changes});
        assert!(refusal(&spent, resume(json!({})), false).contains("budget is spent"));
        assert!(outcome(&spent, resume(json!({"max_tokens": 50})), false).unwrap().1);
    }
}
