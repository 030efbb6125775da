//! Who is calling, and the team's records and rules. A token changes no account: that takes a sign-in.

use axum::{Extension, Json, extract::Path, response::Response};
use engine::Engine;
use protocol::{
    accounts::{Account, AuditEntry, AuditFilter, PersonalData, Spending},
    archive::Retention,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::http::{
    Site,
    downloads::attachment,
    extract::{Body, Params},
    problem::HttpResult,
};

pub fn routes() -> OpenApiRouter<Site> {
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
struct Me {
    /// Absent on a server with no sign-in.
    account: Option<Account>,
    may_write: bool,
}

/// Show whose token this is
#[utoipa::path(get, path = "/me", tag = "Team", responses((status = 200, description = "The caller", body = Me)))]
async fn read_me(Extension(engine): Extension<Engine>) -> Json<Me> {
    Json(Me { account: engine.caller().account().cloned(), may_write: engine.caller().may_write() })
}

/// List the accounts. For admins
#[utoipa::path(get, path = "/accounts", tag = "Team", responses((status = 200, description = "By name", body = Vec<Account>)))]
async fn list_accounts(Extension(engine): Extension<Engine>) -> HttpResult<Json<Vec<Account>>> {
    Ok(Json(engine.team().accounts().await?))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Month {
    /// This month by default.
    #[param(pattern = "^[0-9]{4}-(0[1-9]|1[0-2])$")]
    month: Option<String>,
}

/// Show a month's spend by person and model. For admins
#[utoipa::path(get, path = "/spending", tag = "Team", params(Month), responses((status = 200, description = "The month", body = Spending)))]
async fn read_spending(
    Extension(engine): Extension<Engine>,
    Params(Month { month }): Params<Month>,
) -> HttpResult<Json<Spending>> {
    Ok(Json(engine.team().spending(month.as_deref()).await?))
}

/// Read the audit log. For admins
#[utoipa::path(get, path = "/audit", tag = "Team", params(AuditFilter), responses((status = 200, description = "Up to 100 entries, newest first", body = Vec<AuditEntry>)))]
async fn read_audit_log(
    Extension(engine): Extension<Engine>,
    Params(filter): Params<AuditFilter>,
) -> HttpResult<Json<Vec<AuditEntry>>> {
    Ok(Json(engine.team().audit_log(&filter).await?))
}

/// Download the audit log as CSV. For admins
#[utoipa::path(get, path = "/audit/export", tag = "Team", params(AuditFilter), responses((status = 200, description = "Every entry that matches", body = String, content_type = "text/csv")))]
async fn export_audit_log(
    Extension(engine): Extension<Engine>,
    Params(filter): Params<AuditFilter>,
) -> HttpResult<Response> {
    Ok(attachment(
        "audit.csv",
        "text/csv; charset=utf-8",
        engine.team().export_audit_log(&filter).await?.into_bytes(),
    ))
}

/// Download a person's data. For that person, and for admins
#[utoipa::path(get, path = "/accounts/{account}/data", tag = "Team", params(("account" = String, Path)), responses((status = 200, description = "Their sessions, comments and actions", body = PersonalData)))]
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
struct Preview {
    /// A rule to try, in place of the one in force.
    #[param(minimum = 1, maximum = 36500)]
    days: Option<u32>,
}

/// Show how long sessions are kept, and what a rule would delete now. For admins
#[utoipa::path(get, path = "/retention", tag = "Team", params(Preview), responses((status = 200, description = "Nothing is deleted", body = Retention)))]
async fn read_retention(
    Extension(engine): Extension<Engine>,
    Params(Preview { days }): Params<Preview>,
) -> HttpResult<Json<Retention>> {
    Ok(Json(engine.archive().retention(days).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct RetentionRule {
    /// With none, sessions are kept for good.
    #[schema(minimum = 1, maximum = 36500)]
    days: Option<u32>,
}

#[derive(Serialize, ToSchema)]
struct Deleted {
    deleted: usize,
}

/// Set how long sessions are kept, and delete the older ones now. For admins
#[utoipa::path(put, path = "/retention", tag = "Team", request_body = RetentionRule, responses((status = 200, description = "How many went", body = Deleted)))]
async fn set_retention(
    Extension(engine): Extension<Engine>,
    Body(RetentionRule { days }): Body<RetentionRule>,
) -> HttpResult<Json<Deleted>> {
    Ok(Json(Deleted { deleted: engine.archive().set_retention(days).await? }))
}
