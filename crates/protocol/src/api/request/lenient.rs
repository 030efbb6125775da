//! Deserialisers for documents, which a request may write as strings or as objects.
//! `#[serde(untagged)]` would accept the same forms, but its errors do not say what is wrong.

use serde::{Deserialize, Deserializer, de::Error};
use serde_json::Value;
use utoipa::{
    PartialSchema,
    openapi::{ArrayBuilder, ObjectBuilder, OneOfBuilder, Ref, Type},
};

use crate::{Document, Image};

/// A [`Document`] in a request, where a misspelt field is refused.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "text, or an object with a text")]
struct AttachedDocumentInRequest {
    name: Option<String>,
    #[serde(default)]
    text: Option<String>,
    #[serde(default)]
    unread: Vec<String>,
    #[serde(default)]
    images: Vec<Image>,
    #[serde(default)]
    files: Vec<crate::SnapshotFile>,
}

/// Deserialises one document or a list of documents, each a string or `{name, text}`.
pub fn documents<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Document>, D::Error> {
    let items = match Value::deserialize(input)? {
        Value::Null => Vec::new(),
        Value::Array(items) => items,
        item => vec![item],
    };
    let read = |item| match item {
        Value::String(text) => Ok(Document::pasted(text)),
        other => {
            let AttachedDocumentInRequest { name, text, unread, images, files } =
                AttachedDocumentInRequest::deserialize(other).map_err(D::Error::custom)?;
            let text = text.or((!images.is_empty() || !files.is_empty()).then(String::new));
            Ok(Document {
                name,
                text: text.ok_or(D::Error::missing_field("text"))?,
                unread,
                images,
                files,
                snapshot: None,
            })
        }
    };
    items.into_iter().map(read).collect()
}

/// Deserialises one document, written as a string or as `{name, text}`.
pub(super) fn document<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Document>, D::Error> {
    let mut parsed = documents(input)?;
    match parsed.len() {
        0 | 1 => Ok(parsed.pop()),
        _ => Err(D::Error::custom("give one document, not a list")),
    }
}

pub(super) fn document_schema() -> OneOfBuilder {
    let forms = OneOfBuilder::new().item(String::schema()).item(Ref::from_schema_name("Document"));
    forms
        .item(ObjectBuilder::new().schema_type(Type::Null))
        .description(Some("Text, or a named document."))
}

pub fn documents_schema() -> OneOfBuilder {
    let one = || OneOfBuilder::new().item(String::schema()).item(Ref::from_schema_name("Document"));
    let forms = one()
        .item(ArrayBuilder::new().items(one()))
        .item(ObjectBuilder::new().schema_type(Type::Null));
    forms
        .description(Some("Text, a named document, or a list of them. It is never read as a path."))
}
