//! Reading JSON and query strings so that an error names the field at fault.

use serde::{Deserializer, de::DeserializeOwned};
use serde_json::Value;

use crate::{InvalidInput, text::headline};

/// Parses a request's JSON body. An empty body counts as `{}`.
pub fn body<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, InvalidInput> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii();
    let value = serde_json::from_slice(if bytes.is_empty() { b"{}" } else { bytes });
    object(value.map_err(|error| InvalidInput::new("", format!("This is not JSON: {error}.")))?)
}

pub fn object<T: DeserializeOwned>(value: Value) -> Result<T, InvalidInput> {
    // Serde would accept a JSON array for a struct, and fill the fields by position.
    if value.is_object() {
        deserialize_with_path(value)
    } else {
        Err(InvalidInput::new("", "This must be a JSON object."))
    }
}

/// Parses a query string. A blank parameter counts as absent, since that is how a form sends an
/// empty field.
pub fn query<T: DeserializeOwned>(text: &str) -> Result<T, InvalidInput> {
    let non_blank: Vec<&str> = text
        .trim_start_matches('?')
        .split('&')
        .filter(|pair| !matches!(pair.split_once('='), Some((_, ""))))
        .collect();
    let pairs = non_blank.join("&");
    deserialize_with_path(serde_urlencoded::Deserializer::new(form_urlencoded::parse(
        pairs.as_bytes(),
    )))
}

pub fn to_query(value: &impl serde::Serialize) -> String {
    serde_urlencoded::to_string(value).unwrap_or_default()
}

fn deserialize_with_path<'de, T: DeserializeOwned>(
    input: impl Deserializer<'de>,
) -> Result<T, InvalidInput> {
    serde_path_to_error::deserialize(input).map_err(|error| {
        let path = error.path().to_string();
        let reason = headline(&error.inner().to_string(), 300);
        let path = path.trim_matches(['.', '?']);
        let reason = reason.trim_end_matches('.');
        let field_after = |start: &str| {
            let name = reason.strip_prefix(start)?.split('`').next()?;
            Some(if path.ends_with(name) {
                path.to_owned()
            } else {
                format!("{path}.{name}").trim_start_matches('.').to_owned()
            })
        };
        let (field, message) = match (
            field_after("unknown field `"),
            field_after("missing field `"),
            field_after("duplicate field `"),
        ) {
            (Some(field), ..) => (field.clone(), format!("There is no field `{field}`.")),
            (_, Some(field), _) => (field.clone(), format!("`{field}` is missing.")),
            (.., Some(field)) => (field.clone(), format!("`{field}` is given twice.")),
            _ => (path.to_owned(), format!("`{path}`: {reason}.")),
        };
        InvalidInput::new(&field, message)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Request, archive::SessionFilter};

    #[test]
    fn only_a_blank_parameter_counts_as_not_given() {
        let filter: SessionFilter = query("q=x=&tag=").unwrap();
        assert_eq!((filter.q.as_deref(), filter.tag), (Some("x="), None));
    }

    #[test]
    fn an_error_names_its_field() {
        for (json, field) in [
            (r#"{"rounds": "two"}"#, "rounds"),
            (r#"{"seats": ["demo", {"backend": "demo", "modle": "x"}]}"#, "seats[1].modle"),
            (r#"{"agent1": {}}"#, "agent1.backend"),
            (r#"["debate"]"#, ""),
        ] {
            assert_eq!(body::<Request>(json.as_bytes()).unwrap_err().field, field);
        }
        for (text, field) in [("mood=x", "mood"), ("q=&limit=many", "limit"), ("from=soon", "from")]
        {
            assert_eq!(query::<SessionFilter>(text).unwrap_err().field, field);
        }
    }
}
