//! Explains why an import changed nothing.

use leptos::prelude::*;

use crate::page::PageError;

/// Says where the session is that already has the id of an import, and gives the path of a page
/// that shows it.
#[server(prefix = "/page-data", endpoint = "existing")]
pub(crate) async fn describe_existing(id: String) -> Result<(String, Option<String>), PageError> {
    let engine = crate::request::engine()?;
    engine.require_write_access()?;
    let ids = Vec::from_iter(id.parse().ok());
    let (text, path) = match engine.archive().summaries(&ids).await?.pop() {
        Some(session) if session.metadata.in_trash => {
            ("is already here, in the trash", Some("/archive?trash=true".to_owned()))
        }
        Some(_) => ("is already here, and is left as it is", Some(format!("/s/{id}"))),
        None => ("is already here as a colleague's private session", None),
    };
    Ok((format!("Nothing was imported. This session {text}."), path))
}
