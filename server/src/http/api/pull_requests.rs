//! The routes that post a review to its pull request, and that manage the tokens for code hosts.

use axum::{Extension, Json, extract::Path, http::StatusCode};
use engine::Engine;
use protocol::api::review::{CodeHostToken, NewCodeHostToken, PostOutcome, PostPreview};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::http::{
    ServerState,
    extract::{JsonBody, SessionInPath},
    problem::HttpResult,
};

pub fn routes() -> OpenApiRouter<ServerState> {
    OpenApiRouter::new()
        .routes(routes!(preview_post, post_review))
        .routes(routes!(list_code_host_tokens, add_code_host_token))
        .routes(routes!(remove_code_host_token))
}

/// See what posting a review would write on its pull request
#[utoipa::path(get, path = "/sessions/{id}/post", tag = "Pull requests", params(("id" = String, Path)), responses((status = 200, description = "Nothing is posted", body = PostPreview)))]
async fn preview_post(SessionInPath(engine, id): SessionInPath) -> HttpResult<Json<PostPreview>> {
    Ok(Json(engine.preview_post(&id).await?))
}

/// Post a review to its pull request. Posting it again repeats no comment
#[utoipa::path(post, path = "/sessions/{id}/post", tag = "Pull requests", params(("id" = String, Path)), responses((status = 200, description = "It is posted", body = PostOutcome)))]
async fn post_review(SessionInPath(engine, id): SessionInPath) -> HttpResult<Json<PostOutcome>> {
    Ok(Json(engine.post_review(&id).await?))
}

/// List the code hosts and repositories that there are tokens for
#[utoipa::path(get, path = "/code-hosts", tag = "Pull requests", responses((status = 200, description = "Oldest first", body = Vec<CodeHostToken>)))]
async fn list_code_host_tokens(
    Extension(engine): Extension<Engine>,
) -> HttpResult<Json<Vec<CodeHostToken>>> {
    Ok(Json(engine.code_host_tokens().await?))
}

/// Test and store a code host's token. Admins only
#[utoipa::path(post, path = "/code-hosts", tag = "Pull requests", request_body = NewCodeHostToken, responses((status = 201, description = "It replaces any token for the same repositories", body = CodeHostToken)))]
async fn add_code_host_token(
    Extension(engine): Extension<Engine>,
    JsonBody(new): JsonBody<NewCodeHostToken>,
) -> HttpResult<(StatusCode, Json<CodeHostToken>)> {
    Ok((StatusCode::CREATED, Json(engine.add_code_host_token(new).await?)))
}

/// Remove a code host's token. Admins only
#[utoipa::path(delete, path = "/code-hosts/{host}", tag = "Pull requests", params(("host" = i64, Path)), responses((status = 204, description = "It is removed")))]
async fn remove_code_host_token(
    Extension(engine): Extension<Engine>,
    Path(id): Path<i64>,
) -> HttpResult<StatusCode> {
    engine.remove_code_host_token(id).await?;
    Ok(StatusCode::NO_CONTENT)
}
