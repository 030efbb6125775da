//! The [`Transcript`] that a session's log folds into, and everything that is derived from it: the
//! answer, the report for scripts, and the exports. This crate does no I/O, and also runs in the
//! browser.
//!
//! [`SessionReport`] is a stable format that scripts rely on. The other types pass only between a server
//! and the pages of the same build, so they may change freely.

mod answer;
mod answer_markdown;
mod claims;
mod counts;
mod decision_record;
mod draft;
mod fold;
mod import;
mod looked_up;
mod markdown;
mod names;
mod questions;
mod report;
mod reviews;
mod seats;
mod synthesis;

pub use self::{
    answer::{
        Disagreement, FinalAnswer, Footnote, SectionAfterAnswer, plain_mark, with_footnote_marks,
    },
    answer_markdown::{ClaimsVerbosity, votes_markdown},
    claims::{ClaimRow, ClaimTable, ClaimTableCell, SeatClaimPosition},
    draft::{PartialReplies, PartialReply, SeatActivity},
    fold::{Transcript, UnfinishedTurn},
    looked_up::{DatedPage, LookUpTexts, StoredFile, StoredFiles, has_web},
    names::ModelNamesBySeat,
    questions::{PendingQuestionToSeat, QuestionToSeatWithAnswer},
    report::{NoteBetweenTurns, SeatWithSpend, SessionReport},
};
