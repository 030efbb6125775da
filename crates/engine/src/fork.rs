//! Forks a session, which starts a new session from one of its turns.

use protocol::{
    AgentsOrBudgetUpdate, Event, ForkRequest, InvalidInput, SeatId, SessionId, SessionSpec,
};
use transcript::Transcript;

use crate::{
    Engine, Error, IdempotencyKey, Result, RunLocation, StartedSession,
    steer::{CANNOT_CONTINUE_REVIEW, context_added_event},
};

impl Engine {
    /// Forks `parent`. Anyone who may read that session and start sessions may do so, and becomes
    /// the owner of the fork.
    pub async fn fork(
        &self,
        parent: &SessionId,
        mut fork: ForkRequest,
        placement: RunLocation,
        key: Option<IdempotencyKey>,
    ) -> Result<StartedSession> {
        let mut private = self.listing(parent).await?.metadata.private;
        self.require_write_access()?;
        self.host.resolve_runners(&mut fork.changes)?;
        let idempotency = self.idempotency(key)?;
        if let Some(earlier) = self.find_idempotent(idempotency.as_ref()).await? {
            return Ok(StartedSession::earlier(earlier));
        }
        self.require_within_cap(None).await?;

        let log = self.store.sessions().log(parent).await?;
        let original =
            modes::fold(parent.clone(), log.clone()).ok_or_else(|| Error::no_session(parent))?;
        if !original.mode.can_continue() {
            return Err(Error::Conflict(CANNOT_CONTINUE_REVIEW.to_owned()));
        }
        self.archive().validate_import_before_running(&original).await?;
        let last = original.turns().next_back().map(|turn| turn.number);
        let last = last.ok_or_else(|| {
            Error::Conflict("This session has no turn to fork from yet.".to_owned())
        })?;
        let number = fork.turn.unwrap_or(last);
        let no_turn = || {
            InvalidInput::new(
                "turn",
                format!("No seat spoke in turn {number}. The last turn is {last}."),
            )
        };
        let mut events = modes::fork_log(&original, &log, number).ok_or_else(no_turn)?;

        let limits = &self.host.config.limits;
        let caught_up = later_amendment(&preview(&original, &events).spec, &original.spec);
        if let Some(amendment) = caught_up {
            events.push(Event::Amended { amendment });
        }
        let inherited = preview(&original, &events);
        if let Some(amendment) = inherited.amendment(&fork.changes)? {
            events.push(Event::Amended { amendment });
        }
        let rounds = match fork.rounds {
            Some(more) => Some(inherited.round() + limits.validate_round_count(more)?),
            None => modes::fork_rounds(&inherited, fork.note.is_some() || !fork.context.is_empty()),
        };
        if let Some(rounds) = rounds {
            events.push(Event::Continued {
                rounds: limits.validate_round_count(rounds)?,
                follow_up: None,
            });
        }
        private |= self.attach_sessions(&mut fork.context).await?;
        let uploads = self.prepare_added_context(&inherited, &mut fork.context).await?;
        events.extend(context_added_event(&inherited, fork.context, limits)?);
        if let Some(note) = &fork.note {
            events.push(Event::Note { text: limits.text("note", note)? });
        }

        // A personal background (the text that a person saved about themselves for the models) is
        // copied only into a fork that the same person makes.
        let account = self.viewer()?.account;
        let background = self
            .store
            .backgrounds()
            .of_session(parent)
            .await?
            .filter(|background| background.account == account);
        if let Some(Event::Created { spec }) = events.first_mut() {
            spec.has_personal_background = background.is_some();
        }

        let spec = preview(&original, &events).spec;
        self.host.require_may_run(&spec, &self.caller)?;
        self.ensure_runnable(&spec, placement).await?;
        let files = events.iter().flat_map(Event::stored_files);
        let digests: Vec<String> = files.map(|(digest, _)| digest.to_owned()).collect();
        let mut transaction = self
            .store
            .sessions()
            .begin_batch()
            .await?
            .create(&spec, &events, self.ownership(private))
            .await?;
        transaction.copy_files(parent, &digests).await?;
        transaction
            .copy_snapshots(parent, &Vec::from_iter(events.iter().flat_map(Event::snapshots)))
            .await?;
        uploads.store(&mut transaction, self.uploader()).await?;
        transaction.inherit_privacy(parent).await?;
        if let Some(background) = &background {
            transaction.put_background(background).await?;
        }
        let inherited = events.iter().rposition(|event| matches!(event, Event::Forked { .. }));
        self.launch(transaction, placement, inherited.unwrap_or(0) as i64, idempotency).await
    }
}

/// Returns the amendment that gives a fork its parent's current seats and budget, if they changed
/// after the fork point. Whatever made someone change a seat is likely to apply to the fork too.
fn later_amendment(at_fork: &SessionSpec, current: &SessionSpec) -> Option<AgentsOrBudgetUpdate> {
    let chosen =
        current.seats.iter().filter(|seat| seat.id != SeatId::Judge || !current.judge_follows);
    let changed = chosen.filter(|seat| at_fork.seat(&seat.id) != Some(seat));
    let seats = changed.map(|seat| (seat.id.clone(), seat.agent.clone())).collect();
    let amendment = AgentsOrBudgetUpdate { seats, budget: current.budget };
    (!amendment.seats.is_empty() || at_fork.budget != current.budget).then_some(amendment)
}

/// Returns the transcript that a fork of `parent` would have with these events.
fn preview(parent: &Transcript, events: &[Event]) -> Transcript {
    let record = |(event, seq): (&Event, i64)| protocol::LogEntry {
        seq,
        at: parent.created_at,
        event: event.clone(),
    };
    modes::fold(parent.id.clone(), events.iter().zip(1..).map(record))
        .unwrap_or_else(|| parent.clone())
}
