//! The names of modes and roles. Any name can be deserialised, since a newer server may have more
//! modes.

use std::{borrow::Cow, fmt};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

impl Mode {
    /// Returns the mode's name for display. The `council` mode is started with `ask`, and is called
    /// `ask` everywhere except in JSON.
    pub fn label(&self) -> &str {
        match self.as_str() {
            "council" => "ask",
            other => other,
        }
    }
}

macro_rules! name {
    ($(#[$meta:meta])* $name:ident) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
        #[schema(value_type = String)]
        pub struct $name(Cow<'static, str>);

        impl $name {
            pub const fn new(name: &'static str) -> Self {
                Self(Cow::Borrowed(name))
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(name: &str) -> Self {
                Self(Cow::Owned(name.to_owned()))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

name! {
    /// The name of a mode, such as `debate`. Later releases may add more modes.
    Mode
}

name! {
    /// The name of the part that a seat plays in its mode. Later releases may add more roles.
    Role
}

impl Role {
    /// Every mode with a verdict has this role.
    pub const JUDGE: Self = Self::new("judge");
}
