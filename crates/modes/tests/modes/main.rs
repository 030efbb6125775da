#![allow(clippy::unwrap_used)]

mod answers;
mod council;
mod follow_ups;
mod prompts;
mod quotations;
mod requests;
mod review;
mod rules;
mod sources;
mod streaming;
mod table;
mod verdicts;
