//! The contents of a submitted form, and the result of handling it.

use std::{collections::BTreeMap, str::FromStr};

use protocol::InvalidInput;
use serde::{Deserialize, Serialize};

use crate::UploadedDocument;

/// The values of an HTML form by field name, as untyped strings, together with its files.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct HtmlFormValues {
    pub(crate) fields: BTreeMap<String, String>,
    /// The files of the context. A page cannot refill a file input, so the server keeps them.
    pub uploads: Vec<UploadedDocument>,
    /// The files that were given as a critique's draft.
    pub draft_uploads: Vec<UploadedDocument>,
}

/// The result of handling a POST request, which the page rendered in response shows.
#[cfg(feature = "ssr")]
#[derive(Debug, Clone, Default)]
pub enum FormPostResult {
    #[default]
    Nothing,
    Refused {
        form: HtmlFormValues,
        error: InvalidInput,
    },
    /// A preset was saved or deleted, and the form is shown again as it was typed.
    Kept {
        form: HtmlFormValues,
        preset: String,
        message: String,
    },
    /// The form is shown again with warnings. Submitting it a second time starts the session.
    Warned {
        form: HtmlFormValues,
        warnings: Vec<String>,
    },
    Done {
        message: String,
        secret: Option<String>,
    },
}

#[cfg(feature = "ssr")]
impl FormPostResult {
    pub(crate) fn in_this_request() -> Self {
        leptos::prelude::use_context().unwrap_or_default()
    }

    pub fn done(message: &str) -> Self {
        Self::Done { message: message.to_owned(), secret: None }
    }
}

/// Parses an optional field, and returns `None` if it is blank. `what` names the expected value in
/// the error message.
pub fn optional<T: FromStr>(
    field: &str,
    text: &str,
    what: &str,
) -> Result<Option<T>, InvalidInput> {
    let invalid = |_| {
        InvalidInput::new(field, format!("{:?} is not {what}.", protocol::text::headline(text, 40)))
    };
    Some(text.trim())
        .filter(|text| !text.is_empty())
        .map(|text| text.parse().map_err(invalid))
        .transpose()
}

/// Parses an optional amount of dollars, which may start with `$`.
#[cfg(feature = "ssr")]
pub(crate) fn dollars(field: &str, text: &str) -> Result<Option<f64>, InvalidInput> {
    optional(field, text.trim().trim_start_matches('$'), "a number of dollars")
}

impl HtmlFormValues {
    #[cfg(feature = "ssr")]
    pub fn dollars(&self, name: &str) -> Result<Option<f64>, InvalidInput> {
        dollars(name, self.get(name))
    }

    /// The names of the fields that refer to the files of the context and of the draft.
    pub(crate) const UPLOAD_FIELD: &str = "kept";
    pub(crate) const DRAFT_UPLOAD_FIELD: &str = "kept_draft";

    pub(crate) fn is_upload_field(name: &str) -> bool {
        [Self::UPLOAD_FIELD, Self::DRAFT_UPLOAD_FIELD].contains(&name)
    }

    pub fn set(&mut self, name: &str, value: &str) {
        match name {
            Self::UPLOAD_FIELD => self.uploads.push(UploadedDocument::from_field(value)),
            Self::DRAFT_UPLOAD_FIELD => {
                self.draft_uploads.push(UploadedDocument::from_field(value))
            }
            _ => drop(self.fields.insert(name.to_owned(), value.replace("\r\n", "\n"))),
        }
    }

    pub fn remove(&mut self, name: &str) -> Option<String> {
        self.fields.remove(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.fields.keys().map(String::as_str)
    }

    pub fn get(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", String::as_str)
    }

    /// Whether the field was submitted at all, even with an empty value.
    pub fn has(&self, name: &str) -> bool {
        self.fields.contains_key(name)
    }

    pub fn is_on(&self, name: &str) -> bool {
        !self.get(name).is_empty()
    }

    pub fn parse<T: FromStr>(&self, name: &str, what: &str) -> Result<Option<T>, InvalidInput> {
        optional(name, self.get(name), what)
    }

    /// Whether the field was submitted with a different value from the one that the page showed.
    #[cfg(feature = "ssr")]
    pub fn is_changed(&self, name: &str) -> bool {
        let seen = self.fields.get(&format!("seen_{name}"));
        self.fields.get(name).and_then(|typed| crate::form::changed(typed, seen)).is_some()
    }

    /// Returns the idempotency key, which is the same for each repeated submission of this form.
    #[cfg(feature = "ssr")]
    pub fn key(&self) -> Option<engine::IdempotencyKey> {
        engine::IdempotencyKey::of_form(self.get("once"), self)
    }

    pub fn without_passwords(mut self) -> Self {
        self.fields.retain(|name, _| !name.contains("password") && name != "key");
        self
    }
}

/// Returns `typed`, or `None` if it equals the value that the page showed (`seen`).
#[cfg(feature = "ssr")]
pub fn changed<'a>(typed: &'a str, seen: Option<&String>) -> Option<&'a str> {
    seen.is_none_or(|seen| seen.trim() != typed.trim()).then_some(typed)
}
