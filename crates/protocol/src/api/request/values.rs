//! The types that a start option can have, read from and written as a flag's arguments.

use crate::{ContextMode, Document, Effort, Network, SeatRequest, Style, text::headline};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arity {
    Switch,
    One,
    Many,
}

/// A field of a request, set from and written as a flag's arguments.
pub(super) trait FlagField {
    fn arity(&self) -> Arity;

    fn set(&mut self, text: &str) -> Result<(), String>;

    fn arguments(&self) -> Vec<String>;

    fn is_on(&self) -> bool {
        !self.arguments().is_empty()
    }
}

/// One argument of a flag.
pub(super) trait FlagArgument: Sized {
    fn read(text: &str) -> Result<Self, String>;

    fn write(&self) -> String;
}

macro_rules! numbers {
    ($($kind:ty: $what:literal),+) => {$(
        impl FlagArgument for $kind {
            fn read(text: &str) -> Result<Self, String> {
                text.parse().map_err(|_| format!("{:?} is not {}.", headline(text, 40), $what))
            }

            fn write(&self) -> String {
                self.to_string()
            }
        }
    )+};
}

numbers!(u32: "a whole number", u64: "a whole number", usize: "a whole number");

impl FlagArgument for f64 {
    fn read(text: &str) -> Result<Self, String> {
        let refusal = |_| format!("{:?} is not a number of dollars.", headline(text, 40));
        text.trim_start_matches('$').trim_start().parse().map_err(refusal)
    }

    fn write(&self) -> String {
        self.to_string()
    }
}

/// Types that say themselves why a text is not one of theirs.
macro_rules! parsed {
    ($($kind:ty),+) => {$(
        impl FlagArgument for $kind {
            fn read(text: &str) -> Result<Self, String> {
                text.parse::<Self>().map_err(|error| error.to_string())
            }

            fn write(&self) -> String {
                self.to_string()
            }
        }
    )+};
}

parsed!(String, SeatRequest, ContextMode, Effort, Network, Style);

/// The command line goes on to read a text that names a file.
impl FlagArgument for Document {
    fn read(text: &str) -> Result<Self, String> {
        Ok(Self::pasted(text))
    }

    fn write(&self) -> String {
        self.name.as_ref().unwrap_or(&self.text).clone()
    }
}

impl<T: FlagArgument> FlagField for Option<T> {
    fn arity(&self) -> Arity {
        Arity::One
    }

    fn set(&mut self, text: &str) -> Result<(), String> {
        T::read(text).map(|value| *self = Some(value))
    }

    fn arguments(&self) -> Vec<String> {
        self.iter().map(T::write).collect()
    }
}

impl<T: FlagArgument> FlagField for Vec<T> {
    fn arity(&self) -> Arity {
        Arity::Many
    }

    fn set(&mut self, text: &str) -> Result<(), String> {
        T::read(text).map(|value| self.push(value))
    }

    fn arguments(&self) -> Vec<String> {
        self.iter().map(T::write).collect()
    }

    fn is_on(&self) -> bool {
        !self.is_empty()
    }
}

impl FlagField for bool {
    fn arity(&self) -> Arity {
        Arity::Switch
    }

    fn set(&mut self, _: &str) -> Result<(), String> {
        *self = true;
        Ok(())
    }

    fn arguments(&self) -> Vec<String> {
        self.then(String::new).into_iter().collect()
    }
}

/// Its flag turns it off, which any mode accepts.
impl FlagField for Option<bool> {
    fn arity(&self) -> Arity {
        Arity::Switch
    }

    fn set(&mut self, _: &str) -> Result<(), String> {
        *self = Some(false);
        Ok(())
    }

    fn arguments(&self) -> Vec<String> {
        (*self == Some(false)).arguments()
    }

    fn is_on(&self) -> bool {
        *self == Some(true)
    }
}
