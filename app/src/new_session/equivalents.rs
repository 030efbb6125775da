//! Writes the new-session form's request as an equivalent shell command and as a curl call.

use protocol::{
    ContextMode, ModeDescription, Network, Request, Style,
    api::request::{FlagArity, SessionOptionDescription},
};
use serde_json::{Value, json};

fn quote(word: &str) -> String {
    shlex::try_quote(&word.replace('\0', "")).unwrap_or_default().into_owned()
}

fn without_defaults(request: &Request) -> Request {
    let mut request = request.clone();
    request.context.retain(|document| !document.text.trim().is_empty());
    request.style.take_if(|style| *style == Style::default());
    request.context_mode.take_if(|mode| *mode == ContextMode::default());
    request.network.take_if(|network| *network == Network::default());
    request
}

/// Returns the request as JSON in single shell quotes, which keep the JSON readable.
fn quoted_json(request: &Request) -> String {
    fn prune(value: &mut Value) {
        match value {
            Value::Array(items) => {
                for item in items {
                    prune(item);
                }
            }
            Value::Object(fields) => {
                for field in fields.values_mut() {
                    prune(field);
                }
                fields.retain(|name, value| match name.as_str() {
                    "verdict" | "sandbox" | "background" => *value == false,
                    _ => ![Value::Null, json!(false), json!([])].contains(value),
                });
            }
            _ => {}
        }
    }
    let mut body = json!(without_defaults(request));
    prune(&mut body);
    format!("'{}'", body.to_string().replace('\'', r"'\''"))
}

pub(super) fn curl(request: &Request, origin: &str, needs_token: bool) -> String {
    let token =
        if needs_token { " \\\n  -H \"Authorization: Bearer $MODELRUNNER_TOKEN\"" } else { "" };
    let address = quote(&format!("{origin}/api/v1/sessions"));
    format!("curl {address}{token} \\\n  -d {}", quoted_json(request))
}

pub(super) fn command(request: &Request, mode: &ModeDescription) -> String {
    let mut request = without_defaults(request);
    // No flag sets the effort of an individual seat, so such a request is piped in as JSON.
    if request.named_seats().any(|(_, seat)| seat.effort.is_some()) {
        return format!("printf %s {} | modelrunner queue add -", quoted_json(&request));
    }
    let mut flags = String::new();
    for SessionOptionDescription { field, flag, arity, .. } in mode.start_options() {
        for text in request.arguments(&field) {
            flags += &match arity {
                FlagArity::Switch => format!(" --{flag}"),
                _ if text.starts_with('-') => format!(" --{flag}={}", quote(&text)),
                _ => format!(" --{flag} {}", quote(&text)),
            };
        }
    }
    let command = &mode.command;
    let topic = quote(&request.topic);
    if mode.takes_change() && request.topic.trim().is_empty() {
        format!("modelrunner {command}{flags}")
    } else if mode.takes_change() {
        format!("modelrunner {command}{flags} --{}={topic}", mode.topic_name)
    } else if request.topic.starts_with('-') {
        format!("modelrunner {command}{flags} -- {topic}")
    } else {
        format!("modelrunner {command} {topic}{flags}")
    }
}
