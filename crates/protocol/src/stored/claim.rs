//! The claims in a verdict, each with quotations that show which seats agree or disagree with it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{SeatId, string_enum};

/// A statement that the judge draws out of the seats' replies, with each seat's position on it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Claim {
    pub text: String,
    /// Whether the answer would change if the claim were false.
    pub decisive: bool,
    /// The evidence for each seat's position. A seat with no entry is silent on the claim.
    pub cells: Vec<ClaimEvidence>,
    /// For a disputed claim, the reasoning of the seats that agree, in the judge's words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holds_because: Option<String>,
    /// For a disputed claim, the reasoning of the seats that disagree.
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

/// A quotation that the judge offers as evidence that one seat agrees or disagrees with a claim.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ClaimEvidence {
    /// The seat that is quoted. Null if the judge cited a turn that no seat took.
    pub seat: Option<SeatId>,
    pub stand: ClaimSide,
    /// The turn that contains the quotation or, if it was not found, the turn that the judge named.
    pub turn: Option<u32>,
    pub quote: String,
    /// Whether modelrunner found the quotation in the seat's own turns. Evidence that was not found
    /// is not counted.
    pub found: bool,
    /// Whether the seat wrote the quoted words before it had read any other seat's reply.
    pub blind: bool,
    /// The whole sentence or sentences in which the quotation was found, as plain text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sentence: Option<String>,
    /// The part of `sentence` that is quoted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passage: Option<String>,
}

/// How far the seats agree on a claim, counting only verified evidence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ClaimAgreementLevel {
    Disputed,
    /// Every seat holds the claim, and did so before reading any other seat's reply.
    AllBlind,
    AllAfterReading,
    /// This many seats agree with the claim and none disputes it, but some seats have no verified
    /// position on it.
    Several(usize),
    OneSeat,
    /// At least one seat disputes the claim, and none holds it.
    Rejected,
    Unchecked,
}

impl Claim {
    /// Returns the evidence for `seat`'s current position: the verified quotation in which it most
    /// recently adopted that side, or else an unverified quotation.
    pub fn evidence_of(&self, seat: &SeatId) -> Option<&ClaimEvidence> {
        let own = || self.cells.iter().filter(|evidence| evidence.seat.as_ref() == Some(seat));
        let latest = own().max_by_key(|evidence| (evidence.found, evidence.turn))?;
        let checked = || own().filter(|evidence| evidence.found);
        let last_opposite = checked()
            .filter(|evidence| evidence.stand != latest.stand)
            .map(|evidence| evidence.turn);
        let last_opposite = last_opposite.max().flatten();
        let since = checked().filter(|evidence| evidence.turn > last_opposite);
        since.min_by_key(|evidence| evidence.turn).or(Some(latest))
    }

    /// Whether `seat` took its present side before it had read another seat.
    fn is_blind(&self, seat: &SeatId) -> bool {
        self.evidence_of(seat).is_some_and(|evidence| evidence.found && evidence.blind)
    }

    /// Returns the verified evidence of each of `seats` whose current position is `stand`.
    pub fn side<'a>(&'a self, seats: &[SeatId], stand: ClaimSide) -> Vec<&'a ClaimEvidence> {
        let current = seats.iter().filter_map(|seat| self.evidence_of(seat));
        current.filter(|evidence| evidence.found && evidence.stand == stand).collect()
    }

    /// Classifies the seats' agreement on the claim. `seats` must include the seats that failed, so
    /// that a missing seat never counts as agreeing.
    pub fn agreement(&self, seats: &[SeatId]) -> ClaimAgreementLevel {
        let holders = self.side(seats, ClaimSide::Holds).len();
        let disputers = self.side(seats, ClaimSide::Disputes).len();
        match (holders, disputers) {
            (0, 0) => ClaimAgreementLevel::Unchecked,
            (0, _) => ClaimAgreementLevel::Rejected,
            (_, 1..) => ClaimAgreementLevel::Disputed,
            (1, _) => ClaimAgreementLevel::OneSeat,
            _ if holders < seats.len() => ClaimAgreementLevel::Several(holders),
            _ if seats.iter().all(|seat| self.is_blind(seat)) => ClaimAgreementLevel::AllBlind,
            _ => ClaimAgreementLevel::AllAfterReading,
        }
    }
}

impl ClaimEvidence {
    /// Splits the sentence into the text before the quotation, the quotation, and the text after
    /// it.
    pub fn in_sentence(&self) -> (&str, &str, &str) {
        in_sentence(&self.quote, self.sentence.as_deref(), self.passage.as_deref())
    }
}

pub(super) fn in_sentence<'a>(
    written: &'a str,
    sentence: Option<&'a str>,
    passage: Option<&'a str>,
) -> (&'a str, &'a str, &'a str) {
    let split = |(sentence, passage): (&'a str, &'a str)| {
        sentence.split_once(passage).map(|(before, after)| (before, passage, after))
    };
    sentence.zip(passage).and_then(split).unwrap_or(("", written, ""))
}
