//! A session's log: [`event::Event`] and everything inside it. Users' databases, backups and exports
//! hold this JSON, so it only ever gains optional fields and new event types.

pub(crate) mod agent;
pub(crate) mod change;
pub mod citation;
pub mod claim;
pub mod document;
pub mod event;
pub(crate) mod export;
pub(crate) mod failure;
pub(crate) mod family;
pub(crate) mod finding;
pub(crate) mod id;
pub(crate) mod names;
pub(crate) mod proof;
pub(crate) mod pull_request;
pub(crate) mod snapshot;
pub(crate) mod spec;
pub(crate) mod state;
pub(crate) mod turn;
pub(crate) mod usage;
pub(crate) mod verdict;
pub(crate) mod web;
