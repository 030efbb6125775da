//! The types that scripts send and receive over REST, MCP and `--json`. Programs depend on this
//! JSON, so it only ever gains optional fields. The snapshot test of the OpenAPI document shows
//! each change.

pub mod accounts;
pub mod archive;
pub mod backends;
pub mod batch;
mod bodies;
pub mod estimate;
pub mod input;
mod metadata;
pub(crate) mod overview;
pub mod request;
pub mod review;
pub mod runner;
pub mod steering;
pub(crate) mod stream;
pub mod study;
mod uploads;
pub mod webhooks;

pub use self::{
    bodies::{
        BackgroundScope, ErrorCode, ErrorDetail, ErrorEnvelope, ExportFormat, ImportResult,
        SavedBackgroundText, SessionIds,
    },
    stream::HEARTBEAT,
    uploads::{FolderListing, MissingFiles, PageRequest},
};
