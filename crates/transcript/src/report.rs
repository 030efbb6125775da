//! The JSON form of a session, for scripts and exported files.

use std::collections::BTreeMap;

use jiff::Timestamp;
use review::ReviewReport;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{QuestionToSeatWithAnswer, Transcript};
use protocol::{
    CheckedQuotation, Event, Failure, Mode, OpeningAndFinalVotes, Seat, SeatId, SessionId,
    SessionState, Spend, Turn, Verdict, WorkspaceSnapshot,
};

/// What `--json` prints and `conversation.json` holds. It only ever gains fields.
#[derive(Debug, Serialize, ToSchema)]
pub struct SessionReport<'a> {
    pub id: &'a SessionId,
    pub mode: &'a Mode,
    pub topic: &'a str,
    #[serde(flatten)]
    pub state: &'a SessionState,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    pub rounds: u32,
    pub seats: Vec<SeatWithSpend<'a>>,
    /// The seats' turns. The judge's turns are left out, because its result is in `verdict`.
    pub turns: Vec<&'a Turn>,
    pub notes: Vec<NoteBetweenTurns<'a>>,
    pub votes: Option<OpeningAndFinalVotes>,
    pub verdict: Option<&'a Verdict>,
    /// The verdicts that a follow-up or a later verdict has replaced, oldest first.
    pub earlier_verdicts: Vec<&'a Verdict>,
    /// The last draft in the critique mode, or the seat's reply in the prompt mode.
    pub result: Option<&'a str>,
    /// The text of the critic's last turn, if a session in the critique mode ended without the
    /// critic accepting the draft.
    pub objections: Option<&'a str>,
    /// The results of a code review. Sessions in other modes do not have these fields.
    #[serde(flatten)]
    pub review: Option<ReviewReport>,
    /// The questions that were put to a single seat after the session had ended, oldest first.
    pub questions: Vec<FollowUpQuestionAndAnswer<'a>>,
    /// The saved files of each workspace (a folder in which seats work), by the workspace's name.
    pub files: &'a BTreeMap<String, WorkspaceSnapshot>,
    /// The web pages that seats read, whose text is saved with the session.
    pub pages: &'a [crate::DatedPage],
    pub spend: Spend,
    pub forked_from: Option<&'a SessionId>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct SeatWithSpend<'a> {
    #[serde(flatten)]
    pub seat: &'a Seat,
    pub spend: Spend,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct FollowUpQuestionAndAnswer<'a> {
    pub text: &'a str,
    pub seat: &'a SeatId,
    /// The seat's reply. It is null while the reply is awaited, or if the seat gave none.
    pub answer: Option<&'a str>,
    pub quotes: &'a [CheckedQuotation],
    /// Why the seat gave no answer.
    pub failure: Option<&'a Failure>,
}

/// Something between turns: a person's `note` or `follow_up`, or a `remark` by modelrunner.
#[derive(Debug, Serialize, ToSchema)]
pub struct NoteBetweenTurns<'a> {
    pub kind: &'static str,
    pub after_turn: u32,
    pub text: std::borrow::Cow<'a, str>,
}

impl Transcript {
    pub fn report(&self) -> SessionReport<'_> {
        let mut notes = Vec::new();
        let mut after_turn = 0;
        for entry in &self.entries {
            if let Some(turn) = entry.event.spoken_turn() {
                after_turn = turn.number;
            }
            let note = match &entry.event {
                Event::Note { text } => Some(("note", text.into())),
                Event::Continued { follow_up: Some(text), .. } => Some(("follow_up", text.into())),
                other if self.is_overtaken_skip(other) => None,
                other => {
                    other.remark(|seat| self.spec.name_of(seat)).map(|text| ("remark", text.into()))
                }
            };
            if let Some((kind, text)) = note {
                notes.push(NoteBetweenTurns { kind, after_turn, text });
            }
        }

        let seat = |seat| SeatWithSpend { seat, spend: self.spend_of(seat) };
        SessionReport {
            id: &self.id,
            mode: &self.spec.mode,
            topic: &self.spec.topic,
            state: &self.state,
            created_at: self.created_at,
            rounds: self.spec.rounds,
            seats: self.spec.seats.iter().map(seat).collect(),
            turns: self.turns().collect(),
            notes,
            votes: self.votes(),
            verdict: self.verdict(),
            earlier_verdicts: self
                .earlier_verdicts()
                .into_iter()
                .map(|(_, verdict)| verdict)
                .collect(),
            result: self.result().map(|turn| turn.text.as_str()),
            objections: self.objections().map(|turn| turn.text.as_str()),
            review: self.review().map(Into::into),
            questions: self.quick_replies().into_iter().map(question_report).collect(),
            files: &self.files,
            pages: &self.pages,
            spend: self.spend,
            forked_from: self.parent().map(|(parent, _)| parent),
        }
    }

    pub fn spend_of(&self, seat: &Seat) -> Spend {
        self.spend_by_seat.get(&seat.id).copied().unwrap_or_default()
    }

    /// Returns a reference to turn `number` that names its speaker, such as `B, turn 4`.
    pub fn cite(&self, number: u32) -> String {
        match self.turns().find(|turn| turn.number == number) {
            Some(turn) => format!("{}, turn {number}", self.name_of(&turn.seat)),
            None => format!("turn {number}"),
        }
    }
}

fn question_report(
    QuestionToSeatWithAnswer { text, seat, answer, quotes, failure, .. }: QuestionToSeatWithAnswer,
) -> FollowUpQuestionAndAnswer {
    FollowUpQuestionAndAnswer {
        text,
        seat,
        answer: answer.map(|(_, turn)| &*turn.text),
        quotes,
        failure,
    }
}
