//! Ways of arguing that fill in the form: ours, and those that the team has saved.

use leptos::{ev::KeyboardEvent, prelude::*};
use wasm_bindgen::JsCast;

use super::{Sheet, fields::Text};
use crate::{Form, browser, escape_for_url};

type Fields = &'static [(&'static str, &'static str)];

const STOCK: [(&str, Fields); 5] = [
    ("Quick second opinion", &[("rounds", "1")]),
    (
        "Deep research with a contrarian",
        &[("rounds", "6"), ("contrarian_every", "2"), ("tools", "on"), ("effort", "high")],
    ),
    ("For and against", &[("style", "adversarial"), ("rounds", "3")]),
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
    let sheet = expect_context::<Sheet>();
    let link = |name: String| {
        let address = sheet.form.address_with_preset(&name);
        let (label, own) = (name.clone(), name.clone());
        let choose = move |click: leptos::ev::MouseEvent| {
            click.prevent_default();
            apply.run(name.clone());
        };
        view! { <a class="chip" href=address aria-current=move || (*chosen.read() == own).then_some("true") on:click=choose>{label}</a> }
    };
    let names = STOCK
        .iter()
        .map(|(name, _)| (*name).to_owned())
        .chain(sheet.presets.iter().map(|preset| preset.name.clone()));
    view! { <nav class="chips" aria-label="Presets">{names.map(link).collect_view()}</nav> }
}

impl Form {
    /// It keeps as much of the question as an address can hold.
    fn address_with_preset(&self, name: &str) -> String {
        let topic = protocol::text::clip(self.get("topic"), 2_000);
        format!("/new?preset={}&topic={}", escape_for_url(name), escape_for_url(topic))
    }

    /// A preset's form, with the question that was `typed` and whatever guards it or limits its cost.
    pub(super) fn keeping(mut self, typed: &Self) -> Self {
        for name in ["topic", "context", "options", "private", "max_budget", "max_tokens"] {
            if !self.is_on(name) {
                self.set(name, typed.get(name));
            }
        }
        if typed.get("context_mode") == "none" {
            self.set("context_mode", "none");
        }
        self
    }
}

impl super::SheetData {
    /// The form as it starts, with the preset of that name laid over it.
    pub(super) fn with_preset(&self, name: &str) -> Form {
        let mut form = self.blank.clone();
        match self.presets.iter().find(|preset| preset.name == name) {
            Some(saved) => form.fields.extend(saved.fields.clone()),
            None => STOCK
                .iter()
                .filter(|(stock, _)| *stock == name)
                .flat_map(|(_, fields)| *fields)
                .for_each(|(field, value)| form.set(field, value)),
        }
        form
    }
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
        browser::find("[name=save_preset]").iter().for_each(|button| button.click());
    }
}

#[component]
pub(super) fn SavePreset() -> impl IntoView {
    let saved = |preset: &protocol::archive::Preset| {
        view! {
            <p class="actions wide">{preset.name.clone()} <button class="quiet" name="delete_preset" value=preset.name.clone() formnovalidate=true>"Delete" <span class="unseen">{format!(" {}", preset.name)}</span></button></p>
        }
    };
    view! {
        <Text name="preset_name" label="The preset's name" keys="text" />
        <p class="actions end"><button class="button" name="save_preset" value="on" formnovalidate=true>"Save for the team"</button></p>
        {expect_context::<Sheet>().presets.iter().map(saved).collect_view()}
    }
}
