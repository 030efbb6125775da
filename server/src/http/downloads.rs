//! What a session offers to save. It was written by models or uploaded, so none of it is ever shown as a page.

use axum::{
    body::Body,
    extract::Path,
    http::header,
    response::{IntoResponse, Response},
};
use engine::Error;

use super::{extract::NamedSession, problem::HttpResult};

pub async fn document(
    NamedSession(engine, id): NamedSession,
    Path((_, name)): Path<(String, String)>,
) -> HttpResult<Response> {
    let transcript = engine.transcript(&id).await?;
    let text = match name.as_str() {
        "conversation.json" => serde_json::to_string_pretty(&transcript.report()).ok(),
        "synthesis.md" => Some(transcript.synthesis()),
        "answer.md" => transcript.forwarded_markdown(),
        "result.md" => transcript.result().map(|turn| format!("{}\n", turn.text)),
        "brief.html" => {
            let metadata = engine.listing(&id).await?.metadata;
            let title = metadata.title_of(&transcript.spec).to_owned();
            app::brief_html(&transcript, &title, crate::assets::embedded().style).await
        }
        "review.sarif" => transcript.review().map(|review| review.sarif()),
        _ => None,
    };
    let text = text.ok_or_else(|| Error::NotFound("This session has no such file.".to_owned()))?;
    Ok(attachment(&name, BYTES, text.into_bytes()))
}

pub async fn file(
    NamedSession(engine, id): NamedSession,
    Path((_, workspace, path)): Path<(String, String, String)>,
) -> HttpResult<Response> {
    let contents = engine.workspace_file(&id, &workspace, &path).await?;
    Ok(attachment(path.rsplit('/').next().unwrap_or_default(), BYTES, contents))
}

/// A browser tells a picture's format from its bytes, and never runs what is served as one.
pub async fn image(
    NamedSession(engine, id): NamedSession,
    Path((_, digest)): Path<(String, String)>,
) -> HttpResult<Response> {
    Ok(([(header::CONTENT_TYPE, "image/png")], engine.image(&id, &digest).await?).into_response())
}

pub const BYTES: &str = "application/octet-stream";

pub fn attachment(name: &str, kind: &str, contents: impl Into<Body>) -> Response {
    let disposition = format!("attachment; filename*=UTF-8''{}", app::escape_for_url(name));
    (
        [(header::CONTENT_TYPE, kind.to_owned()), (header::CONTENT_DISPOSITION, disposition)],
        contents.into(),
    )
        .into_response()
}
