//! A judge's claims, each with the words in which seats agree or disagree with it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{SeatId, string_enum};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Claim {
    pub text: String,
    /// The answer would change if it were false.
    pub decisive: bool,
    /// A seat that has none is silent on it.
    pub cells: Vec<ClaimEvidence>,
    /// For a disputed claim, the reason of those who agree, in the judge's words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holds_because: Option<String>,
    /// The reason of those who disagree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disputes_because: Option<String>,
    /// Which side the answer follows and why, or what would settle the dispute.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resolution: Option<String>,
}

string_enum! {
    ClaimSide, "a stand" {
        Holds = "holds",
        Disputes = "disputes",
    }
}

/// The judge's evidence that one seat takes one side.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ClaimEvidence {
    /// Null if the judge cited a turn that no seat took.
    pub seat: Option<SeatId>,
    pub stand: ClaimSide,
    /// The turn that holds the words or, if they were not found, the turn that the judge named.
    pub turn: Option<u32>,
    pub quote: String,
    /// Whether code found the words in that seat's own turns. A cell that fails counts for nothing.
    pub found: bool,
    /// The seat wrote them before it had read any other seat.
    pub blind: bool,
    /// The whole sentence or sentences in which they were found, as plain text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sentence: Option<String>,
    /// The part of `sentence` that is quoted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passage: Option<String>,
}

/// What a claim's checked cells come to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Agreement {
    Disputed,
    /// Every seat holds it, and did before it had read another.
    AllBlind,
    AllAfterReading,
    /// Several seats hold it and none disputes it, but not every seat holds it.
    Several(usize),
    OneSeat,
    /// Some seat disputes it, and none holds it.
    Rejected,
    Unchecked,
}

impl Claim {
    /// The cell that shows where `seat` stands now: the checked one in which it last took its
    /// present side, or else an unchecked one.
    pub fn cell_of(&self, seat: &SeatId) -> Option<&ClaimEvidence> {
        let own = || self.cells.iter().filter(|cell| cell.seat.as_ref() == Some(seat));
        let latest = own().max_by_key(|cell| (cell.found, cell.turn))?;
        let checked = || own().filter(|cell| cell.found);
        let last_opposite =
            checked().filter(|cell| cell.stand != latest.stand).map(|cell| cell.turn);
        let last_opposite = last_opposite.max().flatten();
        let since = checked().filter(|cell| cell.turn > last_opposite);
        since.min_by_key(|cell| cell.turn).or(Some(latest))
    }

    /// Whether `seat` took its present side before it had read another seat.
    fn is_blind(&self, seat: &SeatId) -> bool {
        self.cell_of(seat).is_some_and(|cell| cell.found && cell.blind)
    }

    /// The checked cells of those `seats` that now take this side.
    pub fn side<'a>(&'a self, seats: &[SeatId], stand: ClaimSide) -> Vec<&'a ClaimEvidence> {
        let now = seats.iter().filter_map(|seat| self.cell_of(seat));
        now.filter(|cell| cell.found && cell.stand == stand).collect()
    }

    /// `seats` includes those that failed, so that a missing seat never counts as agreeing.
    pub fn agreement(&self, seats: &[SeatId]) -> Agreement {
        match (
            self.side(seats, ClaimSide::Holds).len(),
            self.side(seats, ClaimSide::Disputes).len(),
        ) {
            (0, 0) => Agreement::Unchecked,
            (0, _) => Agreement::Rejected,
            (_, 1..) => Agreement::Disputed,
            (1, _) => Agreement::OneSeat,
            (holders, _) if holders < seats.len() => Agreement::Several(holders),
            _ if seats.iter().all(|seat| self.is_blind(seat)) => Agreement::AllBlind,
            _ => Agreement::AllAfterReading,
        }
    }
}

impl ClaimEvidence {
    /// What its sentence has before the words, the words, and what it has after them.
    pub fn in_sentence(&self) -> (&str, &str, &str) {
        super::verdict::in_sentence(&self.quote, self.sentence.as_deref(), self.passage.as_deref())
    }
}
