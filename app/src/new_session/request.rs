//! The request that the form comes to.

use std::{collections::BTreeMap, sync::Arc};

use protocol::{
    Document, InvalidInput, ModeDescription, Request, SeatRequest,
    api::request::{Arity, OptionGroup, StartOption},
    mode::{SeatField, SeatGroup},
};

use crate::Form;

/// The most seats that the form has a row for.
pub(super) const MAX_ROWS: usize = 20;

/// Of a form or a preset that names none.
pub(super) const USUAL_MODE: &str = "debate";
/// Like `backend`, for a mode whose seats are unlike models unless it names one.
pub(super) const DIFFERENT_BACKEND: &str = "one_backend";

/// The field of a group's seat. Modes that choose unlike models have rows of their own, which start open.
pub(super) fn row_field(group: &SeatGroup, row: usize) -> String {
    format!("{}{row}", if group.wants_different_models { "unlike" } else { "seat" })
}

type Modes = [Arc<ModeDescription>];

impl Form {
    /// What a preset keeps: the settings and the context, but not the question. Consent to share a
    /// personal background is each person's own, so it is not kept either.
    pub fn settings(&self) -> BTreeMap<String, String> {
        let of_this_question = [
            "topic",
            "my_background",
            "draft",
            "diff",
            "once",
            "warned",
            "as_source",
            "preset",
            "preset_name",
            "save_preset",
            "replace_preset",
        ];
        let mut fields = self.fields.clone();
        fields
            .retain(|name, value| !value.is_empty() && !of_this_question.contains(&name.as_str()));
        fields
    }

    /// Whether anything differs that the form keeps folded away.
    pub(super) fn differs_in_options(&self, other: &Self) -> bool {
        let is_in_sight = |name: &str| {
            ["topic", "mode", "diff", "branch", "once", "warned", "no_background", "my_background"]
                .contains(&name)
        };
        let mut names = self.fields.keys().chain(other.fields.keys());
        names.any(|name| !is_in_sight(name) && self.get(name) != other.get(name))
    }

    /// A reference to each earlier session that is named by its id or by the address of its page.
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

    /// A seat that names no backend is `usual`, with whatever else it does name.
    fn seat_or(
        &self,
        name: &str,
        usual: Option<SeatRequest>,
    ) -> Result<Option<SeatRequest>, InvalidInput> {
        let part = |part: &str| {
            Some(self.get(&format!("{name}_{part}")).trim().to_owned())
                .filter(|text| !text.is_empty())
        };
        let effort = self.parse(&format!("{name}_effort"), "an effort")?;
        let seat = self.parse::<SeatRequest>(name, "a backend")?.or(usual);
        if seat.is_none() && (part("model").or(part("framing")).is_some() || effort.is_some()) {
            return Err(InvalidInput::new(
                name,
                "A seat with a model, an effort or a point of view of its own needs its backend too.",
            ));
        }
        Ok(seat.map(|seat| SeatRequest {
            backend: seat.backend,
            model: part("model").or(seat.model),
            effort: effort.or(seat.effort),
            framing: part("framing"),
        }))
    }

    /// A group's seats, up to the last that differs from the others.
    fn own_seats(
        &self,
        request: &Request,
        group: &SeatGroup,
        size: usize,
    ) -> Result<Vec<SeatRequest>, InvalidInput> {
        let seats = (1..=size.min(MAX_ROWS)).filter_map(|row| {
            self.seat_or(&row_field(group, row), request.backend.clone()).transpose()
        });
        let mut seats: Vec<SeatRequest> = seats.collect::<Result<_, _>>()?;
        while seats.pop_if(|last| Some(&*last) == request.backend.as_ref()).is_some() {}
        Ok(seats)
    }

    /// The one of `modes` that is chosen.
    pub(super) fn mode<'a>(&self, modes: &'a Modes) -> Result<&'a ModeDescription, InvalidInput> {
        let name =
            Some(self.get("mode").trim()).filter(|name| !name.is_empty()).unwrap_or(USUAL_MODE);
        let chosen = modes.iter().find(|mode| mode.name.as_str() == name);
        let refusal = || format!("{:?} is not a mode.", protocol::text::headline(name, 40));
        chosen.map(AsRef::as_ref).ok_or_else(|| InvalidInput::new("mode", refusal()))
    }

    /// The form shows the fields of one mode at a time, and those of the others are ignored.
    pub fn to_request(&self, modes: &Modes) -> Result<Request, InvalidInput> {
        let mode = self.mode(modes)?;
        let pasted = Document::pasted(self.get("context"));
        let mut request = Request {
            mode: Some(mode.name.clone()),
            topic: self.get("topic").to_owned(),
            context: [pasted]
                .into_iter()
                .chain(self.attached_sessions())
                .chain(self.documents.clone())
                .collect(),
            draft: Some(Document::pasted(self.get("draft")))
                .filter(|it| mode.takes("draft") && !it.is_blank()),
            diff: Vec::from_iter(
                Some(Document::pasted(self.get("diff")))
                    .filter(|it| mode.takes("diff") && !it.is_blank()),
            ),
            ..Request::default()
        };
        for option in mode.start_options().iter().filter(|option| self.has_plain_field(option)) {
            // A flag that turns something off names its box.
            let name = option.flag.replace('-', "_");
            let values =
                self.lines(if option.arity == Arity::Switch { &name } else { &option.name });
            for text in values {
                let refuse = |why| InvalidInput::new(&option.name, why);
                request.set(&option.field, &text).map_err(refuse)?;
            }
        }
        // Leaving the backgrounds out is the safer choice, so it wins.
        request.my_background &= request.background != Some(false);
        if request.tools {
            request.sandbox = Some(self.get("sandbox") != "unconfined");
            request.shared_sandbox = self.get("sandbox") == "shared";
        }
        self.fill_seats(mode, &mut request)?;
        Ok(request)
    }

    /// Whether one field holds all of `option`, and counts. A seat has several.
    fn has_plain_field(&self, option: &StartOption) -> bool {
        let is_special =
            option.value_name.starts_with("BACKEND") || option.value_name.ends_with("FILE");
        !is_special && (option.group != OptionGroup::Tools || self.is_on("tools"))
    }

    fn fill_seats(
        &self,
        mode: &ModeDescription,
        request: &mut Request,
    ) -> Result<(), InvalidInput> {
        for seat in mode.single_seats() {
            let is_used =
                seat.field != SeatField::ContrarianBackend || request.contrarian_every.is_some();
            *request.seat_mut(seat.field) =
                self.seat_or(&seat.option_name, None)?.filter(|_| is_used);
        }
        if let Some(group) = mode.seat_group() {
            let field = if group.wants_different_models { DIFFERENT_BACKEND } else { "backend" };
            request.backend = self.seat_or(field, None)?;
            let size = *request.agents.get_or_insert(group.default_size);
            request.seats = self.own_seats(request, group, size)?;
        }
        if mode.has_verdict() && request.verdict != Some(false) {
            let first =
                request.agent1.as_ref().or(request.seats.first()).or(request.backend.as_ref());
            let is_adjusted =
                !self.get("judge_model").trim().is_empty() || self.is_on("judge_effort");
            request.judge = self.seat_or("judge", first.filter(|_| is_adjusted).cloned())?;
        }
        Ok(())
    }
}
