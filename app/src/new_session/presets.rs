//! Ways of arguing that fill in the form: ours, and those that the team has saved.

use leptos::{ev::KeyboardEvent, prelude::*};
use protocol::{InvalidInput, archive::Preset, text::headline};
use wasm_bindgen::JsCast;

use super::{
    SharedFormPage,
    fields::{Text, error_in, value},
    request::DIFFERENT_BACKEND,
};
use crate::{Form, browser, escape_for_url};

type Fields = &'static [(&'static str, &'static str)];

/// What belongs to the question, guards it or limits its cost.
const KEPT_ACROSS_PRESETS: [&str; 12] = [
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

const STOCK: [(&str, Fields); 5] = [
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

/// Links, so that they work with no script. With one, they set the fields and keep the question.
#[component]
pub(super) fn Presets(apply: Callback<String>, chosen: RwSignal<String>) -> impl IntoView {
    let page = expect_context::<SharedFormPage>();
    let link = |name: String| {
        let address = page.form.address_with_preset(&name);
        let label = name.clone();
        let own = name.clone();
        let choose = move |click: leptos::ev::MouseEvent| {
            click.prevent_default();
            apply.run(name.clone());
        };
        view! { <a class="chip" href=address aria-current=move || (*chosen.read() == own).then_some("true") on:click=choose>{label}</a> }
    };
    let names = STOCK
        .iter()
        .map(|(name, _)| (*name).to_owned())
        .chain(page.presets.iter().map(|preset| preset.name.clone()));
    view! { <nav class="chips" aria-label="Presets">{names.map(link).collect_view()}</nav> }
}

impl Form {
    /// It keeps as much of the question as an address can hold.
    fn address_with_preset(&self, name: &str) -> String {
        let topic = protocol::text::clip(self.get("topic"), 2_000);
        crate::link(format!("/new?preset={}&topic={}", escape_for_url(name), escape_for_url(topic)))
    }

    fn with_preset(mut self, name: &str, saved: &[Preset]) -> Self {
        match saved.iter().find(|preset| preset.name == name) {
            Some(saved) => self.fields.extend(saved.fields.clone()),
            None => STOCK
                .iter()
                .filter(|(stock, _)| *stock == name)
                .flat_map(|(_, fields)| *fields)
                .for_each(|(field, value)| self.set(field, value)),
        }
        self
    }

    /// Of the ways to use the context, only "Do not send it" guards anything.
    fn kept_value(&self, name: &str) -> &str {
        Some(self.get(name))
            .filter(|value| name != "context_mode" || *value == "none")
            .unwrap_or_default()
    }

    /// The name to save the settings under.
    pub fn preset_name(&self) -> Result<&str, InvalidInput> {
        let name = self.get("preset_name").trim();
        if STOCK.iter().any(|(stock, _)| *stock == name) {
            Err(InvalidInput::new(
                "preset_name",
                "A built-in preset has that name. Choose another.",
            ))
        } else {
            Ok(name)
        }
    }
}

impl super::FormPage {
    /// Whether the field is a seat's backend, model or effort.
    fn is_of_seat(&self, field: &str) -> bool {
        let seat = field.trim_end_matches("_model").trim_end_matches("_effort");
        let of_groups = ["backend", DIFFERENT_BACKEND, "judge", "seat", "unlike"];
        of_groups.contains(&seat.trim_end_matches(|c: char| c.is_ascii_digit()))
            || self
                .modes
                .iter()
                .flat_map(|mode| mode.single_seats())
                .any(|it| it.option_name == seat)
    }

    /// Adds to `own` what the person has `typed` over the form that was `shown`. The rest was a preset's.
    pub(super) fn note_own(&self, own: &mut Form, typed: &Form, shown: &Form) {
        let chosen = typed
            .fields
            .keys()
            .map(String::as_str)
            .filter(|name| *name == "mode" || self.is_of_seat(name));
        for name in KEPT_ACROSS_PRESETS.into_iter().chain(chosen) {
            if typed.kept_value(name) != shown.kept_value(name) {
                own.set(name, typed.kept_value(name));
            }
        }
    }

    /// A preset's form, with the person's own context after its own, and with those of the person's `own` fields that it leaves open. One of ours names
    /// no models, and needs its mode only if theirs lacks one of its settings.
    pub(super) fn with_preset_and_own(&self, name: &str, own: &Form) -> Form {
        let mut form = self.with_preset(name);
        for name in KEPT_ACROSS_PRESETS {
            if own.is_on(name) && (name == "context_mode" || form.kept_value(name).is_empty()) {
                form.set(name, own.get(name));
            } else if own.is_on(name) && ["context", "sessions"].contains(&name) {
                // What the person has typed may have begun as this preset's own text.
                let own = own.get(name).replace(form.get(name), "");
                let gap = if name == "context" { "\n\n" } else { " " };
                let both = format!("{}{gap}{}", form.get(name), own.trim());
                form.set(name, both.trim_end());
            }
        }
        if let Some((_, fields)) = STOCK.iter().find(|(stock, _)| *stock == name) {
            let needs = ["rounds", "agents", "style", "contrarian_every"];
            let mut needs =
                fields.iter().map(|(field, _)| *field).filter(|field| needs.contains(field));
            let fits = own.mode(&self.modes).is_ok_and(|mode| needs.all(|field| mode.takes(field)));
            let kept = own
                .fields
                .iter()
                .filter(|(field, _)| self.is_of_seat(field) || (fits && *field == "mode"));
            for (field, value) in kept {
                form.set(field, value);
            }
        }
        form
    }

    /// `form` with the demo in every seat, and with the demo's question if it has none.
    pub(super) fn on_demo(&self, mut form: Form) -> Form {
        form.fields.retain(|field, _| !self.is_of_seat(field));
        let has_question = !form.get("topic").trim().is_empty();
        let demo =
            self.demo.fields.iter().filter(|(field, _)| !has_question || self.is_of_seat(field));
        for (field, value) in demo {
            form.set(field, value);
        }
        form
    }

    /// The form as it starts, with the preset of that name laid over it.
    pub(super) fn with_preset(&self, name: &str) -> Form {
        self.blank.clone().with_preset(name, &self.presets)
    }
}

/// Ours, and then the team's.
#[cfg(feature = "ssr")]
pub async fn preset_names(engine: &engine::Engine) -> engine::Result<Vec<String>> {
    let saved = engine.archive().presets().await?.into_iter().map(|preset| preset.name);
    Ok(STOCK.iter().map(|(name, _)| (*name).to_owned()).chain(saved).collect())
}

/// What the form would send with only that preset chosen, and no question yet.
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
    let blank = super::starting_form(&modes, &engine.backend_statuses().await?, false);
    let mut form = blank.with_preset(name, &engine.archive().presets().await?);
    form.documents = engine.archive().preset_documents(name).await?;
    let mut request = form.to_request(&modes)?;
    request.context.retain(|document| !document.is_blank());
    Ok(request)
}

/// Enter would otherwise press the form's first button, which starts a session.
pub(super) fn save_on_enter(key: KeyboardEvent) {
    let is_in_name = browser::find("[name=preset_name]:focus").is_some();
    // A browser that fills in a form sends key events with no key.
    if is_in_name
        && key.is_instance_of::<KeyboardEvent>()
        && key.key() == "Enter"
        && !key.is_composing()
    {
        key.prevent_default();
        key.stop_propagation();
        for button in browser::find("[name=save_preset]").iter() {
            button.click();
        }
    }
}

#[component]
pub(super) fn SavePreset() -> impl IntoView {
    let page = expect_context::<SharedFormPage>();
    let presets = &page.presets;
    let saved = |Preset { name, .. }: &Preset| {
        view! {
            <details class="wide">
                <summary>{format!("Delete the preset “{name}”")}</summary>
                <p class="actions">
                    <button class="button bad" name="delete_preset" value=name.clone() formnovalidate=true>"Delete it for the whole team"</button>
                    <span class="faint">"It cannot be undone."</span>
                </p>
            </details>
        }
    };
    let wanted =
        error_in(&["preset_name"]).map(|_| headline(&value("preset_name"), Preset::NAME_CHARS));
    let taken = wanted.filter(|wanted| presets.iter().any(|preset| preset.name == *wanted));
    view! {
        <p class="faint wide">"It keeps the settings, the context and the files, but not the question. The whole team can read it."</p>
        <Text name="preset_name" label="The preset's name" keys="text" />
        <p class="actions end" id="saving">
            <button class="button" name="save_preset" value="on" formnovalidate=true>"Save for the team"</button>
            {taken.map(|name| view! { <button class="button bad" name="replace_preset" value=name formnovalidate=true>"Replace it"</button> })}
        </p>
        {presets.iter().map(saved).collect_view()}
    }
}
