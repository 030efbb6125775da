//! The routes that download workspace files, export and import sessions, and convert uploads.

use std::collections::BTreeMap;

use axum::{Extension, Json, body::Bytes, response::Response};
use engine::Engine;
use protocol::{
    Document, SessionExport, WorkspaceSnapshot,
    api::{ExportFormat, ImportResult},
};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    exports,
    http::{
        ServerState,
        downloads::{OCTET_STREAM, attachment},
        extract::{JsonBody, QueryParams, SessionInPath},
        problem::HttpResult,
    },
};

pub fn routes() -> OpenApiRouter<ServerState> {
    OpenApiRouter::new()
        .routes(routes!(list_files))
        .routes(routes!(read_file))
        .routes(routes!(export_session))
        .routes(routes!(import_session))
        .routes(routes!(read_document))
}

/// List the files that the seats made
#[utoipa::path(get, path = "/sessions/{id}/files", tag = "Files", responses((status = 200, description = "By workspace", body = BTreeMap<String, WorkspaceSnapshot>)))]
async fn list_files(
    SessionInPath(engine, id): SessionInPath,
) -> HttpResult<Json<BTreeMap<String, WorkspaceSnapshot>>> {
    Ok(Json(engine.transcript(&id).await?.files))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct FileQuery {
    workspace: String,
    /// The path of the file, relative to the workspace.
    path: String,
}

/// Download a file that a seat made
#[utoipa::path(get, path = "/sessions/{id}/file", tag = "Files", params(FileQuery), responses((status = 200, description = "Its contents", content_type = "application/octet-stream")))]
async fn read_file(
    SessionInPath(engine, id): SessionInPath,
    QueryParams(FileQuery { workspace, path }): QueryParams<FileQuery>,
) -> HttpResult<Response> {
    let contents = engine.workspace_file(&id, &workspace, &path).await?;
    Ok(attachment(path.rsplit('/').next().unwrap_or_default(), OCTET_STREAM, contents))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct FormatQuery {
    /// The export format. The default is `json`.
    format: Option<ExportFormat>,
}

/// Export a session as importable JSON, Markdown, HTML, a brief, a decision record or SARIF
#[utoipa::path(get, path = "/sessions/{id}/export", tag = "Files", params(FormatQuery), responses((status = 200, description = "The file", content((SessionExport = "application/json"), (String = "text/markdown"), (String = "application/sarif+json"), (String = "text/html")))))]
async fn export_session(
    SessionInPath(engine, id): SessionInPath,
    QueryParams(query): QueryParams<FormatQuery>,
) -> HttpResult<Response> {
    let format = query.format.unwrap_or_default();
    let content_type = match format {
        ExportFormat::Json => "application/json",
        ExportFormat::Markdown | ExportFormat::Madr => "text/markdown; charset=utf-8",
        ExportFormat::Sarif => "application/sarif+json",
        ExportFormat::Html | ExportFormat::Brief => "text/html; charset=utf-8",
    };
    let text = if format == ExportFormat::Json {
        exports::to_json(&engine.archive().export(&id).await?)?
    } else {
        let transcript = engine.transcript(&id).await?;
        exports::render(transcript, &engine.listing(&id).await?.metadata, format).await?
    };
    let extension = match format {
        ExportFormat::Madr => "md",
        ExportFormat::Brief => "html",
        other => other.as_str(),
    };
    Ok(attachment(&format!("{id}.{extension}"), content_type, text.into_bytes()))
}

/// Import an exported session under its original id. Repeating an import is safe
#[utoipa::path(post, path = "/import", tag = "Files", request_body = SessionExport, responses((status = 200, description = "Whether it was new", body = ImportResult)))]
async fn import_session(
    Extension(engine): Extension<Engine>,
    JsonBody(export): JsonBody<SessionExport>,
) -> HttpResult<Json<ImportResult>> {
    Ok(Json(engine.archive().import(export, None).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct UploadQuery {
    /// The file's name, which the seats see.
    name: String,
    /// Whether to keep the source of a web page, notebook, e-mail or RTF file, and not extract its
    /// text.
    as_source: Option<bool>,
    /// Whether the file is one of a folder's, in which case it is refused if it looks like a secret.
    in_folder: Option<bool>,
}

/// Turn a file into a document for `context`. Nothing is stored
#[utoipa::path(post, path = "/documents", tag = "Files", params(UploadQuery), request_body(content = String, content_type = "application/octet-stream"), responses((status = 200, description = "Its text and images, and what was not read", body = Document)))]
async fn read_document(
    Extension(engine): Extension<Engine>,
    QueryParams(UploadQuery { name, as_source, in_folder }): QueryParams<UploadQuery>,
    bytes: Bytes,
) -> HttpResult<Json<Document>> {
    if in_folder == Some(true) {
        return Ok(Json(engine.archive().read_document_in_folder(name, bytes).await?));
    }
    Ok(Json(engine.archive().read_document(name, bytes, as_source == Some(true)).await?))
}
