//! The forms on `/settings/models`.

use app::{Form, Posted};
use axum::{Extension, extract::State, response::Response};
use engine::{Engine, Result};
use protocol::{BackendKind, Invalid, NewBackend};

use super::{Site, extract::PostedForm, pages};

const REPEATED: &str = "That was done already.";

pub async fn submit(
    State(site): State<Site>,
    Extension(engine): Extension<Engine>,
    PostedForm(head, form): PostedForm,
) -> Response {
    let (kept, doer) = (form.clone().without_passwords(), engine.clone());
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
    let (backends, name) = (engine.backends(), form.get("name").trim());
    match form.get("action") {
        "test" => match backends.test(name).await? {
            test if test.ok => Ok(test.detail),
            test => Err(Invalid::new("", test.detail).into()),
        },
        "remove" => {
            backends.remove(name).await.map(|()| format!("{name} and its key are removed."))
        }
        action @ ("add" | "change") => {
            let kind: BackendKind = form
                .parse("kind", "a provider")?
                .ok_or_else(|| Invalid::new("kind", "Choose a provider."))?;
            let (form, name) = if action == "add" {
                let shown = as_shown(form.clone(), kind);
                let name = free_name(engine, shown.get("name").trim(), kind).await?;
                (shown, name)
            } else {
                (form.clone(), name.to_owned())
            };
            let [base_url, model, key] =
                ["base_url", "model", "key"].map(|field| Some(form.get(field).to_owned()));
            let status =
                backends.add(NewBackend { name, kind, base_url, model, key, test: true }).await?;
            Ok(format!("{} It is saved, and ready to use.", status.detail))
        }
        _ => Err(Invalid::new("action", "That is not something that this page does.").into()),
    }
}

/// A browser also sends fields that are hidden, and the key must not go to an address that nobody can see.
fn as_shown(mut form: Form, kind: BackendKind) -> Form {
    if !kind.asks_for_address() && !form.is_on("more") {
        for field in ["base_url", "model", "name"] {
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
            Invalid::new(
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
