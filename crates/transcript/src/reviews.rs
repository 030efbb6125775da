//! Adapts a transcript to the types of the `review` crate.

use review::{BorrowedReviewTranscript, FindOrCheckStep, ReviewResults};

use crate::Transcript;

impl Transcript {
    /// Returns the `review` crate's view of this session, or `None` if the session is not a review.
    pub fn as_review(&self) -> Option<BorrowedReviewTranscript<'_>> {
        let state =
            self.open_question.as_ref().map_or(&self.state, |question| &question.state_before);
        Some(BorrowedReviewTranscript {
            spec: &self.spec,
            change: self.spec.change.as_deref()?,
            entries: &self.entries,
            state,
            halted_at: self.halted_at,
            is_wrapping_up: self.is_wrapping_up(),
        })
    }

    /// Returns a review's report, in which the seats are called by their models' names.
    pub fn review(&self) -> Option<ReviewResults> {
        let session = self.as_review()?;
        let names = self.model_names();
        Some(ReviewResults::of(&session, |seat| names.model(seat)))
    }

    /// Returns a round's heading, such as `Round 2`. In a review, the heading says what the seats
    /// do in that round.
    pub fn round_name(&self, round: u32) -> String {
        match self.as_review() {
            Some(session) => FindOrCheckStep::of_round(round).describe(session.change.parts()),
            None => format!("Round {round}"),
        }
    }
}
