//! The routes that read the findings and dismissals that carry over from one review to the next.

use axum::{Extension, Json};
use engine::Engine;
use protocol::{Finding, api::review::RepositoryDismissal};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::http::{ServerState, extract::QueryParams, problem::HttpResult};

pub fn routes() -> OpenApiRouter<ServerState> {
    OpenApiRouter::new().routes(routes!(list_findings)).routes(routes!(list_dismissals))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct BranchFindingsQuery {
    /// The name of the branch, exactly as it was given to a review.
    branch: String,
    /// Whether to include the findings of your own private reviews.
    #[serde(default)]
    private: bool,
}

/// List a branch's findings with their current status
#[utoipa::path(get, path = "/findings", tag = "Sessions", params(BranchFindingsQuery), responses((status = 200, description = "By number", body = Vec<Finding>)))]
async fn list_findings(
    Extension(engine): Extension<Engine>,
    QueryParams(BranchFindingsQuery { branch, private }): QueryParams<BranchFindingsQuery>,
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
