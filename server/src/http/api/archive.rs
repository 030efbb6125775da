//! The routes that search sessions, edit their metadata, delete them, comment on them and share
//! them.

use axum::{Extension, Json, extract::Path, http::StatusCode, response::Response};
use engine::Engine;
use protocol::{
    SessionSummary,
    api::SessionIds,
    archive::{
        CreateShareLinkRequest, MetadataPatch, MetadataPatchResult, SessionFilter, SessionList,
        ShareLink, TurnComment,
    },
};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::sessions::no_content_for;
use crate::http::{
    ServerState,
    extract::{JsonBody, QueryParams, SessionInPath},
    problem::HttpResult,
};

pub fn routes() -> OpenApiRouter<ServerState> {
    OpenApiRouter::new()
        .routes(routes!(list_sessions))
        .routes(routes!(update_session_metadata, delete_session))
        .routes(routes!(restore_session))
        .routes(routes!(empty_trash))
        .routes(routes!(list_comments, add_comment))
        .routes(routes!(delete_comment))
        .routes(routes!(list_shares, add_share))
        .routes(routes!(revoke_share))
}

/// List or search sessions
#[utoipa::path(get, path = "/sessions", tag = "Archive", params(SessionFilter), responses((status = 200, description = "Newest first or, with `q`, best first", body = SessionList)))]
async fn list_sessions(
    Extension(engine): Extension<Engine>,
    QueryParams(filter): QueryParams<SessionFilter>,
) -> HttpResult<Json<SessionList>> {
    Ok(Json(engine.archive().list(&filter).await?))
}

/// Rename, tag or star a session, or make it private
#[utoipa::path(patch, path = "/sessions/{id}", operation_id = "refile_session", tag = "Archive", request_body = Option<MetadataPatch>, responses((status = 200, description = "The session in brief", body = MetadataPatchResult)))]
async fn update_session_metadata(
    SessionInPath(engine, id): SessionInPath,
    JsonBody(change): JsonBody<MetadataPatch>,
) -> HttpResult<Json<MetadataPatchResult>> {
    Ok(Json(engine.archive().update_metadata(&id, change).await?))
}

/// Move a session to the trash
#[utoipa::path(delete, path = "/sessions/{id}", tag = "Archive", responses((status = 204, description = "It is in the trash")))]
async fn delete_session(SessionInPath(engine, id): SessionInPath) -> HttpResult<Response> {
    engine.archive().delete(&id).await?;
    Ok(no_content_for(&id))
}

/// Take a session out of the trash
#[utoipa::path(post, path = "/sessions/{id}/restore", tag = "Archive", responses((status = 200, description = "The session in brief", body = SessionSummary)))]
async fn restore_session(
    Extension(engine): Extension<Engine>,
    Path(name): Path<String>,
) -> HttpResult<Json<SessionSummary>> {
    Ok(Json(engine.listing(&engine.archive().undelete(&name).await?).await?))
}

/// Permanently delete the sessions in the trash
#[utoipa::path(delete, path = "/trash", tag = "Archive", responses((status = 200, description = "What was removed", body = SessionIds)))]
async fn empty_trash(Extension(engine): Extension<Engine>) -> HttpResult<Json<SessionIds>> {
    Ok(Json(SessionIds { ids: engine.archive().empty_trash(None).await? }))
}

/// List a session's comments
#[utoipa::path(get, path = "/sessions/{id}/comments", tag = "Archive", responses((status = 200, description = "Oldest first", body = Vec<TurnComment>)))]
async fn list_comments(
    SessionInPath(engine, id): SessionInPath,
) -> HttpResult<Json<Vec<TurnComment>>> {
    Ok(Json(engine.archive().comments(&id).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewComment {
    turn: u32,
    #[schema(min_length = 1)]
    text: String,
}

/// Add a comment to a turn. Comments are never sent to the models
#[utoipa::path(post, path = "/sessions/{id}/comments", tag = "Archive", request_body = NewComment, responses((status = 201, description = "The comment", body = TurnComment)))]
async fn add_comment(
    SessionInPath(engine, id): SessionInPath,
    JsonBody(new): JsonBody<NewComment>,
) -> HttpResult<(StatusCode, Json<TurnComment>)> {
    Ok((StatusCode::CREATED, Json(engine.archive().comment(&id, new.turn, &new.text).await?)))
}

/// Delete a comment
#[utoipa::path(delete, path = "/sessions/{id}/comments/{comment}", tag = "Archive", params(("comment" = i64, Path)), responses((status = 204, description = "It is gone")))]
async fn delete_comment(
    SessionInPath(engine, id): SessionInPath,
    Path((_, comment)): Path<(String, i64)>,
) -> HttpResult<StatusCode> {
    engine.archive().delete_comment(&id, comment).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List a session's share links
#[utoipa::path(get, path = "/sessions/{id}/shares", tag = "Archive", responses((status = 200, description = "Those that still work", body = Vec<ShareLink>)))]
async fn list_shares(SessionInPath(engine, id): SessionInPath) -> HttpResult<Json<Vec<ShareLink>>> {
    Ok(Json(engine.archive().shares(&id).await?))
}

/// Create a link that lets anyone read the session
#[utoipa::path(post, path = "/sessions/{id}/shares", tag = "Archive", request_body = Option<CreateShareLinkRequest>, responses((status = 201, description = "The link", body = ShareLink)))]
async fn add_share(
    SessionInPath(engine, id): SessionInPath,
    JsonBody(new): JsonBody<CreateShareLinkRequest>,
) -> HttpResult<(StatusCode, Json<ShareLink>)> {
    Ok((StatusCode::CREATED, Json(engine.archive().share(&id, new).await?)))
}

/// Revoke a share link
#[utoipa::path(delete, path = "/sessions/{id}/shares/{token}", tag = "Archive", params(("token" = String, Path)), responses((status = 204, description = "It no longer works")))]
async fn revoke_share(
    SessionInPath(engine, id): SessionInPath,
    Path((_, token)): Path<(String, String)>,
) -> HttpResult<StatusCode> {
    engine.archive().revoke_share(&id, &token).await?;
    Ok(StatusCode::NO_CONTENT)
}
