//! Reads a review's log to work out which tasks each seat has finished and which remain.

use protocol::{
    Change, Event, Failure, FailureKind, LogEntry, SeatId, SessionSpec, SessionState, Turn,
};

/// A borrowed view of the parts of a review's transcript that this crate needs.
#[derive(Clone, Copy)]
pub struct BorrowedReviewTranscript<'a> {
    pub spec: &'a SessionSpec,
    pub change: &'a Change,
    /// The log entries in reading order, which is not always the order in which they happened.
    pub entries: &'a [LogEntry],
    /// The state of the review itself, ignoring any follow-up question that is being answered.
    pub state: &'a SessionState,
    /// The sequence number of the event at which the review last failed, stopped or finished.
    pub halted_at: i64,
    pub is_wrapping_up: bool,
}

/// Whether a turn finds faults or checks findings, and in which part of the change. The log stores
/// a stage as a round number, so each part takes two rounds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FindOrCheckStep {
    Find { part: u32 },
    Check { part: u32 },
}

impl FindOrCheckStep {
    pub fn of_round(round: u32) -> Self {
        let part = round.div_ceil(2);
        if round % 2 == 1 { Self::Find { part } } else { Self::Check { part } }
    }

    pub fn round(self) -> u32 {
        match self {
            Self::Find { part } => 2 * part - 1,
            Self::Check { part } => 2 * part,
        }
    }

    pub fn part(self) -> u32 {
        let (Self::Find { part } | Self::Check { part }) = self;
        part
    }

    /// Returns a progress label, such as `Checking, part 2 of 3`.
    pub fn describe(self, parts: u32) -> String {
        let doing = match self {
            Self::Find { .. } => "Reading",
            Self::Check { .. } => "Checking",
        };
        if parts > 1 { format!("{doing}, part {} of {parts}", self.part()) } else { doing.into() }
    }
}

/// A step that a seat still has to complete: finding faults, or checking findings, in one portion
/// of the change.
pub(crate) struct PendingFindOrCheckStep<'a> {
    pub seat: &'a SeatId,
    pub stage: FindOrCheckStep,
    /// The failure of the last attempt, if it failed, with the `seq` of the event that ended it.
    pub failed: Option<(i64, Failure)>,
}

impl<'a> BorrowedReviewTranscript<'a> {
    /// Returns the log entries in the order in which they happened.
    pub(crate) fn events(&self) -> Vec<&'a LogEntry> {
        let mut events: Vec<&LogEntry> = self.entries.iter().collect();
        events.sort_by_key(|entry| entry.seq);
        events
    }

    pub(crate) fn turns(&self) -> impl Iterator<Item = &'a Turn> + use<'a> {
        self.entries.iter().filter_map(|entry| entry.event.spoken_turn())
    }

    /// Returns the turns that looked for faults in the portion of the change numbered `part`, and
    /// whose findings have not yet been merged into the review's list by a `Pooled` event.
    pub(crate) fn unpooled_turns(&self, part: u32) -> Vec<&'a Turn> {
        let pooled_at = self.entries.iter().filter_map(|entry| match entry.event {
            Event::Pooled { part: pooled, .. } if pooled == part => Some(entry.seq),
            _ => None,
        });
        let pooled_at = pooled_at.max().unwrap_or(0);
        let later = self.entries.iter().filter(|entry| entry.seq > pooled_at);
        let turns = later.filter_map(|entry| entry.event.spoken_turn());
        turns
            .filter(|turn| FindOrCheckStep::of_round(turn.round) == FindOrCheckStep::Find { part })
            .collect()
    }

    pub(crate) fn has_read(&self, seat: &SeatId, part: u32) -> bool {
        self.turns().any(|turn| {
            turn.seat == *seat
                && FindOrCheckStep::of_round(turn.round) == FindOrCheckStep::Find { part }
                && reply_problem(turn).is_none()
        })
    }

    /// Returns the steps of finding faults and checking findings that the seats have yet to
    /// complete, in the order in which they should run.
    pub(crate) fn tasks(&self, ledger: &crate::FindingLedger) -> Vec<PendingFindOrCheckStep<'a>> {
        let seats = || self.spec.seats.iter().map(|seat| &seat.id);
        let mut tasks = Vec::new();
        for part in 1..=self.change.parts() {
            let has_files = self.change.files.iter().any(|file| file.part == part);
            let finders = seats().filter(|seat| has_files && !self.has_read(seat, part));
            tasks.extend(finders.map(|seat| self.task(seat, FindOrCheckStep::Find { part })));
            let checkers = seats().filter(|seat| ledger.awaiting(seat, part).next().is_some());
            tasks.extend(checkers.map(|seat| self.task(seat, FindOrCheckStep::Check { part })));
        }
        tasks
    }

    fn task(&self, seat: &'a SeatId, stage: FindOrCheckStep) -> PendingFindOrCheckStep<'a> {
        let outcomes = self.entries.iter().filter_map(|entry| {
            let failure = match &entry.event {
                Event::SeatSkipped { seat: skipped, round, failure }
                    if skipped == seat && *round == stage.round() =>
                {
                    Some(failure.clone())
                }
                Event::TurnFinished { turn }
                    if turn.seat == *seat && turn.round == stage.round() =>
                {
                    let unreadable = |problem| format!("The reply {problem}.");
                    reply_problem(turn)
                        .map(|it| Failure::new(FailureKind::Unreadable, unreadable(it)))
                }
                _ => return None,
            };
            Some((entry.seq, failure))
        });
        let last = outcomes.max_by_key(|(seq, _)| *seq);
        PendingFindOrCheckStep {
            seat,
            stage,
            failed: last.and_then(|(seq, failure)| Some((seq, failure?))),
        }
    }
}

/// Returns the reason why the reply in `turn` is unusable, or `None` if it is usable.
pub(crate) fn reply_problem(turn: &Turn) -> Option<&str> {
    turn.review.as_ref()?.problem.as_deref()
}
