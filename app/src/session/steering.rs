//! The one server function behind every control on a session's page, and its shared fields.

use std::collections::BTreeMap;

use leptos::prelude::*;
use protocol::Spec;
use serde::{Deserialize, Serialize};

use crate::page::PageError;

/// A form's fields as they were typed. Those that it lacks are blank.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Order {
    id: String,
    action: String,
    text: String,
    turn: String,
    rounds: String,
    max_budget: String,
    max_tokens: String,
    seats: BTreeMap<String, String>,
}

#[server(name = SteerSession, prefix = "/page-data", endpoint = "steer")]
pub(super) async fn steer_session(order: Order) -> Result<(), PageError> {
    use engine::{Error, Placement};
    use protocol::{Changes, Fork, Invalid, Steer};

    use crate::form::optional;

    let (engine, id) = crate::server::named(&order.id).await?;
    let carry_out = async {
        let mut changes = Changes {
            max_budget: optional("max_budget", &order.max_budget, "a number of dollars")?,
            max_tokens: optional("max_tokens", &order.max_tokens, "a whole number")?,
            ..Changes::default()
        };
        for (seat, agent) in order.seats {
            changes.seats.extend(
                optional("seats", &agent, "BACKEND or BACKEND:MODEL")?.map(|agent| (seat, agent)),
            );
        }
        let text = Some(order.text).filter(|text| !text.trim().is_empty());
        let rounds = optional("rounds", &order.rounds, "a whole number")?;
        let steer = match order.action.as_str() {
            "note" => Steer::Note { text: text.unwrap_or_default() },
            "resume" => Steer::Resume { note: text, changes },
            "continue" => Steer::Continue { follow_up: text, rounds, changes },
            "fork" => {
                let fork = Fork {
                    turn: optional("turn", &order.turn, "a turn")?,
                    note: text,
                    rounds,
                    changes,
                };
                let started = engine.fork(&id, fork, Placement::Queue, None).await?;
                leptos_axum::redirect(&format!("/s/{}", started.id));
                return Ok(());
            }
            action => {
                let steer = match action {
                    "pause" => Steer::Pause,
                    "stop" => Steer::Stop,
                    "wrap_up" => Steer::WrapUp { changes },
                    _ => {
                        return Err(Error::from(Invalid::new(
                            "action",
                            "That is not something a session can do.",
                        )));
                    }
                };
                // What was typed beside the button is not thrown away.
                if let Some(text) = text
                    && let Err(refusal) =
                        engine.steer(&id, Steer::Note { text }, Placement::Queue).await
                {
                    // The note stays in its box, but a session that was to halt must not run on.
                    if matches!(steer, Steer::Pause | Steer::Stop) {
                        engine.steer(&id, steer, Placement::Queue).await?;
                    }
                    return Err(refusal);
                }
                steer
            }
        };
        engine.steer(&id, steer, Placement::Queue).await.map(drop)
    };
    Ok(carry_out.await?)
}

/// Other agents and another budget, for a session that goes on. A blank field changes nothing.
#[component]
pub(super) fn ChangeFields(spec: Spec) -> impl IntoView {
    let seat = |seat: protocol::Seat| {
        view! {
            <label class="field">
                <span>{seat.name}</span>
                <input name=format!("order[seats][{}]", seat.id) placeholder=seat.agent.to_string() />
            </label>
        }
    };
    let unlimited = || "no limit".to_owned();
    view! {
        <div class="fields">
            <p class="faint wide">"To change a seat, write BACKEND or BACKEND:MODEL, such as claude:opus."</p>
            {spec.seats.into_iter().map(seat).collect_view()}
            <label class="field">
                <span>"Budget in US dollars"</span>
                <input name="order[max_budget]" inputmode="decimal" placeholder=spec.budget.usd.map_or_else(unlimited, |usd| usd.to_string()) />
            </label>
            <label class="field">
                <span>"Token limit"</span>
                <input name="order[max_tokens]" inputmode="numeric" placeholder=spec.budget.tokens.map_or_else(unlimited, |n| n.to_string()) />
            </label>
        </div>
    }
}
