//! A review of a change.
//!
//! Every seat reads each part of the change. Code places what they report, and each finding goes to
//! another seat to be refuted. Findings are pooled and never voted on, because most real faults are
//! found by one reviewer alone.
//!
//! | Module | Job |
//! |---|---|
//! | [`ledger`] | The only code that changes a finding |
//! | `report` | Where a review stands, and whether it passes a gate |
//! | `source` | Reading a change from git, patches and files |
//! | `steps`, `prompts`, `replies` | Which seats are asked, what they are sent, and reading what they write |
//! | `code` | Looking up quoted lines |
//!
//! The first two also run in the browser. The rest need the feature `run`.

#[cfg(feature = "run")]
mod code;
pub mod ledger;
#[cfg(feature = "run")]
pub mod prompts;
#[cfg(feature = "run")]
pub mod replies;
mod report;
mod session;
#[cfg(feature = "run")]
pub mod source;
#[cfg(feature = "run")]
pub mod steps;

#[cfg(feature = "run")]
pub use self::code::Files;
pub use self::{
    ledger::Ledger,
    report::{Outcome, Remark, Review, ReviewReport, details, is_minor, severity_label},
    session::{Session, Stage},
};
