//! Estimates a session's model calls and cost before it starts.

use agents::setting_advice;
use protocol::{
    Agent, ContextMode, CostEstimate, CostRange, Document, Price, Request, Seat, SeatId,
    SeatInCostEstimate, SessionSpec, Usage, api::BackgroundScope,
};
use transcript::Transcript;

use crate::{
    Engine, Result, SharedEngineState, ValidatedRequest, driver::BYTES_PER_TOKEN,
    look_up_notices::review_material, web::SeatSearch,
};

/// The assumed size of the outline that stands for files that are too large for the prompt.
const OUTLINE_TOKENS: u64 = 3_000;
/// The assumed usage of the call in which a provider searches for a seat.
const SEARCH_INPUT_TOKENS: u64 = 10_000;
const SEARCH_OUTPUT_TOKENS: u64 = 500;

impl Engine {
    /// Validates `request` as starting it would, and returns its estimate without starting
    /// anything.
    pub async fn estimate(&self, request: Request) -> Result<CostEstimate> {
        self.estimate_validated(&self.validate_request(request).await?).await
    }

    pub async fn estimate_validated(&self, new: &ValidatedRequest) -> Result<CostEstimate> {
        Ok(self
            .host
            .estimate(new, self.store.spending().has_cap(self.ownership(false).owner).await?)
            .await)
    }

    /// Estimates the calls, seats and cost of a request that is still being typed, without
    /// warnings. `more_tokens` is the size of attached files that are not included in `request`.
    pub async fn preview(
        &self,
        mut request: Request,
        mut more_tokens: u64,
    ) -> Result<CostEstimate> {
        self.require_write_access()?;
        self.host.load_backends(&self.store).await?;
        let seats_chosen = self.host.fill_seats(&mut request, self.backend_statuses()).await?;
        request.private |= self.attach_sessions(&mut request.context).await?;
        let private = request.private;
        let backgrounds = self.backgrounds_for(&request).await?;
        let draft = request.draft.clone();
        let mut spec = self.host.grant(request, &self.caller)?;
        let has_opening = draft.and_then(|draft| modes::opening_turn(&spec, draft)).is_some();
        backgrounds.add_to(&mut spec);
        if spec.change.is_none()
            && more_tokens as usize > self.host.prompt_context_bytes(&spec) / BYTES_PER_TOKEN
        {
            spec.context.push(Document { snapshot: Some(String::new()), ..Document::default() });
            more_tokens = OUTLINE_TOKENS;
        }
        Ok(CostEstimate {
            seats_chosen,
            private,
            ..self.host.calls_and_cost(
                &spec,
                more_tokens + backgrounds.personal_tokens(),
                has_opening.into(),
            )
        })
    }
}

impl SharedEngineState {
    /// Returns the estimate and warnings for a request. `has_cap` is whether a monthly cap applies.
    pub async fn estimate(
        &self,
        new @ ValidatedRequest { spec, .. }: &ValidatedRequest,
        has_cap: bool,
    ) -> CostEstimate {
        let is_sent = spec.context_mode != ContextMode::None;
        let has_images =
            is_sent && spec.context.iter().any(|document: &Document| !document.images.is_empty());
        let mut warnings = new.warnings.clone();
        warnings.extend(self.unknown_models(spec).await.into_iter().map(|(_, reason, _)| reason));
        if let Some(every) = spec.contrarian_every.filter(|every| *every >= spec.rounds) {
            warnings.push(format!(
                "The contrarian will not speak. It speaks between rounds, first after round {every}, and this session has {}.",
                protocol::text::count(spec.rounds.into(), "round"),
            ));
        }

        let has_limit = spec.budget.usd.is_some() || has_cap;
        let limit = if spec.budget.usd.is_some() { "budget" } else { "monthly cap" };
        let prices = self.price_table_status();
        if has_limit && prices.is_old {
            warnings.push(format!(
                "The {limit} is counted with prices from {}. An admin can update them with `modelrunner backends prices refresh`.",
                prices.date
            ));
        }
        for Seat { agent, .. } in distinct_seats(spec) {
            // Another machine's worker may have a backend that this one lacks.
            let entry = self.backends.entry(&agent.backend).ok();
            let model = self.with_default_model(agent).model;
            let reports_cost = entry.as_ref().is_some_and(|entry| entry.backend.reports_cost());
            if has_limit && !reports_cost && self.price(agent, 0).is_none() {
                warnings.push(unknown_price(agent, model.as_deref(), limit));
            }
            if let Some(entry) = entry.filter(|_| has_images)
                && !entry.sees_images(model.as_deref()).await
            {
                warnings.push(cannot_see_images(spec, agent));
            }
        }
        let calls_and_cost = self.calls_and_cost(
            spec,
            new.backgrounds.personal_tokens(),
            new.opening.is_some().into(),
        );
        CostEstimate {
            warnings,
            seats_chosen: new.seats_chosen,
            private: new.private,
            review: spec.change.as_ref().map(|change| {
                review_material(
                    change,
                    new.uploads.snapshot.as_ref().map_or(0, |it| it.files.len()),
                )
            }),
            ..calls_and_cost
        }
    }

    /// Estimates the calls and cost of running `session` from its turn `last_turn` up to `rounds`
    /// rounds.
    pub fn estimate_rest(&self, session: &Transcript, last_turn: u32, rounds: u32) -> CostEstimate {
        let taken =
            session.turns().filter(|turn| turn.number <= last_turn && turn.seat != SeatId::Judge);
        let added = session.documents().skip(session.spec.context.len()).map(Document::tokens);
        self.calls_and_cost(
            &SessionSpec { rounds, ..session.spec.clone() },
            added.sum(),
            taken.count(),
        )
    }

    /// Estimates the calls that are left after the first `calls_made`. A draft that the user wrote
    /// takes the place of the first call.
    pub(crate) fn calls_and_cost(
        &self,
        spec: &SessionSpec,
        more_tokens: u64,
        calls_made: usize,
    ) -> CostEstimate {
        let mut cost_usd: Option<CostRange> = None;
        let mut calls: u32 = 0;
        for call in modes::planned_calls(spec, more_tokens).into_iter().skip(calls_made) {
            calls += 1;
            let cost = |usage: &protocol::Usage| {
                Some(self.price(&call.seat.agent, usage.input_tokens)?.of(usage))
            };
            if let Some((low, high)) = cost(&call.min_usage).zip(cost(&call.max_usage)) {
                let sum = cost_usd.get_or_insert_default();
                sum.low += low;
                sum.high += high + call.max_searches as f64 * self.search_cost(call.seat);
            }
        }
        let seat = |seat: &Seat| SeatInCostEstimate {
            name: seat.name.clone(),
            agent: self.with_default_model(&seat.agent),
            has_price: self.price(&seat.agent, 0).is_some(),
        };
        let backgrounds = [
            spec.has_personal_background.then_some(BackgroundScope::Personal),
            spec.team_background.as_ref().map(|_| BackgroundScope::Team),
        ];
        CostEstimate {
            calls,
            backgrounds: backgrounds.into_iter().flatten().collect(),
            cost_usd,
            look_ups: self.look_up_notices(spec),
            seats: spec.seats.iter().map(seat).collect(),
            ..CostEstimate::default()
        }
    }

    /// Estimates the cost of one web search by `seat`.
    fn search_cost(&self, seat: &Seat) -> f64 {
        let usage = Usage {
            input_tokens: SEARCH_INPUT_TOKENS,
            output_tokens: SEARCH_OUTPUT_TOKENS,
            ..Usage::default()
        };
        match self.search_of(seat) {
            Some(SeatSearch::Service(service)) => service.price(),
            Some(SeatSearch::Provider(_)) => {
                agents::PROVIDER_SEARCH_USD
                    + self.price(&seat.agent, 0).map_or(0.0, |price| price.of(&usage))
            }
            None => 0.0,
        }
    }

    /// Returns the seats whose backends do not know their models, each with a message and whether
    /// the model's name looks mistyped.
    pub(crate) async fn unknown_models<'a>(
        &self,
        spec: &'a SessionSpec,
    ) -> Vec<(&'a Seat, String, bool)> {
        let check = |seat: &'a Seat| async move {
            let entry = self.backends.entry(&seat.agent.backend).ok()?;
            let model = seat
                .agent
                .model
                .as_ref()
                .filter(|model| entry.settings.model.as_ref() != Some(model))?;
            let unknown = entry.backend.validate_model(model).await?;
            Some((seat, unknown.describe(&entry.name, model), unknown.is_mistyped))
        };
        futures::future::join_all(distinct_seats(spec).into_iter().map(check))
            .await
            .into_iter()
            .flatten()
            .collect()
    }
}

fn has_model(seat: &Seat, agent: &Agent) -> bool {
    (&seat.agent.backend, &seat.agent.model) == (&agent.backend, &agent.model)
}

/// Returns the first seat for each combination of backend and model.
fn distinct_seats(spec: &SessionSpec) -> Vec<&Seat> {
    let mut seats: Vec<&Seat> = Vec::new();
    for seat in &spec.seats {
        if !seats.iter().any(|known| has_model(known, &seat.agent)) {
            seats.push(seat);
        }
    }
    seats
}

fn unknown_price(agent: &Agent, model: Option<&str>, limit: &str) -> String {
    let Price { input, output, .. } = Price::ASSUMED;
    let model = model.map(|model| format!("{model}=")).unwrap_or_default();
    format!(
        "The price of {agent} is not known, so the {limit} counts it at ${input} in and ${output} out \
         per million tokens. To give its real price, {}",
        setting_advice(&agent.backend, &format!("--price {model}INPUT,OUTPUT"))
    )
}

fn cannot_see_images(spec: &SessionSpec, agent: &Agent) -> String {
    let names: Vec<&str> =
        spec.seats.iter().filter(|seat| has_model(seat, agent)).map(|seat| &*seat.name).collect();
    format!(
        "{} will not see the images, since {agent} is not known to take any. If it does, {}",
        names.join(", "),
        setting_advice(&agent.backend, "--images yes"),
    )
}
