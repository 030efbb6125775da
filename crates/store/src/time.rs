//! Converting between our timestamps and Postgres's `timestamptz`.
//!
//! sqlx encodes the value through chrono, because `jiff-sqlx` does not support jiff 1 yet. Times are
//! kept to the millisecond in both directions.

use jiff::Timestamp;
use sqlx::types::chrono::{DateTime, Utc};

pub(crate) type SqlTime = DateTime<Utc>;

pub(crate) fn to_sql(time: Timestamp) -> SqlTime {
    SqlTime::from_timestamp_millis(time.as_millisecond()).unwrap_or_default()
}

pub(crate) fn from_sql(time: SqlTime) -> Timestamp {
    Timestamp::from_millisecond(time.timestamp_millis()).unwrap_or_default()
}
