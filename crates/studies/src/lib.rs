//! Builds and scores the trials (single sessions) of sweeps and evals, and summarises the scores. A
//! sweep runs one task on several models, and an eval compares methods of answering questions whose
//! answers are known. This crate does no I/O.

mod answers;
mod arithmetic;
mod arms;
mod questions;
mod report;
mod requests;
mod score;
mod spreadsheet;
mod statistics;

pub use self::{
    answers::final_answer,
    arithmetic::arithmetic,
    arms::{ARMS, calls_per_question, trials_of},
    questions::{read_question_rows, read_questions},
    report::{TrialProgress, report},
    requests::{eval_council, eval_panel, sweep_trial},
    score::{TrialScore, score},
    spreadsheet::{table_to_csv, to_csv},
};
