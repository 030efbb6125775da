//! Presets, which are named settings that fill in the form. Some are built in, and the team saves
//! others.

use leptos::{ev::KeyboardEvent, prelude::*};
use protocol::{InvalidInput, archive::Preset, text::headline};
use wasm_bindgen::JsCast;

use super::{
    fields::error_in,
    request::SINGLE_BACKEND_FIELD,
    state::{NewSessionState, SharedNewSessionPage},
};
use crate::{
    HtmlFormValues, browser, escape_for_url,
    form::{Confirm, Input, initial_value},
};

type PresetFields = &'static [(&'static str, &'static str)];

/// The fields that survive a change of preset, because they belong to the question, protect its
/// privacy or limit its cost.
const KEPT_ACROSS_PRESETS: [&str; 15] = [
    "pr",
    "again",
    "web",
    "context",
    "sessions",
    "no_background",
    "my_background",
    "draft",
    "diff",
    "branch",
    "options",
    "private",
    "max_budget",
    "max_tokens",
    "context_mode",
];

const BUILT_IN_PRESETS: [(&str, PresetFields); 5] = [
    ("Quick second opinion", &[("mode", "debate"), ("rounds", "1")]),
    (
        "Deep research with a contrarian",
        &[
            ("mode", "debate"),
            ("rounds", "6"),
            ("contrarian_every", "2"),
            ("tools", "on"),
            ("effort", "high"),
        ],
    ),
    ("For and against", &[("mode", "debate"), ("style", "adversarial"), ("rounds", "3")]),
    (
        "Review my design",
        &[
            ("mode", "panel"),
            ("agents", "4"),
            ("rounds", "2"),
            ("context_mode", "strict"),
            ("seat1_framing", "Edge-case finder"),
            ("seat2_framing", "Security analyst"),
            ("seat3_framing", "Operator"),
            ("seat4_framing", "Minimalist"),
        ],
    ),
    ("Five-seat panel", &[("mode", "panel"), ("agents", "5"), ("rounds", "3")]),
];

/// The list of presets. Each is a link, so that it works without JavaScript. With JavaScript, a
/// click sets the fields in place and keeps the question.
#[component]
pub(super) fn Presets(state: NewSessionState) -> impl IntoView {
    let chosen = state.preset;
    let page = expect_context::<SharedNewSessionPage>();
    let link = |name: String| {
        let address = page.form.address_with_preset(&name);
        let label = name.clone();
        let link_name = name.clone();
        let choose = move |click: leptos::ev::MouseEvent| {
            click.prevent_default();
            state.apply_preset(name.clone());
        };
        view! { <a class="chip" href=address aria-current=move || (*chosen.read() == link_name).then_some("true") on:click=choose>{label}</a> }
    };
    let names = BUILT_IN_PRESETS
        .iter()
        .map(|(name, _)| (*name).to_owned())
        .chain(page.presets.iter().map(|preset| preset.name.clone()));
    view! {
        <input type="hidden" name="preset" value=move || chosen.get() />
        <nav class="chips" aria-label="Presets">{names.map(link).collect_view()}</nav>
    }
}

impl HtmlFormValues {
    /// Returns the URL of the form with the preset `name` and as much of the question as fits in a
    /// URL.
    fn address_with_preset(&self, name: &str) -> String {
        let topic = protocol::text::clip(self.get("topic"), 2_000);
        crate::link(format!("/new?preset={}&topic={}", escape_for_url(name), escape_for_url(topic)))
    }

    fn with_preset(mut self, name: &str, saved: &[Preset]) -> Self {
        if let Some(saved) = saved.iter().find(|preset| preset.name == name) {
            self.fields.clone_from(&saved.fields);
        } else if let Some((_, fields)) =
            BUILT_IN_PRESETS.iter().find(|(built_in, _)| *built_in == name)
        {
            for (field, value) in *fields {
                self.set(field, value);
            }
        }
        self.set("preset", name);
        self
    }

    /// Returns the value of a field to keep across presets. `context_mode` is kept only if it is
    /// `none` ("Do not send it"), because its other values protect nothing.
    fn kept_value(&self, name: &str) -> &str {
        let value = self.get(name);
        if name == "context_mode" && value != "none" { "" } else { value }
    }

    /// Returns the name to save the preset under, or an error if a built-in preset has that name.
    pub fn preset_name(&self) -> Result<&str, InvalidInput> {
        let name = self.get("preset_name").trim();
        if BUILT_IN_PRESETS.iter().any(|(built_in, _)| *built_in == name) {
            Err(InvalidInput::new(
                "preset_name",
                "A built-in preset has that name. Choose another.",
            ))
        } else {
            Ok(name)
        }
    }
}

impl super::NewSessionPageData {
    /// Whether the field is a seat's backend, model or effort.
    fn is_seat_field(&self, field: &str) -> bool {
        let seat = field.trim_end_matches("_model").trim_end_matches("_effort");
        let group_fields = ["backend", SINGLE_BACKEND_FIELD, "judge", "seat", "unlike"];
        group_fields.contains(&seat.trim_end_matches(|c: char| c.is_ascii_digit()))
            || self
                .modes
                .iter()
                .flat_map(|mode| mode.single_seats())
                .any(|single| single.option_name == seat)
    }

    /// Records in `own` the user's edits to the new-session form that survive a change of preset. A
    /// field counts as edited if its value in `typed` differs from the one that the form had
    /// `shown`. Unchanged values came from a preset, and not from the user.
    pub(super) fn record_own_edits(
        &self,
        own: &mut HtmlFormValues,
        typed: &HtmlFormValues,
        shown: &HtmlFormValues,
    ) {
        let chosen = typed
            .fields
            .keys()
            .chain(shown.fields.keys())
            .map(String::as_str)
            .filter(|name| *name == "mode" || self.is_seat_field(name));
        for name in KEPT_ACROSS_PRESETS.into_iter().chain(chosen) {
            if typed.kept_value(name) != shown.kept_value(name) {
                own.set(name, typed.kept_value(name));
            }
        }
    }

    /// Returns the form for the preset `name`, merged with the user's `own` edits.
    ///
    /// The user's context is appended to the preset's, and their other edits fill the fields that
    /// the preset leaves blank. A built-in preset names no models, so it keeps the user's seats. It
    /// also keeps the user's mode, unless that mode lacks one of the preset's settings.
    pub(super) fn with_preset_and_own(&self, name: &str, own: &HtmlFormValues) -> HtmlFormValues {
        let mut form = self.with_preset(name);
        for name in KEPT_ACROSS_PRESETS {
            if own.is_on(name) && (name == "context_mode" || form.kept_value(name).is_empty()) {
                form.set(name, own.get(name));
            } else if own.is_on(name) && ["context", "sessions"].contains(&name) {
                // The user's text may be an edited copy of this preset's text, which must not
                // appear twice.
                let own = own.get(name).replace(form.get(name), "");
                let gap = if name == "context" { "\n\n" } else { " " };
                let both = format!("{}{gap}{}", form.get(name), own.trim());
                form.set(name, both.trim_end());
            }
        }
        if let Some((_, fields)) = BUILT_IN_PRESETS.iter().find(|(built_in, _)| *built_in == name) {
            let needs = ["rounds", "agents", "style", "contrarian_every"];
            let mut needs =
                fields.iter().map(|(field, _)| *field).filter(|field| needs.contains(field));
            let fits = own.mode(&self.modes).is_ok_and(|mode| needs.all(|field| mode.takes(field)));
            let kept = own
                .fields
                .iter()
                .filter(|(field, _)| self.is_seat_field(field) || (fits && *field == "mode"));
            for (field, value) in kept {
                form.set(field, value);
            }
        }
        form
    }

    /// Returns `form` with the demo backend in every seat. A form with no question takes the demo's
    /// question and settings too.
    pub(super) fn with_demo_seats(&self, mut form: HtmlFormValues) -> HtmlFormValues {
        form.fields.retain(|field, _| !self.is_seat_field(field));
        let has_question = !form.get("topic").trim().is_empty();
        let demo =
            self.demo.fields.iter().filter(|(field, _)| !has_question || self.is_seat_field(field));
        for (field, value) in demo {
            form.set(field, value);
        }
        form
    }

    /// Returns the blank form with the preset `name` applied.
    pub(super) fn with_preset(&self, name: &str) -> HtmlFormValues {
        self.blank.clone().with_preset(name, &self.presets)
    }
}

/// Returns the names of the built-in presets, followed by those that the team has saved.
#[cfg(feature = "ssr")]
pub async fn preset_names(engine: &engine::Engine) -> engine::Result<Vec<String>> {
    let saved = engine.archive().presets().await?.into_iter().map(|preset| preset.name);
    Ok(BUILT_IN_PRESETS.iter().map(|(name, _)| (*name).to_owned()).chain(saved).collect())
}

/// Returns the request that the form would send with the preset `name` chosen and no question.
#[cfg(feature = "ssr")]
pub async fn preset_request(
    engine: &engine::Engine,
    name: &str,
) -> engine::Result<protocol::Request> {
    let names = preset_names(engine).await?;
    if !names.iter().any(|known| known == name) {
        let names = names.join("”, “");
        let message =
            format!("There is no preset “{}”. Choose from: “{names}”.", headline(name, 60));
        return Err(engine::Error::NotFound(message));
    }
    let modes = super::modes_on_form();
    let form =
        super::state::blank_form(&modes).with_preset(name, &engine.archive().presets().await?);
    let mut request = form.to_request(&modes)?;
    request.context.extend(engine.archive().preset_documents(name).await?);
    request.context.retain(|document| !document.is_blank());
    Ok(request)
}

/// Makes Enter in the preset's name field save the preset. By default it would press the form's
/// first button, which starts a session.
pub(super) fn save_on_enter(key: KeyboardEvent) {
    let is_in_name = browser::find("[name=preset_name]:focus").is_some();
    // A browser's autofill sends `keydown` events that are not keyboard events and have no key.
    if is_in_name
        && key.is_instance_of::<KeyboardEvent>()
        && key.key() == "Enter"
        && !key.is_composing()
    {
        key.prevent_default();
        key.stop_propagation();
        if let Some(button) = browser::find("[name=save_preset]") {
            button.click();
        }
    }
}

#[component]
pub(super) fn SavePreset() -> impl IntoView {
    let page = expect_context::<SharedNewSessionPage>();
    let presets = &page.presets;
    let saved = |Preset { name, .. }: &Preset| {
        let item = format!("The preset “{name}”, with its context and files, for the whole team");
        view! {
            <Confirm summary=format!("Delete the preset “{name}”") button="Delete it for the whole team" name="delete_preset" value=name.clone()><li>{item}</li></Confirm>
        }
    };
    let requested_name = error_in(&["preset_name"])
        .map(|_| headline(&initial_value("preset_name"), Preset::MAX_NAME_CHARS));
    let taken = requested_name
        .filter(|requested_name| presets.iter().any(|preset| preset.name == *requested_name));
    view! {
        <p class="faint wide">"It keeps the settings, the context and the files, but not the question. The whole team can read it."</p>
        <Input name="preset_name" label="The preset's name" />
        <p class="actions end">
            <button class="button" name="save_preset" value="on" formnovalidate=true>"Save for the team"</button>
            {taken.map(|name| view! { <button class="button bad" name="replace_preset" value=name formnovalidate=true>"Replace it"</button> })}
        </p>
        {presets.iter().map(saved).collect_view()}
    }
}
