//! The pages for comparing models. `/runners` manages runners (subagent definitions pinned to one
//! model), and `/studies/:id` shows the results of a study (a batch of sessions to compare).

mod plot;
pub mod runners;
pub mod study;
