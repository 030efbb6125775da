//! Chooses different models for the open seats, which are those for which a request names no
//! backend.

use std::collections::BTreeSet;

use protocol::{
    BackendKind, BackendStatus, InvalidInput, ModeDescription, Request, SeatRequest,
    mode::{RequestFieldForSeatAgent, SeatAgentOptionDescription, SeatGroupDefaults},
    model_family,
};
use transcript::Transcript;

/// The maximum number of models that a backend can list and still have them chosen automatically. A
/// longer list is a provider's whole catalogue, not a selection that the user made.
pub const MAX_LISTED_MODELS: usize = 12;

/// Returns the models of `backend` that may be chosen automatically for a seat for which the
/// request names no backend.
fn candidates(backend: &BackendStatus) -> Vec<SeatRequest> {
    let with = |model: Option<&String>| SeatRequest {
        model: model.cloned(),
        ..SeatRequest::on(&backend.name)
    };
    let is_program = backend
        .kind
        .as_ref()
        .and_then(|kind| kind.parse().ok())
        .is_some_and(|kind| !BackendKind::is_api(kind));
    match (&backend.default_model, backend.models.len()) {
        (Some(model), _) => vec![with(Some(model))],
        (None, listed) if listed == 0 || is_program => vec![with(None)],
        (None, ..=MAX_LISTED_MODELS) => {
            backend.models.iter().map(|model| with(Some(&model.id))).collect()
        }
        (None, _) => Vec::new(),
    }
}

fn open_seats<'a>(
    request: &Request,
    mode: &'a ModeDescription,
) -> Vec<&'a SeatAgentOptionDescription> {
    let is_open = |seat: &&SeatAgentOptionDescription| {
        let own = match seat.field {
            RequestFieldForSeatAgent::Agent1 => &request.agent1,
            RequestFieldForSeatAgent::Agent2 => &request.agent2,
            RequestFieldForSeatAgent::Backend => &request.backend,
            RequestFieldForSeatAgent::ContrarianBackend if request.contrarian_every.is_none() => {
                return false;
            }
            RequestFieldForSeatAgent::ContrarianBackend => &request.contrarian_backend,
        };
        own.is_none() && request.backend.is_none()
    };
    mode.single_seats().filter(is_open).collect()
}

/// Returns the mode's group of seats and its size, if the request names no backend for some of
/// them. A size that exceeds every limit is left for later validation to reject.
fn open_group<'a>(
    request: &Request,
    mode: &'a ModeDescription,
) -> Option<(&'a SeatGroupDefaults, usize)> {
    let group = mode.seat_group()?;
    let listed = request.seats.len();
    let size = request.agents.unwrap_or(group.size_with(listed));
    (request.backend.is_none() && (listed + 1..=1_000).contains(&size)).then_some((group, size))
}

/// Returns the default backends of the open seats (those for which the request names no backend).
/// The defaults are used if all of them are ready. Returns `None` if no seat is open, and an empty
/// list for a mode that always chooses among all backends.
pub fn default_backends(request: &Request, mode: &ModeDescription) -> Option<Vec<String>> {
    let singles = open_seats(request, mode).into_iter().map(|seat| seat.default_backend.clone());
    match open_group(request, mode) {
        Some((group, _)) if group.wants_different_models => Some(Vec::new()),
        group => {
            let group_backend = group.map(|(group, _)| group.default_agent.backend.clone());
            let backends: Vec<String> = singles.chain(group_backend).collect();
            (!backends.is_empty()).then_some(backends)
        }
    }
}

/// Fills each open seat whose default backend is not ready, and returns whether any seat was
/// filled. Models from other vendors are preferred, then other models, and only then is a model
/// repeated. If no backend is ready, the defaults are kept, and their own errors explain how to set
/// them up.
pub fn fill_seats(
    request: &mut Request,
    mode: &ModeDescription,
    mut backends: Vec<BackendStatus>,
) -> Result<bool, InvalidInput> {
    backends.retain(BackendStatus::has_ready_model);
    let is_ready = |name: &str| backends.iter().any(|backend| backend.name == name);
    let pool: Vec<SeatRequest> = match &request.model {
        Some(model) => {
            let lists = |backend: &&BackendStatus| backend.models.iter().any(|it| it.id == *model);
            backends
                .iter()
                .find(lists)
                .or(backends.first())
                .map(|it| SeatRequest::on(&it.name))
                .into_iter()
                .collect()
        }
        None => backends.iter().flat_map(candidates).collect(),
    };

    let group = open_group(request, mode).filter(|(group, _)| {
        group.wants_different_models
            || !(backends.is_empty() || is_ready(&group.default_agent.backend))
    });
    let (kept, open): (Vec<_>, Vec<_>) = open_seats(request, mode)
        .into_iter()
        .partition(|seat| backends.is_empty() || is_ready(&seat.default_backend));
    let kept = kept.iter().map(|seat| SeatRequest::on(&seat.default_backend));
    let mut taken: Vec<SeatRequest> = request
        .named_seats()
        .filter(|(field, _)| *field != "judge")
        .map(|(_, seat)| seat.clone())
        .chain(kept)
        .collect();

    let mut next = || {
        let seat =
            most_different(&pool, &taken).ok_or_else(|| none_ready_error(&backends))?.clone();
        taken.push(seat.clone());
        Ok::<_, InvalidInput>(seat)
    };
    while group.is_some_and(|(_, size)| request.seats.len() < size) {
        request.seats.push(next()?);
    }
    for seat in &open {
        *request.seat_mut(seat.field) = Some(next()?);
    }
    Ok(group.is_some() || !open.is_empty())
}

fn most_different<'a>(pool: &'a [SeatRequest], taken: &[SeatRequest]) -> Option<&'a SeatRequest> {
    let family = |seat: &SeatRequest| model_family(&seat.backend, seat.model.as_deref());
    pool.iter().min_by_key(|new| {
        let same_model =
            taken.iter().filter(|seat| (&seat.backend, &seat.model) == (&new.backend, &new.model));
        (same_model.count(), taken.iter().filter(|seat| family(seat) == family(new)).count())
    })
}

fn none_ready_error(backends: &[BackendStatus]) -> InvalidInput {
    let message = match backends.first() {
        Some(BackendStatus { name, .. }) => {
            format!("{name} has many models. Name one. In a command, write `--backend {name}:MODEL`, or give each with `--seat`.")
        }
        None => "No model is ready. Run `modelrunner backends add anthropic`, or name another provider. Without a key, `--backend demo` gives scripted replies. In the browser, add one under Settings, Models.".to_owned(),
    };
    InvalidInput::new("backend", message)
}

/// Returns the caution for a result whose seats were meant to use different models but share some.
pub(crate) fn shared_models_note(transcript: &Transcript) -> Option<String> {
    transcript.mode.seat_group().filter(|group| group.wants_different_models)?;
    let is_recorded = |turn: &protocol::Turn| {
        turn.agent.backend == "demo"
            && turn.agent.model.as_deref() == Some(protocol::RECORDED_MODEL)
    };
    if transcript.turns().next_back().is_some_and(is_recorded) {
        return Some(protocol::DEMO_NOTICE.to_owned());
    }
    let models: BTreeSet<String> = transcript.speakers().map(|seat| seat.agent.label()).collect();
    let seats = transcript.speakers().count();
    let sources = match models.len() {
        1 => format!("one model, {},", models.first()?),
        several if several < seats => format!("only {several} models,"),
        _ => return None,
    };
    Some(format!(
        "The {seats} replies come from {sources} given different points of view. Their agreement shows less than that of different models."
    ))
}
