//! The modes, and the rules and prompts that they share.
//!
//! A mode is a folder with an implementation of [`Rules`], which describes the mode and supplies
//! the prompts for its seats. The next step is a pure function of that description and the
//! transcript so far. No state is kept between calls, so resuming a session is the same as running
//! it.

mod attachment;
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
mod verdict;
mod wording;

use tags::{blocks, markup};

pub use self::{
    attachment::{decision_document, session_document},
    blocks::BlockFilter,
    builtin::{council, critique, debate, panel, prompt, review},
    fit::{Shrink, shrink, summary_message, summary_system},
    fork::{fork_log, fork_rounds},
    planning::{PlannedCall, planned_calls},
    prompts::{Message, SeatTools, Seen, message, system},
    registry::{Rules, all, apply, describe, find, fold, register, spec_for},
    reply::{block_filter, opening_turn, read_turn, read_turn_with, turn_event},
    seating::{MAX_LISTED, fill_seats, usual_backends},
    sources::split_at_quotation,
    step::{can_go_on_without, conclusion, has_turns_left, likely_next, next},
    turns::{Next, SeatPrompt, TurnRequest},
    verdict::{AnswerStream, conclude, judges_text},
    wording::{fill, follow_up},
};
