//! The web searches that a session's seats made, and the pages that they read.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The punctuation that ends a sentence or a phrase, and so is not part of an address before it.
const TRAILING_PUNCTUATION: [char; 9] = ['.', ',', ';', ':', '!', '?', '*', '\'', '_'];

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct WebSearch {
    pub query: String,
    pub results: Vec<SearchResult>,
    /// A model's summary of the results, which a provider's own search writes.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub summary: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SearchResult {
    pub url: String,
    pub title: String,
    pub snippet: String,
}

/// A web page whose text is stored with a session.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SavedPage {
    /// The address that the page came from, after any redirects.
    pub url: String,
    /// The address that was asked for.
    pub requested_url: String,
    /// The SHA-256 digest of the page's text, in hex.
    pub digest: String,
}

/// Whether `text` is one `http` or `https` address and nothing else.
pub fn is_web_address(text: &str) -> bool {
    let rest = text.strip_prefix("https://").or(text.strip_prefix("http://"));
    rest.is_some_and(|rest| !rest.is_empty() && !rest.contains(char::is_whitespace))
}

/// Returns the web addresses in `text` in order, without the punctuation or brackets around them.
pub fn web_addresses(text: &str) -> impl Iterator<Item = &str> {
    let starts = text.match_indices("http").map(|(index, _)| &text[index..]);
    let candidates =
        starts.filter(|rest| rest.starts_with("https://") || rest.starts_with("http://"));
    candidates.map(leading_address).filter(|address| is_web_address(address))
}

/// Returns the address at the start of `text`. A closing bracket ends it, unless the address itself
/// opened that bracket, as Wikipedia's addresses and IPv6 hosts do.
fn leading_address(text: &str) -> &str {
    const MAX_ADDRESS_BYTES: usize = 4_000;

    let text = crate::text::clip(text, MAX_ADDRESS_BYTES);
    let mut depth = 0;
    let is_end = |character: char| {
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            _ => {}
        }
        depth < 0 || character.is_whitespace() || "<>\"`“”„«»「」。，、（）".contains(character)
    };
    text[..text.find(is_end).unwrap_or(text.len())].trim_end_matches(TRAILING_PUNCTUATION)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_found_without_the_punctuation_around_it() {
        for (text, address) in [
            ("Is https://a.example/x right?", "https://a.example/x"),
            ("See https://a.example/x?y=1.", "https://a.example/x?y=1"),
            ("[a link](https://a.example/x), and", "https://a.example/x"),
            ("(https://a.example/Rust_(language))", "https://a.example/Rust_(language)"),
            ("<http://[::1]:80/x>", "http://[::1]:80/x"),
            ("[https://a.example/x: \"words\"]", "https://a.example/x"),
            ("见https://a.example/x。好", "https://a.example/x"),
        ] {
            assert_eq!(Vec::from_iter(web_addresses(text)), [address], "{text}");
        }
    }

    #[test]
    fn a_scheme_alone_is_no_address() {
        assert_eq!(web_addresses("Use https:// and not http://.").count(), 0);
    }
}
