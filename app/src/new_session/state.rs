//! The data of the new-session page, and the one state from which all that it shows is derived.

use std::sync::Arc;

use leptos::{html, prelude::*};
use protocol::{InvalidInput, ModeDescription, SessionSummary, archive::Preset};
use serde::{Deserialize, Serialize};

use super::history;
use crate::{
    HtmlFormValues, browser,
    files::FormFiles,
    form::{FormState, fill_form, read_form},
    models::BackendOption,
};

/// The data from which the new-session page is rendered.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct NewSessionPageData {
    pub(super) modes: Vec<Arc<ModeDescription>>,
    pub(super) form: HtmlFormValues,
    /// Whether `form` has just been submitted, and has come back.
    pub(super) is_posted: bool,
    /// The form with nothing typed and no preset.
    pub(super) blank: HtmlFormValues,
    /// The form for the demo.
    pub(super) demo: HtmlFormValues,
    /// The number of sessions from the earlier Bun tool that have not been imported yet.
    pub(super) importable: usize,
    /// A sentence about a preset that has just been saved or deleted, or was not found.
    pub(super) notice: String,
    pub(super) error: Option<InvalidInput>,
    pub(super) warnings: Vec<String>,
    pub(super) backends: Vec<BackendOption>,
    pub(super) plan: super::plan::NewSessionPreview,
    pub(super) runners: Vec<String>,
    pub(super) presets: Vec<Preset>,
    pub(super) similar: Vec<SessionSummary>,
    pub(super) has_team_background: bool,
    pub(super) has_personal_background: bool,
    pub(super) has_colleagues: bool,
    pub(super) may_add_models: bool,
    /// The folders that the server's configuration allows seats to read.
    pub(super) readable: Vec<String>,
    pub(super) allows_no_sandbox: bool,
}

pub(super) type SharedNewSessionPage = Arc<NewSessionPageData>;

/// Returns the form with nothing chosen. Its seats are blank, because only the engine resolves a
/// default.
#[cfg(feature = "ssr")]
pub(super) fn blank_form(modes: &[Arc<ModeDescription>]) -> HtmlFormValues {
    let mut form = HtmlFormValues::default();
    if let Some(first) = modes.first() {
        form.set("mode", first.name.as_str());
    }
    form
}

#[cfg(feature = "ssr")]
pub(super) fn demo_form(modes: &[Arc<ModeDescription>]) -> HtmlFormValues {
    let mut form = blank_form(modes);
    for mode in modes {
        let singles = mode.single_seats().map(|seat| seat.option_name.as_str());
        for field in singles.chain(mode.seat_group().map(super::request::group_field)) {
            form.set(field, "demo");
        }
    }
    form.set("topic", protocol::DEMO_QUESTION);
    form
}

#[derive(Clone, Copy)]
pub(super) struct NewSessionState {
    /// The form as it is now, with its files. The seats, the estimate, the equivalent commands and
    /// the saved copies are all derived from this.
    pub form: Memo<HtmlFormValues>,
    pub fields: FormState,
    pub files: FormFiles,
    pub draft_files: FormFiles,
    /// A number that rises when the fields must be built again with other values.
    pub generation: RwSignal<u32>,
    pub preset: RwSignal<String>,
    typed: RwSignal<HtmlFormValues>,
    element: NodeRef<html::Form>,
    page: StoredValue<SharedNewSessionPage>,
    /// The user's own edits, which survive a change of preset.
    own_edits: StoredValue<HtmlFormValues>,
    /// The form as the latest preset left it.
    preset_form: StoredValue<HtmlFormValues>,
}

impl NewSessionState {
    pub fn new(page: SharedNewSessionPage, element: NodeRef<html::Form>) -> Self {
        let fields = FormState::posted_to(Some(crate::link("/new")));
        fields.typed.set_value(Some(page.form.clone()));
        fields.error.set(page.error.clone());
        let typed = RwSignal::new(page.form.clone());
        let files = FormFiles::new(page.form.uploads.clone());
        let draft_files = FormFiles::new(page.form.draft_uploads.clone());
        let preset = RwSignal::new(page.form.get("preset").to_owned());
        let form = Memo::new(move |_| {
            let mut form = typed.read().without_bookkeeping();
            form.set("preset", &preset.read());
            HtmlFormValues {
                uploads: files.uploads.get(),
                draft_uploads: draft_files.uploads.get(),
                ..form
            }
        });
        Self {
            form,
            fields,
            files,
            draft_files,
            generation: RwSignal::new(0),
            preset,
            typed,
            element,
            own_edits: StoredValue::default(),
            preset_form: StoredValue::new(page.with_preset(page.form.get("preset"))),
            page: StoredValue::new(page),
        }
    }

    pub fn read_fields(self) {
        if let Some(element) = self.element.get_untracked() {
            self.typed.set(read_form(&element));
        }
    }

    /// Builds the fields again with the values of `form`. Its files are not used.
    fn show(self, form: HtmlFormValues) {
        history::set_topic(form.get("topic"));
        self.preset.set(form.get("preset").to_owned());
        self.typed.set(form.clone());
        self.fields.typed.set_value(Some(form));
        self.fields.error.set(None);
        *self.generation.write() += 1;
        history::save(&self.form.read_untracked());
    }

    /// Brings back the other modes' fields and files, which the form's submission left out.
    fn restore_unsent_fields(self) -> Option<()> {
        let mut unsent = history::sent_draft()?;
        unsent.fields.retain(|name, _| !self.page.read_value().form.has(name));
        fill_form(&self.element.get_untracked()?, &unsent);
        if self.draft_files.uploads.read_untracked().is_empty() {
            self.draft_files.uploads.set(unsent.draft_uploads);
        }
        Some(())
    }

    /// Brings back the form that was saved in the browser, unless the server has just sent one back.
    pub fn restore(self, is_posted: bool) {
        if is_posted {
            self.restore_unsent_fields();
        }
        let saved = if is_posted { None } else { history::restore() };
        let Some(form) = saved else {
            // The user may have begun to type before the page was hydrated.
            return self.read_fields();
        };
        if self.form.read_untracked().differs_in_options(&form) {
            open_options();
        }
        self.files.uploads.set(form.uploads.clone());
        self.draft_files.uploads.set(form.draft_uploads.clone());
        self.preset_form.set_value(self.page.read_value().with_preset(form.get("preset")));
        self.show(form);
    }

    pub fn apply_preset(self, name: String) {
        let page = self.page.get_value();
        let typed = self.form.get_untracked();
        page.record_own_edits(
            &mut self.own_edits.write_value(),
            &typed,
            &self.preset_form.read_value(),
        );
        let mut form = page.with_preset_and_own(&name, &self.own_edits.read_value());
        self.preset_form.set_value(form.clone());
        form.set("topic", typed.get("topic"));
        self.files.load_preset(name);
        self.show(form);
        open_options();
    }

    /// Whether the form holds the demo's question, mode and seats, and so would replay its recording.
    pub fn is_recorded_demo(self) -> bool {
        let form = self.form.read();
        self.page.read_value().demo.fields.iter().all(|(field, value)| form.get(field) == value)
    }

    pub fn use_demo_seats(self) {
        self.show(self.page.read_value().with_demo_seats(self.form.get_untracked()));
    }
}

/// Opens the "Seats and options" section, so that no option that is set stays hidden.
pub(super) fn open_options() {
    if let Some(options) = browser::find("#options") {
        drop(options.set_attribute("open", ""));
    }
}
