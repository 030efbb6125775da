//! Runs a session in memory, as the engine would.

use modelrunner_modes::{
    NextStep, TurnRequest, conclusion, fold, next, read_turn, spec_for, turn_event,
};
use protocol::{ConfiguredLimits, Event, LogEntry, Request, SessionState, Turn, Usage};
use serde_json::Value;
use transcript::Transcript;

/// A session whose log is kept in memory and whose replies are supplied by the test.
pub struct TestSession {
    pub log: Vec<LogEntry>,
}

impl TestSession {
    pub fn new(mut request: Value) -> Self {
        request["topic"] = "Should we move to a monorepo?".into();
        let request: Request = serde_json::from_value(request).unwrap();
        Self::from([Event::Created {
            spec: Box::new(spec_for(request, &ConfiguredLimits::default()).unwrap()),
        }])
    }

    pub fn from(events: impl IntoIterator<Item = Event>) -> Self {
        let mut session = Self { log: Vec::new() };
        for event in events {
            session.record(event);
        }
        session
    }

    pub fn record(&mut self, event: Event) {
        self.log.push(LogEntry {
            seq: self.log.len() as i64 + 1,
            at: jiff::Timestamp::UNIX_EPOCH,
            event,
        });
    }

    /// Rebuilds the transcript on every call from the log, serialised to JSON and parsed again, as
    /// happens after a crash.
    pub fn transcript(&self) -> Transcript {
        let log: Vec<LogEntry> =
            serde_json::from_str(&serde_json::to_string(&self.log).unwrap()).unwrap();
        fold("20260101000000-abcdef".parse().unwrap(), log).unwrap()
    }

    pub fn next(&self) -> NextStep {
        next(&self.transcript())
    }

    pub fn turn_requests(&self) -> Vec<TurnRequest> {
        match self.next() {
            NextStep::Speak(turn_requests) => turn_requests,
            other => panic!("nobody is asked to speak: {other:?}"),
        }
    }

    pub fn submit_reply(&mut self, turn_request: &TurnRequest, reply: &str) {
        let usage = Usage { output_tokens: 10, ..Usage::default() };
        let turn = Turn {
            usage,
            ..Turn::new(
                turn_request.number,
                turn_request.round,
                &turn_request.seat,
                reply.to_owned(),
            )
        };
        let transcript = self.transcript();
        self.record(turn_event(&transcript, read_turn(&transcript, turn)));
    }

    /// Runs the session until it ends or waits, and returns who spoke, such as `A1 B1 Judge1`.
    pub fn run(&mut self, reply: impl Fn(&TurnRequest) -> String) -> String {
        let mut order = Vec::new();
        loop {
            match self.next() {
                NextStep::Speak(turn_requests) => {
                    self.submit_reply(&turn_requests[0], &reply(&turn_requests[0]));
                    order.push(label(&turn_requests[0]));
                }
                NextStep::Conclude => {
                    self.record(conclusion(&self.transcript(), &ConfiguredLimits::default()))
                }
                NextStep::Record(event) => self.record(event),
                NextStep::Halt(state) => {
                    self.record(Event::State { state });
                    return order.join(" ");
                }
                NextStep::Wait | NextStep::Retest { .. } => return order.join(" "),
                NextStep::Finish { ending, winner } => {
                    self.record(Event::State { state: SessionState::Completed { ending, winner } });
                    return order.join(" ");
                }
            }
        }
    }

    pub fn outcome(&self) -> String {
        match self.transcript().state {
            SessionState::Completed { ending, winner: Some(winner) } => {
                format!("{ending} {winner}")
            }
            SessionState::Completed { ending, .. } => ending.to_string(),
            other => other.status().to_string(),
        }
    }
}

pub fn label(turn_request: &TurnRequest) -> String {
    let id = turn_request.seat.id.as_str();
    format!("{id}{}{}", if id.starts_with('P') { "." } else { "" }, turn_request.round)
}

pub fn plain(turn_request: &TurnRequest) -> String {
    format!("Words of {} in round {}.", turn_request.seat.id, turn_request.round)
}

pub fn with_stance(turn_request: &TurnRequest, moved: bool, option: &str) -> String {
    let stance = serde_json::json!({"position": "So it is.", "moved": moved, "option": option});
    format!("{}\n<stance>{stance}</stance>", plain(turn_request))
}
