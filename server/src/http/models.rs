//! The forms on `/settings/models`.

use std::collections::BTreeMap;

use app::{Form, Posted, STORED_HEADER};
use axum::{Extension, extract::State, response::Response};
use engine::{Engine, Result};
use protocol::{BackendKind, InvalidInput, NewBackend, Price, PriceRefresh};

use super::{Site, extract::PostedForm, pages};

const REPEATED: &str = "That was done already.";

pub async fn submit(
    State(site): State<Site>,
    Extension(engine): Extension<Engine>,
    PostedForm(head, form): PostedForm,
) -> Response {
    let kept = form.clone().without_passwords();
    let doer = engine.clone();
    match engine.do_once(kept.key(), async move { perform(&doer, &form).await }).await {
        Ok(message) => {
            let message = message.unwrap_or_else(|| REPEATED.to_owned());
            pages::render(&site, head, Posted::Done { message, secret: None }).await
        }
        Err(error) => pages::refuse(&site, head, error, kept).await,
    }
}

async fn perform(engine: &Engine, form: &Form) -> Result<String> {
    engine.check_admin()?;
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
            Ok(backends.refresh_prices(PriceRefresh { table }).await?.describe())
        }
        "add" => {
            let kind = form.parse("kind", "a provider")?;
            let kind = kind.ok_or_else(|| InvalidInput::new("kind", "Choose a provider."))?;
            let form = as_shown(form.clone(), kind);
            let name = free_name(engine, form.get("name").trim(), kind).await?;
            save(engine, NewBackend { name, ..typed_backend(&form)? }).await
        }
        "change" => {
            let mut new = typed_backend(form)?;
            let descriptions = backends.descriptions().await?;
            // A line that was deleted from its box removes that header or price.
            for stored in descriptions.into_iter().filter(|stored| stored.name == name) {
                for header in stored.header_names {
                    new.headers.entry(header).or_default();
                }
                for model in stored.prices.into_keys() {
                    new.prices.entry(model).or_default();
                }
            }
            new.headers.retain(|_, value| value.as_deref() != Some(STORED_HEADER));
            save(engine, new).await
        }
        _ => Err(InvalidInput::new("action", "That is not something that this page does.").into()),
    }
}

async fn save(engine: &Engine, new: NewBackend) -> Result<String> {
    let is_tested = new.test;
    let status = engine.backends().add(new).await?;
    if is_tested {
        return Ok(format!("{} It is saved, and ready to use.", status.detail));
    }
    Ok(format!("The settings of {} are saved.", status.name))
}

/// The backend that `form` describes. A field that was not sent is left unchanged.
fn typed_backend(form: &Form) -> std::result::Result<NewBackend, InvalidInput> {
    let text = |field: &str| form.has(field).then(|| form.get(field).to_owned());
    let kind = form.parse("kind", "a provider")?;
    let tokens = form.get("context_tokens").replace([',', '_', ' '], "");
    let tokens = app::optional("context_tokens", &tokens, "a number of tokens")?;
    let images = form.parse("images", "true or false")?;
    Ok(NewBackend {
        name: form.get("name").trim().to_owned(),
        kind,
        base_url: text("base_url"),
        key: text("key"),
        model: text("model").map(Some),
        context_tokens: form.has("context_tokens").then_some(tokens),
        images: form.has("images").then_some(images),
        headers: entries(form, "headers", NewBackend::parse_header)?,
        prices: entries(form, "prices", Price::parse_entry)?,
        test: kind.is_some(),
    })
}

/// Reads a box that has one entry on each line.
fn entries<T>(
    form: &Form,
    field: &str,
    parse: fn(&str) -> std::result::Result<(String, T), String>,
) -> std::result::Result<BTreeMap<String, T>, InvalidInput> {
    let mut entries = BTreeMap::new();
    for line in form.get(field).lines().filter(|line| !line.trim().is_empty()) {
        let (name, value) = parse(line).map_err(|why| InvalidInput::new(field, why))?;
        if entries.insert(name, value).is_some() {
            return Err(InvalidInput::new(
                field,
                format!("Two lines of the {field} are for the same name."),
            ));
        }
    }
    Ok(entries)
}

/// A browser also sends fields that are hidden, and the key must not go to an address that nobody can see.
fn as_shown(mut form: Form, kind: BackendKind) -> Form {
    if !kind.asks_for_address() && !form.is_on("more") {
        for field in ["base_url", "name", "model", "context_tokens", "images", "prices", "headers"]
        {
            form.set(field, "");
        }
    }
    form
}

/// The name that was typed, or else the provider's. Adding never replaces a backend.
async fn free_name(engine: &Engine, typed: &str, kind: BackendKind) -> Result<String> {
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
    let usual = if kind == BackendKind::Compatible { "custom" } else { kind.as_str() };
    let numbered = (2..).map(|number| format!("{usual}-{number}"));
    Ok([usual.to_owned()].into_iter().chain(numbered).find(is_free).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_counts_only_while_its_field_is_shown() {
        let mut form = Form::default();
        form.set("base_url", "http://127.0.0.1:1/v1");
        let has_address = |form: &Form, kind| as_shown(form.clone(), kind).is_on("base_url");
        assert!(has_address(&form, BackendKind::Compatible));
        assert!(!has_address(&form, BackendKind::Anthropic));
        form.set("more", "on");
        assert!(has_address(&form, BackendKind::Anthropic));
    }
}
