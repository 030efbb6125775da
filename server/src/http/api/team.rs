//! The routes for the caller's identity and the team's accounts, spending, audit log and retention
//! rule. None of them changes an account, because that needs a browser sign-in and not a token.

use axum::{Extension, Json, extract::Path, response::Response};
use engine::Engine;
use protocol::{
    accounts::{Account, AuditEntry, AuditFilter, MonthlySpending, PersonalDataExport},
    archive::RetentionStatus,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::http::{
    ServerState,
    downloads::attachment,
    extract::{JsonBody, QueryParams},
    problem::HttpResult,
};

pub fn routes() -> OpenApiRouter<ServerState> {
    OpenApiRouter::new()
        .routes(routes!(read_me))
        .routes(routes!(list_accounts))
        .routes(routes!(read_spending))
        .routes(routes!(read_audit_log))
        .routes(routes!(export_audit_log))
        .routes(routes!(export_personal_data))
        .routes(routes!(read_retention, set_retention))
}

#[derive(Serialize, ToSchema)]
struct CurrentUserResponse {
    /// The caller's account, which is absent if the server does not use sign-in.
    account: Option<Account>,
    may_write: bool,
}

/// Show whose token this is
#[utoipa::path(get, path = "/me", tag = "Team", responses((status = 200, description = "The caller", body = CurrentUserResponse)))]
async fn read_me(Extension(engine): Extension<Engine>) -> Json<CurrentUserResponse> {
    Json(CurrentUserResponse {
        account: engine.caller().account().cloned(),
        may_write: engine.caller().may_write(),
    })
}

/// List the accounts. Admins only
#[utoipa::path(get, path = "/accounts", tag = "Team", responses((status = 200, description = "By name", body = Vec<Account>)))]
async fn list_accounts(Extension(engine): Extension<Engine>) -> HttpResult<Json<Vec<Account>>> {
    Ok(Json(engine.team().accounts().await?))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct MonthQuery {
    /// The month to show, as `YYYY-MM`. The default is the current month.
    #[param(pattern = "^[0-9]{4}-(0[1-9]|1[0-2])$")]
    month: Option<String>,
}

/// Show a month's spend by person and model. Admins only
#[utoipa::path(get, path = "/spending", tag = "Team", params(MonthQuery), responses((status = 200, description = "The month", body = MonthlySpending)))]
async fn read_spending(
    Extension(engine): Extension<Engine>,
    QueryParams(MonthQuery { month }): QueryParams<MonthQuery>,
) -> HttpResult<Json<MonthlySpending>> {
    Ok(Json(engine.team().spending(month.as_deref()).await?))
}

/// Read the audit log. Admins only
#[utoipa::path(get, path = "/audit", tag = "Team", params(AuditFilter), responses((status = 200, description = "Up to 100 entries, newest first", body = Vec<AuditEntry>)))]
async fn read_audit_log(
    Extension(engine): Extension<Engine>,
    QueryParams(filter): QueryParams<AuditFilter>,
) -> HttpResult<Json<Vec<AuditEntry>>> {
    Ok(Json(engine.team().audit_log(&filter).await?))
}

/// Download the audit log as CSV. Admins only
#[utoipa::path(get, path = "/audit/export", tag = "Team", params(AuditFilter), responses((status = 200, description = "Every entry that matches", body = String, content_type = "text/csv")))]
async fn export_audit_log(
    Extension(engine): Extension<Engine>,
    QueryParams(filter): QueryParams<AuditFilter>,
) -> HttpResult<Response> {
    Ok(attachment(
        "audit.csv",
        "text/csv; charset=utf-8",
        engine.team().export_audit_log(&filter).await?.into_bytes(),
    ))
}

/// Download a person's data. Only that person and admins may do so
#[utoipa::path(get, path = "/accounts/{account}/data", tag = "Team", params(("account" = String, Path)), responses((status = 200, description = "Their sessions, comments and actions", body = PersonalDataExport)))]
async fn export_personal_data(
    Extension(engine): Extension<Engine>,
    Path(name): Path<String>,
) -> HttpResult<Response> {
    let json = engine.team().personal_data(&name).await?;
    Ok(attachment(
        &format!("{}.json", name.to_lowercase()),
        "application/json",
        axum::body::Body::from_stream(json),
    ))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct RetentionQuery {
    /// A retention period in days to preview, in place of the current one.
    #[param(minimum = 1, maximum = 36500)]
    days: Option<u32>,
}

/// Show how long sessions are kept, and what a rule would delete now. Admins only
#[utoipa::path(get, path = "/retention", tag = "Team", params(RetentionQuery), responses((status = 200, description = "Nothing is deleted", body = RetentionStatus)))]
async fn read_retention(
    Extension(engine): Extension<Engine>,
    QueryParams(RetentionQuery { days }): QueryParams<RetentionQuery>,
) -> HttpResult<Json<RetentionStatus>> {
    Ok(Json(engine.archive().retention(days).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct RetentionRule {
    /// The number of days to keep sessions. If it is absent, sessions are kept indefinitely.
    #[schema(minimum = 1, maximum = 36500)]
    days: Option<u32>,
}

#[derive(Serialize, ToSchema)]
struct DeletedCount {
    deleted: usize,
}

/// Set how long sessions are kept, and delete the older ones now. Admins only
#[utoipa::path(put, path = "/retention", tag = "Team", request_body = RetentionRule, responses((status = 200, description = "How many went", body = DeletedCount)))]
async fn set_retention(
    Extension(engine): Extension<Engine>,
    JsonBody(RetentionRule { days }): JsonBody<RetentionRule>,
) -> HttpResult<Json<DeletedCount>> {
    Ok(Json(DeletedCount { deleted: engine.archive().set_retention(days).await? }))
}
