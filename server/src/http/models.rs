//! Handles the forms on `/settings/models`, which manage backends and prices.

use std::collections::BTreeMap;

use app::{FormPostResult, HtmlFormValues, STORED_HEADER_PLACEHOLDER};
use axum::{Extension, extract::State, response::Response};
use engine::{Engine, Error, Result};
use protocol::{BackendKind, InvalidInput, Price, ReplacePriceTableRequest, SaveBackendRequest};

use super::{ServerState, extract::PostedForm, pages};

pub async fn submit(
    State(site): State<ServerState>,
    Extension(engine): Extension<Engine>,
    posted: PostedForm,
) -> Response {
    let work = |engine: Engine, form: HtmlFormValues| async move {
        let message = perform(&engine, &form).await.map_err(|error| at_form_field(error, &form))?;
        Ok(FormPostResult::done(&message))
    };
    pages::perform_once(&site, engine, posted, work).await
}

/// Points the failure of a test call at the field that the user has to change.
fn at_form_field(error: Error, form: &HtmlFormValues) -> Error {
    let Error::Invalid(InvalidInput { field, message }) = error else { return error };
    let field = match field.as_str() {
        "search" if form.get("search") == "searxng" => "search_url",
        "search" => "key",
        "test" if message.contains(" key") => "key",
        "test" if form.is_on("model") && message.contains(form.get("model")) => "model",
        "test" if form.is_on("base_url") => "base_url",
        other => other,
    };
    InvalidInput::new(field, message).into()
}

async fn perform(engine: &Engine, form: &HtmlFormValues) -> Result<String> {
    engine.require_admin()?;
    let backends = engine.backends();
    let name = form.get("name").trim();
    match form.get("action") {
        "test" => match backends.test(name).await? {
            test if test.ok => Ok(test.detail),
            test => Err(InvalidInput::new("", test.detail).into()),
        },
        "remove" => {
            backends.remove(name).await?;
            Ok(format!("What was stored for {name} is removed."))
        }
        "prices" => {
            let table = form.has("table").then(|| form.get("table").to_owned());
            Ok(backends.refresh_prices(ReplacePriceTableRequest { table }).await?.describe())
        }
        "search" => {
            let kind = form.parse("search", "a search service")?;
            let kind =
                kind.ok_or_else(|| InvalidInput::new("search", "Choose a search service."))?;
            let destination =
                backends.set_search_service(kind, form.get("search_url"), form.get("key")).await?;
            Ok(format!("The test search worked. Every seat's queries now go to {destination}."))
        }
        "remove_search" => {
            backends.remove_search_service().await?;
            Ok("The search service is removed. Seats search through their own providers again."
                .to_owned())
        }
        "add" => {
            let kind = form.parse("kind", "a provider")?;
            let kind = kind.ok_or_else(|| InvalidInput::new("kind", "Choose a provider."))?;
            let form = without_hidden_fields(form.clone(), kind);
            let name = unused_name(engine, form.get("name").trim(), kind).await?;
            save(engine, SaveBackendRequest { name, ..backend_from_form(&form)? }).await
        }
        "change" => {
            let descriptions = backends.descriptions().await?;
            let stored = descriptions.into_iter().find(|stored| stored.name == name);
            let mut form = form.clone();
            if let Some(stored) = &stored {
                app::refresh_unchanged_fields(&mut form, stored);
            }
            let mut new = backend_from_form(&form)?;
            // Deleting a line from the text area removes that header or price.
            if let Some(stored) = stored {
                for header in stored.header_names {
                    new.headers.entry(header).or_default();
                }
                for model in stored.prices.into_keys() {
                    new.prices.entry(model).or_default();
                }
            }
            new.headers.retain(|_, value| value.as_deref() != Some(STORED_HEADER_PLACEHOLDER));
            save(engine, new).await
        }
        _ => Err(InvalidInput::new("action", "That is not something that this page does.").into()),
    }
}

async fn save(engine: &Engine, new: SaveBackendRequest) -> Result<String> {
    let is_tested = new.test;
    let status = engine.backends().add(new).await?;
    if is_tested {
        return Ok(format!("{} It is saved, and ready to use.", status.detail));
    }
    Ok(format!("The settings of {} are saved.", status.name))
}

/// Returns the backend that `form` describes. A field that was not sent is left unchanged.
fn backend_from_form(
    form: &HtmlFormValues,
) -> std::result::Result<SaveBackendRequest, InvalidInput> {
    let text = |field: &str| form.has(field).then(|| form.get(field).to_owned());
    let kind = form.parse("kind", "a provider")?;
    let tokens = form.get("context_tokens").replace([',', '_', ' '], "");
    let tokens = app::optional("context_tokens", &tokens, "a number of tokens")?;
    let images = form.parse("images", "true or false")?;
    Ok(SaveBackendRequest {
        name: form.get("name").trim().to_owned(),
        kind,
        base_url: text("base_url"),
        key: text("key"),
        model: text("model").map(Some),
        context_tokens: form.has("context_tokens").then_some(tokens),
        images: form.has("images").then_some(images),
        headers: entries(form, "headers", SaveBackendRequest::parse_header)?,
        prices: entries(form, "prices", Price::parse_entry)?,
        test: kind.is_some(),
    })
}

/// Parses a text area that has one named entry on each line.
fn entries<T>(
    form: &HtmlFormValues,
    field: &str,
    parse: fn(&str) -> std::result::Result<(String, T), String>,
) -> std::result::Result<BTreeMap<String, T>, InvalidInput> {
    let mut entries = BTreeMap::new();
    for line in form.get(field).lines().filter(|line| !line.trim().is_empty()) {
        let (name, value) = parse(line).map_err(|reason| InvalidInput::new(field, reason))?;
        if entries.insert(name, value).is_some() {
            return Err(InvalidInput::new(
                field,
                format!("Two lines of the {field} are for the same name."),
            ));
        }
    }
    Ok(entries)
}

/// Clears the fields that the page was hiding. Without a script they are submitted too, and the API
/// key must not be sent to an address that the user could not see.
fn without_hidden_fields(mut form: HtmlFormValues, kind: BackendKind) -> HtmlFormValues {
    if !kind.asks_for_address() && !form.is_on("more") {
        for field in ["base_url", "name", "model", "context_tokens", "images", "prices", "headers"]
        {
            form.set(field, "");
        }
    }
    form
}

/// Returns an unused name for a new backend: the typed name, or else one based on the provider's. A
/// typed name that is taken is an error, so that adding never replaces a backend.
async fn unused_name(engine: &Engine, typed: &str, kind: BackendKind) -> Result<String> {
    let is_free = |name: &String| engine.host().is_backend_name_free(name);
    engine.backend_statuses().await?;
    if !typed.is_empty() {
        let refusal = || {
            InvalidInput::new(
                "name",
                "A backend has that name already. Choose another, or change that one below.",
            )
        };
        return Ok(Some(typed.to_lowercase()).filter(is_free).ok_or_else(refusal)?);
    }
    let default_name = if kind == BackendKind::Compatible { "custom" } else { kind.as_str() };
    let numbered = (2..).map(|number| format!("{default_name}-{number}"));
    Ok([default_name.to_owned()].into_iter().chain(numbered).find(is_free).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_counts_only_while_its_field_is_shown() {
        let mut form = HtmlFormValues::default();
        form.set("base_url", "http://127.0.0.1:1/v1");
        let has_address = |form: &HtmlFormValues, kind| {
            without_hidden_fields(form.clone(), kind).is_on("base_url")
        };
        assert!(has_address(&form, BackendKind::Compatible));
        assert!(!has_address(&form, BackendKind::Anthropic));
        form.set("more", "on");
        assert!(has_address(&form, BackendKind::Anthropic));
    }
}
