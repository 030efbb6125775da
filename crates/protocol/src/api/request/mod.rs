//! The request to start a session, and its conversion to a [`SessionSpec`]. Every interface (flags, forms,
//! batch files) fills in a [`Request`], so defaults and validation are written only once.

mod checkout;
mod fields;
mod flag;
mod framings;
mod lenient;
mod options;
mod seat_request;
mod seats;
mod values;

use std::collections::BTreeMap;

pub use self::{
    checkout::{LocalChangeUpload, PullRequestUpload, ReplyOnPullRequest},
    fields::Request,
    flag::CliHelpSection,
    lenient::{documents, documents_schema},
    options::SessionOptionDescription,
    seat_request::SeatRequest,
    seats::MAX_FRAMING_BYTES,
    values::FlagArity,
};
use crate::{
    Budget, ConfiguredLimits, Document, InvalidInput, ModeDescription, Network, SessionSpec,
    SnapshotFile, ToolGrant, Workspaces,
    mode::{ModeOption, RequestFieldForSeatAgent},
    text::headline,
};

const MAX_OPTIONS: usize = 26;
const MAX_SHORT_TEXT_BYTES: usize = 200;

impl Request {
    /// Validates the request and fills in its defaults. `mode` must describe the mode that the
    /// request names.
    pub fn into_spec(
        self,
        mode: &ModeDescription,
        limits: &ConfiguredLimits,
    ) -> Result<SessionSpec, InvalidInput> {
        let mut spec = SessionSpec {
            mode: mode.name.clone(),
            mode_options: self.validated_mode_options(mode)?,
            topic: limits.text("topic", self.topic_or_default(mode))?,
            seats: seats::build_seats(&self, mode, limits)?,
            rounds: limits
                .validate_round_count(self.rounds.or(mode.default_rounds).unwrap_or(1))?,
            style: self.style.unwrap_or_default(),
            contrarian_every: self.contrarian_every,
            judge_follows: false,
            context_mode: self.context_mode.unwrap_or_default(),
            options: vote_options(&self.options)?,
            until_settled: self.until_settled,
            interactive: self.interactive,
            budget: Budget::checked(self.max_budget, self.max_tokens)?,
            tools: self.tool_grant(mode)?,
            web: self.web,
            label: self.label.as_deref().map(|label| short_text("label", label)).transpose()?,
            max_retries: self.max_retries,
            instructions: None,
            check: None,
            needs_every_seat: false,
            task_bytes: None,
            team_background: None,
            has_personal_background: false,
            change: None,
            context: context(self.context, limits)?,
        };
        if spec.web && spec.is_offline() {
            let message = "The web cannot be searched with the network off. Leave out --web, or pass --network public.";
            return Err(InvalidInput::new("web", message));
        }
        if self.diff_only && self.tools {
            let message =
                "With tools, seats have the whole repository. Leave out --diff-only or --tools.";
            return Err(InvalidInput::new("diff_only", message));
        }
        if self.my_background && self.background == Some(false) {
            let message = "Choose either `my_background` or no background, and not both.";
            return Err(InvalidInput::new("my_background", message));
        }
        match (self.verdict, self.judge) {
            (Some(false), Some(_)) => {
                return Err(InvalidInput::new(
                    "judge",
                    "A session that skips the judge's answer has no judge.",
                ));
            }
            (Some(false), None) => {}
            (_, judge) => {
                mode.seat_judge(&mut spec, judge.map(|seat| seat.agent("judge")).transpose()?)
            }
        }
        Ok(spec)
    }

    fn topic_or_default(&self, mode: &ModeDescription) -> &str {
        match self.topic.trim() {
            "" if self.draft.is_some() => "Improve my draft.",
            "" if mode.takes_change() => "Review the change.",
            _ => &self.topic,
        }
    }

    /// Fills each unset option from `preset`, and combines the context of both requests. If this
    /// request names any seat, the preset's seats are not used.
    pub fn with_preset(mut self, mut preset: Self) -> Self {
        let judge = self.judge.take();
        if self.named_seats().next().is_some() {
            if self.backend.is_some() {
                preset.agent1 = None;
                preset.agent2 = None;
                preset.contrarian_backend = None;
            }
            preset.seats.clear();
            if !self.seats.is_empty() {
                preset.agents = None;
            }
        }
        self.judge = judge;
        if self.verdict == Some(false) {
            preset.judge = None;
        }
        preset.my_background &= self.background != Some(false);
        preset.context.append(&mut self.context);
        self.context = std::mem::take(&mut preset.context);
        self.fill_unset_options(preset);
        self
    }

    /// Returns the files that the request gives seats to look things up in.
    pub fn snapshot_files(&mut self) -> impl Iterator<Item = &mut SnapshotFile> {
        let repository = self.checkout.iter_mut().flat_map(|checkout| &mut checkout.snapshot);
        self.context.iter_mut().flat_map(|document| &mut document.files).chain(repository)
    }

    pub fn seat_mut(&mut self, field: RequestFieldForSeatAgent) -> &mut Option<SeatRequest> {
        match field {
            RequestFieldForSeatAgent::Agent1 => &mut self.agent1,
            RequestFieldForSeatAgent::Agent2 => &mut self.agent2,
            RequestFieldForSeatAgent::ContrarianBackend => &mut self.contrarian_backend,
            RequestFieldForSeatAgent::Backend => &mut self.backend,
        }
    }

    /// Returns every seat that the request names, each with the name of its field.
    pub fn named_seats(&mut self) -> impl Iterator<Item = (&'static str, &mut SeatRequest)> {
        let single = [
            ("agent1", &mut self.agent1),
            ("agent2", &mut self.agent2),
            ("backend", &mut self.backend),
            ("contrarian_backend", &mut self.contrarian_backend),
            ("judge", &mut self.judge),
        ];
        let single = single.into_iter().filter_map(|(field, seat)| Some((field, seat.as_mut()?)));
        single.chain(self.seats.iter_mut().map(|seat| ("seats", seat)))
    }

    /// Rejects any option that `mode` does not accept, and returns the mode's own options with
    /// their defaults filled in.
    fn validated_mode_options(
        &self,
        mode: &ModeDescription,
    ) -> Result<BTreeMap<String, String>, InvalidInput> {
        let is_own = |name: &&String| mode.own_options.iter().any(|own| own.name == **name);
        if let Some(name) = self.mode_options.keys().find(|name| !is_own(name)) {
            let name = headline(name, 300);
            return Err(InvalidInput::new(&name, format!("There is no field `{name}`.")));
        }
        let checkout = (self.checkout.is_some() && !mode.takes_change()).then_some("checkout");
        if let Some(field) = self.field_that_does_not_apply(mode).or(checkout) {
            let message = format!("`{field}` does not apply to a {}.", mode.name);
            return Err(InvalidInput::new(field, message));
        }
        let choose = |ModeOption { name, choices, .. }: &ModeOption| {
            let requested = self.mode_options.get(name).filter(|value| !value.is_null());
            let chosen =
                choices.iter().find(|choice| requested.is_none_or(|value| value == *choice));
            let refusal = || format!("`{name}` is one of: {}.", choices.join(", "));
            Ok((name.clone(), chosen.ok_or_else(|| InvalidInput::new(name, refusal()))?.clone()))
        };
        mode.own_options.iter().map(choose).collect()
    }

    fn tool_grant(&self, mode: &ModeDescription) -> Result<Option<ToolGrant>, InvalidInput> {
        let sandbox_options = [
            ("shared_sandbox", self.shared_sandbox, "A shared sandbox"),
            ("read", !self.read.is_empty(), "A list of paths to read"),
            ("network", self.network == Some(Network::None), "A closed network"),
        ];
        let unconfined = self.sandbox == Some(false);
        if mode.takes_change() && (unconfined || self.shared_sandbox) {
            let message = "In a review, each seat works in a sandboxed copy of its own.";
            return Err(InvalidInput::new(
                if unconfined { "sandbox" } else { "shared_sandbox" },
                message,
            ));
        }
        if let Some((field, _, what)) = sandbox_options.iter().find(|(_, requested, _)| *requested)
        {
            if !self.tools {
                return Err(InvalidInput::new(field, format!("{what} needs tools. Add --tools.")));
            }
            if unconfined {
                return Err(InvalidInput::new(
                    field,
                    format!("{what} needs the sandbox to be on."),
                ));
            }
        }
        Ok(self.tools.then(|| ToolGrant {
            workspaces: if unconfined {
                Workspaces::Unconfined
            } else if self.shared_sandbox {
                Workspaces::Shared
            } else {
                Workspaces::Separate
            },
            // A pull request's code may be a stranger's, and its tests could send the rest away.
            network: self.network.or(self.pr.as_ref().map(|_| Network::None)).unwrap_or_default(),
            read: self.read.clone(),
            folder: None,
            packages_from: None,
            granted_on: None,
        }))
    }
}

impl Budget {
    pub fn checked(usd: Option<f64>, tokens: Option<u64>) -> Result<Self, InvalidInput> {
        if usd.is_some_and(|usd| !usd.is_finite() || usd <= 0.0) {
            return Err(InvalidInput::new(
                "max_budget",
                "The budget must be a number of dollars above 0.",
            ));
        }
        if tokens == Some(0) {
            return Err(InvalidInput::new("max_tokens", "The token limit must be above 0."));
        }
        Ok(Self { usd, tokens })
    }
}

pub fn short_text(field: &str, text: &str) -> Result<String, InvalidInput> {
    let text = text.trim();
    if text.is_empty() || text.len() > MAX_SHORT_TEXT_BYTES || text.chars().any(char::is_control) {
        let what = field.trim_end_matches('s');
        let message = format!("Each {what} is one line of 1 to {MAX_SHORT_TEXT_BYTES} bytes.");
        return Err(InvalidInput::new(field, message));
    }
    Ok(text.to_owned())
}

pub fn vote_options(requested: &[String]) -> Result<Vec<String>, InvalidInput> {
    if requested.len() == 1 || requested.len() > MAX_OPTIONS {
        let message = format!("A vote needs 2 to {MAX_OPTIONS} options, not {}.", requested.len());
        return Err(InvalidInput::new("options", message));
    }
    let mut options: Vec<String> = Vec::new();
    for option in requested {
        let option = short_text("options", option)?;
        if options.iter().any(|other| other.to_lowercase() == option.to_lowercase()) {
            return Err(InvalidInput::new(
                "options",
                format!("The option {option:?} is given twice."),
            ));
        }
        options.push(option);
    }
    Ok(options)
}

pub fn context(
    mut documents: Vec<Document>,
    limits: &ConfiguredLimits,
) -> Result<Vec<Document>, InvalidInput> {
    documents.retain(|document| !document.is_blank());
    limits.context(&documents)?;
    Ok(documents)
}
