//! What the gateway saw of one turn's requests. Agents call a reply that was cut or filtered a
//! success, and count only some of its tokens.

use protocol::{Failure, FailureKind, Truncation, Usage};
use sandbox::Observed;
use serde_json::Value;

use crate::{
    Outcome, http, lines,
    provider::{Answer, Api},
    reading::Reading,
};

#[derive(Default)]
pub(super) struct Requests {
    open: usize,
    usage: Usage,
    /// Of the last reply.
    cut: Option<Truncation>,
}

impl Requests {
    pub fn are_open(&self) -> bool {
        self.open > 0
    }

    /// The error is that of a request for a reply that was refused, or that broke off.
    pub fn note(&mut self, observed: Observed) -> Result<(), Failure> {
        let Observed::Ended { path, reply } = observed else {
            self.open += 1;
            return Ok(());
        };
        self.open = self.open.saturating_sub(1);
        let Some(api) = Api::at(&path) else { return Ok(()) };
        let mut answer = Answer::default();
        let read = reply
            .map_err(|refusal| http::failure_of(&refusal))
            .and_then(|reply| read(api, &reply, &mut answer));
        self.usage.add(&answer.usage);
        // Gemini CLI searches with such a request, and tells its model if that fails.
        if path.ends_with(":generateContent") {
            return Ok(());
        }
        self.cut = answer.cut;
        read
    }

    pub fn correct(self, mut outcome: Outcome, model: Option<String>) -> Outcome {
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

fn read(api: Api, reply: &[u8], answer: &mut Answer) -> Result<(), Failure> {
    let text = String::from_utf8_lossy(reply);
    let (unheard, _) = tokio::sync::mpsc::unbounded_channel();
    let events: Vec<Value> =
        text.lines().filter_map(|line| lines::parse(line.strip_prefix("data:")?.trim())).collect();
    let whole = lines::parse(&text).filter(|_| events.is_empty());
    let mut reading = Reading::new(&unheard);
    events.iter().chain(&whole).try_for_each(|event| api.read(event, answer, &mut reading))?;
    if answer.finished || whole.is_some() {
        Ok(())
    } else {
        Err(Failure::new(FailureKind::Dropped, "The reply broke off"))
    }
}
