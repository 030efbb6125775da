//! The modes, and the rules and prompts that they share.
//!
//! A mode is a folder with an implementation of [`ModeRules`], which describes the mode and supplies
//! the prompts for its seats. The next step is a pure function of that description and the
//! transcript so far. No state is kept between calls, so resuming a session is the same as running
//! it.

mod attachment;
mod automatic_seats;
mod builtin;
mod concession;
mod fit;
mod fork;
mod paths;
mod planning;
mod prompts;
mod question;
mod registry;
mod reply;
mod rounds;
mod seating;
mod sources;
mod stance;
mod step;
mod turns;
mod upgrade;
mod verdict;
mod wording;

use tags::{blocks, markup};

pub use self::{
    attachment::{decision_document, session_document},
    automatic_seats::AutomaticSeats,
    blocks::TaggedBlockFilter,
    builtin::{council, critique, debate, panel, prompt, review},
    fit::{TranscriptShortening, shrink, summary_message, summary_system},
    fork::{fork_log, fork_rounds},
    planning::{PlannedCall, planned_calls},
    prompts::{ContextAlreadySentToSeat, SeatTools, TurnPromptMessage, message, system},
    registry::{ModeRules, all, describe, find, fold, register, spec_for},
    reply::{block_filter, opening_turn, read_turn, turn_event},
    seating::{MAX_LISTED_MODELS, default_backends, fill_seats},
    sources::split_at_quotation,
    step::{can_continue_without, conclusion, has_turns_left, likely_next, next},
    turns::{NextStep, SeatPrompt, TurnRequest},
    upgrade::upgrade_log,
    verdict::{StreamingAnswerFilter, conclude, last_judge_reply},
    wording::{fill, follow_up},
};
