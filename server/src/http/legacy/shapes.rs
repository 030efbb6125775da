//! Converts a session to the JSON format of the earlier Bun tool that modelrunner replaces.

use jiff::Timestamp;
use protocol::{ContextMode, Ending, Event, Seat, SessionState, Style, Turn, Workspaces};
use serde_json::{Value, json};
use transcript::Transcript;

/// Formats a time as JavaScript's `toISOString` does, with milliseconds.
pub fn time(at: Timestamp) -> String {
    format!("{at:.3}")
}

/// Removes an object's null fields, as JavaScript omits undefined fields from JSON.
pub fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

pub fn round(turn: &Turn) -> Value {
    json!({"round": turn.round, "agent": turn.seat, "text": turn.text, "conceded": turn.conceded})
}

fn imported(transcript: &Transcript) -> Option<(&Value, Option<&str>)> {
    transcript.entries.iter().find_map(|entry| match &entry.event {
        Event::Imported { config, reason } => Some((config, reason.as_deref())),
        _ => None,
    })
}

/// Returns the `reason` and `winner` fields, or an empty object if the session is still active.
pub fn outcome(transcript: &Transcript) -> Value {
    let is_as_imported = transcript.entries.iter().all(|entry| entry.at == transcript.created_at);
    let imported_reason =
        imported(transcript).filter(|_| is_as_imported).and_then(|(_, reason)| reason);
    match &transcript.state {
        state if state.is_active() => json!({}),
        SessionState::Completed { ending: Ending::Concession, winner: Some(winner) } => {
            let title = if transcript.spec.mode == modes::debate::MODE { "Agent " } else { "" };
            json!({"reason": "concede", "winner": format!("{title}{winner}")})
        }
        SessionState::Completed { .. } => json!({"reason": "max-rounds"}),
        state => json!({"reason": imported_reason.map_or_else(|| state.explain(), str::to_owned)}),
    }
}

pub fn meta(transcript: &Transcript, updated_at: Timestamp) -> Value {
    let status = match &transcript.state {
        state if state.is_active() => "running",
        SessionState::Completed { .. } => "completed",
        SessionState::Failed { .. } => "error",
        _ => "interrupted",
    };
    let outcome = outcome(transcript);
    without_nulls(json!({
        "id": transcript.id,
        "mode": transcript.spec.mode,
        "config": imported(transcript).map_or_else(|| config(transcript), |(config, _)| config.clone()),
        "status": status,
        "startTime": time(transcript.created_at),
        "endTime": (status != "running").then(|| time(updated_at)),
        "roundsCompleted": transcript.round(),
        "reason": outcome["reason"],
        "winner": outcome["winner"],
    }))
}

fn config(transcript: &Transcript) -> Value {
    let spec = &transcript.spec;
    let agent = |seat: &Seat| {
        let tools = spec.tools.as_ref().filter(|_| !seat.without_tools);
        without_nulls(json!({
            "backend": seat.agent.backend,
            "model": seat.agent.model,
            "tools": tools.map(|_| true),
            "sandbox": tools.map(|tools| json!({"enabled": tools.workspaces != Workspaces::Unconfined})),
        }))
    };
    let contrarian = spec.seat_in(&modes::debate::CONTRARIAN).map(|seat| {
        let mut contrarian = agent(seat);
        contrarian["every"] = json!(spec.contrarian_every);
        contrarian
    });
    let context: Vec<&str> = spec.context.iter().map(|document| document.text.as_str()).collect();
    let [text, first, second] = if spec.mode == modes::critique::MODE {
        ["task", "creator", "critic"]
    } else {
        ["topic", "agent1", "agent2"]
    };
    without_nulls(json!({
        text: spec.topic,
        first: transcript.speakers().next().map(agent),
        second: transcript.speakers().nth(1).map(agent),
        "maxRounds": spec.rounds,
        "style": (spec.style != Style::default()).then_some(spec.style),
        "context": (!context.is_empty()).then(|| context.join("\n\n")),
        "contextMode": (!context.is_empty() || spec.context_mode != ContextMode::default()).then_some(spec.context_mode),
        "contrarian": contrarian,
    }))
}
