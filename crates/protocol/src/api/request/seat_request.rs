//! The backend, model and point of view that a request asks for in one seat.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, de::Error as _};
use serde_json::Value;
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{OneOfBuilder, RefOr, Schema},
};

use crate::{Agent, Effort, InvalidInput};

/// The agent for one seat, written as `BACKEND[:MODEL][=FRAMING]` or as the equivalent object. A
/// framing is a point of view that the seat is told to take.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct SeatRequest {
    pub backend: String,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub framing: Option<String>,
}

impl SeatRequest {
    /// The backend's name in a seat that has a place, an effort or a point of view, but whose
    /// backend is chosen as if the request had left the seat out.
    pub const AUTOMATIC: &str = "auto";

    pub fn agent(&self, field: &str) -> Result<Agent, InvalidInput> {
        let mut agent: Agent =
            self.backend.parse().map_err(|reason| InvalidInput::new(field, reason))?;
        agent.model = self.model.clone().or(agent.model);
        agent.effort = self.effort;
        agent.check().map_err(|reason| InvalidInput::new(field, reason))?;
        Ok(agent)
    }

    pub fn on(backend: &str) -> Self {
        Self { backend: backend.to_owned(), model: None, effort: None, framing: None }
    }
}

impl FromStr for SeatRequest {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (agent, framing) = text.split_once('=').unwrap_or((text, ""));
        let Agent { backend, model, effort } = agent.parse()?;
        let framing = Some(framing.trim().to_owned()).filter(|framing| !framing.is_empty());
        Ok(Self { backend, model, effort, framing })
    }
}

/// Writes the short form, `BACKEND[:MODEL][=FRAMING]`, where the framing is the seat's assigned
/// point of view. This form cannot express a reasoning effort.
impl fmt::Display for SeatRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.backend)?;
        if let Some(model) = &self.model {
            write!(f, ":{model}")?;
        }
        if let Some(framing) = &self.framing {
            write!(f, "={framing}")?;
        }
        Ok(())
    }
}

impl PartialSchema for SeatRequest {
    fn schema() -> RefOr<Schema> {
        let forms = OneOfBuilder::new().item(String::schema()).item(SeatRequestFields::schema());
        forms.description(Some("`BACKEND[:MODEL][=FRAMING]`, or the same as an object.")).into()
    }
}

impl ToSchema for SeatRequest {}

impl<'de> Deserialize<'de> for SeatRequest {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match Value::deserialize(input)? {
            Value::String(text) => text.parse().map_err(D::Error::custom),
            other => {
                let SeatRequestFields { backend, model, effort, framing } =
                    SeatRequestFields::deserialize(other).map_err(D::Error::custom)?;
                Ok(Self { backend, model, effort, framing })
            }
        }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "BACKEND[:MODEL] or an object with a backend")]
pub(super) struct SeatRequestFields {
    backend: String,
    model: Option<String>,
    effort: Option<Effort>,
    framing: Option<String>,
}
