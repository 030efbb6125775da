//! Conversions between the values of start options and the arguments of their flags.

use crate::{ContextMode, Document, Effort, Network, SeatRequest, Style, text::headline};

/// Whether a flag takes no argument, takes one, or can be repeated to build a list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FlagArity {
    Switch,
    One,
    Many,
}

/// A field of a request that can be set from a flag's arguments, and written back as arguments.
pub(super) trait FieldSettableByCliFlag {
    fn arity(&self) -> FlagArity;

    fn set(&mut self, text: &str) -> Result<(), String>;

    fn arguments(&self) -> Vec<String>;

    fn is_set(&self) -> bool {
        !self.arguments().is_empty()
    }
}

/// A value that can be parsed from, and written as, one argument of a flag.
pub(super) trait ParsableFlagValue: Sized {
    fn read(text: &str) -> Result<Self, String>;

    fn write(&self) -> String;
}

macro_rules! impl_for_integers {
    ($($kind:ty: $what:literal),+) => {$(
        impl ParsableFlagValue for $kind {
            fn read(text: &str) -> Result<Self, String> {
                text.parse().map_err(|_| format!("{:?} is not {}.", headline(text, 40), $what))
            }

            fn write(&self) -> String {
                self.to_string()
            }
        }
    )+};
}

impl_for_integers!(u32: "a whole number", u64: "a whole number", usize: "a whole number");

impl ParsableFlagValue for f64 {
    fn read(text: &str) -> Result<Self, String> {
        let refusal = |_| format!("{:?} is not a number of dollars.", headline(text, 40));
        text.trim_start_matches('$').trim_start().parse().map_err(refusal)
    }

    fn write(&self) -> String {
        self.to_string()
    }
}

/// Implements [`ParsableFlagValue`] for types whose `FromStr` errors are already fit to show.
macro_rules! impl_with_from_str {
    ($($kind:ty),+) => {$(
        impl ParsableFlagValue for $kind {
            fn read(text: &str) -> Result<Self, String> {
                text.parse::<Self>().map_err(|error| error.to_string())
            }

            fn write(&self) -> String {
                self.to_string()
            }
        }
    )+};
}

impl_with_from_str!(String, SeatRequest, ContextMode, Effort, Network, Style);

/// The argument is kept as pasted text. If it names a file, the command line reads that file later.
impl ParsableFlagValue for Document {
    fn read(text: &str) -> Result<Self, String> {
        Ok(Self::pasted(text))
    }

    fn write(&self) -> String {
        self.name.as_ref().unwrap_or(&self.text).clone()
    }
}

impl<T: ParsableFlagValue> FieldSettableByCliFlag for Option<T> {
    fn arity(&self) -> FlagArity {
        FlagArity::One
    }

    fn set(&mut self, text: &str) -> Result<(), String> {
        *self = Some(T::read(text)?);
        Ok(())
    }

    fn arguments(&self) -> Vec<String> {
        self.iter().map(T::write).collect()
    }
}

impl<T: ParsableFlagValue> FieldSettableByCliFlag for Vec<T> {
    fn arity(&self) -> FlagArity {
        FlagArity::Many
    }

    fn set(&mut self, text: &str) -> Result<(), String> {
        self.push(T::read(text)?);
        Ok(())
    }

    fn arguments(&self) -> Vec<String> {
        self.iter().map(T::write).collect()
    }

    fn is_set(&self) -> bool {
        !self.is_empty()
    }
}

impl FieldSettableByCliFlag for bool {
    fn arity(&self) -> FlagArity {
        FlagArity::Switch
    }

    fn set(&mut self, _: &str) -> Result<(), String> {
        *self = true;
        Ok(())
    }

    fn arguments(&self) -> Vec<String> {
        if *self { vec![String::new()] } else { Vec::new() }
    }
}

/// An option that is on by default. Its flag turns it off, and every mode accepts turning it off.
impl FieldSettableByCliFlag for Option<bool> {
    fn arity(&self) -> FlagArity {
        FlagArity::Switch
    }

    fn set(&mut self, _: &str) -> Result<(), String> {
        *self = Some(false);
        Ok(())
    }

    fn arguments(&self) -> Vec<String> {
        (*self == Some(false)).arguments()
    }

    fn is_set(&self) -> bool {
        *self == Some(true)
    }
}
