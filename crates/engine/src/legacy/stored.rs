//! Reads a session as the earlier Bun tool stored it: a folder with `meta.json` and `rounds.jsonl`.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use protocol::{
    ConfiguredLimits, Ending, Event, Failure, FailureKind, LogEntry, SeatId, SessionExport,
    SessionId, SessionSpec, SessionState, Turn, Usage, Workspaces,
};
use serde::Deserialize;
use serde_json::Value;

use super::{LegacyJobOptions, LegacyMode};

/// The contents of `meta.json`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LegacySessionFile {
    id: SessionId,
    mode: LegacyMode,
    config: Value,
    status: String,
    start_time: Timestamp,
    end_time: Option<Timestamp>,
    reason: Option<String>,
    winner: Option<String>,
}

/// One line of `rounds.jsonl`.
#[derive(Deserialize)]
struct LegacyTurn {
    round: std::num::NonZeroU16,
    agent: String,
    text: String,
    conceded: Option<bool>,
}

/// Returns `folder` itself if it is a session, or else its subfolders, oldest first.
pub fn session_folders(folder: &Path) -> io::Result<Vec<PathBuf>> {
    if folder.join("meta.json").exists() {
        return Ok(vec![folder.to_owned()]);
    }
    let entries = fs::read_dir(folder)?.flatten();
    let visible = entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    let mut folders: Vec<PathBuf> =
        visible.map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    folders.sort();
    Ok(folders)
}

/// Returns the session in `folder` as an export, with a warning for each line that could not be
/// read.
pub fn read_session(
    folder: &Path,
    limits: &ConfiguredLimits,
) -> Result<(SessionExport, Vec<String>), String> {
    let read =
        |name| documents::read_with_limit(&folder.join(name), limits.import_bytes, "import_bytes");
    let meta = read("meta.json").map_err(|error| format!("meta.json cannot be read: {error}."))?;
    let rounds = match read("rounds.jsonl") {
        // The earlier Bun tool created `rounds.jsonl` only when the first turn finished.
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        other => other.map_err(|error| format!("rounds.jsonl cannot be read: {error}."))?,
    };
    parse_session(&meta, &rounds)
}

/// Does the same as [`read_session`], given the contents of the two files.
pub fn parse_session(meta: &[u8], rounds: &[u8]) -> Result<(SessionExport, Vec<String>), String> {
    let meta = documents::decode(meta).ok_or("meta.json is not text.")?;
    let meta: LegacySessionFile = serde_json::from_str(&meta)
        .map_err(|error| format!("meta.json cannot be read: {error}."))?;
    let mut spec = spec(&meta)
        .map_err(|reason| format!("The config in meta.json cannot be read: {reason}"))?;
    let mut turns = Vec::new();
    let mut skipped = Vec::new();
    for (line, line_number) in
        decode_rounds(rounds)?.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty())
    {
        match turn(line, turns.len() as u32 + 1, &spec) {
            Some(turn) => turns.push(turn),
            None => skipped.push(format!(
                "Line {line_number} of rounds.jsonl is torn or is not a turn, and was left out."
            )),
        }
    }
    // An empty import would prevent importing the session again after the file is repaired.
    if turns.is_empty() && skipped.len() > 1 {
        return Err("No line of rounds.jsonl is a turn.".to_owned());
    }
    spec.rounds = turns.iter().map(|turn| turn.round).fold(spec.rounds, u32::max);

    // The earlier Bun tool did not record when each turn was taken, so every turn is given the
    // session's start time.
    let start = meta.start_time;
    let end = meta.end_time.unwrap_or(meta.start_time);
    let state = state(&meta);
    let opening = [
        Event::Created { spec: Box::new(spec) },
        Event::Imported { config: meta.config, reason: meta.reason },
    ];
    let events = opening
        .into_iter()
        .chain(turns.into_iter().map(|turn| Event::TurnFinished { turn: Box::new(turn) }));
    let timed = events.map(|event| (start, event)).chain([(end, Event::State { state })]);
    Ok((
        SessionExport::new(
            meta.id,
            timed.zip(1..).map(|((at, event), seq)| LogEntry { seq, at, event }).collect(),
        ),
        skipped,
    ))
}

/// Decodes `rounds.jsonl`. A character that is cut off at the end is dropped first, so that the
/// file is not mistaken for another encoding.
fn decode_rounds(bytes: &[u8]) -> Result<String, String> {
    match std::str::from_utf8(bytes) {
        Err(error) if error.error_len().is_none() => {
            documents::decode(&bytes[..error.valid_up_to()])
        }
        _ => documents::decode(bytes),
    }
    .ok_or_else(|| "rounds.jsonl is not text.".to_owned())
}

fn spec(meta: &LegacySessionFile) -> Result<SessionSpec, String> {
    let options =
        LegacyJobOptions::deserialize(&meta.config).map_err(|error| format!("{error}."))?;
    // The imported session has already run, so the limits on its size and rounds are lifted.
    let limits = ConfiguredLimits {
        text_bytes: usize::MAX,
        context_bytes: usize::MAX,
        rounds: u16::MAX.into(),
        ..ConfiguredLimits::default()
    };
    let request = options.request(meta.mode).map_err(|error| error.message)?;
    let topic = request.topic.clone();
    let mut spec =
        SessionSpec { topic, ..modes::spec_for(request, &limits).map_err(|error| error.message)? };
    options.limit_tools(meta.mode, &mut spec);
    if let Some(tools) = &mut spec.tools
        && tools.workspaces == Workspaces::Unconfined
    {
        tools.workspaces = Workspaces::Separate;
    }
    Ok(spec)
}

fn seat_id(name: &str) -> SeatId {
    SeatId::new(name.trim_start_matches("Agent "))
}

fn turn(line: &str, number: u32, spec: &SessionSpec) -> Option<Turn> {
    let LegacyTurn { round, agent, text, conceded } = serde_json::from_str(line).ok()?;
    let seat = spec.seat(&seat_id(&agent))?;
    Some(Turn {
        // The earlier Bun tool stored no token counts. An estimate makes the cost show as unknown,
        // and not as zero.
        usage: Usage {
            output_tokens: text.len().div_ceil(4) as u64,
            estimated: true,
            ..Usage::default()
        },
        conceded: conceded == Some(true) && modes::describe(spec).role(&seat.role).can_concede,
        ..Turn::new(number, round.get().into(), seat, text)
    })
}

fn state(meta: &LegacySessionFile) -> SessionState {
    let reason = meta.reason.as_deref();
    match meta.status.as_str() {
        "completed" if reason == Some("concede") => SessionState::Completed {
            ending: Ending::Concession,
            winner: meta.winner.as_deref().map(seat_id),
        },
        "completed" => SessionState::Completed { ending: Ending::Rounds, winner: None },
        "error" => SessionState::Failed {
            seat: None,
            failure: Failure::new(
                FailureKind::Other,
                reason.unwrap_or("It failed in the original tool."),
            ),
        },
        _ => SessionState::Interrupted,
    }
}
