//! The names of modes and roles. Any name can be read, since a newer server may have more modes.

use std::{borrow::Cow, fmt};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

impl Mode {
    /// What people call it. A `council` is started with `ask`, and is called that everywhere but in JSON.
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
    /// Later releases may add more.
    Mode
}

name! {
    /// A seat's part in its mode. Later releases may add more.
    Role
}

impl Role {
    /// Every mode with a verdict has this role.
    pub const JUDGE: Self = Self::new("judge");
}
