//! The files that can be downloaded from a session's page. Models wrote them or users uploaded
//! them, so they are never served as a page that the browser would render.

use axum::{
    body::Body,
    extract::Path,
    http::header,
    response::{IntoResponse, Response},
};
use engine::Error;

use super::{extract::SessionInPath, problem::HttpResult};

pub async fn document(
    SessionInPath(engine, id): SessionInPath,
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
    Ok(attachment(&name, OCTET_STREAM, text.into_bytes()))
}

pub async fn file(
    SessionInPath(engine, id): SessionInPath,
    Path((_, workspace, path)): Path<(String, String, String)>,
) -> HttpResult<Response> {
    let contents = engine.workspace_file(&id, &workspace, &path).await?;
    Ok(attachment(path.rsplit('/').next().unwrap_or_default(), OCTET_STREAM, contents))
}

/// Serves one of a session's images. The type is always `image/png`, because a browser detects the
/// real format from the bytes and never runs anything that is served as an image.
pub async fn image(
    SessionInPath(engine, id): SessionInPath,
    Path((_, digest)): Path<(String, String)>,
) -> HttpResult<Response> {
    Ok(([(header::CONTENT_TYPE, "image/png")], engine.image(&id, &digest).await?).into_response())
}

pub const OCTET_STREAM: &str = "application/octet-stream";

pub fn attachment(name: &str, content_type: &str, contents: impl Into<Body>) -> Response {
    let disposition = format!("attachment; filename*=UTF-8''{}", app::escape_for_url(name));
    (
        [
            (header::CONTENT_TYPE, content_type.to_owned()),
            (header::CONTENT_DISPOSITION, disposition),
        ],
        contents.into(),
    )
        .into_response()
}
