//! The routes that bring folders, repositories and web pages to the server as context.

use axum::{Extension, Json};
use engine::{Engine, Error};
use protocol::{
    Document, SnapshotFiles,
    api::{FolderListing, MissingFiles, PageRequest},
};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::http::{ServerState, extract::JsonBody, problem::HttpResult};

pub fn routes() -> OpenApiRouter<ServerState> {
    OpenApiRouter::new()
        .routes(routes!(upload_files))
        .routes(routes!(missing_files))
        .routes(routes!(select_files))
        .routes(routes!(read_page))
}

/// Upload files, so that a request can name them by path and digest. Unused ones last a day
#[utoipa::path(post, path = "/uploads", tag = "Files", request_body = SnapshotFiles, responses((status = 200, description = "None of them is missing now", body = MissingFiles)))]
async fn upload_files(
    Extension(engine): Extension<Engine>,
    JsonBody(SnapshotFiles { files }): JsonBody<SnapshotFiles>,
) -> HttpResult<Json<MissingFiles>> {
    engine.upload_files(files).await?;
    Ok(Json(MissingFiles::default()))
}

/// Find out which of these files you have not uploaded yet
#[utoipa::path(post, path = "/uploads/missing", tag = "Files", request_body = SnapshotFiles, responses((status = 200, description = "Their positions in the list", body = MissingFiles)))]
async fn missing_files(
    Extension(engine): Extension<Engine>,
    JsonBody(SnapshotFiles { files }): JsonBody<SnapshotFiles>,
) -> HttpResult<Json<MissingFiles>> {
    Ok(Json(MissingFiles { missing: engine.missing_files(files).await? }))
}

/// Find out which files of a folder its `.gitignore` files leave. Nothing is stored
#[utoipa::path(post, path = "/documents/unignored", tag = "Files", request_body = FolderListing, responses((status = 200, description = "Their paths", body = Vec<String>)))]
async fn select_files(
    Extension(engine): Extension<Engine>,
    JsonBody(FolderListing { paths, ignore_files }): JsonBody<FolderListing>,
) -> HttpResult<Json<Vec<String>>> {
    engine.require_write_access()?;
    let selected =
        tokio::task::spawn_blocking(move || documents::unignored_paths(paths, &ignore_files));
    Ok(Json(selected.await.map_err(|error| Error::Internal(error.to_string()))?))
}

/// Turn a public web page into a document for `context`. Nothing is stored
#[utoipa::path(post, path = "/documents/page", tag = "Files", request_body = PageRequest, responses((status = 200, description = "Its text, named by its address", body = Document)))]
async fn read_page(
    Extension(engine): Extension<Engine>,
    JsonBody(PageRequest { url }): JsonBody<PageRequest>,
) -> HttpResult<Json<Document>> {
    Ok(Json(engine.read_page(&url).await?))
}
