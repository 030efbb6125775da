//! The REST API under `/api/v1`. The router and the OpenAPI document are built from the same
//! handlers.

mod archive;
mod backends;
mod events;
mod findings;
mod measuring;
mod memory;
mod pull_requests;
mod queue;
mod sessions;
mod steering;
mod team;
mod transfer;
mod uploads;
mod webhooks;

use std::sync::LazyLock;

use axum::{
    Json, Router,
    http::{HeaderMap, header},
    response::{Html, IntoResponse},
};
use protocol::{Role, api::ErrorEnvelope, mode::ModeOption};
use serde_json::{Value, json};
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;

pub use self::events::sse_response;
use super::ServerState;
use crate::assets;

#[derive(OpenApi)]
#[openapi(
    info(title = "modelrunner", version = "1", description = include_str!("overview.md"), license(name = "MIT")),
    components(schemas(ErrorEnvelope, protocol::SessionStreamMessage, protocol::Status, protocol::Document, protocol::api::ExportFormat, measuring::StudyExportFormat))
)]
struct OpenApiInfo;

fn api() -> OpenApiRouter<ServerState> {
    let parts = [
        sessions::routes(),
        steering::routes(),
        events::routes(),
        archive::routes(),
        transfer::routes(),
        uploads::routes(),
        queue::routes(),
        backends::routes(),
        measuring::routes(),
        team::routes(),
        findings::routes(),
        pull_requests::routes(),
        memory::routes(),
        webhooks::routes(),
    ];
    let all = parts.into_iter().fold(OpenApiRouter::new(), OpenApiRouter::merge);
    OpenApiRouter::with_openapi(OpenApiInfo::openapi())
        .nest("/api/v1", all)
        .nest("/v1", super::openai::routes())
}

pub fn router() -> Router<ServerState> {
    api().split_for_parts().0
}

/// The OpenAPI document, with the parts that all operations share added: the security scheme, the
/// error responses and the `id` parameter.
static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
    let mut document = json!(api().into_openapi());
    document["components"]["securitySchemes"] =
        json!({"token": {"type": "http", "scheme": "bearer"}});
    document["security"] = json!([{"token": []}, {}]);
    add_modes(&mut document["components"]["schemas"]);
    let error = json!({
        "description": "An error",
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/ErrorEnvelope"}}},
    });
    let id = json!({
        "name": "id", "in": "path", "required": true, "schema": {"type": "string", "minLength": 1},
        "description": "An id, any unique part of one, or `latest`.", "example": "latest",
    });
    for (path, methods) in document["paths"].as_object_mut().into_iter().flatten() {
        for operation in
            methods.as_object_mut().into_iter().flat_map(|methods| methods.values_mut())
        {
            let error = if path.starts_with("/v1/") {
                json!({"description": "An error in OpenAI's shape"})
            } else {
                error.clone()
            };
            operation["responses"]["4XX"] = error.clone();
            operation["responses"]["503"] = error;
            // An empty query parameter is treated as if it were absent.
            let parameters =
                operation.get_mut("parameters").and_then(Value::as_array_mut).into_iter().flatten();
            for parameter in parameters
                .filter(|parameter| parameter["in"] == "query" && parameter["required"] != true)
            {
                parameter["allowEmptyValue"] = true.into();
            }
            if path.contains("{id}") {
                let own = operation["parameters"].as_array().cloned().unwrap_or_default();
                let own = own.into_iter().filter(|parameter| parameter["name"] != "id");
                operation["parameters"] = [id.clone()].into_iter().chain(own).collect();
            }
        }
    }
    document
});

/// Adds the names, roles and mode-specific options that the modes declare to `schemas`.
fn add_modes(schemas: &mut Value) {
    let modes: Vec<_> = modes::all().collect();
    let mut roles = vec![Role::JUDGE];
    for role in modes.iter().flat_map(|mode| &mode.roles) {
        if !roles.contains(&role.name) {
            roles.push(role.name.clone());
        }
    }
    schemas["Mode"]["enum"] = modes.iter().map(|mode| json!(mode.name)).collect();
    schemas["Role"]["enum"] = json!(roles);
    schemas["Request"]["additionalProperties"] = false.into();
    for mode in &modes {
        for ModeOption { name, label, choices } in &mode.own_options {
            let description = format!("{label}. Only for the mode `{}`.", mode.name);
            schemas["Request"]["properties"][name] =
                json!({"type": "string", "enum": choices, "description": description});
        }
    }
}

/// Returns every API operation, formatted as `METHOD PATH`.
pub fn operations() -> impl Iterator<Item = String> {
    DOCUMENT["paths"].as_object().into_iter().flatten().flat_map(|(path, methods)| {
        methods
            .as_object()
            .into_iter()
            .flatten()
            .map(move |(method, _)| format!("{} {path}", method.to_uppercase()))
    })
}

pub async fn document() -> Json<Value> {
    let mut document = DOCUMENT.clone();
    document["servers"] = json!([{"url": app::link("/")}]);
    Json(document)
}

pub async fn reference(headers: HeaderMap) -> impl IntoResponse {
    let policy = "default-src 'none'; style-src 'self'; font-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'";
    (
        [(header::CONTENT_SECURITY_POLICY, policy)],
        Html(app::reference_html(
            &DOCUMENT,
            &assets::description(),
            &super::identity::preferences(&headers),
        )),
    )
}
