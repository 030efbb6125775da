//! Code review of a change by several models.
//!
//! Every seat reads each part of the change. This crate locates the lines that each finding quotes,
//! and passes the finding to another seat, which tries to refute it. Findings are pooled and never
//! voted on, because most real faults are found by only one reviewer.
//!
//! | Module | Job |
//! |---|---|
//! | [`ledger`] | The only code that changes a finding |
//! | `report` | A review's results, and whether it passes a gate |
//! | `source` | Reading a change from git, patches and files |
//! | `steps`, `prompts`, `replies` | Choosing the next seats, prompting them and parsing their replies |
//! | `proof` | A finding's test and patch |
//! | `code` | Looking up quoted lines |
//!
//! `ledger` and `report` also run in the browser. The other modules need the feature `run`.

#[cfg(feature = "run")]
mod code;
pub mod ledger;
#[cfg(feature = "run")]
pub mod prompts;
#[cfg(feature = "run")]
pub mod proof;
#[cfg(feature = "run")]
pub mod replies;
mod report;
mod session;
#[cfg(feature = "run")]
pub mod source;
#[cfg(feature = "run")]
pub mod steps;

#[cfg(feature = "run")]
pub use self::code::FileReader;
pub use self::{
    ledger::FindingLedger,
    report::{
        MergeGateOutcome, ProofBlock, ReplyThatReportedNothing, ReviewReport, ReviewResults,
        details, is_folded, is_minor, proof_blocks, proof_summary, severity_label,
    },
    session::{BorrowedReviewTranscript, FindOrCheckStep},
};
