//! The pages for comparing models. `/runners` manages runners (subagent definitions pinned to one
//! model). `/studies` starts and lists studies (batches of sessions to compare), and `/studies/:id`
//! shows the results of one.

mod plot;
pub mod runners;
#[cfg(feature = "ssr")]
pub mod studies;
pub mod study;
