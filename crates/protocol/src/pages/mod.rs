//! What the settings pages are sent. It may change freely.

mod backends;
mod settings;

pub use self::{
    backends::StoredBackend,
    settings::{AccountChange, PasswordLink, Token},
};
