//! Builds the session requests for the trials of a sweep or an eval.

use protocol::{
    Agent, Request, Seat, SeatRequest, SessionSpec,
    study::{EvalRequest, ModelSweepRequest},
};

const DEFAULT_SEATS: usize = 3;
const DEFAULT_ROUNDS: u32 = 2;

/// Returns the request for the session that runs a sweep's task on `model`. It uses that model's
/// runner (a subagent definition pinned to one model).
pub fn sweep_trial(sweep: &ModelSweepRequest, model: &str) -> Request {
    let backend = "runner".to_owned();
    let model = Some(model.to_owned());
    Request {
        mode: Some(modes::prompt::MODE),
        topic: sweep.task.clone(),
        backend: Some(SeatRequest { backend, model, effort: None, framing: None }),
        tools: true,
        read: sweep.read.clone(),
        network: sweep.network,
        label: sweep.label.clone(),
        max_budget: sweep.max_budget,
        max_tokens: sweep.max_tokens,
        ..Request::default()
    }
}

/// Returns the request for an eval's panel session. Every method of answering that the eval
/// compares takes its seats from this panel.
pub fn eval_panel(eval: &EvalRequest) -> Request {
    Request {
        mode: Some(modes::panel::MODE),
        topic: "(each question)".to_owned(),
        seats: eval.seats.clone(),
        backend: eval.backend.clone(),
        agents: eval.agents.or(eval.seats.is_empty().then_some(DEFAULT_SEATS)),
        rounds: eval.rounds.or(Some(DEFAULT_ROUNDS)),
        model: eval.model.clone(),
        effort: eval.effort,
        verdict: Some(false),
        // The saved text about the user and their team is not sent, so that the models see only the
        // question.
        background: Some(false),
        label: eval.label.clone(),
        max_budget: eval.max_budget,
        max_tokens: eval.max_tokens,
        ..Request::default()
    }
}

/// Returns the request for a session in the council mode (that of `ask`), with the same agents as
/// the eval's session in the panel mode, `panel`.
pub fn eval_council(eval: &EvalRequest, panel: &SessionSpec) -> Request {
    let seat = |(index, seat): (usize, &Seat)| {
        let Agent { backend, model, effort } = seat.agent.clone();
        let framing = eval.seats.get(index).and_then(|named| named.framing.clone());
        SeatRequest { backend, model, effort, framing }
    };
    let seats = panel.seats.iter().enumerate().map(seat).collect();
    let mode = Some(modes::council::MODE);
    Request { mode, seats, agents: None, rounds: None, verdict: None, ..eval_panel(eval) }
}
