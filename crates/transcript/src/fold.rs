//! Folds a session's log of events into a [`Transcript`], which is the session's current state.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{DatedPage, LookUpTexts, PendingQuestionToSeat};
use protocol::{
    AgentsOrBudgetUpdate, ContextMode, ControlRequest, Document, Event, FailureKind, LogEntry,
    ModeDescription, Pause, Seat, SeatId, SessionId, SessionSpec, SessionState, Spend, Turn,
    Verdict, WebSearch, WorkspaceSnapshot,
};

/// A turn that has started and not ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnfinishedTurn {
    pub attempt: i64,
    pub number: u32,
    pub round: u32,
    pub seat: SeatId,
    pub since: Timestamp,
}

impl UnfinishedTurn {
    /// Whether this turn is a quick reply to a question, and so is not part of the argument.
    pub fn is_answer(&self) -> bool {
        self.round == PendingQuestionToSeat::ROUND
    }
}

/// The state of a session, computed by applying the events of its log in order.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Transcript {
    pub id: SessionId,
    /// The session's spec, with all amendments applied.
    pub spec: SessionSpec,
    pub mode: Arc<ModeDescription>,
    pub created_at: Timestamp,
    /// The time at which the session's last event was stored.
    pub updated_at: Timestamp,
    /// The sequence number of the last event that was applied.
    pub seq: i64,
    pub state: SessionState,
    /// The events that a reader sees, in reading order.
    pub entries: Vec<LogEntry>,
    pub open: Vec<UnfinishedTurn>,
    /// For each turn number, the sequence number of the event that began the turn's last attempt.
    /// The turn's seat had been sent only the events before that one.
    pub started: BTreeMap<u32, i64>,
    pub files: BTreeMap<String, WorkspaceSnapshot>,
    /// The web pages that seats have read, oldest first.
    pub pages: Vec<DatedPage>,
    /// The seats' web searches. Pages do not show them from here, so they are not sent to a browser.
    #[serde(skip)]
    pub searches: Vec<WebSearch>,
    #[serde(skip)]
    pub texts: LookUpTexts,
    pub spend: Spend,
    pub spend_by_seat: BTreeMap<SeatId, Spend>,
    /// A pause or stop that has been requested and has not taken effect yet.
    pub control_request: Option<ControlRequest>,
    wrap_up_asked: bool,
    /// The round that the session was in when it last started or was continued.
    pub from_round: u32,
    /// The sequence number of the event that last continued the session. A concession or verdict
    /// before that event no longer applies.
    pub continued_at: i64,
    /// The last round after which an interactive session has been told to continue.
    pub guided_through: u32,
    /// Whether the session has paused for guidance and no turn has started since.
    asked_for_guidance: bool,
    /// The sequence number of the event after which the judge's work is current. Any judge's turn
    /// or verdict up to that event belongs to an earlier attempt at judging.
    pub judged_until: i64,
    /// The sequence number of the event at which the session last failed, stopped or finished.
    pub halted_at: i64,
    pub open_question: Option<PendingQuestionToSeat>,
    /// The text that the session's owner has saved about themselves for the models to read. It is
    /// not stored in the log, so it is set only in the worker that runs the session.
    #[serde(skip)]
    pub personal_background: Option<String>,
}

impl Transcript {
    /// Builds a transcript from `log`, or returns `None` if the log does not begin with
    /// [`Event::Created`]. `modes::fold` supplies `describe`, which looks up the session's mode.
    pub fn fold(
        id: SessionId,
        log: impl IntoIterator<Item = LogEntry>,
        describe: impl FnOnce(&SessionSpec) -> Arc<ModeDescription>,
    ) -> Option<Self> {
        let mut log = log.into_iter();
        let LogEntry { seq, at, event: Event::Created { spec } } = log.next()? else { return None };
        let mut transcript = Self {
            id,
            mode: describe(&spec),
            spec: *spec,
            created_at: at,
            updated_at: at,
            seq,
            state: SessionState::Queued,
            entries: Vec::new(),
            open: Vec::new(),
            started: BTreeMap::new(),
            files: BTreeMap::new(),
            pages: Vec::new(),
            searches: Vec::new(),
            texts: LookUpTexts::default(),
            spend: Spend::default(),
            spend_by_seat: BTreeMap::new(),
            control_request: None,
            wrap_up_asked: false,
            from_round: 1,
            continued_at: 0,
            asked_for_guidance: false,
            guided_through: 0,
            judged_until: 0,
            halted_at: 0,
            open_question: None,
            personal_background: None,
        };
        for entry in log {
            transcript.apply(entry);
        }
        Some(transcript)
    }

    /// Applies the next event. An event that has already been applied is ignored.
    pub fn apply(&mut self, entry: LogEntry) {
        if entry.seq <= self.seq {
            return;
        }
        self.seq = entry.seq;
        self.updated_at = entry.at;
        if let Some((seat, usage)) = entry.event.usage() {
            self.spend.add(usage);
            self.spend_by_seat.entry(seat.clone()).or_default().add(usage);
        }
        let mut insert_index = self.entries.len();
        match &entry.event {
            Event::Created { .. } => return,
            Event::State { state } => return self.enter_state(state),
            Event::Requested { control_request } => return self.apply_request(*control_request),
            Event::TurnStarted { number, round, seat } => {
                self.asked_for_guidance = false;
                self.started.insert(*number, entry.seq);
                self.open.retain(|open| open.number != *number);
                self.open.push(UnfinishedTurn {
                    attempt: entry.seq,
                    number: *number,
                    round: *round,
                    seat: seat.clone(),
                    since: entry.at,
                });
                self.open.sort_by_key(|open| open.number);
                return;
            }
            Event::FilesSaved { workspace, snapshot } => {
                self.files.insert(workspace.clone(), snapshot.clone());
                return;
            }
            Event::Searched { search, .. } => return self.searches.push(search.clone()),
            Event::PageSaved { page } => {
                return self.pages.push(DatedPage { page: page.clone(), saved_at: entry.at });
            }
            Event::TurnFinished { turn } => {
                self.open.retain(|open| open.number != turn.number);
                let is_later_turn = |entry: &LogEntry| matches!(&entry.event, Event::TurnFinished { turn: t } if t.number > turn.number);
                insert_index = self.entries.iter().position(is_later_turn).unwrap_or(insert_index);
            }
            Event::TurnFailed { number, .. } => self.open.retain(|open| open.number != *number),
            Event::Amended { amendment } => self.amend(amendment),
            Event::Continued { rounds, .. } => {
                self.spec.rounds = *rounds;
                self.from_round = self.round().max(1);
                self.guided_through = self.round();
                self.continued_at = entry.seq;
                self.judged_until = entry.seq;
                self.wrap_up_asked = false;
            }
            Event::Rebuttal { round, .. } => {
                self.spec.rounds = *round;
                self.judged_until = entry.seq;
            }
            Event::Asked { .. } | Event::Answered { .. } => self.apply_question(&entry.event),
            Event::Forked { .. } => {
                self.spend = Spend::default();
                self.spend_by_seat.clear();
                self.open_question = None;
                self.guided_through = self.round();
            }
            Event::SeatSkipped { seat, round, .. } => {
                // The turn's number passes to the next turn, which must not inherit the attempt.
                let is_skipped =
                    |open: &mut UnfinishedTurn| open.seat == *seat && open.round == *round;
                for skipped in self.open.extract_if(.., is_skipped) {
                    self.started.remove(&skipped.number);
                }
            }
            Event::Summarised { .. }
            | Event::Abridged { .. }
            | Event::Verdict { .. }
            | Event::Checked { .. }
            | Event::Pooled { .. }
            | Event::Setup { .. }
            | Event::Proved { .. }
            | Event::Retested { .. }
            | Event::Dismissed { .. }
            | Event::ContextAdded { .. }
            | Event::Imported { .. }
            | Event::Note { .. } => {}
        }
        self.entries.insert(insert_index, entry);
    }

    fn enter_state(&mut self, state: &SessionState) {
        self.open.clear();
        // A pause or stop request survives a change of worker, and is cleared once the session
        // halts.
        if !state.is_active() {
            self.control_request = None;
        }
        // A pending question to one seat is kept after a crash, because the model call that answers
        // it may already have been paid for.
        if !state.is_active() && *state != SessionState::Interrupted {
            self.open_question = None;
        }
        if matches!(state, SessionState::Paused { reason: Pause::Guidance }) {
            self.asked_for_guidance = true;
        }
        // After an unreadable verdict, the judge is asked again from scratch when the session
        // resumes.
        if matches!(state, SessionState::Failed { failure, .. } if failure.kind == FailureKind::Unreadable)
        {
            self.judged_until = self.seq;
        }
        if matches!(
            state,
            SessionState::Failed { .. } | SessionState::Stopped | SessionState::Completed { .. }
        ) {
            self.halted_at = self.seq;
        }
        self.state = state.clone();
    }

    fn apply_request(&mut self, control_request: ControlRequest) {
        match control_request {
            ControlRequest::Pause | ControlRequest::Stop => {
                self.control_request = Some(control_request)
            }
            ControlRequest::GoOn => {
                self.control_request = None;
                // A review that was told to skip to its result still has work left, and rounds
                // cannot be added to it. Resuming it therefore cancels that request.
                if !self.mode.can_continue() {
                    self.wrap_up_asked = false;
                }
                let has_note = self
                    .entries
                    .last()
                    .is_some_and(|last| matches!(last.event, Event::Note { .. }));
                if self.state == (SessionState::Paused { reason: Pause::Guidance })
                    || (self.asked_for_guidance && has_note)
                {
                    self.guided_through = self.round();
                }
            }
            ControlRequest::WrapUp => {
                self.control_request = None;
                self.wrap_up_asked = true;
                self.mode.seat_judge(&mut self.spec, None);
                if self.verdict_after(self.judged_until).is_some() {
                    self.judged_until = self.seq;
                }
            }
        }
    }

    fn amend(&mut self, AgentsOrBudgetUpdate { seats, budget }: &AgentsOrBudgetUpdate) {
        for seat in &mut self.spec.seats {
            if let Some(agent) = seats.get(&seat.id) {
                seat.agent = agent.clone();
            }
        }
        let judge = seats.get(&SeatId::Judge).cloned();
        if judge.is_some() || self.spec.judge().is_some() {
            self.mode.seat_judge(&mut self.spec, judge);
        }
        self.spec.budget.usd = budget.usd.or(self.spec.budget.usd);
        self.spec.budget.tokens = budget.tokens.or(self.spec.budget.tokens);
    }

    /// Returns all the session's context documents, in the order in which they were added.
    pub fn documents(&self) -> impl Iterator<Item = &Document> {
        self.spec.context.iter().chain(self.entries.iter().flat_map(|it| it.event.documents()))
    }

    /// Returns the context documents that are sent to seats, which is none if context is turned
    /// off.
    pub fn sent_documents(&self) -> impl Iterator<Item = &Document> {
        self.documents().filter(|_| self.spec.context_mode != ContextMode::None)
    }

    /// Returns every finished turn, including the judge's, each with the `seq` that stored it.
    pub fn all_turns(&self) -> impl DoubleEndedIterator<Item = (i64, &Turn)> {
        self.entries.iter().filter_map(|entry| match &entry.event {
            Event::TurnFinished { turn } => Some((entry.seq, &**turn)),
            _ => None,
        })
    }

    /// Returns the seats' turns in the rounds. It leaves out the judge's turns, and replies to
    /// questions that were put to one seat after the session ended.
    pub fn turns(&self) -> impl DoubleEndedIterator<Item = &Turn> {
        self.entries.iter().filter_map(|entry| entry.event.spoken_turn())
    }

    /// Returns the seats that speak in every round.
    pub fn speakers(&self) -> impl Iterator<Item = &Seat> {
        self.mode.speakers(&self.spec)
    }

    /// Whether a verdict is being written.
    pub fn is_judging(&self) -> bool {
        self.open.iter().any(|open| open.seat == SeatId::Judge && !open.is_answer())
    }

    /// Returns the latest round in which any seat has spoken, or 0 before the first turn.
    pub fn round(&self) -> u32 {
        self.turns().next_back().map_or(0, |turn| turn.round)
    }

    /// Whether the session is being wrapped up, which means skipping its remaining rounds and going
    /// to the verdict. A request to wrap up takes effect only after the first turn.
    pub fn is_wrapping_up(&self) -> bool {
        self.wrap_up_asked && self.round() > 0
    }

    /// Returns the turn in which a seat conceded and so ended the argument, if there is one.
    pub fn concession(&self) -> Option<&Turn> {
        let is_current_concession =
            |(seq, turn): &(i64, &Turn)| turn.conceded && *seq > self.continued_at;
        self.all_turns().find(is_current_concession).map(|(_, turn)| turn)
    }

    /// Returns the session that this one was forked from, and the number of the last inherited
    /// turn.
    pub fn parent(&self) -> Option<(&SessionId, u32)> {
        self.entries.iter().rev().find_map(|entry| match &entry.event {
            Event::Forked { parent, turn } => Some((parent, *turn)),
            _ => None,
        })
    }

    pub fn spoke(&self, seat: &SeatId, round: u32) -> bool {
        self.turns().any(|turn| turn.round == round && turn.seat == *seat)
    }

    /// Returns the current verdict. It remains current while a replacement is being written.
    pub fn verdict(&self) -> Option<&Verdict> {
        self.verdict_after(self.continued_at)
    }

    pub fn verdict_after(&self, seq: i64) -> Option<&Verdict> {
        self.verdicts()
            .next_back()
            .filter(|(verdict_seq, _)| *verdict_seq > seq)
            .map(|(_, verdict)| verdict)
    }

    /// Returns every verdict, oldest first, each with the `seq` that stored it.
    pub fn verdicts(&self) -> impl DoubleEndedIterator<Item = (i64, &Verdict)> {
        self.entries.iter().filter_map(|entry| match &entry.event {
            Event::Verdict { verdict } => Some((entry.seq, &**verdict)),
            _ => None,
        })
    }

    /// Returns the verdicts that a follow-up or a later verdict has replaced, oldest first.
    pub fn earlier_verdicts(&self) -> Vec<(i64, &Verdict)> {
        let mut all: Vec<_> = self.verdicts().collect();
        all.pop_if(|(seq, _)| *seq > self.continued_at);
        all
    }

    /// Returns the latest verdict before the follow-up at event `seq`, or `None` if another
    /// follow-up or a quick reply lies between the two.
    pub fn verdict_asked_about(&self, seq: i64) -> Option<&Verdict> {
        let before = self.entries.iter().rev().filter(|entry| entry.seq < seq);
        let mut since_follow_up = before.take_while(|entry| {
            !matches!(
                entry.event,
                Event::Continued { follow_up: Some(_), .. } | Event::Answered { .. }
            )
        });
        since_follow_up.find_map(|entry| match &entry.event {
            Event::Verdict { verdict } => Some(&**verdict),
            _ => None,
        })
    }

    pub fn follow_up(&self) -> Option<&str> {
        self.entries.iter().rev().find_map(|entry| match &entry.event {
            Event::Continued { follow_up, .. } => follow_up.as_deref(),
            _ => None,
        })
    }

    /// Whether no seat spoke between the last follow-up before event `seq` and that event.
    pub fn is_follow_up_unanswered_at(&self, seq: i64) -> bool {
        let before = || self.entries.iter().filter(|entry| entry.seq < seq);
        let asked = before()
            .rfind(|entry| matches!(entry.event, Event::Continued { follow_up: Some(_), .. }));
        asked.is_some_and(|asked| {
            !before().any(|entry| entry.seq > asked.seq && entry.event.spoken_turn().is_some())
        })
    }

    /// Returns the current question, which is the latest follow-up or else the topic.
    pub fn question(&self) -> &str {
        self.follow_up().unwrap_or(&self.spec.topic)
    }

    /// Returns the turn that holds the last draft in the critique mode, or the reply in the prompt
    /// mode.
    pub fn result(&self) -> Option<&Turn> {
        let author = self.spec.seat_in(self.mode.result_author()?)?;
        self.turns().rfind(|turn| turn.seat == author.id)
    }

    /// Returns the critic's reply to the last draft, if the session has finished and the critic did
    /// not concede.
    pub fn objections(&self) -> Option<&Turn> {
        let draft = self.result()?;
        let last = self.turns().next_back()?;
        let has_ended = matches!(self.state, SessionState::Completed { .. });
        (has_ended && last.number > draft.number && !last.conceded).then_some(last)
    }

    /// Returns whether the session's `--check` command passed, and its output. Returns `None` if
    /// the command has not run since the last turn.
    pub fn check_result(&self) -> Option<(bool, &str)> {
        let since = self
            .entries
            .iter()
            .rev()
            .take_while(|entry| !matches!(entry.event, Event::TurnFinished { .. }));
        since.into_iter().find_map(|entry| match &entry.event {
            Event::Checked { passed, output } => Some((*passed, output.as_str())),
            _ => None,
        })
    }

    /// Returns a sentence that explains the session's state. The round limit is not mentioned for a
    /// mode with a fixed number of rounds.
    pub fn explain_state(&self) -> String {
        match self.state {
            SessionState::Completed { ending: protocol::Ending::Rounds, .. }
                if self.mode.has_fixed_rounds =>
            {
                "Finished.".to_owned()
            }
            SessionState::Paused { reason: protocol::Pause::Budget }
                if self.spec.budget.usd.is_some() && self.spend.assumed_usd > 0.0 =>
            {
                let assumed = self.spend.assumed_usd;
                format!("{} Calls of unknown price count as ${assumed:.2}.", self.state.explain())
            }
            _ => self.state.explain(),
        }
    }

    /// Whether the last attempt at turn `number` began in this session and was never recorded as ended.
    pub fn has_abandoned_attempt(&self, number: u32) -> bool {
        let Some(started_at) = self.started.get(&number) else { return false };
        let ends_attempt = |event: &Event| match event {
            Event::TurnFailed { number: failed, .. } => *failed == number,
            Event::TurnFinished { turn } | Event::Answered { turn, .. } => turn.number == number,
            Event::Forked { .. } => true,
            _ => false,
        };
        !self.entries.iter().any(|entry| entry.seq > *started_at && ends_attempt(&entry.event))
    }

    pub fn over_budget(&self) -> bool {
        self.spec.budget.is_used_up_by(&self.spend)
    }
}
