//! What is remembered of reviews, beyond their own sessions.

use axum::{Extension, Json};
use engine::Engine;
use protocol::{Finding, api::review::RepositoryDismissal};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::http::{Site, extract::Params, problem::HttpResult};

pub fn routes() -> OpenApiRouter<Site> {
    OpenApiRouter::new().routes(routes!(list_findings)).routes(routes!(list_dismissals))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct BranchQuery {
    /// As a review was given it.
    branch: String,
    /// Add what your own private reviews have found.
    #[serde(default)]
    private: bool,
}

/// List a branch's findings as they stand
#[utoipa::path(get, path = "/findings", tag = "Sessions", params(BranchQuery), responses((status = 200, description = "By number", body = Vec<Finding>)))]
async fn list_findings(
    Extension(engine): Extension<Engine>,
    Params(BranchQuery { branch, private }): Params<BranchQuery>,
) -> HttpResult<Json<Vec<Finding>>> {
    Ok(Json(engine.branch_findings(&branch, private).await?))
}

/// List the findings that are dismissed for a whole repository
#[utoipa::path(get, path = "/dismissals", tag = "Sessions", responses((status = 200, description = "Newest first", body = Vec<RepositoryDismissal>)))]
async fn list_dismissals(
    Extension(engine): Extension<Engine>,
) -> HttpResult<Json<Vec<RepositoryDismissal>>> {
    Ok(Json(engine.repository_dismissals().await?))
}
