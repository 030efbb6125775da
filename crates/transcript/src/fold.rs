//! A session's log, folded into what is true of it now.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::OpenQuestion;
use protocol::{
    Amendment, ContextMode, ControlRequest, Document, Event, FailureKind, LogEntry,
    ModeDescription, Pause, Seat, SeatId, SessionId, Spec, Spend, State, Turn, Verdict,
    WorkspaceSnapshot,
};

/// A turn that has started and not ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenTurn {
    pub attempt: i64,
    pub number: u32,
    pub round: u32,
    pub seat: SeatId,
    pub since: Timestamp,
}

impl OpenTurn {
    /// Whether it answers a question, and is no part of the argument.
    pub fn is_answer(&self) -> bool {
        self.round == OpenQuestion::ROUND
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Transcript {
    pub id: SessionId,
    /// As amended.
    pub spec: Spec,
    pub mode: Arc<ModeDescription>,
    pub created_at: Timestamp,
    /// When its last event was stored.
    pub updated_at: Timestamp,
    /// The last event folded in.
    pub seq: i64,
    pub state: State,
    /// The events that a reader sees, in reading order.
    pub entries: Vec<LogEntry>,
    pub open: Vec<OpenTurn>,
    /// By turn, the event that began its last attempt. The turn has read what came before that.
    pub started: BTreeMap<u32, i64>,
    pub files: BTreeMap<String, WorkspaceSnapshot>,
    pub spend: Spend,
    pub spend_by_seat: BTreeMap<SeatId, Spend>,
    /// A pause or stop that has been asked for and has not happened yet.
    pub control_request: Option<ControlRequest>,
    wrap_up_asked: bool,
    /// The round that the session was in when it last started or was continued.
    pub from_round: u32,
    /// The event that last continued the session. No concession or verdict before it still stands.
    pub continued_at: i64,
    /// An interactive session has been told to go on past this round.
    pub guided_through: u32,
    /// It has asked for guidance, and no turn has started since.
    asked_for_guidance: bool,
    /// Judges' turns up to this event belong to an earlier verdict.
    pub judged_until: i64,
    /// The event at which it last failed, stopped or finished.
    pub halted_at: i64,
    pub open_question: Option<OpenQuestion>,
    /// The owner's background. It is not in the log, and only the worker that runs the session has it.
    #[serde(skip)]
    pub personal_background: Option<String>,
}

impl Transcript {
    /// `None` if the log does not begin with [`Event::Created`]. `modes::fold` supplies `describe`.
    pub fn fold(
        id: SessionId,
        log: impl IntoIterator<Item = LogEntry>,
        describe: impl FnOnce(&Spec) -> Arc<ModeDescription>,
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
            state: State::Queued,
            entries: Vec::new(),
            open: Vec::new(),
            started: BTreeMap::new(),
            files: BTreeMap::new(),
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
        for recorded in log {
            transcript.apply(recorded);
        }
        Some(transcript)
    }

    /// Folds in the next event. One that has been seen already is ignored.
    pub fn apply(&mut self, mut recorded: LogEntry) {
        if recorded.seq <= self.seq {
            return;
        }
        self.seq = recorded.seq;
        self.updated_at = recorded.at;
        if let Some((seat, usage)) = recorded.event.usage() {
            self.spend.add(usage);
            self.spend_by_seat.entry(seat.clone()).or_default().add(usage);
        }
        // Verdicts were stored without a summary up to schema 11, and at first without their question.
        if let Event::Verdict { verdict } = &mut recorded.event {
            if verdict.question.is_empty() {
                verdict.question = self.question().to_owned();
            }
            if verdict.summary.is_empty() {
                verdict.summary = protocol::prose::summary(&verdict.answer.text).to_owned();
            }
        }
        let mut place = self.entries.len();
        match &recorded.event {
            Event::Created { .. } => return,
            Event::State { state } => return self.enter(state),
            Event::Requested { control_request } => return self.apply_request(*control_request),
            Event::TurnStarted { number, round, seat } => {
                self.asked_for_guidance = false;
                self.started.insert(*number, recorded.seq);
                self.open.retain(|open| open.number != *number);
                let number = *number;
                let round = *round;
                let seat = seat.clone();
                self.open.push(OpenTurn {
                    attempt: recorded.seq,
                    number,
                    round,
                    seat,
                    since: recorded.at,
                });
                return self.open.sort_by_key(|open| open.number);
            }
            Event::FilesSaved { workspace, snapshot } => {
                self.files.insert(workspace.clone(), snapshot.clone());
                return;
            }
            Event::TurnFinished { turn } => {
                self.open.retain(|open| open.number != turn.number);
                let later = |entry: &LogEntry| matches!(&entry.event, Event::TurnFinished { turn: t } if t.number > turn.number);
                place = self.entries.iter().position(later).unwrap_or(place);
            }
            Event::TurnFailed { number, .. } => self.open.retain(|open| open.number != *number),
            Event::Amended { amendment } => self.amend(amendment),
            Event::Continued { rounds, .. } => {
                self.spec.rounds = *rounds;
                self.from_round = self.round().max(1);
                self.guided_through = self.round();
                self.continued_at = recorded.seq;
                self.judged_until = recorded.seq;
                self.wrap_up_asked = false;
            }
            Event::Rebuttal { round, .. } => {
                self.spec.rounds = *round;
                self.judged_until = recorded.seq;
            }
            Event::Asked { .. } | Event::Answered { .. } => self.apply_question(&recorded.event),
            Event::Forked { .. } => {
                self.spend = Spend::default();
                self.spend_by_seat.clear();
                self.open_question = None;
                self.guided_through = self.round();
            }
            Event::SeatSkipped { .. }
            | Event::Summarised { .. }
            | Event::Abridged { .. }
            | Event::Verdict { .. }
            | Event::Checked { .. }
            | Event::Pooled { .. }
            | Event::Dismissed { .. }
            | Event::ContextAdded { .. }
            | Event::Imported { .. }
            | Event::Note { .. } => {}
        }
        self.entries.insert(place, recorded);
    }

    fn enter(&mut self, state: &State) {
        self.open.clear();
        // A wish outlives a change of worker, but not the halt that it asked for.
        if !state.is_active() {
            self.control_request = None;
        }
        // A question outlives a crash, since its answer may have been paid for.
        if !state.is_active() && *state != State::Interrupted {
            self.open_question = None;
        }
        self.asked_for_guidance |= *state == State::Paused { reason: Pause::Guidance };
        // The judge is asked afresh when the session is resumed.
        if matches!(state, State::Failed { failure, .. } if failure.kind == FailureKind::Unreadable)
        {
            self.judged_until = self.seq;
        }
        if matches!(state, State::Failed { .. } | State::Stopped | State::Completed { .. }) {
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
                // A review that was wrapped up has work left, and no other way to go on.
                self.wrap_up_asked &= self.mode.can_continue();
                let has_note = self
                    .entries
                    .last()
                    .is_some_and(|last| matches!(last.event, Event::Note { .. }));
                if self.state == (State::Paused { reason: Pause::Guidance })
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

    fn amend(&mut self, Amendment { seats, budget }: &Amendment) {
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

    /// All of its context, in the order in which it was given.
    pub fn documents(&self) -> impl Iterator<Item = &Document> {
        self.spec.context.iter().chain(self.entries.iter().flat_map(|it| it.event.documents()))
    }

    /// The context that seats are sent.
    pub fn sent_documents(&self) -> impl Iterator<Item = &Document> {
        self.documents().filter(|_| self.spec.context_mode != ContextMode::None)
    }

    /// Every finished turn, the judge's included, each with the `seq` that stored it.
    pub fn all_turns(&self) -> impl DoubleEndedIterator<Item = (i64, &Turn)> {
        self.entries.iter().filter_map(|entry| match &entry.event {
            Event::TurnFinished { turn } => Some((entry.seq, &**turn)),
            _ => None,
        })
    }

    /// The turns of the argument itself.
    pub fn turns(&self) -> impl DoubleEndedIterator<Item = &Turn> {
        self.entries.iter().filter_map(|entry| entry.event.spoken_turn())
    }

    /// The seats that speak in every round.
    pub fn speakers(&self) -> impl Iterator<Item = &Seat> {
        self.mode.speakers(&self.spec)
    }

    /// Whether a verdict is being written.
    pub fn is_judging(&self) -> bool {
        self.open.iter().any(|open| open.seat == SeatId::Judge && !open.is_answer())
    }

    /// The latest round in which anyone has spoken; 0 before the first turn.
    pub fn round(&self) -> u32 {
        self.turns().next_back().map_or(0, |turn| turn.round)
    }

    /// A wish to wrap up counts once there is something to wrap up.
    pub fn is_wrapping_up(&self) -> bool {
        self.wrap_up_asked && self.round() > 0
    }

    /// The turn that has ended the argument, if one has.
    pub fn concession(&self) -> Option<&Turn> {
        let stands = |(seq, turn): &(i64, &Turn)| turn.conceded && *seq > self.continued_at;
        self.all_turns().find(stands).map(|(_, turn)| turn)
    }

    /// The session that this is a fork of, and the last turn that it took from there.
    pub fn parent(&self) -> Option<(&SessionId, u32)> {
        self.entries.iter().rev().find_map(|entry| match &entry.event {
            Event::Forked { parent, turn } => Some((parent, *turn)),
            _ => None,
        })
    }

    pub fn spoke(&self, seat: &SeatId, round: u32) -> bool {
        self.turns().any(|turn| turn.round == round && turn.seat == *seat)
    }

    /// The verdict on the session as it stands. While another is being written, this one holds.
    pub fn verdict(&self) -> Option<&Verdict> {
        self.verdict_after(self.continued_at)
    }

    pub fn verdict_after(&self, seq: i64) -> Option<&Verdict> {
        self.verdicts().next_back().filter(|(at, _)| *at > seq).map(|(_, verdict)| verdict)
    }

    /// Every verdict, oldest first, each with the `seq` that stored it.
    pub fn verdicts(&self) -> impl DoubleEndedIterator<Item = (i64, &Verdict)> {
        self.entries.iter().filter_map(|entry| match &entry.event {
            Event::Verdict { verdict } => Some((entry.seq, &**verdict)),
            _ => None,
        })
    }

    /// Those that a follow-up or a later verdict has taken the place of, oldest first.
    pub fn earlier_verdicts(&self) -> Vec<(i64, &Verdict)> {
        let mut all: Vec<_> = self.verdicts().collect();
        all.pop_if(|(seq, _)| *seq > self.continued_at);
        all
    }

    /// The verdict that the follow-up at `seq` is the first to ask about, if there is one.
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

    /// What is being asked now: the latest follow-up, or else the topic.
    pub fn question(&self) -> &str {
        self.follow_up().unwrap_or(&self.spec.topic)
    }

    /// What a critique or a prompt has produced: the last draft, or the answer.
    pub fn result(&self) -> Option<&Turn> {
        let author = self.spec.seat_in(self.mode.result_author()?)?;
        self.turns().rfind(|turn| turn.seat == author.id)
    }

    /// The last word on the last draft, if the session has ended and that is no concession.
    pub fn objections(&self) -> Option<&Turn> {
        let draft = self.result()?;
        let last = self.turns().next_back()?;
        let has_ended = matches!(self.state, State::Completed { .. });
        (has_ended && last.number > draft.number && !last.conceded).then_some(last)
    }

    /// Whether the check passed, and its output, unless a turn has come since.
    pub fn checked(&self) -> Option<(bool, &str)> {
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

    /// A sentence on its state. A mode whose rounds are fixed has no limit to speak of.
    pub fn explain_state(&self) -> String {
        match self.state {
            State::Completed { ending: protocol::Ending::Rounds, .. }
                if self.mode.has_fixed_rounds =>
            {
                "Finished.".to_owned()
            }
            State::Paused { reason: protocol::Pause::Budget }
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
            Event::TurnFinished { turn } => turn.number == number,
            Event::Forked { .. } => true,
            _ => false,
        };
        !self.entries.iter().any(|entry| entry.seq > *started_at && ends_attempt(&entry.event))
    }

    pub fn over_budget(&self) -> bool {
        let budget = self.spec.budget;
        budget.usd.is_some_and(|usd| self.spend.counted_usd() >= usd)
            || budget.tokens.is_some_and(|tokens| self.spend.tokens() >= tokens)
    }
}
