//! The routes through which a form uploads a file when it is added, and shows it again.

use app::UploadedDocument;
use axum::{
    Extension, Json,
    body::Bytes,
    extract::Path,
    http::header,
    response::{IntoResponse, Response},
};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use engine::{Engine, Error};
use protocol::Document;
use serde::Deserialize;

use super::{extract::QueryParams, problem::HttpResult};

#[derive(Deserialize)]
pub struct UploadQuery {
    name: String,
    as_source: Option<bool>,
    in_folder: Option<bool>,
}

pub async fn add(
    Extension(engine): Extension<Engine>,
    QueryParams(UploadQuery { name, as_source, in_folder }): QueryParams<UploadQuery>,
    bytes: Bytes,
) -> HttpResult<Json<UploadedDocument>> {
    let document = if in_folder == Some(true) {
        engine.archive().read_document_in_folder(name, bytes).await?
    } else {
        engine.archive().read_document(name, bytes, as_source == Some(true)).await?
    };
    Ok(Json(UploadedDocument::store(&engine, document).await?))
}

async fn find(engine: &Engine, id: &str) -> engine::Result<Document> {
    let expired = || Error::NotFound("This file has expired. Add it again.".to_owned());
    engine.archive().upload(id).await?.ok_or_else(expired)
}

pub async fn text(
    Extension(engine): Extension<Engine>,
    Path(id): Path<String>,
) -> HttpResult<String> {
    Ok(UploadedDocument::full_text(&find(&engine, &id).await?))
}

/// Serves an upload's first image, with the same content type as a session's images.
pub async fn image(
    Extension(engine): Extension<Engine>,
    Path(id): Path<String>,
) -> HttpResult<Response> {
    let document = find(&engine, &id).await?;
    let bytes =
        document.images.first().and_then(|image| BASE64_STANDARD.decode(&image.base64).ok());
    let bytes = bytes.ok_or_else(|| Error::NotFound("This file has no image.".to_owned()))?;
    Ok(([(header::CONTENT_TYPE, "image/png")], bytes).into_response())
}
