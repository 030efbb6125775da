//! Renders the OpenAPI document as one HTML page, with no JavaScript and no third-party resources.

use leptos::prelude::*;
use serde_json::Value;

use crate::{AssetLocation, CurrentUserContext, IntoErasedView, parts::MessageText};

const GROUPS: [&str; 8] =
    ["Sessions", "Steering", "Events", "Archive", "Files", "Queue", "Measuring", "Team"];

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn reference_html(
    document: &Value,
    AssetLocation { folder, .. }: &AssetLocation,
    preferences: &str,
) -> String {
    let group = |name: &'static str| {
        let all = entries(&document["paths"]).flat_map(|(path, methods)| {
            entries(methods).map(move |(method, doc)| (method, path, doc))
        });
        let operations: Vec<AnyView> = all
            .filter(|(.., doc)| doc["tags"][0] == name)
            .map(|(method, path, doc)| operation(method, path, doc))
            .collect();
        (!operations.is_empty()).then(|| view! { <section><h2>{name}</h2>{operations}</section> })
    };
    let definition = |(name, schema): (&String, &Value)| {
        view! {
            <section id=name.clone()><h3>{name.clone()}</h3><p class="faint"><MessageText text=text(&schema["description"]) /></p>{schema_view(schema)}</section>
        }
    };
    let page = Owner::new().with(|| {
        view! {
            <html lang="en" data-theme=CurrentUserContext::theme_in(preferences)>
                <head>
                    <meta charset="utf-8" />
                    <meta name="viewport" content="width=device-width, initial-scale=1" />
                    <title>"API reference · modelrunner"</title>
                    <link rel="stylesheet" href=format!("{folder}/style.css") />
                    <link rel="stylesheet" href=format!("{folder}/fonts.css") />
                    <link rel="icon" href=format!("{folder}/icon.svg") />
                </head>
                <body>
                    <header class="masthead"><a class="brand" href=crate::link("/")>"modelrunner"</a> <a href=crate::link("/api/v1/openapi.json")>"openapi.json"</a></header>
                    <main class="reference">
                        <h1>"API reference"</h1>
                        <p class="plain"><MessageText text=text(&document["info"]["description"]) /></p>
                        <p>"Every error is an " <a href="#ErrorEnvelope">"ErrorEnvelope"</a> ". Both streams send " <a href="#Update">"Updates"</a> "."</p>
                        {GROUPS.map(group).collect_view()}
                        <h2>"Types"</h2>
                        {entries(&document["components"]["schemas"]).map(definition).collect_view()}
                    </main>
                </body>
            </html>
        }
        .to_html()
    });
    format!("<!DOCTYPE html>{page}")
}

fn field(name: String, is_required: bool, schema: &Value, doc: &Value) -> AnyView {
    let doc = [doc]
        .into_iter()
        .chain(items(&schema["oneOf"]).map(|form| &form["description"]))
        .find(|doc| doc.is_string());
    view! {
        <dt><code>{name}</code> {is_required.then(|| view! { <span class="faint">" required"</span> })}</dt>
        <dd>{schema_view(schema)} " " <span class="faint"><MessageText text=doc.map(text).unwrap_or_default() /></span></dd>
    }
    .erased()
}

fn operation(method: &str, path: &str, doc: &Value) -> AnyView {
    let parameter = |parameter: &Value| {
        field(
            format!("{} ({})", text(&parameter["name"]), text(&parameter["in"])),
            parameter["required"] == true,
            &parameter["schema"],
            &parameter["description"],
        )
    };
    let contents = |name: &str, part: &Value| {
        let (kind, schema) = entries(&part["content"])
            .next()
            .map_or((String::new(), &Value::Null), |(kind, content)| {
                (kind.clone(), &content["schema"])
            });
        let doc = [
            text(&part["description"]),
            if kind == "application/json" { String::new() } else { kind },
        ]
        .join(" ");
        field(name.to_owned(), false, schema, &doc.into())
    };
    let responses = entries(&doc["responses"]).filter(|(status, _)| status.as_str() < "4");
    view! {
        <details>
            <summary><code>{format!("{} {path}", method.to_uppercase())}</code> " " {text(&doc["summary"])}</summary>
            <p><MessageText text=text(&doc["description"]) /></p>
            <dl>
                {items(&doc["parameters"]).map(parameter).collect_view()}
                {doc.get("requestBody").map(|body| contents("body", body))}
                {responses.map(|(status, response)| contents(status, response)).collect_view()}
            </dl>
        </details>
    }
    .erased()
}

fn schema_view(schema: &Value) -> AnyView {
    let joined = |forms: &Value, word: &'static str| {
        let forms = items(forms).filter(|form| form["type"] != "null").enumerate();
        forms
            .map(|(index, form)| ((index > 0).then_some(word), schema_view(form)))
            .collect_view()
            .erased()
    };
    if let Some(name) = schema["$ref"].as_str().and_then(|target| target.rsplit('/').next()) {
        view! { <a href=format!("#{name}")>{name.to_owned()}</a> }.erased()
    } else if schema["oneOf"].is_array() {
        joined(&schema["oneOf"], " or ")
    } else if schema["allOf"].is_array() {
        joined(&schema["allOf"], " with ")
    } else if schema["properties"].is_object() {
        let property = |(name, inner): (&String, &Value)| {
            field(
                name.clone(),
                items(&schema["required"]).any(|required| required == name),
                inner,
                &inner["description"],
            )
        };
        view! { <dl>{entries(&schema["properties"]).map(property).collect_view()}</dl> }.erased()
    } else if schema["enum"].is_array() {
        items(&schema["enum"]).map(Value::to_string).collect::<Vec<_>>().join(", ").erased()
    } else if let Some(inner) = schema.get("items") {
        ("a list of ", schema_view(inner)).erased()
    } else if schema["additionalProperties"].is_object() {
        ("a map to ", schema_view(&schema["additionalProperties"])).erased()
    } else {
        text(schema["type"].get(0).unwrap_or(&schema["type"])).erased()
    }
}
