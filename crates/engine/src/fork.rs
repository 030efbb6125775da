//! A new session from a turn of another.

use protocol::{Amendment, Event, Fork, InvalidInput, SeatId, SessionId, Spec};
use transcript::Transcript;

use crate::{
    Engine, Error, IdempotencyKey, Placement, Result, Started,
    images::Uploads,
    steer::{REVIEW_AGAIN, added_context},
};

impl Engine {
    /// Anyone who may read a session and start one may fork it. The fork is theirs.
    pub async fn fork(
        &self,
        parent: &SessionId,
        mut fork: Fork,
        placement: Placement,
        key: Option<IdempotencyKey>,
    ) -> Result<Started> {
        let mut private = self.listing(parent).await?.metadata.private;
        self.check_may_write()?;
        self.host.seat_runners(&mut fork.changes)?;
        let idempotency = self.idempotency(key)?;
        if let Some(earlier) = self.find_idempotent(idempotency.as_ref()).await? {
            return Ok(Started::earlier(earlier));
        }
        self.check_cap(None).await?;
        let log = self.store.log(parent).await?;
        let original =
            modes::fold(parent.clone(), log.clone()).ok_or_else(|| Error::no_session(parent))?;
        if !original.mode.can_continue() {
            return Err(Error::Conflict(REVIEW_AGAIN.to_owned()));
        }
        self.archive().check_import_may_run(&original).await?;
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
        let caught_up = later_changes(&preview(&original, &events).spec, &original.spec);
        events.extend(caught_up.map(|amendment| Event::Amended { amendment }));
        let inherited = preview(&original, &events);
        events.extend(
            inherited.amendment(&fork.changes)?.map(|amendment| Event::Amended { amendment }),
        );
        let rounds = match fork.rounds {
            Some(more) => Some(inherited.round() + limits.round_count(more)?),
            None => modes::fork_rounds(&inherited, fork.note.is_some() || !fork.context.is_empty()),
        };
        if let Some(rounds) = rounds {
            events.push(Event::Continued { rounds: limits.round_count(rounds)?, follow_up: None });
        }
        private |= self.attach_sessions(&mut fork.context).await?;
        let uploads = Uploads::take_off_thread(&mut fork.context, limits).await?;
        events.extend(added_context(&inherited, fork.context, limits)?);
        if let Some(note) = &fork.note {
            events.push(Event::Note { text: limits.text("note", note)? });
        }

        // A personal background goes only into its owner's own fork.
        let account = self.viewer()?.account;
        let background =
            self.store.session_background(parent).await?.filter(|it| it.account == account);
        if let Some(Event::Created { spec }) = events.first_mut() {
            spec.has_personal_background = background.is_some();
        }

        let spec = preview(&original, &events).spec;
        self.host.check_may_run(&spec, &self.caller)?;
        self.check_runnable(&spec, placement).await?;
        let files = events.iter().flat_map(Event::stored_files);
        let digests: Vec<String> = files.map(|(digest, _)| digest.to_owned()).collect();
        let mut locked =
            self.store.batch().await?.create(&spec, &events, self.ownership(private)).await?;
        locked.copy_files(parent, &digests).await?;
        uploads.store(&mut locked).await?;
        locked.inherit_privacy(parent).await?;
        if let Some(background) = &background {
            locked.put_background(background).await?;
        }
        let inherited = events.iter().rposition(|event| matches!(event, Event::Forked { .. }));
        self.launch(locked, placement, inherited.unwrap_or(0) as i64, idempotency).await
    }
}

/// A fork starts with the seats and budget that its parent has now: a seat was changed for a reason.
fn later_changes(then: &Spec, now: &Spec) -> Option<Amendment> {
    let chosen = now.seats.iter().filter(|seat| seat.id != SeatId::Judge || !now.judge_follows);
    let changed = chosen.filter(|seat| then.seat(&seat.id) != Some(seat));
    let seats = changed.map(|seat| (seat.id.clone(), seat.agent.clone())).collect();
    let amendment = Amendment { seats, budget: now.budget };
    (!amendment.seats.is_empty() || then.budget != now.budget).then_some(amendment)
}

/// What a fork of `parent` with these events would be.
fn preview(parent: &Transcript, events: &[Event]) -> Transcript {
    let record = |(event, seq): (&Event, i64)| protocol::LogEntry {
        seq,
        at: parent.created_at,
        event: event.clone(),
    };
    modes::fold(parent.id.clone(), events.iter().zip(1..).map(record))
        .unwrap_or_else(|| parent.clone())
}
