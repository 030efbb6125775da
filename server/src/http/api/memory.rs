//! The routes for backgrounds (text about the user or the team that models should always know) and
//! presets, which are saved for use in later sessions.

use axum::{Extension, Json};
use engine::Engine;
use protocol::{
    Request,
    api::{BackgroundScope, SavedBackgroundText},
};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::http::{
    ServerState,
    extract::{JsonBody, QueryParams},
    problem::HttpResult,
};

pub fn routes() -> OpenApiRouter<ServerState> {
    OpenApiRouter::new()
        .routes(routes!(read_own_background, set_own_background))
        .routes(routes!(read_team_background, set_team_background))
        .routes(routes!(read_preset))
}

async fn read(engine: &Engine, scope: BackgroundScope) -> HttpResult<Json<SavedBackgroundText>> {
    Ok(Json(SavedBackgroundText { text: engine.background(scope).await? }))
}

/// Read your background, the saved text about you that models are sent
#[utoipa::path(get, path = "/me/background", tag = "Team", responses((status = 200, description = "Empty if there is none", body = SavedBackgroundText)))]
async fn read_own_background(
    Extension(engine): Extension<Engine>,
) -> HttpResult<Json<SavedBackgroundText>> {
    read(&engine, BackgroundScope::Personal).await
}

/// Save your background, the text about you that models are sent
#[utoipa::path(put, path = "/me/background", tag = "Team", request_body = SavedBackgroundText, responses((status = 200, description = "As it was saved", body = SavedBackgroundText)))]
async fn set_own_background(
    Extension(engine): Extension<Engine>,
    JsonBody(background): JsonBody<SavedBackgroundText>,
) -> HttpResult<Json<SavedBackgroundText>> {
    engine.set_background(BackgroundScope::Personal, &background.text).await?;
    read(&engine, BackgroundScope::Personal).await
}

/// Read the team's background, the saved text about it that models are sent
#[utoipa::path(get, path = "/team/background", tag = "Team", responses((status = 200, description = "Empty if there is none", body = SavedBackgroundText)))]
async fn read_team_background(
    Extension(engine): Extension<Engine>,
) -> HttpResult<Json<SavedBackgroundText>> {
    read(&engine, BackgroundScope::Team).await
}

/// Save the team's background, the text about it that models are sent. Admins only
#[utoipa::path(put, path = "/team/background", tag = "Team", request_body = SavedBackgroundText, responses((status = 200, description = "As it was saved", body = SavedBackgroundText)))]
async fn set_team_background(
    Extension(engine): Extension<Engine>,
    JsonBody(background): JsonBody<SavedBackgroundText>,
) -> HttpResult<Json<SavedBackgroundText>> {
    engine.set_background(BackgroundScope::Team, &background.text).await?;
    read(&engine, BackgroundScope::Team).await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct PresetQuery {
    /// The name of the preset, as the new-session form shows it.
    name: String,
}

/// Read a preset as a request. Add a topic to start a session with it
#[utoipa::path(get, path = "/preset", tag = "Sessions", params(PresetQuery), responses((status = 200, description = "Its settings, context and files", body = Request)))]
async fn read_preset(
    Extension(engine): Extension<Engine>,
    QueryParams(PresetQuery { name }): QueryParams<PresetQuery>,
) -> HttpResult<Json<Request>> {
    Ok(Json(app::preset_request(&engine, &name).await?))
}
