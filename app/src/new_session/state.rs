//! The data that the parts of the new-session form share.

use std::sync::Arc;

use protocol::{InvalidInput, ModeDescription, SessionSummary, archive::Preset};
use serde::{Deserialize, Serialize};

use crate::{HtmlFormValues, browser, models::BackendOption};

/// The data from which the new-session page is rendered.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct NewSessionPageData {
    pub(super) modes: Vec<Arc<ModeDescription>>,
    pub(super) form: HtmlFormValues,
    /// The form's default values, with nothing typed and no preset.
    pub(super) blank: HtmlFormValues,
    /// The form's default values for the scripted demo.
    pub(super) demo: HtmlFormValues,
    /// The number of sessions from the earlier Bun tool that have not been imported yet.
    pub(super) importable: usize,
    pub(super) preset: String,
    pub(super) error: Option<InvalidInput>,
    pub(super) warnings: Vec<String>,
    pub(super) backends: Vec<BackendOption>,
    pub(super) plan: super::plan::NewSessionPreview,
    pub(super) runners: Vec<String>,
    pub(super) presets: Vec<Preset>,
    pub(super) similar: Vec<SessionSummary>,
    /// Whether the form's files came from its preset, and were not added by the user.
    pub(super) has_preset_files: bool,
    pub(super) has_team_background: bool,
    pub(super) has_personal_background: bool,
    pub(super) has_colleagues: bool,
    pub(super) may_add_models: bool,
    /// The folders that the server's configuration allows seats to read.
    pub(super) readable: Vec<String>,
    pub(super) allows_no_sandbox: bool,
}

pub(super) type SharedNewSessionPage = Arc<NewSessionPageData>;

/// The Leptos context from which the form's input components read their initial values.
#[derive(Clone)]
pub(super) struct InitialFormValues(pub Arc<HtmlFormValues>);

/// Returns the form's default values. Each seat shows the agent that it would get if it were left
/// unset. The demo backend is used only if `demo` is set.
#[cfg(feature = "ssr")]
pub(super) fn default_form(
    modes: &[Arc<ModeDescription>],
    backends: &[protocol::BackendStatus],
    demo: bool,
) -> HtmlFormValues {
    use protocol::{Request, SeatRequest};

    let mut form = HtmlFormValues::default();
    let mut show = |field: &str, seat: &SeatRequest| {
        form.set(field, if demo { "demo" } else { &seat.backend });
        if !demo && let Some(model) = &seat.model {
            form.set(&format!("{field}_model"), model);
        }
    };
    for mode in modes {
        let mut request = Request { contrarian_every: Some(1), ..Request::default() };
        // An error is ignored here because the page shows it in place of the cost estimate.
        let _ = modes::fill_seats(&mut request, mode, backends.to_vec());
        for seat in mode.single_seats() {
            show(
                &seat.option_name,
                &request
                    .seat_mut(seat.field)
                    .clone()
                    .unwrap_or_else(|| SeatRequest::on(&seat.default_backend)),
            );
        }
        if let Some(group) = mode.seat_group().filter(|group| !group.wants_different_models) {
            let default_seat = SeatRequest::on(&group.default_agent.backend);
            let first = request.seats.first().unwrap_or(&default_seat);
            show("backend", first);
            let others = request.seats.iter().zip(1..).filter(|(seat, _)| *seat != first && !demo);
            for (seat, row) in others {
                show(&super::request::row_field(group, row), seat);
            }
        }
    }

    if let Some(first) = modes.first() {
        form.set("mode", first.name.as_str());
    }
    if demo {
        form.set("mode", super::request::DEFAULT_MODE);
        form.set(super::request::SINGLE_BACKEND_FIELD, "demo");
        form.set("topic", "Should we try a four-day week?");
        form.set("rounds", "3");
    }
    form
}

/// Opens the "Seats and options" section, so that no option that is set stays hidden.
pub(super) fn open_options() {
    if let Some(options) = browser::find("#options") {
        drop(options.set_attribute("open", ""));
    }
}
