//! Tracks the model requests that the gateway observed during one turn. The agents' own reports are
//! not enough: they treat a truncated or filtered reply as a success, and count only some of the
//! tokens.

use protocol::{Failure, FailureKind, Truncation, Usage};
use sandbox::ModelRequestEvent;
use serde_json::Value;

use crate::{
    ReplyOutcome, http, lines,
    provider::{ApiProtocol, ParsedModelOutput},
    reading::ReplyBuilder,
};

#[derive(Default)]
pub(super) struct GatewayRequestTally {
    in_flight: usize,
    usage: Usage,
    /// How the most recent reply was truncated, if it was.
    cut: Option<Truncation>,
}

impl GatewayRequestTally {
    pub fn any_in_flight(&self) -> bool {
        self.in_flight > 0
    }

    /// Records the start or the end of a request. Returns an error if a request for a model's reply
    /// was refused or broke off.
    pub fn record(&mut self, observed: ModelRequestEvent) -> Result<(), Failure> {
        let ModelRequestEvent::Ended { path, reply } = observed else {
            self.in_flight += 1;
            return Ok(());
        };
        self.in_flight = self.in_flight.saturating_sub(1);
        let Some(api) = ApiProtocol::from_path(&path) else { return Ok(()) };
        let mut answer = ParsedModelOutput::default();
        let read = reply
            .map_err(|refusal| http::failure_of(&refusal))
            .and_then(|reply| read(api, &reply, &mut answer));
        self.usage.add(&answer.usage);
        // Gemini CLI uses this path for its own side requests, and goes on if one fails.
        if path.ends_with(":generateContent") {
            return Ok(());
        }
        self.cut = answer.cut;
        read
    }

    /// Corrects the agent's outcome with the usage and truncation that the gateway observed.
    pub fn apply_to(self, mut outcome: ReplyOutcome, model: Option<String>) -> ReplyOutcome {
        if self.usage.tokens() > 0 {
            outcome.usage = self.usage;
        }
        if let Ok(reply) = &mut outcome.result {
            reply.cut = reply.cut.or(self.cut);
            reply.model = model;
        }
        outcome
    }
}

fn read(api: ApiProtocol, reply: &[u8], answer: &mut ParsedModelOutput) -> Result<(), Failure> {
    let text = String::from_utf8_lossy(reply);
    let (discarded_signals, _) = tokio::sync::mpsc::unbounded_channel();
    let events: Vec<Value> =
        text.lines().filter_map(|line| lines::parse(line.strip_prefix("data:")?.trim())).collect();
    let whole = lines::parse(&text).filter(|_| events.is_empty());
    let mut builder = ReplyBuilder::new(&discarded_signals);
    for event in events.iter().chain(&whole) {
        api.read(event, answer, &mut builder)?;
    }
    if answer.finished || whole.is_some() {
        Ok(())
    } else {
        Err(Failure::new(FailureKind::Dropped, "The reply broke off"))
    }
}
