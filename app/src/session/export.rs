//! Exports a session as one HTML file, with the page's transcript and style sheet and no
//! JavaScript.

use leptos::prelude::*;
use protocol::archive::SessionMetadata;
use transcript::PartialReplies;

use super::{
    Transcript,
    annotations::SessionMetadataAndComments,
    data::InitialSessionState,
    live::{LiveSession, TranscriptRenderTarget},
};
use crate::IntoErasedView;

pub async fn export_html(
    mut transcript: transcript::Transcript,
    title: String,
    style: &'static str,
) -> String {
    transcript.open.clear();
    let annotations = SessionMetadataAndComments {
        metadata: SessionMetadata { title: Some(title.clone()), ..SessionMetadata::default() },
        ..SessionMetadataAndComments::default()
    };
    let data = InitialSessionState::new(transcript, PartialReplies::default(), annotations).await;
    document(&title, style, || {
        view! { <Transcript live=LiveSession::new(data, TranscriptRenderTarget::File, String::new()) /> }
            .erased()
    })
}

pub(super) fn document(title: &str, style: &'static str, body: impl FnOnce() -> AnyView) -> String {
    let page = Owner::new().with(|| {
        provide_context(crate::CurrentUserContext::default());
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
    // A file does not need Leptos's `<!>` hydration markers. Removing them is safe because `<` is
    // escaped in text.
    format!("<!DOCTYPE html>\n{}\n", page.replace("<!>", ""))
}
