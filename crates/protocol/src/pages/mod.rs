//! What the settings pages are sent. It may change freely.

mod backends;
mod settings;

pub use self::{
    backends::BackendDescription,
    settings::{AccountChange, PasswordLink, Token},
};
