//! Files in and out.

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
        Site,
        downloads::{BYTES, attachment},
        extract::{Body, NamedSession, Params},
        problem::HttpResult,
    },
    link::Connection,
};

pub fn routes() -> OpenApiRouter<Site> {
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
    NamedSession(engine, id): NamedSession,
) -> HttpResult<Json<BTreeMap<String, WorkspaceSnapshot>>> {
    Ok(Json(engine.transcript(&id).await?.files))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct FileQuery {
    workspace: String,
    /// Within the workspace.
    path: String,
}

/// Download one of those files
#[utoipa::path(get, path = "/sessions/{id}/file", tag = "Files", params(FileQuery), responses((status = 200, description = "Its contents", content_type = "application/octet-stream")))]
async fn read_file(
    NamedSession(engine, id): NamedSession,
    Params(FileQuery { workspace, path }): Params<FileQuery>,
) -> HttpResult<Response> {
    let contents = engine.workspace_file(&id, &workspace, &path).await?;
    Ok(attachment(path.rsplit('/').next().unwrap_or_default(), BYTES, contents))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct FormatQuery {
    /// `json` by default.
    format: Option<ExportFormat>,
}

/// Export a session as JSON that imports again, Markdown, or one HTML file
#[utoipa::path(get, path = "/sessions/{id}/export", tag = "Files", params(FormatQuery), responses((status = 200, description = "The file", content((SessionExport = "application/json"), (String = "text/markdown"), (String = "text/html")))))]
async fn export_session(
    NamedSession(engine, id): NamedSession,
    Params(wanted): Params<FormatQuery>,
) -> HttpResult<Response> {
    let format = wanted.format.unwrap_or_default();
    let kind = match format {
        ExportFormat::Json => "application/json",
        ExportFormat::Markdown | ExportFormat::Madr => "text/markdown; charset=utf-8",
        ExportFormat::Sarif => "application/sarif+json",
        ExportFormat::Html | ExportFormat::Brief => "text/html; charset=utf-8",
    };
    let text = exports::render(&Connection::Local(engine), &id, format).await?;
    let ending = match format {
        ExportFormat::Madr => "md",
        ExportFormat::Brief => "html",
        other => other.as_str(),
    };
    Ok(attachment(&format!("{id}.{ending}"), kind, text.into_bytes()))
}

/// Import an exported session under its own id. It is safe to repeat
#[utoipa::path(post, path = "/import", tag = "Files", request_body = SessionExport, responses((status = 200, description = "Whether it was new", body = ImportResult)))]
async fn import_session(
    Extension(engine): Extension<Engine>,
    Body(export): Body<SessionExport>,
) -> HttpResult<Json<ImportResult>> {
    Ok(Json(engine.archive().import(export, None).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Upload {
    /// The file's name, which the seats see.
    name: String,
    /// Keep a web page, notebook, e-mail or RTF file as it is written.
    as_source: Option<bool>,
}

/// Turn a file into a document for `context`. Nothing is stored
#[utoipa::path(post, path = "/documents", tag = "Files", params(Upload), request_body(content = String, content_type = "application/octet-stream"), responses((status = 200, description = "Its text and images, and what was not read", body = Document)))]
async fn read_document(
    Extension(engine): Extension<Engine>,
    Params(Upload { name, as_source }): Params<Upload>,
    bytes: Bytes,
) -> HttpResult<Json<Document>> {
    Ok(Json(engine.archive().read_document(name, bytes, as_source == Some(true)).await?))
}
