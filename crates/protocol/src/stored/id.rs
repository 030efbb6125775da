use std::{fmt, str::FromStr};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{ObjectBuilder, RefOr, Schema, Type},
};

/// A session's id, in the format `YYYYMMDDHHMMSS-xxxxxx`. The format is validated on input, so an
/// id is safe to use in a path or URL.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(pattern = "^[0-9]{14}-[0-9a-z]{6}$", example = "20260304050607-4zqui6")]
pub struct SessionId(String);

impl SessionId {
    pub fn new(now: Timestamp, mut random: u64) -> Self {
        let mut id = format!("{}-", now.strftime("%Y%m%d%H%M%S"));
        for _ in 0..6 {
            id.extend(char::from_digit((random % 36) as u32, 36));
            random /= 36;
        }
        Self(id)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The random part, which is enough to name the session in a command.
    pub fn short(&self) -> &str {
        &self.0[15..]
    }
}

impl TryFrom<String> for SessionId {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        let is_valid = id.len() == 21
            && id.bytes().enumerate().all(|(index, byte)| match index {
                0..14 => byte.is_ascii_digit(),
                14 => byte == b'-',
                _ => byte.is_ascii_digit() || byte.is_ascii_lowercase(),
            });
        if is_valid { Ok(Self(id)) } else { Err(format!("{id:?} is not a session id")) }
    }
}

impl FromStr for SessionId {
    type Err = String;

    fn from_str(id: &str) -> Result<Self, String> {
        id.to_owned().try_into()
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// The id of a seat within its session. A fork can contain a judge's turns without having a judge's
/// seat, so the id itself distinguishes the judge from other seats.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum SeatId {
    /// Any seat other than the judge, such as `A`, `Critic` or `P2`.
    Speaker(String),
    Judge,
}

impl SeatId {
    const JUDGE: &str = "Judge";

    pub fn new(id: impl Into<String>) -> Self {
        id.into().into()
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::Speaker(id) => id,
            Self::Judge => Self::JUDGE,
        }
    }
}

impl From<String> for SeatId {
    fn from(id: String) -> Self {
        if id == Self::JUDGE { Self::Judge } else { Self::Speaker(id) }
    }
}

impl From<SeatId> for String {
    fn from(id: SeatId) -> Self {
        id.as_str().to_owned()
    }
}

impl PartialSchema for SeatId {
    fn schema() -> RefOr<Schema> {
        let description =
            "Names a seat within its session, such as `A`, `Critic`, `P2` or `Judge`.";
        ObjectBuilder::new().schema_type(Type::String).description(Some(description)).into()
    }
}

impl ToSchema for SeatId {}

impl fmt::Display for SeatId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_holds_its_time_and_reads_back() {
        let id = SessionId::new("2026-03-04T05:06:07Z".parse().unwrap(), 35);
        assert_eq!(id.as_str(), "20260304050607-z00000");
        assert_eq!(id.short(), "z00000");
        assert_eq!(id.as_str().parse(), Ok(id));
    }

    #[test]
    fn other_text_is_no_id() {
        for text in ["", "latest", "20260304050607-../../", "20260304050607-éabcd"] {
            assert!(text.parse::<SessionId>().is_err(), "{text}");
        }
    }
}
