//! The table of a verdict's claims, which is shared by the page, the terminal and the exports.

use crate::{ModelNamesBySeat, Transcript};
use protocol::{Claim, ClaimAgreementLevel, ClaimEvidence, ClaimSide, SeatId, Verdict};

/// A table of who agrees with what. It has one row for each claim and one column for each seat.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ClaimTable {
    /// The seat of each column.
    pub seats: Vec<SeatId>,
    pub rows: Vec<ClaimRow>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ClaimRow {
    pub claim: Claim,
    pub agreement: ClaimAgreementLevel,
    /// A phrase that says how far the seats agree on the claim, and whether it decides the answer.
    pub summary: String,
    /// The row's cells, in the order of [`ClaimTable::seats`].
    pub cells: Vec<ClaimTableCell>,
}

/// One cell of a [`ClaimTable`], which shows one seat's position on one claim.
#[derive(Debug, Clone, PartialEq)]
pub struct ClaimTableCell {
    pub kind: SeatClaimPosition,
    /// The seat's words that the judge quoted for or against the claim, if any.
    pub cell: Option<ClaimEvidence>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SeatClaimPosition {
    Agrees,
    Disagrees,
    /// The judge quoted words that are not in the seat's turns.
    Unverified,
    DidNotSay,
    /// The seat never spoke, so it has no position on the claim.
    Absent,
}

impl ClaimTableCell {
    pub fn word(&self) -> &'static str {
        match self.kind {
            SeatClaimPosition::Agrees => "agrees",
            SeatClaimPosition::Disagrees => "disagrees",
            SeatClaimPosition::Unverified => "unverified",
            SeatClaimPosition::DidNotSay => "did not say",
            SeatClaimPosition::Absent => "did not answer",
        }
    }

    /// Returns a phrase that says whether the seat wrote the quoted words before or after reading
    /// the other seats, or that the words were not found.
    pub fn detail(&self) -> Option<&'static str> {
        self.cell.as_ref().map(|evidence| match evidence {
            ClaimEvidence { found: false, .. } => "quotation not found",
            ClaimEvidence { blind: true, .. } => "independently",
            ClaimEvidence { blind: false, .. } => "after reading the others",
        })
    }
}

impl ClaimTable {
    pub const HEADING: &str = "Who agrees with what";
    pub const LEGEND: &str = "The judge chose these claims, and a program looked for each model's \
                              words in its own replies. “Independently” means that the model had \
                              not yet read another's.";

    pub(crate) fn new(
        transcript: &Transcript,
        verdict: &Verdict,
        names: &ModelNamesBySeat,
    ) -> Self {
        let speakers: Vec<SeatId> = transcript.speakers().map(|seat| seat.id.clone()).collect();
        // A debate's contrarian (an extra seat that speaks only between some rounds) has a column
        // only if the judge quoted it.
        let is_quoted =
            |seat: &SeatId| verdict.claims.iter().any(|it| it.evidence_of(seat).is_some());
        let all = transcript.spec.seats.iter().map(|seat| seat.id.clone());
        let seats: Vec<SeatId> =
            all.filter(|seat| speakers.contains(seat) || is_quoted(seat)).collect();

        let row = |claim: &Claim| {
            let takes_side = |seat: &SeatId| claim.evidence_of(seat).is_some_and(|cell| cell.found);
            let counted = seats.iter().filter(|seat| speakers.contains(seat) || takes_side(seat));
            let counted: Vec<SeatId> = counted.cloned().collect();
            let agreement = claim.agreement(&counted);
            let holders = claim.side(&counted, ClaimSide::Holds);
            let first = holders.iter().min_by_key(|cell| cell.turn).and_then(|it| it.seat.as_ref());
            let first_name = first.map(|seat| names.with_role(seat)).unwrap_or_default();

            let mut summary = describe_agreement(agreement, counted.len(), &first_name);
            if first.is_some_and(|seat| !speakers.contains(seat)) {
                summary += "; the contrarian raised it";
            }
            if claim.decisive {
                summary += "; decides the answer";
            }
            if claim.cells.iter().any(|cell| cell.seat.is_none()) {
                summary += "; the judge also cited a reply that does not exist";
            }
            let cells = seats.iter().map(|seat| seat_cell(transcript, claim, seat)).collect();
            ClaimRow { claim: claim.clone(), agreement, summary, cells }
        };
        let rows = verdict.claims.iter().map(row).collect();
        Self { seats, rows }
    }
}

fn seat_cell(transcript: &Transcript, claim: &Claim, seat: &SeatId) -> ClaimTableCell {
    let evidence = claim.evidence_of(seat);
    let kind = match evidence {
        None if transcript.turns().all(|turn| turn.seat != *seat) => SeatClaimPosition::Absent,
        None => SeatClaimPosition::DidNotSay,
        Some(ClaimEvidence { found: false, .. }) => SeatClaimPosition::Unverified,
        Some(ClaimEvidence { stand: ClaimSide::Holds, .. }) => SeatClaimPosition::Agrees,
        Some(ClaimEvidence { stand: ClaimSide::Disputes, .. }) => SeatClaimPosition::Disagrees,
    };
    ClaimTableCell { kind, cell: evidence.cloned() }
}

fn describe_agreement(agreement: ClaimAgreementLevel, seats: usize, first_holder: &str) -> String {
    match agreement {
        ClaimAgreementLevel::Disputed => "They disagree".to_owned(),
        ClaimAgreementLevel::AllBlind => "All agree, independently".to_owned(),
        ClaimAgreementLevel::AllAfterReading => {
            "All agree, some after reading the others".to_owned()
        }
        ClaimAgreementLevel::Several(holders) => format!("{holders} of {seats} agree"),
        ClaimAgreementLevel::OneSeat => format!("Only {first_holder} said this"),
        ClaimAgreementLevel::Rejected => "No model agrees".to_owned(),
        ClaimAgreementLevel::Unchecked => "Unverified".to_owned(),
    }
}
