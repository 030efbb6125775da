//! Fetches the list of models that a server offers.

use protocol::{BackendKind, Failure, FailureKind};
use reqwest::Method;
use serde_json::Value;

use super::endpoint::{HttpEndpoint, PROBE_TIMEOUT};
use crate::reading::{items_of, text_of};

/// Substrings that mark a model's name as that of a model which cannot chat.
const NOT_FOR_CHAT: [&str; 9] = [
    "embed",
    "rerank",
    "whisper",
    "tts",
    "dall-e",
    "-image",
    "moderation",
    "transcribe",
    "realtime",
];

pub(super) struct ListedModel {
    pub id: String,
    pub context_tokens: Option<u64>,
    pub sees_images: bool,
    pub is_for_chat: bool,
}

pub(super) async fn fetch(endpoint: &HttpEndpoint) -> Result<Vec<ListedModel>, Failure> {
    let ask = async |endpoint: &HttpEndpoint| {
        let path = match endpoint.kind {
            BackendKind::Anthropic => "/models?limit=1000",
            BackendKind::Gemini => "/models?pageSize=1000",
            _ => "/models",
        };
        endpoint.fetch_json(endpoint.request(Method::GET, path)?.timeout(PROBE_TIMEOUT)).await
    };
    let listing = match ask(endpoint).await {
        // Anthropic's listing is not part of its compatible API, and takes its own headers.
        Err(failure)
            if endpoint.kind != BackendKind::Anthropic && wants_anthropic_headers(&failure) =>
        {
            ask(&HttpEndpoint { kind: BackendKind::Anthropic, ..endpoint.clone() }).await
        }
        listing => listing,
    };
    // A 404 response that repeats the `/models` path is classified as an unknown model, although it
    // means that the address is wrong.
    let listing = listing.map_err(|failure| match failure.kind {
        FailureKind::UnknownModel => endpoint.unexpected_reply("HTTP 404"),
        _ => failure,
    })?;
    // Ollama's `data` is null while it has no models.
    match listing
        .get("data")
        .or(listing.get("models"))
        .or(Some(&listing).filter(|it| it.is_array()))
    {
        Some(models) => Ok(items_of(models).iter().map(listed).collect()),
        None => Err(endpoint.unexpected_body(&listing.to_string())),
    }
}

fn listed(model: &Value) -> ListedModel {
    let id = model["id"]
        .as_str()
        .unwrap_or_else(|| text_of(&model["name"]).trim_start_matches("models/"));
    let sizes = [
        "context_length",
        "context_window",
        "max_context_length",
        "max_model_len",
        "max_input_tokens",
        "inputTokenLimit",
    ];
    let methods = model["supportedGenerationMethods"].as_array();
    // OpenRouter reports image support in `architecture`, and Mistral in `capabilities`.
    let inputs = items_of(&model["architecture"]["input_modalities"]);
    ListedModel {
        id: id.to_owned(),
        context_tokens: sizes.iter().find_map(|field| model[field].as_u64()),
        sees_images: inputs.contains(&"image".into()) || model["capabilities"]["vision"] == true,
        is_for_chat: !NOT_FOR_CHAT.iter().any(|part| id.contains(part))
            && methods.is_none_or(|methods| methods.contains(&"generateContent".into()))
            && model["lifecycle"] != "retired",
    }
}

fn wants_anthropic_headers(failure: &Failure) -> bool {
    let message = failure.message.to_lowercase();
    ["anthropic-version", "x-api-key", "invalid bearer token"].iter().any(|it| message.contains(it))
}
