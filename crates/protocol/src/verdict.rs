use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Cut, SeatId, Spec};

/// The one-page brief that ends a debate or a panel.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Verdict {
    /// Seats that failed to speak. Shown before anything else.
    pub missing: Vec<Absence>,
    /// Only for an adversarial debate, or one that ended in a concession.
    pub ruling: Option<Ruling>,
    pub answer: Point,
    /// The answer from the second reading, when the two readings disagree.
    pub other_answer: Option<Point>,
    pub agreed: Vec<Point>,
    pub disputed: Vec<Point>,
    pub changed_minds: Vec<Point>,
    pub would_change: Vec<Point>,
    pub votes: Option<Votes>,
    /// Set if the judge's reply was cut short, so that points may be lacking.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut: Option<Cut>,
}

impl Verdict {
    /// What a reader must know first.
    pub fn cautions(&self, spec: &Spec) -> Vec<String> {
        let cut = self.cut.map(|cut| format!("{} The verdict may lack points.", cut.explain()));
        self.missing.iter().map(|absence| absence.explain(spec)).chain(cut).collect()
    }

    /// Every point, in reading order.
    pub fn points(&self) -> impl Iterator<Item = &Point> {
        let listed = self.sections().into_iter().flat_map(|(_, points)| points);
        [&self.answer].into_iter().chain(&self.other_answer).chain(listed)
    }

    /// The lists of points, each under its heading.
    pub fn sections(&self) -> [(&'static str, &[Point]); 4] {
        [
            ("Agreed", &self.agreed),
            ("Still disputed", &self.disputed),
            ("Changed minds", &self.changed_minds),
            ("What would change the answer", &self.would_change),
        ]
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Absence {
    pub seat: SeatId,
    pub rounds: Vec<u32>,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Ruling {
    /// The other seat conceded.
    Concession {
        winner: SeatId,
    },
    /// The judge chose the same side whichever was presented first.
    Judged {
        winner: SeatId,
    },
    NoClearWinner,
}

impl Ruling {
    pub fn winner(&self) -> Option<&SeatId> {
        match self {
            Self::Concession { winner } | Self::Judged { winner } => Some(winner),
            Self::NoClearWinner => None,
        }
    }

    pub fn explain(&self) -> String {
        match self {
            Self::Concession { winner } => format!("{winner} wins: the other side conceded."),
            Self::Judged { winner } => {
                format!("{winner} wins, whichever side the judge read first.")
            }
            Self::NoClearWinner => {
                "No clear winner: the judge did not name the same side in both orders.".to_owned()
            }
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Point {
    /// Markdown.
    pub text: String,
    pub quotes: Vec<Quote>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Quote {
    pub text: String,
    /// The turn that holds the words or, if none does, the turn that the judge named.
    pub turn: Option<u32>,
    /// Whether code found the words in the transcript.
    pub found: bool,
}

/// The votes before and after the argument, counted by code.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Votes {
    pub tallies: Vec<Tally>,
    /// Seats that named no option in the first round, and in their last turn.
    pub opening_abstained: u32,
    pub final_abstained: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Tally {
    pub option: String,
    pub opening: u32,
    #[serde(rename = "final")]
    pub closing: u32,
}

impl Votes {
    /// The tallies, then a row for abstentions if there were any.
    pub fn rows(&self) -> Vec<Tally> {
        let (opening, closing) = (self.opening_abstained, self.final_abstained);
        let none = Tally { option: "(no vote)".to_owned(), opening, closing };
        self.tallies.iter().cloned().chain((opening + closing > 0).then_some(none)).collect()
    }
}

impl Absence {
    /// Without the reason, which may name a backend.
    pub fn summary(&self, spec: &Spec) -> String {
        let rounds: Vec<String> = self.rounds.iter().map(u32::to_string).collect();
        let noun = if rounds.len() == 1 { "round" } else { "rounds" };
        format!("{} was missing from {noun} {}.", spec.name_of(&self.seat), rounds.join(", "))
    }

    pub fn explain(&self, spec: &Spec) -> String {
        format!("{} {}", self.summary(spec), self.reason)
    }
}
