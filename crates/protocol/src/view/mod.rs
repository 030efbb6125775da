//! What is worked out from a log for pages and the terminal. Its JSON passes only between a server and
//! the pages of the same build, so it may change freely.

pub mod answer;
pub(crate) mod answer_markdown;
mod backends;
pub mod claims;
mod counts;
mod decision_record;
pub mod draft;
pub(crate) mod markdown;
pub mod mode;
pub(crate) mod names;
pub mod questions;
pub mod review;
mod settings;
mod synthesis;
pub(crate) mod transcript;

pub use self::{
    backends::StoredBackend,
    settings::{AccountChange, PasswordLink, Token},
};
