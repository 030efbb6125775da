//! Defines the arms of an eval, which are the methods of answering a question that it compares.

use protocol::{Effort, Seat, SeatId, SessionSpec};

pub const ARMS: [&str; 5] = ["single answer", "vote", "panel", "high-effort answer", "council"];
pub(crate) const PANEL: usize = 2;
/// The pairs of a method of answering and the baseline method that it is compared with, as indices
/// into [`ARMS`].
pub(crate) const COMPARISONS: [(usize, usize); 6] =
    [(2, 1), (2, 0), (1, 0), (4, 1), (4, 3), (3, 0)];

const ANSWER_FORMAT: &str =
    "End your answer with a line of this form, with the answer alone in it:\n\n`Answer: ...`";

/// Returns the question in the topic of a session that an eval (a scored run on questions with
/// known answers) started, without the instructions on the answer's format.
pub(crate) fn question_in(topic: &str) -> &str {
    topic.strip_suffix(ANSWER_FORMAT).unwrap_or(topic)
}

/// Returns the maximum number of model calls for one question of an eval. The single answer and the
/// high-effort answer take one each, the vote takes as many as `panel`, and `panel` and `council`
/// take their own.
pub fn calls_per_question(panel: &SessionSpec, council: &SessionSpec) -> u32 {
    let calls = |spec| modes::describe(spec).max_calls(spec);
    2 + 2 * calls(panel) + calls(council)
}

/// Returns a session spec for each method of answering in [`ARMS`], in that order. The question's
/// `index` selects the seat that gives the single and high-effort answers, so that the seats take
/// turns.
pub fn trials_of(
    panel: &SessionSpec,
    council: &SessionSpec,
    question: &str,
    index: usize,
) -> [SessionSpec; 5] {
    let with_question = |spec: &SessionSpec| SessionSpec {
        topic: format!("{question}\n\n{ANSWER_FORMAT}"),
        needs_every_seat: true,
        ..spec.clone()
    };
    let panel = with_question(panel);
    let as_assistant = |seat: &Seat, id: String| Seat {
        id: SeatId::new(id),
        role: modes::prompt::ASSISTANT,
        ..seat.clone()
    };
    let single = as_assistant(&panel.seats[index % panel.seats.len()], "Assistant".to_owned());
    let samples =
        (1..=panel.rounds).flat_map(|sample| panel.seats.iter().map(move |seat| (seat, sample)));
    let voter = |((seat, sample), number): ((&Seat, u32), u32)| Seat {
        name: format!("{}, answer {sample}", seat.name),
        ..as_assistant(seat, format!("P{number}"))
    };
    let answer = |seat| SessionSpec {
        mode: modes::prompt::MODE,
        rounds: 1,
        seats: vec![seat],
        ..panel.clone()
    };
    let mut high_effort = single.clone();
    high_effort.agent.effort.take_if(|effort| matches!(effort, Effort::Low | Effort::Medium));
    high_effort.agent.effort.get_or_insert(Effort::High);
    [
        answer(single),
        SessionSpec { rounds: 1, seats: samples.zip(1..).map(voter).collect(), ..panel.clone() },
        panel.clone(),
        answer(high_effort),
        with_question(council),
    ]
}
