//! The data that the settings pages are sent. These types are not a stable interface.

mod backends;
mod settings;

pub use self::{
    backends::BackendDescription,
    settings::{AccountUpdate, ApiTokenOrInvitation, PasswordLinkPurpose},
};
