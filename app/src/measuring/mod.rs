//! The `/runners` page, and the results of each sweep or eval at `/studies/:id`.

mod plot;
pub mod runners;
pub mod study;
