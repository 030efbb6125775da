//! `/runners`, and each sweep's and eval's results at `/studies/:id`.

mod plot;
pub mod runners;
pub mod study;
