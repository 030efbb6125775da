//! Converts the new-session form into a `Request`.

use std::{collections::BTreeMap, sync::Arc};

use protocol::{
    Document, InvalidInput, ModeDescription, Request, SeatRequest,
    api::request::{CliHelpSection, FlagArity, SessionOptionDescription},
    mode::{RequestFieldForSeatAgent, SeatGroupDefaults},
};

use crate::HtmlFormValues;

/// The maximum number of seats for which the form shows a row.
pub(super) const MAX_ROWS: usize = 20;

/// The mode that is used when a form or preset names none.
pub(super) const DEFAULT_MODE: &str = "debate";
/// The field that replaces `backend` for a mode whose seats get different models by default. Naming
/// a backend in it puts that backend in every seat.
pub(super) const SINGLE_BACKEND_FIELD: &str = "one_backend";

/// Returns the name of the field that sets every seat of a group.
pub(super) fn group_field(group: &SeatGroupDefaults) -> &'static str {
    if group.wants_different_models { SINGLE_BACKEND_FIELD } else { "backend" }
}

/// Returns the field name for one seat of a group that shares a role, such as a panel. Modes that
/// give each seat a different model by default have separate rows, which start blank.
pub(super) fn row_field(group: &SeatGroupDefaults, row: usize) -> String {
    format!("{}{row}", if group.wants_different_models { "unlike" } else { "seat" })
}

type ModeDescriptions = [Arc<ModeDescription>];

impl HtmlFormValues {
    /// Returns the form without its blank fields and those that only say how it was submitted.
    pub(super) fn without_bookkeeping(&self) -> Self {
        const BOOKKEEPING: [&str; 9] = [
            "once",
            "warned",
            "shown",
            "as_source",
            "preset",
            "preset_name",
            "save_preset",
            "replace_preset",
            "delete_preset",
        ];
        let mut form = self.clone();
        form.fields
            .retain(|name, value| !value.is_empty() && !BOOKKEEPING.contains(&name.as_str()));
        form
    }

    /// Returns the fields that a preset saves: the settings and the context, but not the question.
    /// Consent to send the user's saved text about themselves (`my_background`) is not saved
    /// either, because each user must give it themselves.
    pub fn settings(&self) -> BTreeMap<String, String> {
        let mut fields = self.without_bookkeeping().fields;
        fields.retain(|name, _| {
            !["topic", "my_background", "draft", "diff", "pr"].contains(&name.as_str())
        });
        fields
    }

    /// Whether the two forms differ in any field of the collapsed "Seats and options" section.
    pub(super) fn differs_in_options(&self, other: &Self) -> bool {
        let is_always_visible = |name: &str| {
            [
                "topic",
                "mode",
                "diff",
                "pr",
                "branch",
                "no_background",
                "my_background",
                "web",
                "again",
            ]
            .contains(&name)
        };
        let mut names = self.fields.keys().chain(other.fields.keys());
        names.any(|name| !is_always_visible(name) && self.get(name) != other.get(name))
    }

    /// Returns a reference document for each earlier session that the `sessions` field names by id
    /// or by URL.
    pub(super) fn attached_sessions(&self) -> Vec<Document> {
        let reference = |word: &str| {
            let word = word.rsplit_once("/s/").map_or(word, |(_, rest)| rest);
            let id = word.split(['/', '#', '?']).next().unwrap_or_default();
            Document::pasted(format!(
                "{}{}",
                Document::SESSION_PREFIX,
                id.trim_start_matches(Document::SESSION_PREFIX)
            ))
        };
        let words = self.get("sessions").split(|c: char| c.is_whitespace() || c == ',');
        words.filter(|word| !word.is_empty()).map(reference).collect()
    }

    fn lines(&self, name: &str) -> impl Iterator<Item = String> {
        self.get(name).lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned)
    }

    /// Parses the seat whose fields start with `name`. If no backend is chosen, the seat is
    /// `fallback` combined with any model, effort or point of view that was entered.
    fn seat_or(&self, name: &str, fallback: &SeatRequest) -> Result<SeatRequest, InvalidInput> {
        let part = |part: &str| {
            Some(self.get(&format!("{name}_{part}")).trim().to_owned())
                .filter(|text| !text.is_empty())
        };
        let effort = self.parse(&format!("{name}_effort"), "an effort")?;
        let seat =
            self.parse::<SeatRequest>(name, "a backend")?.unwrap_or_else(|| fallback.clone());
        // Only the judge has a known backend when none is chosen, which is the first seat's.
        if seat.backend == SeatRequest::AUTOMATIC && part("model").is_some() && name != "judge" {
            return Err(InvalidInput::new(name, "Choose the backend that this model is on."));
        }
        Ok(SeatRequest {
            backend: seat.backend,
            model: part("model").or(seat.model),
            effort: effort.or(seat.effort),
            framing: part("framing"),
        })
    }

    /// Returns the seat whose fields start with `name`, or `None` if they are all blank.
    fn seat(&self, name: &str) -> Result<Option<SeatRequest>, InvalidInput> {
        let automatic = SeatRequest::on(SeatRequest::AUTOMATIC);
        Ok(Some(self.seat_or(name, &automatic)?).filter(|seat| *seat != automatic))
    }

    /// Fills in the seats of a group that shares one role, such as a panel. Each keeps the place of
    /// its row. Trailing seats that only repeat what the request says of every seat are left out.
    fn fill_group(
        &self,
        group: &SeatGroupDefaults,
        request: &mut Request,
    ) -> Result<(), InvalidInput> {
        let automatic = SeatRequest::on(SeatRequest::AUTOMATIC);
        let every_seat = self.seat_or(group_field(group), &automatic)?;
        let size = *request.agents.get_or_insert(group.default_size);
        for row in 1..=size.min(MAX_ROWS) {
            request.seats.push(self.seat_or(&row_field(group, row), &every_seat)?);
        }
        request.backend = Some(every_seat).filter(|seat| seat.backend != automatic.backend);
        let implied = request.backend.as_ref().unwrap_or(&automatic);
        while request.seats.pop_if(|last| last == implied).is_some() {}
        Ok(())
    }

    /// Returns the chosen mode, or an error if it is not one of `modes`.
    pub(super) fn mode<'a>(
        &self,
        modes: &'a ModeDescriptions,
    ) -> Result<&'a ModeDescription, InvalidInput> {
        let name =
            Some(self.get("mode").trim()).filter(|name| !name.is_empty()).unwrap_or(DEFAULT_MODE);
        let chosen = modes.iter().find(|mode| mode.name.as_str() == name);
        let refusal = || format!("{:?} is not a mode.", protocol::text::headline(name, 40));
        chosen.map(AsRef::as_ref).ok_or_else(|| InvalidInput::new("mode", refusal()))
    }

    /// Builds the whole request, with the files that the form refers to.
    #[cfg(feature = "ssr")]
    pub async fn to_request_with_files(&self, engine: &engine::Engine) -> engine::Result<Request> {
        use crate::UploadedDocument;

        let modes = modes_on_form();
        let mut request = self.to_request(&modes)?;
        request.context.extend(UploadedDocument::load_all(engine, &self.uploads, "files").await?);
        if self.mode(&modes)?.takes("draft") {
            for draft in UploadedDocument::load_all(engine, &self.draft_uploads, "draft").await? {
                if request.draft.replace(draft).is_some() {
                    let message =
                        "There is more than one draft. Keep either the pasted text or one file.";
                    return Err(InvalidInput::new("draft", message).into());
                }
            }
        }
        Ok(request)
    }

    /// Builds the request for the chosen mode, without the files. Fields that belong only to other
    /// modes are ignored.
    pub fn to_request(&self, modes: &ModeDescriptions) -> Result<Request, InvalidInput> {
        let mode = self.mode(modes)?;
        let pasted = Document::pasted(self.get("context"));
        let mut request = Request {
            mode: Some(mode.name.clone()),
            topic: self.get("topic").to_owned(),
            context: [pasted].into_iter().chain(self.attached_sessions()).collect(),
            draft: Some(Document::pasted(self.get("draft")))
                .filter(|document| mode.takes("draft") && !document.is_blank()),
            diff: Vec::from_iter(
                Some(Document::pasted(self.get("diff")))
                    .filter(|document| mode.takes("diff") && !document.is_blank()),
            ),
            ..Request::default()
        };
        for option in mode.start_options().iter().filter(|option| self.has_plain_field(option)) {
            // A switch's checkbox is named after its flag, which may be a negation such as
            // `no_verdict`.
            let name = option.flag.replace('-', "_");
            let values =
                self.lines(if option.arity == FlagArity::Switch { &name } else { &option.name });
            for text in values {
                let refuse = |reason| InvalidInput::new(&option.name, reason);
                request.set(&option.field, &text).map_err(refuse)?;
            }
        }
        // A background is saved text about the user or their team. If "Leave out the saved
        // background" and "Send mine too" are both ticked, the first wins, because it is safer.
        request.my_background &= request.background != Some(false);
        if request.tools {
            request.sandbox = Some(self.get("sandbox") != "unconfined");
            request.shared_sandbox = self.get("sandbox") == "shared";
        }
        self.fill_seats(mode, &mut request)?;
        Ok(request)
    }

    /// Whether `option` is read from a single form field. Seats and files are handled separately,
    /// and tool options apply only when tools are on.
    fn has_plain_field(&self, option: &SessionOptionDescription) -> bool {
        let is_special =
            option.value_name.starts_with("BACKEND") || option.value_name.ends_with("FILE");
        !is_special && (option.group != CliHelpSection::Tools || self.is_on("tools"))
    }

    fn fill_seats(
        &self,
        mode: &ModeDescription,
        request: &mut Request,
    ) -> Result<(), InvalidInput> {
        for seat in mode.single_seats() {
            let is_used = seat.field != RequestFieldForSeatAgent::ContrarianBackend
                || request.contrarian_every.is_some();
            *request.seat_mut(seat.field) =
                if is_used { self.seat(&seat.option_name)? } else { None };
        }
        if let Some(group) = mode.seat_group() {
            self.fill_group(group, request)?;
        }
        if mode.has_verdict() && request.verdict != Some(false) {
            request.judge = self.seat("judge")?;
        }
        Ok(())
    }
}

/// Returns the modes that the form offers, which excludes those that give only a single reply.
#[cfg(feature = "ssr")]
pub fn modes_on_form() -> Vec<Arc<ModeDescription>> {
    modes::all().filter(|mode| mode.has_rounds()).collect()
}
