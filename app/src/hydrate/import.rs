//! Importing an exported session on the archive page.

use leptos::prelude::*;
use protocol::api::ErrorEnvelope;
use wasm_bindgen::JsCast;
use web_sys::{Event, HtmlInputElement};

use crate::browser::{self, from_json};

async fn show_existing(outcome: &web_sys::HtmlElement, id: String) -> Option<()> {
    let described = crate::imported::describe_existing(id).await;
    let (text, path) =
        described.unwrap_or_else(|error| (format!("Nothing was imported. {error}"), None));
    outcome.set_text_content(Some(&format!("{text} ")));
    let link = document().create_element("a").ok()?;
    link.set_attribute("href", &crate::link(path?)).ok()?;
    link.set_text_content(Some("Show it"));
    outcome.append_child(&link).ok().map(drop)
}

pub(super) fn on_change(change: &Event) -> Option<()> {
    let input: HtmlInputElement = super::closest_to_target(change, "#import")?.unchecked_into();
    let file = input.files()?.get(0)?;
    let outcome = browser::find("#import-outcome")?;
    input.set_value("");
    outcome.set_text_content(Some("Importing…"));
    wasm_bindgen_futures::spawn_local(async move {
        let (_, response) =
            browser::post(&crate::link("/api/v1/import"), &file).await.unwrap_or_default();
        if let Ok(imported) = from_json::<protocol::api::ImportResult>(&response) {
            if imported.created {
                drop(location().set_href(&crate::link(format!("/s/{}", imported.id))));
            } else {
                show_existing(&outcome, imported.id.to_string()).await;
            }
            return;
        }
        let reason = match from_json::<ErrorEnvelope>(&response) {
            Ok(refusal) => refusal.error.message,
            Err(_) => "It may be too large.".to_owned(),
        };
        outcome.set_text_content(Some(&format!(
            "{} was not imported. {reason} Choose a session's JSON export.",
            file.name()
        )));
    });
    Some(())
}
