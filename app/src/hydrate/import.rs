//! Importing an exported session from the archive's page.

use leptos::prelude::*;
use protocol::api::ErrorEnvelope;
use wasm_bindgen::JsCast;
use web_sys::{Event, HtmlInputElement};

use crate::{browser, page::from_json};

pub(super) fn on_change(change: &Event) -> Option<()> {
    let input: HtmlInputElement = super::around(change, "#import")?.unchecked_into();
    let file = input.files()?.get(0)?;
    let outcome = browser::find("#import-outcome")?;
    input.set_value("");
    outcome.set_text_content(Some("Importing…"));
    wasm_bindgen_futures::spawn_local(async move {
        let (_, answer) =
            browser::post(&crate::link("/api/v1/import"), &file).await.unwrap_or_default();
        let why = match (
            from_json::<protocol::api::ImportResult>(&answer),
            from_json::<ErrorEnvelope>(&answer),
        ) {
            (Ok(imported), _) => {
                return drop(location().set_href(&crate::link(format!("/s/{}", imported.id))));
            }
            (_, Ok(refusal)) => refusal.error.message,
            _ => "It may be too large.".to_owned(),
        };
        outcome.set_text_content(Some(&format!(
            "{} was not imported. {why} Choose a session's JSON export.",
            file.name()
        )));
    });
    Some(())
}
