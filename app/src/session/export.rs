//! A session as one HTML file: the page's own transcript and style, with no script.

use leptos::prelude::*;
use protocol::archive::Metadata;
use transcript::PartialReplies;

use super::{
    Transcript,
    data::SessionData,
    live::{Live, Purpose},
    metadata::Extras,
};
use crate::Erase;

pub async fn export_html(
    mut transcript: transcript::Transcript,
    title: String,
    style: &'static str,
) -> String {
    transcript.open.clear();
    let extras = Extras {
        metadata: Metadata { title: Some(title.clone()), ..Metadata::default() },
        ..Extras::default()
    };
    let data = SessionData::new(transcript, PartialReplies::default(), extras).await;
    document(&title, style, || {
        view! { <Transcript live=Live::new(data, Purpose::File, String::new()) /> }.erased()
    })
}

pub(super) fn document(title: &str, style: &'static str, body: impl FnOnce() -> AnyView) -> String {
    let page = Owner::new().with(|| {
        provide_context(crate::Visitor::default());
        view! {
            <html lang="en">
                <head>
                    <meta charset="utf-8" />
                    <meta name="viewport" content="width=device-width, initial-scale=1" />
                    <meta http-equiv="content-security-policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:" />
                    <title>{protocol::text::headline(title, 100)}</title>
                    <style inner_html=style></style>
                </head>
                <body><main>{body()}</main></body>
            </html>
        }
        .to_html()
    });
    // Leptos marks places for hydration, which a file does not need. Text has its `<` escaped.
    format!("<!DOCTYPE html>\n{}\n", page.replace("<!>", ""))
}
