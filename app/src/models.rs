//! The `<datalist>` elements that suggest model names while the user types a seat's model.

use leptos::prelude::*;
use protocol::BackendStatus;
use serde::{Deserialize, Serialize};

use crate::{IntoErasedView, page::PageError};

/// The id of the `<datalist>` that has every ready model, written as `BACKEND:MODEL`.
pub const ALL_MODELS: &str = "models";

/// The facts about a backend that a form needs in order to offer it and its models.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BackendOption {
    pub name: String,
    pub ready: bool,
    /// Each model's id, and a description of its price and context size.
    pub models: Vec<(String, String)>,
}

impl From<BackendStatus> for BackendOption {
    fn from(BackendStatus { name, ready, models, .. }: BackendStatus) -> Self {
        Self {
            name,
            ready,
            models: models.iter().map(|model| (model.id.clone(), model.describe())).collect(),
        }
    }
}

#[server(name = LoadModels, prefix = "/page-data", endpoint = "models")]
pub async fn load_offers() -> Result<Vec<BackendOption>, PageError> {
    Ok(crate::request::engine()?
        .backend_statuses()
        .await?
        .into_iter()
        .map(BackendOption::from)
        .collect())
}

fn datalist(id: String, options: impl Iterator<Item = (String, String)>) -> AnyView {
    view! { <datalist id=id>{crate::parts::options("", options)}</datalist> }.erased()
}

pub fn all_models(backends: &[BackendOption]) -> AnyView {
    let options_for = |backend: &BackendOption| {
        let named = backend
            .models
            .iter()
            .map(|(id, description)| (format!("{}:{id}", backend.name), description.clone()));
        [(backend.name.clone(), "its default model".to_owned())]
            .into_iter()
            .chain(named)
            .collect::<Vec<_>>()
    };
    datalist(
        ALL_MODELS.to_owned(),
        backends.iter().filter(|backend| backend.ready).flat_map(options_for),
    )
}

/// Renders one `<datalist>` of models for each backend, with the id `models-BACKEND`.
pub fn by_backend(backends: &[BackendOption]) -> AnyView {
    let backend_list = |backend: &BackendOption| {
        datalist(format!("{ALL_MODELS}-{}", backend.name), backend.models.iter().cloned())
    };
    backends.iter().map(backend_list).collect_view().erased()
}
