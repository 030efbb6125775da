//! What a form held when it was sent, and what came of it.

use std::{collections::BTreeMap, str::FromStr};

use protocol::{Document, InvalidInput};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Form {
    pub(crate) fields: BTreeMap<String, String>,
    /// The text of the files that were uploaded. A browser cannot be handed a file back.
    pub documents: Vec<Document>,
}

/// For the page that is shown in answer to a post.
#[cfg(feature = "ssr")]
#[derive(Debug, Clone, Default)]
pub enum Posted {
    #[default]
    Nothing,
    Refused {
        form: Form,
        error: InvalidInput,
    },
    /// The form goes on as it was typed, after a preset has been saved or deleted.
    Kept {
        form: Form,
        preset: String,
    },
    /// The form goes on as it was typed, and starts if it is sent again.
    Warned {
        form: Form,
        warnings: Vec<String>,
    },
    Done {
        message: String,
        secret: Option<String>,
    },
}

#[cfg(feature = "ssr")]
impl Posted {
    pub(crate) fn in_this_request() -> Self {
        leptos::prelude::use_context().unwrap_or_default()
    }

    pub(crate) fn refusal(self) -> (Form, Option<InvalidInput>) {
        match self {
            Self::Refused { form, error } => (form, Some(error)),
            _ => (Form::default(), None),
        }
    }
}

/// A field that may be left blank.
pub fn optional<T: FromStr>(
    field: &str,
    text: &str,
    what: &str,
) -> Result<Option<T>, InvalidInput> {
    let refusal = |_| {
        InvalidInput::new(field, format!("{:?} is not {what}.", protocol::text::headline(text, 40)))
    };
    Some(text.trim())
        .filter(|text| !text.is_empty())
        .map(|text| text.parse().map_err(refusal))
        .transpose()
}

/// An amount that may be left blank, or be written with its sign.
#[cfg(feature = "ssr")]
pub(crate) fn dollars(field: &str, text: &str) -> Result<Option<f64>, InvalidInput> {
    optional(field, text.trim().trim_start_matches('$'), "a number of dollars")
}

impl Form {
    #[cfg(feature = "ssr")]
    pub fn dollars(&self, name: &str) -> Result<Option<f64>, InvalidInput> {
        dollars(name, self.get(name))
    }

    pub fn set(&mut self, name: &str, value: &str) {
        match name {
            "kept" => self.documents.extend(crate::page::from_json::<Document>(value).ok()),
            _ => drop(self.fields.insert(name.to_owned(), value.replace("\r\n", "\n"))),
        }
    }

    pub fn get(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", String::as_str)
    }

    /// Whether the field was sent at all, even empty.
    pub fn has(&self, name: &str) -> bool {
        self.fields.contains_key(name)
    }

    pub fn is_on(&self, name: &str) -> bool {
        !self.get(name).is_empty()
    }

    pub fn parse<T: FromStr>(&self, name: &str, what: &str) -> Result<Option<T>, InvalidInput> {
        optional(name, self.get(name), what)
    }

    /// Whether the field was sent, and with another value than the page showed in it.
    #[cfg(feature = "ssr")]
    pub fn is_changed(&self, name: &str) -> bool {
        let seen = self.fields.get(&format!("seen_{name}"));
        self.fields.get(name).and_then(|typed| crate::sending::changed(typed, seen)).is_some()
    }

    /// The same for each sending of this form.
    #[cfg(feature = "ssr")]
    pub fn key(&self) -> Option<engine::IdempotencyKey> {
        engine::IdempotencyKey::of_form(self.get("once"), self)
    }

    pub fn without_passwords(mut self) -> Self {
        self.fields.retain(|name, _| !name.contains("password") && name != "key");
        self
    }
}
